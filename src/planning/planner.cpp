#include "planning/planner.hpp"

#include <fmt/core.h>

#include <cmath>
#include <ranges>

#include "locking/coverage.hpp"
#include "planning/changes.hpp"
#include "planning/wording.hpp"
#include "remedy/advisor.hpp"
#include "remedy/building/parts.hpp"
#include "remedy/editor.hpp"

namespace unknot::planning {
namespace {

remedy::Sources with_server_of(const Analysis& analysis, remedy::Sources sources) {
  if (sources.server.version || analysis.groups.empty()) return sources;
  const locking::LockModel model(sources.catalog, sources.server);
  sources.server.version = locking::session_of(analysis.groups[0].example.report, model).version;
  return sources;
}

/// The same for the kinds that do the same first.
std::string label_of(const Measure& first) {
  return concat({first.is_a_lock() ? "lock" : first.remedy.substr(0, first.remedy.find('_')), " ",
                 first.table != nullptr ? first.table->name : ""});
}

/// Nobody hands out a hundred steps. Parts that are near each other in the order become one.
std::vector<Kinds> parts_of(const Draft& draft, const Wording& wording) {
  constexpr std::size_t max_parts = 10;
  std::map<std::pair<double, std::string>, Kinds> by_label;
  for (std::size_t kind = 0; kind < draft.choices.size(); ++kind) {
    if (wording.measures_of(kind).empty()) continue;
    const Measure& first = wording.measures_of(kind)[0];
    const auto rank = draft.order.find(first.table);
    by_label[{rank != draft.order.end() ? rank->second : HUGE_VAL, label_of(first)}].push_back(
        kind);
  }
  std::vector<Kinds> parts(std::min(by_label.size(), max_parts));
  std::size_t place = 0;
  for (auto& [label, kinds] : by_label)
    append(parts[place++ * parts.size() / by_label.size()], std::move(kinds));
  return parts;
}

/// Code that has looked for a node, or for its root, gives up if another has deleted that.
void stop_without(const Table& nodes, TransactionSteps& steps) {
  for (Step& step : steps) {
    if (step.kind != StepKind::sql) continue;
    const remedy::ParsedStep read(step);
    if (read.statement.writes()) return;
    step.needs_a_row |=
        equal_ignoring_case(read.table, nodes.name) &&
        (read.locks() || sql::where_columns_of(read.statement) ==
                             std::vector{lowered(nodes.clustered_index()->parts[0].column)});
  }
}

void count_in(PlanStep& step, const Group& group) {
  step.fingerprints.push_back(group.fingerprint);
  step.logged += group.count;
}

void leave(const Group& group, std::string reason, FixPlan& plan) {
  const auto same = std::ranges::find(plan.unresolved, reason, &Leftover::reason);
  Leftover& leftover = same != plan.unresolved.end()
                           ? *same
                           : plan.unresolved.emplace_back(Leftover{"", std::move(reason)});
  leftover.fingerprints.push_back(group.fingerprint);
  leftover.summary =
      fmt::format("{} of logged deadlocks", counted(leftover.fingerprints.size(), "group"));
}

/// Rounds of the mix show a deadlock that can well happen; a duel, one that barely can.
bool occurs_in_the_mix(const Knot& knot, const Draft& draft, const std::vector<Round>& rounds) {
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    if (!rounds[i].is_a_duel && has(draft.outcomes[i].knots, knot)) return true;
  }
  return false;
}

}  // namespace

Planner::Planner(std::vector<workload::Kind> kinds, const Analysis& analysis,
                 remedy::Sources sources)
    : sources_(with_server_of(analysis, std::move(sources))),
      mix_(std::move(kinds), sources_, warnings_),
      measures_(mix_),
      sightings_(sightings_in(analysis, mix_)),
      bench_(mix_, measures_, sightings_),
      chooser_(mix_, measures_, sightings_, bench_) {}

std::vector<Draft> Planner::alternatives_to(const Draft& draft,
                                            const std::vector<std::size_t>& victims) {
  std::vector<std::size_t> kinds;
  for (const std::size_t run : victims) add_once(kinds, mix_.runs()[run].kind);
  std::ranges::sort(kinds);
  return chooser_.alternatives_to(draft, kinds);
}

Rehearsal Planner::rehearsal_of(const Draft& draft) const {
  Edits schema_edits = &draft == &original() ? Edits() : chooser_.indexes();
  std::vector<Actor> actors;
  for (std::size_t kind = 0; kind < draft.lineup.size(); ++kind) {
    if (draft.choices[kind].splits) schema_edits.push_back(measures_.split_of(kind)->edits.back());
    for (const TransactionSteps& steps : draft.lineup[kind]->steps) {
      Actor& actor = actors.emplace_back(mix_.subject().scenario().actors[actors.size()]);
      actor.isolation = draft.lineup[kind]->level;
      actor.transactions.assign(1, {});
      for (const Step& step : steps) {
        actor.transactions.back().push_back(step);
        if (step.kind == StepKind::commit && &step != &steps.back())
          actor.transactions.emplace_back();
      }
      for (const Table* root : chooser_.roots_of(kind)) stop_without(*root, actor.transactions[0]);
    }
  }
  Scenario scenario = remedy::edited_scenario(mix_.subject(), schema_edits);
  scenario.actors = std::move(actors);
  Rehearsal rehearsal{.rounds = bench_.rounds()};
  for (Stage& rows : stages_for(mix_, remedy::RowChoice().fillers))
    rehearsal.stages.emplace_back(scenario).rows = std::move(rows);
  return rehearsal;
}

/// Its own report is all there is to go by.
void Planner::advise_alone(const Group& group, FixPlan& plan) const {
  const Advice advice = remedy::advise(group, sources_).at(0);
  if (advice.id == "retry") return leave(group, advice.caveat, plan);
  auto same = std::ranges::find_if(plan.steps, [&](const PlanStep& step) {
    return !step.share_left && step.summary == advice.summary;
  });
  if (same == plan.steps.end()) {
    same = plan.steps.insert(same, {advice.id, advice.summary, advice.cost});
    if (!advice.caveat.empty()) same->notes.push_back(advice.caveat);
    for (const AdvisedEdit& edit : advice.edits) {
      if (edit.transaction.empty() && edit.type.starts_with("add"))
        same->schema_changes.push_back(edit.after);
    }
  }
  if (!contains(same->diff, advice.diff))
    same->diff += (same->diff.empty() ? "" : "\n") + advice.diff;
  append(same->edits, advice.edits);
  count_in(*same, group);
}

/// With the step after which the model has it no more.
void Planner::place(const Sighting& sighting, const std::vector<Instalment>& instalments,
                    const Draft& draft, FixPlan& plan) const {
  const auto resembles = [&](const Knot& knot) { return sighting.resembles(knot); };
  const auto changes_it = [&](const Instalment& instalment) {
    return std::ranges::any_of(instalment.kinds,
                               [&](std::size_t kind) { return sighting.involves(kind); });
  };
  const bool is_modelled = bench_.has_played(sighting);
  const bool is_known =
      std::ranges::none_of(sighting.parties, [](const auto& party) { return party.kinds.empty(); });
  const bool is_under_a_root =
      std::ranges::all_of(sighting.parties, [&](const Sighting::Party& party) {
        return party.table != nullptr && std::ranges::any_of(party.kinds, [&](std::size_t kind) {
                 return chooser_.is_governed({kind, party.table}) && draft.lineup[kind]->edits > 0;
               });
      });
  std::size_t step = instalments.size();
  if (is_modelled && !is_under_a_root) {
    while (step > 0 &&
           std::ranges::none_of(instalments[step - 1].knots_left | std::views::keys, resembles))
      --step;
    if (step < instalments.size()) return count_in(plan.steps[step], *sighting.group);
    if (std::ranges::none_of(instalments, changes_it)) return advise_alone(*sighting.group, plan);
    return leave(*sighting.group, "they become rarer at most; retry on error 1213", plan);
  }
  while (step > 0 && !changes_it(instalments[step - 1])) --step;
  if (step > 0 && is_under_a_root) return count_in(plan.steps[step - 1], *sighting.group);
  if (step == 0 || !is_known) return advise_alone(*sighting.group, plan);
  leave(*sighting.group,
        "the steps change their code, but they did not occur on the made-up rows, so whether they "
        "end is not known; "
        "--data gives real rows",
        plan);
}

/// What the model finds under the lock of a root comes of its made-up rows.
double Planner::share_left_after(const Instalment& last, const std::vector<Instalment>& all) const {
  const auto is_governed = [&](const Waiter& waiter) {
    return chooser_.is_governed(waiter) &&
           std::none_of(&last + 1, std::to_address(all.end()),
                        [&](const Instalment& later) { return has(later.kinds, waiter.kind); });
  };
  std::size_t left = 0;
  for (const auto& [knot, count] : last.knots_left)
    left += std::ranges::all_of(knot, is_governed) ? 0 : count;
  return static_cast<double>(left) / std::max(static_cast<double>(original().deadlocks()), 1.0);
}

std::vector<Instalment> Planner::cut(const Draft& draft, const Wording& wording) {
  return instalments_of(draft, parts_of(draft, wording), !chooser_.indexes().empty(), bench_);
}

std::unique_ptr<Excerpts> Planner::excerpts_of(const Draft& draft) {
  std::vector<std::size_t> steps(mix_.kinds().size());
  std::size_t number = 0;
  for (const Instalment& instalment : cut(draft, {mix_, measures_, draft})) {
    ++number;
    for (const std::size_t kind : instalment.kinds) steps[kind] = number;
  }
  return std::make_unique<Excerpts>(mix_, measures_, draft, chooser_.indexes(), std::move(steps));
}

FixPlan Planner::write(const Draft& draft, bool hides_constants) {
  constexpr std::size_t max_leftovers = 10;
  const Wording wording(mix_, measures_, draft);
  FixPlan plan{.warnings = warnings_,
               .kinds = mix_.kinds().size(),
               .can_deadlock = original().totals.deadlocks > 0,
               .rules = wording.rules()};
  for (const workload::Kind& kind : mix_.kinds()) plan.transactions += kind.count;
  const std::vector<Instalment> instalments = cut(draft, wording);
  for (const Instalment& instalment : instalments) {
    PlanStep& step =
        plan.steps.emplace_back(instalment.kinds.empty() ? wording.step_for(chooser_.indexes())
                                                         : wording.step_for(instalment.kinds));
    step.share_left = share_left_after(instalment, instalments);
    for (const std::size_t kind : instalment.kinds) {
      for (const std::size_t shown : mix_.shown(kind)) {
        const Edits edits = measures_.edits_for(shown, draft.choices[kind], draft.order);
        if (edits.empty() && !draft.choices[kind].reads_committed) continue;
        step.changes.push_back(plan.changes.size());
        Change& change = plan.changes.emplace_back(change_of(mix_, shown, edits, hides_constants));
        if (draft.choices[kind].reads_committed) change.isolation = Isolation::read_committed;
      }
    }
  }
  for (const auto& [knot, count] : draft.knots()) {
    const auto is_governed = [&](const Waiter& waiter) { return chooser_.is_governed(waiter); };
    Leftover leftover =
        wording.leftover_for(knot, !occurs_in_the_mix(knot, draft, bench_.rounds()));
    if (plan.unresolved.size() < max_leftovers && !std::ranges::all_of(knot, is_governed) &&
        !bench_.was_logged(knot) &&
        !has(plan.unresolved | std::views::transform(&Leftover::summary), leftover.summary))
      plan.unresolved.push_back(std::move(leftover));
  }
  for (const Sighting& sighting : sightings_) {
    plan.logged += sighting.group->count;
    place(sighting, instalments, draft, plan);
  }
  return plan;
}

remedy::PartOfPlan parts_of_plan(const std::shared_ptr<Planner>& planner) {
  if (!planner) return {};
  const std::shared_ptr excerpts = planner->excerpts_of(planner->choose());
  return
      [planner, excerpts](const remedy::Subject& subject) { return excerpts->part_for(subject); };
}

}  // namespace unknot::planning
