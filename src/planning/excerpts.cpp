#include "planning/excerpts.hpp"

#include <fmt/core.h>

#include "planning/sightings.hpp"
#include "remedy/naming.hpp"
#include "sql/signature.hpp"

namespace unknot::planning {
namespace {

using remedy::Example;
using remedy::PlannedStep;
using remedy::Subject;

std::string digest_of(const PlannedStep& step) {
  return sql::signature_of(step.step.as_written()).digest;
}

/// A test has only the tables that its transactions come to, and the parents of those in which they
/// wait.
Choice within(const Subject& subject, Choice choice) {
  std::erase_if(choice.locks, [&](const auto& lock) {
    return subject.catalog().table(lock.first->name) == nullptr;
  });
  return choice;
}

/// Of a read or an INSERT, in an example that may lack some steps of its `model`.
using Places = std::map<std::size_t, std::size_t>;

remedy::ValueOrigin moved(const remedy::ValueOrigin& known, const Places& places) {
  remedy::ValueOrigin origin;
  for (const std::size_t read : known.reads) {
    if (places.contains(read)) origin.reads.push_back(places.at(read));
  }
  if (known.insert && places.contains(*known.insert)) origin.insert = places.at(*known.insert);
  return origin;
}

/// Many runs have shown where the code of `model` has each value from. One run cannot.
remedy::ValueOrigins origins_in(const Example& example, const Example& model) {
  remedy::ValueOrigins origins;
  const remedy::ValueOrigins known = model.origins.value_or(origins);
  Places places;
  for (std::size_t i = 0; i < example.steps.size(); ++i) {
    const std::string digest = digest_of(example.steps[i]);
    auto same = model.steps.end();
    for (auto step = model.steps.begin(); step != model.steps.end(); ++step) {
      if (digest_of(*step) != digest) continue;
      same = step;
      if (places.emplace(step - model.steps.begin(), i).second) break;
    }
    const std::vector<remedy::Literal>& literals = example.steps[i].literals;
    for (std::size_t k = 0;
         same != model.steps.end() && k < std::min(literals.size(), same->literals.size()); ++k) {
      origins.add(literals[k], moved(known.of(same->literals[k]), places));
    }
  }
  return origins;
}

std::vector<std::string> awaited_in(const Subject& subject) {
  std::vector<std::string> names;
  for (const Table& table : subject.catalog().schema().tables) {
    if (subject.is_contested(&table)) names.push_back(remedy::name_in_sql(table.name));
  }
  return names;
}

bool fits(const remedy::Remedy& remedy, const Subject& subject) {
  try {
    std::ignore = remedy.apply(subject);
    return true;
  } catch (const remedy::DoesNotFit&) {
    return false;
  }
}

/// A row may own others in the workload, and yet be just another row to these transactions.
const remedy::Remedy& nearest_remedy(std::string_view id, const Subject& subject) {
  const remedy::Remedy& own = *remedy::find_remedy(id);
  const remedy::Remedy& in_order = *remedy::find_remedy("lock_in_order");
  return &own != &in_order && Measure{own.id}.is_a_lock() && !fits(own, subject) &&
                 fits(in_order, subject)
             ? in_order
             : own;
}

}  // namespace

Excerpts::Excerpts(const Mix& mix, const Measures& measures, Draft draft, Edits indexes,
                   std::vector<std::size_t> steps)
    : mix_(mix),
      measures_(measures),
      draft_(std::move(draft)),
      indexes_(std::move(indexes)),
      steps_(std::move(steps)),
      marks_(mix.kinds().size()) {
  for (auto& [knot, count] : draft_.knots()) knots_left_.push_back(std::move(knot));
  for (std::size_t i = mix.played_count(); i < mix.runs().size(); ++i) {
    for (const PlannedStep& step : mix.example(i).steps)
      marks_[mix.runs()[i].kind].insert({digest_of(step), outline_of(step.statement)});
  }
}

/// A victim's statements stop midway, so they may be those of several kinds. It is then taken for
/// the one that runs most.
std::optional<std::size_t> Excerpts::kind_of(const Example& example) const {
  std::vector<std::string> outlines;
  std::vector<std::string> digests;
  for (const PlannedStep& step : example.steps) {
    if (step.step.is_assumed() || step.step.kind != StepKind::sql) continue;
    digests.push_back(digest_of(step));
    if (step.locks()) outlines.push_back(outline_of(step.statement));
  }
  std::optional<std::size_t> best;
  std::pair<std::ptrdiff_t, std::size_t> best_merit;
  for (std::size_t kind = 0; kind < marks_.size() && !outlines.empty(); ++kind) {
    const auto has_it = [&](const std::string& mark) { return marks_[kind].contains(mark); };
    const std::pair merit(std::ranges::count_if(digests, has_it), mix_.kinds()[kind].count);
    if (merit <= best_merit || !std::ranges::all_of(outlines, has_it)) continue;
    best = kind;
    best_merit = merit;
  }
  return best;
}

/// That of the latest step is first.
std::vector<std::size_t> Excerpts::changed_kinds(const Subject& subject) const {
  std::vector<std::size_t> kinds;
  for (const Example& example : subject.examples()) {
    const std::optional<std::size_t> kind = kind_of(example);
    if (kind && !wording_.measures_of(*kind).empty()) add_once(kinds, *kind);
  }
  std::ranges::sort(kinds, {},
                    [this](std::size_t kind) { return std::pair(SIZE_MAX - steps_[kind], kind); });
  return kinds;
}

Edits Excerpts::indexes_for(const Subject& subject) const {
  Edits edits = indexes_;
  std::erase_if(edits, [&](const remedy::Edit& edit) {
    const Table* table = subject.catalog().table(std::get<remedy::edit::AddIndex>(edit).table);
    return table == nullptr || !subject.is_contested(table);
  });
  return edits;
}

std::string Excerpts::place_of(const std::vector<std::size_t>& kinds, bool has_indexes) const {
  std::set<std::size_t> steps;
  if (has_indexes) steps.insert(1);
  for (const std::size_t kind : kinds) steps.insert(steps_[kind]);
  std::vector<std::string> numbers;
  for (const std::size_t step : steps) numbers.push_back(std::to_string(step));
  const auto is_due = [&](std::size_t step) { return step > 0 && step <= *steps.rbegin(); };
  const auto others =
      static_cast<std::size_t>(std::ranges::count_if(steps_, is_due)) - kinds.size();
  if (others == 0) return "";
  return fmt::format(
      "this is a part of {} {} of `unknot plan`, which by then has changed {} of transaction; take "
      "the steps whole and in order",
      steps.size() == 1 ? "step" : "steps", listed(numbers), counted(others, "other kind"));
}

/// That of its step, unless the step is named after something that only others do.
std::string Excerpts::name_for(std::size_t kind) const {
  std::vector<std::size_t> fellows;
  for (std::size_t other = 0; other < steps_.size(); ++other) {
    if (steps_[other] == steps_[kind]) fellows.push_back(other);
  }
  const std::string name = wording_.step_for(fellows).remedy;
  const bool does_it = std::ranges::any_of(wording_.measures_of(kind), [&](const Measure& own) {
    return own.remedy == name || (own.is_a_lock() && Measure{name}.is_a_lock());
  });
  return does_it ? name : std::string(wording_.measures_of(kind)[0].remedy);
}

/// Its longest form.
std::size_t Excerpts::model_of(std::size_t kind) const {
  return std::ranges::max(mix_.shown(kind), {},
                          [this](std::size_t shown) { return mix_.example(shown).steps.size(); });
}

Subject Excerpts::bound_to_the_mix(const Subject& subject) const {
  std::vector<remedy::ValueOrigins> origins;
  for (const Example& example : subject.examples()) {
    const std::optional<std::size_t> kind = kind_of(example);
    origins.push_back(example.origins.value_or(
        kind ? origins_in(example, mix_.example(model_of(*kind))) : remedy::ValueOrigins()));
  }
  return {subject.scenario(), std::move(origins), mix_.catalog()};
}

std::shared_ptr<const Subject> Excerpts::whole(const Subject& subject) const {
  Scenario scenario{.tables = subject.scenario().tables};
  scenario.provenance.version = mix_.subject().scenario().provenance.version;
  std::vector<remedy::ValueOrigins> origins;
  for (const Example& example : subject.examples()) {
    const std::optional<std::size_t> kind = kind_of(example);
    const std::size_t model = kind ? model_of(*kind) : 0;
    Actor& actor =
        scenario.actors.emplace_back(kind ? mix_.subject().scenario().actors[model] : Actor());
    actor.name = subject.scenario().actors[example.actor].name;
    if (kind) origins.push_back(mix_.example(model).origins.value_or(remedy::ValueOrigins()));
  }
  return std::make_shared<const Subject>(std::move(scenario), std::move(origins), mix_.catalog());
}

bool Excerpts::leaves_some(const Subject& subject) const {
  std::set<std::optional<std::size_t>> kinds;
  for (const Example& example : subject.examples()) kinds.insert(kind_of(example));
  return std::ranges::any_of(knots_left_, [&](const Knot& knot) {
    std::set<std::optional<std::size_t>> own;
    for (const Waiter& waiter : knot) own.insert(waiter.kind);
    return own == kinds;
  });
}

remedy::Fix Excerpts::fix_for(const Subject& subject) const {
  const Subject bound = bound_to_the_mix(subject);
  const Measures measures = measures_.on(bound);
  const Edits indexes = indexes_for(subject);
  remedy::Fix fix{.edits = indexes, .standing = Standing::planned};
  std::vector<std::string> at_read_committed;
  for (std::size_t i = 0; i < bound.examples().size(); ++i) {
    const std::optional<std::size_t> kind = kind_of(bound.examples()[i]);
    if (!kind) continue;
    const Choice& choice = draft_.choices[*kind];
    append(fix.edits, measures.edits_for(i, within(subject, choice), draft_.order));
    if (choice.reads_committed)
      add_once(at_read_committed, subject.scenario().actors[bound.examples()[i].actor].name);
  }
  if (!at_read_committed.empty()) {
    fix.edits.emplace_back(remedy::edit::SetLevel{Isolation::read_committed});
    fix.notes.push_back(at_read_committed.size() < subject.scenario().actors.size()
                            ? "that level is only for the code of " + listed(at_read_committed)
                            : concat({"that level is for the code that deadlocks in ",
                                      listed(awaited_in(subject))}));
  }
  if (fix.edits.empty()) throw remedy::DoesNotFit("the plan changes none of these statements");
  remedy::check_preconditions(fix.edits, bound);

  const std::vector<std::size_t> kinds = changed_kinds(subject);
  std::vector<std::string> summaries;
  if (!indexes.empty()) summaries.push_back(wording_.step_for(indexes).summary);
  if (!kinds.empty()) {
    PlanStep step = wording_.step_for(kinds);
    summaries.push_back(std::move(step.summary));
    append(fix.notes, std::move(step.notes));
  }
  fix.summary = join(summaries, "; ");
  fix.caveats = {place_of(kinds, !indexes.empty())};
  if (leaves_some(subject))
    fix.caveats.emplace_back("these transactions can still deadlock now and then, so keep a retry");
  return fix;
}

std::optional<remedy::PlanPart> Excerpts::part_for(const Subject& subject) const {
  const std::vector<std::size_t> kinds = changed_kinds(subject);
  // The plan has a split from the very remedy that is advised without it.
  if (std::ranges::any_of(kinds, [this](std::size_t kind) { return draft_.choices[kind].splits; }))
    return std::nullopt;
  remedy::PlanPart part{nearest_remedy(kinds.empty() ? "add_index" : name_for(kinds[0]), subject),
                        whole(subject)};
  part.remedy.make = [this](const Subject& own) { return fix_for(own); };
  try {
    std::ignore = part.remedy.apply(*part.whole);
  } catch (const remedy::DoesNotFit&) {
    return std::nullopt;
  }
  return part;
}

}  // namespace unknot::planning
