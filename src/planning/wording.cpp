#include "planning/wording.hpp"

#include <fmt/core.h>

#include "remedy/naming.hpp"
#include "remedy/remedies/parts.hpp"
#include "remedy/trees.hpp"

namespace unknot::planning {
namespace {

using remedy::name_in_sql;

bool has_type(const Edits& edits, std::string_view type) {
  return std::ranges::find(edits, type, remedy::type_of) != edits.end();
}

std::vector<std::string> names_of(const Tables& tables) {
  std::vector<std::string> names;
  for (const Table* table : tables) names.push_back(name_in_sql(table->name));
  return names;
}

std::string phrase_for_locks(const Tables& locked, std::string_view remedy) {
  constexpr std::size_t max_named = 5;
  if (locked.size() > max_named)
    return fmt::format("lock the rows of {} tables first, in the order of the rule", locked.size());
  return locked.size() == 1 && remedy == "lock_owner"
             ? fmt::format("first lock the owning {} row", name_in_sql(locked[0]->name))
             : fmt::format("lock the rows of {} first", join(names_of(locked), ", then "));
}

}  // namespace

Wording::Wording(const Mix& mix, const Measures& measures, const Draft& draft)
    : mix_(mix), measures_(measures), draft_(draft) {
  for (std::size_t kind = 0; kind < mix.kinds().size(); ++kind)
    taken_.push_back(draft.lineup[kind]->edits > 0 ? measures_in(kind) : std::vector<Measure>());
}

Tables Wording::locked_by(std::size_t kind) const {
  Tables tables;
  for (const auto& [table, reach] : draft_.choices[kind].locks) tables.push_back(table);
  for (const remedy::PlannedStep& step : mix_.example(mix_.shown(kind)[0]).steps) {
    for (const locking::Access& access : step.plan.accesses) {
      if (access.mode && has(measures_.contested(), access.definition))
        add_once(tables, access.definition);
    }
  }
  return tables;
}

/// Whether the lock stands for rows of other tables.
bool Wording::owns_more(std::size_t kind, const Table* table) const {
  return draft_.choices[kind].locks.at(table) >= Reach::owner ||
         std::ranges::none_of(
             mix_.example(mix_.shown(kind)[0]).steps,
             [&](const remedy::PlannedStep& step) { return step.locks_in(table); });
}

Edits Wording::edits_for(std::size_t kind, const Choice& part) const {
  Edits all;
  for (const std::size_t shown : mix_.shown(kind))
    append(all, measures_.edits_for(shown, part, draft_.order));
  return all;
}

std::vector<Measure> Wording::locks_in(std::size_t kind) const {
  std::vector<Measure> all;
  for (const auto& [table, reach] : draft_.choices[kind].locks) {
    const Edits edits = edits_for(kind, {.locks = {{table, reach}}});
    if (edits.empty()) continue;
    const bool is_by_its_read = std::ranges::all_of(
        edits, [](const remedy::Edit& edit) { return remedy::type_of(edit) == "set_lock"; });
    const std::string_view own = is_by_its_read ? "pessimistic_lock" : "lock_in_order";
    all.push_back({owns_more(kind, table) ? "lock_owner" : own, table,
                   reach == Reach::root ? reach : Reach::named});
  }
  std::ranges::stable_sort(all, {},
                           [this](const Measure& lock) { return draft_.order.at(lock.table); });
  return all;
}

std::vector<Measure> Wording::measures_in(std::size_t kind) const {
  const Choice& choice = draft_.choices[kind];
  if (choice.splits) return {{"per_batch_ledger"}};
  const auto edits_of = [&](const Choice& part) { return edits_for(kind, part); };
  const auto table_of = [this](const remedy::Edit& edit) {
    const remedy::Place at = remedy::place_of(edit).value_or(remedy::Place{});
    return mix_.catalog().table(mix_.example(at.example).steps[at.step].table);
  };
  std::vector<Measure> all = locks_in(kind);
  for (const Table* table : choice.sorted) {
    if (const Edits edits = edits_of({.sorted = {table}}); !edits.empty())
      all.push_back({has_type(edits, "sort") ? "sort_keys" : "sort_values", table});
  }
  if (const Edits edits = choice.skips ? edits_of({.skips = true}) : Edits(); !edits.empty()) {
    all.push_back({remedy::has_skip_locked(mix_.subject().scenario().provenance.version)
                       ? "skip_locked"
                       : "by_primary_key",
                   table_of(edits[0])});
  }
  if (const Edits edits = choice.inserts_first ? edits_of({.inserts_first = true}) : Edits();
      !edits.empty())
    all.push_back({"insert_first", table_of(edits[0])});
  if (choice.reads_committed) all.push_back({"read_committed"});
  if (all.empty()) all.push_back({"lock_in_order", choice.locks.begin()->first});
  return all;
}

std::string Wording::phrase_for(const Measure& measure) const {
  const std::string table = measure.table != nullptr ? name_in_sql(measure.table->name) : "";
  if (measure.remedy == "read_committed") return "run at READ COMMITTED";
  if (measure.remedy == "skip_locked") return fmt::format("poll {} with SKIP LOCKED", table);
  if (measure.remedy == "insert_first")
    return fmt::format("insert into {} without the check before it", table);
  if (measure.remedy == "by_primary_key")
    return fmt::format("poll {} without a lock, and then write by primary key", table);
  if (measure.reach != Reach::root)
    return fmt::format("take the rows of {} in ascending order", table);
  if (measures_.family_of(measure.table) != nullptr) {
    return fmt::format("first lock the {} row that {} names", table,
                       name_in_sql(remedy::root_column_of(*measure.table, mix_.catalog())));
  }
  return measures_.knows_its_tree(*measure.table)
             ? fmt::format("first lock the root of the tree in {}", table)
             : fmt::format("first lock one fixed root of {}, which stands for all its trees",
                           table);
}

std::string_view Wording::note_on(const Measure& measure) const {
  if (measure.remedy == "insert_first") return remedy::on_a_duplicate;
  if (measure.reach != Reach::root) return "";
  if (measures_.family_of(measure.table) != nullptr)
    return "if the lock finds no row, another transaction has just deleted it with its children: "
           "roll back";
  return measures_.knows_its_tree(*measure.table) ? "" : remedy::on_a_fixed_root;
}

std::string Wording::cost_of(const Measure& measure) const {
  if (!measure.is_a_lock()) return std::string(remedy::find_remedy(measure.remedy)->cost);
  if (measure.reach != Reach::root || measures_.family_of(measure.table) != nullptr)
    return "transactions that lock the same row run one after another";
  return fmt::format("all changes to {}{} run one after another",
                     measures_.knows_its_tree(*measure.table) ? "one tree of " : "",
                     name_in_sql(measure.table->name));
}

PlanStep Wording::step_for(const std::vector<std::size_t>& kinds) const {
  std::vector<Measure> all;
  for (const std::size_t kind : kinds) {
    for (const Measure& measure : taken_[kind]) add_once(all, measure);
  }
  PlanStep step{.remedy = std::string(all.at(0).remedy)};
  Tables locked;
  std::vector<std::string> phrases;
  std::vector<std::string> costs;
  for (const Measure& measure : all) {
    if (measure.is_a_lock() && measure.reach != Reach::root) {
      add_once(locked, measure.table);
    } else if (measure.remedy != "per_batch_ledger") {
      add_once(phrases, phrase_for(measure));
    }
    if (const std::string_view note = note_on(measure); !note.empty())
      add_once(step.notes, std::string(note));
    if (measure.remedy == "lock_in_order" && step.remedy == "pessimistic_lock")
      step.remedy = measure.remedy;
    add_once(costs, cost_of(measure));
  }
  std::ranges::sort(locked, {}, [this](const Table* table) { return draft_.order.at(table); });
  if (!locked.empty()) phrases.insert(phrases.begin(), phrase_for_locks(locked, step.remedy));
  for (const std::size_t kind : kinds) {
    const remedy::Fix* split = draft_.choices[kind].splits ? measures_.split_of(kind) : nullptr;
    if (split == nullptr) continue;
    add_once(phrases, split->summary);
    for (const std::string& note : split->notes) add_once(step.notes, note);
    add_once(step.schema_changes, remedy::statement_for(split->edits.back()));
  }
  step.summary = join(phrases, "; ");
  step.cost = join(costs, "; ");
  return step;
}

PlanStep Wording::step_for(const Edits& indexes) const {
  PlanStep step{.remedy = "add_index", .cost = "space, and slower writes"};
  std::vector<std::string> parts;
  for (const remedy::Edit& edit : indexes) {
    const auto& [table, index] = std::get<remedy::edit::AddIndex>(edit);
    step.schema_changes.push_back(remedy::statement_for(edit));
    parts.push_back(fmt::format("{} an index on {}", name_in_sql(table),
                                remedy::key_name(index.columns(), mix_.subject().scenario())));
  }
  step.summary = fmt::format("give {}, so that only the wanted rows are locked", listed(parts));
  return step;
}

std::string Wording::rule_for(const Measure& measure, const std::vector<std::size_t>& kinds) const {
  if (measure.remedy == "per_batch_ledger") return "a transaction handles one key of a message";
  if (measure.remedy == "read_committed" || (measure.is_a_lock() && measure.remedy != "lock_owner"))
    return "";
  const std::string table = name_in_sql(measure.table->name);
  if (measure.reach == Reach::root) {
    const bool is_a_family = measures_.family_of(measure.table) != nullptr;
    return fmt::format("to change {}, {}", is_a_family ? "any row of a family" : "a tree",
                       phrase_for(measure));
  }
  if (measure.remedy != "lock_owner") return "always " + phrase_for(measure);
  Tables owned;
  for (const std::size_t kind : kinds) {
    for (const Table* child : measures_.contested()) {
      if (has(measures_.parents_of(child), measure.table) &&
          draft_.order.at(child) > draft_.order.at(measure.table) &&
          std::ranges::any_of(mix_.example(mix_.shown(kind)[0]).steps,
                              [&](const auto& step) { return step.locks_in(child); }))
        add_once(owned, child);
    }
  }
  return owned.empty() ? ""
                       : fmt::format("a row of {} owns its rows of {}: lock it before them", table,
                                     remedy::table_names(owned));
}

/// One for each set of tables that the changed kinds lock together.
std::vector<std::string> Wording::orders() const {
  std::vector<Tables> sets;
  for (std::size_t kind = 0; kind < taken_.size(); ++kind) {
    const auto is_for_the_order = [](const Measure& own) {
      return own.is_a_lock() && own.reach != Reach::root;
    };
    if (std::ranges::none_of(taken_[kind], is_for_the_order)) continue;
    Tables joined = locked_by(kind);
    std::erase_if(sets, [&](const Tables& set) {
      if (std::ranges::find_first_of(set, joined) == set.end()) return false;
      for (const Table* table : set) add_once(joined, table);
      return true;
    });
    sets.push_back(std::move(joined));
  }
  std::vector<std::string> rules;
  for (Tables& set : sets) {
    std::ranges::sort(set, {}, [this](const Table* table) { return draft_.order.at(table); });
    rules.push_back(set.size() == 1
                        ? fmt::format("lock the rows of {} first, in ascending primary key",
                                      name_in_sql(set[0]->name))
                        : fmt::format("lock {}; the rows of each in ascending primary key",
                                      join(names_of(set), ", then ")));
  }
  return rules;
}

std::vector<std::string> Wording::rules() const {
  std::vector<Measure> all;
  std::vector<std::vector<std::size_t>> takers;
  for (std::size_t kind = 0; kind < taken_.size(); ++kind) {
    for (const Measure& measure : taken_[kind]) {
      add_once(all, measure);
      takers.resize(all.size());
      takers[static_cast<std::size_t>(std::ranges::find(all, measure) - all.begin())].push_back(
          kind);
    }
  }
  std::vector<std::string> rules = orders();
  for (std::size_t i = 0; i < all.size(); ++i) add_once(rules, rule_for(all[i], takers[i]));
  std::erase(rules, "");
  return rules;
}

Leftover Wording::leftover_for(const Knot& knot, bool is_a_race) const {
  std::vector<std::string> kinds;
  Tables tables;
  for (const Waiter& waiter : knot) {
    add_once(
        kinds,
        fmt::format("{} ({})", waiter.kind + 1,
                    to_string(mix_.kinds()[waiter.kind].forms[0].statements[0].example.source)));
    add_once(tables, waiter.table);
  }
  return {fmt::format("{} {} can still deadlock in {}",
                      kinds.size() == 1 ? "two runs of kind" : "kinds", listed(kinds),
                      remedy::table_names(tables)),
          is_a_race
              ? "that takes rare timing, and no safe edit that unknot knows is worth its cost; "
                "retry on error 1213"
              : "no safe edit that unknot knows ends it at a bearable cost; retry on error 1213"};
}

}  // namespace unknot::planning
