#include "lint/plan_rule.hpp"

#include <fmt/core.h>

#include <ranges>
#include <set>

#include "lint/findings.hpp"
#include "lint/lock_order.hpp"
#include "lint/pair_rules.hpp"
#include "model/family.hpp"
#include "sql/token.hpp"

namespace unknot::lint {
namespace {

using Type = Clause::Type;
using Locks = std::vector<const RowAccess*>;

/// A clause that a transaction comes under.
struct Deed {
  Type type;
  std::string_view table;
  std::string_view other;
  const RowAccess* first = nullptr;  ///< These two break it; they are null if it is kept.
  const RowAccess* second = nullptr;
};

RuleKeeper::Name name_of(Type type, std::string_view table, std::string_view other) {
  return {type, lowered(family_name(table)), lowered(family_name(other))};
}

bool is_of(const RowAccess* lock, std::string_view table) {
  return equal_ignoring_case(family_name(lock->target->table), family_name(table));
}

bool is_a_lock_by_a_read(const RowAccess* lock) {
  return lock->is(sql::Verb::select) && lock->use() == Use::exclusive;
}

/// Of each table, in the order in which they are first locked.
std::vector<Locks> locks_by_table(const Footprint& footprint) {
  Locks all;
  for (const std::span<const RowAccess> some : {footprint.accesses(), footprint.claims()}) {
    for (const RowAccess& access : some) {
      if (access.contends()) all.push_back(&access);
    }
  }
  std::ranges::stable_sort(all, {}, &RowAccess::statement);
  std::vector<Locks> tables;
  for (const RowAccess* lock : all) {
    const auto own = std::ranges::find(tables, lock->table(),
                                       [](const Locks& locks) { return locks[0]->table(); });
    (own != tables.end() ? *own : tables.emplace_back()).push_back(lock);
  }
  return tables;
}

void add_order_of_rows(const Locks& locks, std::vector<Deed>& deeds) {
  const auto descends = [](const Cell& a, const Cell& b) {
    return compare_naturally(a.value.text, b.value.text) > 0 &&
           (a.value.kind == sql::Value::Kind::number || a.value.text > b.value.text);
  };
  std::set<std::uint64_t> rows;
  const RowAccess* last = nullptr;
  for (const RowAccess* lock : locks) {
    if (lock->row == 0 || !rows.insert(lock->row).second) continue;
    if (last != nullptr && last->key_kind == lock->key_kind) {
      const auto [a, b] = std::ranges::mismatch(last->key, lock->key, {}, &Cell::hash, &Cell::hash);
      const bool breaks =
          a != last->key.end() && b != lock->key.end() && descends(*a, *b) && lock->waits();
      deeds.push_back({Type::ascending, lock->target->table, "", breaks ? last : nullptr,
                       breaks ? lock : nullptr});
    }
    last = lock;
  }
}

void add_upgrades(const Locks& locks, const Footprint& footprint, std::vector<Deed>& deeds) {
  for (const RowAccess* lock : locks) {
    if (lock->use() != Use::exclusive) continue;
    const Check upgrade = lock_upgrade({*lock, footprint.before(*lock), footprint.accesses()});
    deeds.push_back({Type::exclusive, lock->target->table, "", upgrade ? upgrade->first : nullptr,
                     upgrade ? lock : nullptr});
  }
}

std::vector<Deed> deeds_in(const Footprint& footprint, const std::vector<Clause>& owners) {
  const std::vector<Locks> tables = locks_by_table(footprint);
  std::vector<Deed> deeds;
  for (const Locks& locks : tables) {
    const std::string& table = locks[0]->target->table;
    const std::span so_far(tables.data(), &locks + 1);
    for (const Locks& earlier : so_far.first(so_far.size() - 1)) {
      deeds.push_back({Type::order, earlier[0]->target->table, table});
      if (locks[0]->waits())
        deeds.push_back({Type::order, table, earlier[0]->target->table, earlier[0], locks[0]});
    }
    add_order_of_rows(locks, deeds);
    add_upgrades(locks, footprint, deeds);
    for (const Clause& owner : owners) {
      if (!is_of(locks[0], owner.other)) continue;
      const bool has_it = std::ranges::any_of(so_far, [&](const Locks& earlier) {
        return is_of(earlier[0], owner.table) && earlier[0]->use() == Use::exclusive &&
               (&earlier != &locks || is_a_lock_by_a_read(earlier[0]));
      });
      const RowAccess* culprit = has_it ? nullptr : locks[0];
      deeds.push_back({Type::owner, owner.table, owner.other, culprit, culprit});
    }
  }
  return deeds;
}

std::string demand_of(const Clause& clause) {
  switch (clause.type) {
    case Type::order:
      return fmt::format("lock {} before {}", code(clause.table), code(clause.other));
    case Type::owner:
      return fmt::format("lock the owning row of {} before any of {}", code(clause.table),
                         code(clause.other));
    case Type::ascending:
      return fmt::format("take the rows of {} in ascending order", code(clause.table));
    case Type::exclusive: break;
  }
  return fmt::format("lock a row of {} exclusively before anything shares it", code(clause.table));
}

/// Whether the schema has an index on the columns that `change` adds one on.
bool has_index_of(const std::string& change, const sql::Catalog& catalog) {
  const std::vector<sql::Token> words = sql::tokenize(change);
  const Table* table = words.size() > 2 ? catalog.table(words[2].unquoted()) : nullptr;
  if (table == nullptr || words[0].is("create")) return table != nullptr;
  std::vector<std::string> columns;
  for (const sql::Tokens part : sql::split_top_level(
           sql::enclosed({std::ranges::find(words, "(", &sql::Token::text), words.end()}), ","))
    columns.push_back(part[0].unquoted());
  return std::ranges::any_of(table->indexes, [&](const Index& index) {
    const std::vector<std::string> own = index.columns();
    return std::ranges::mismatch(columns, own, equal_ignoring_case).in1 == columns.end();
  });
}

class ClauseFinder {
 public:
  explicit ClauseFinder(const locking::LockModel& model) : profiles_(model) {}

  std::vector<Clause> find(const std::vector<PlannedKind>& kinds) {
    for (const PlannedKind& kind : kinds) {
      for (const AppTransaction& run :
           kind.locks_an_owner ? kind.after : std::vector<AppTransaction>())
        add_owners(run);
    }
    for (const PlannedKind& kind : kinds)
      std::ranges::for_each(kind.after, [this](const auto& run) { add_planned(run); });
    for (const PlannedKind& kind : kinds) {
      for (const AppTransaction& run : kind.before) add_original(run, kind.step);
    }
    std::vector<Clause> clauses;
    for (const auto& [name, clause] : kept_) {
      if (!broken_.contains(name) &&
          (clause.type == Type::order ? !are_under_one_owner(clause) : clause.step > 0))
        clauses.push_back(clause);
    }
    return clauses;
  }

 private:
  void add_owners(const AppTransaction& run) {
    footprint_.read(run, profiles_);
    const std::vector<Locks> tables = locks_by_table(footprint_);
    for (const Locks& locks : tables) {
      const Clause clause{Type::owner, tables[0][0]->target->table, locks[0]->target->table};
      if (is_a_lock_by_a_read(tables[0][0]) &&
          kept_.emplace(name_of(clause.type, clause.table, clause.other), clause).second)
        owners_.push_back(clause);
    }
  }

  void add_planned(const AppTransaction& run) {
    footprint_.read(run, profiles_);
    for (const Deed& deed : deeds_in(footprint_, owners_)) {
      const RuleKeeper::Name name = name_of(deed.type, deed.table, deed.other);
      if (deed.first != nullptr) broken_.insert(name);
      kept_.emplace(name, Clause{deed.type, std::string(deed.table), std::string(deed.other)});
    }
  }

  void add_original(const AppTransaction& run, std::size_t step) {
    footprint_.read(run, profiles_);
    for (const Deed& deed : deeds_in(footprint_, owners_)) {
      const auto clause = kept_.find(name_of(deed.type, deed.table, deed.other));
      if (deed.first != nullptr && clause != kept_.end())
        clause->second.step = std::max(clause->second.step, step);
    }
  }

  /// Then their order is of no account.
  [[nodiscard]] bool are_under_one_owner(const Clause& order) const {
    return std::ranges::any_of(owners_, [&](const Clause& owner) {
      const auto holds = [&](const std::string& table) {
        const RuleKeeper::Name name = name_of(Type::owner, owner.table, table);
        return kept_.contains(name) && kept_.at(name).step > 0 && !broken_.contains(name);
      };
      return holds(order.other) && (holds(order.table) || order.table == owner.table);
    });
  }

  Profiles profiles_;
  Footprint footprint_;
  std::vector<Clause> owners_;
  std::map<RuleKeeper::Name, Clause> kept_;
  std::set<RuleKeeper::Name> broken_;
};

}  // namespace

RuleKeeper::RuleKeeper(const std::vector<Clause>& clauses) {
  for (const Clause& clause : clauses) {
    tallies_.emplace(name_of(clause.type, clause.table, clause.other), Tally{clause});
    if (clause.type == Type::owner) owners_.push_back(clause);
  }
}

void RuleKeeper::add(const Footprint& footprint) {
  if (tallies_.empty()) return;
  std::set<const Tally*> broken;
  for (const Deed& deed : deeds_in(footprint, owners_)) {
    const auto found = tallies_.find(name_of(deed.type, deed.table, deed.other));
    if (found == tallies_.end()) continue;
    Tally& tally = found->second;
    if (deed.first == nullptr) ++tally.kept;
    if (deed.first == nullptr || !broken.insert(&tally).second) continue;
    ++tally.broken;
    if (tally.witnesses.size() == max_witnesses) continue;
    Witness witness = edge_witness(footprint, *deed.first, *deed.second);
    if (deed.first == deed.second) witness.steps.pop_back();
    if (std::ranges::none_of(tally.witnesses, std::bind_front(are_alike, std::cref(witness))))
      tally.witnesses.push_back(std::move(witness));
  }
}

std::vector<Finding> RuleKeeper::findings(const FixPlan& plan) const {
  std::vector<Finding> all;
  for (const Tally& tally : tallies_ | std::views::values) {
    if (tally.broken == 0) continue;
    const Clause& clause = tally.clause;
    const PlanStep step =
        clause.step > 0 ? plan.steps.at(clause.step - 1) : PlanStep{"reorder", demand_of(clause)};
    Finding& finding = all.emplace_back(
        Finding{.rule = LintRule::broken_rule,
                .terms = concat({clause.type_name(), " ", lowered(family_name(clause.table))}),
                .tables = {clause.table},
                .summary = "a transaction breaks the plan's rule to " + demand_of(clause),
                .hazard = "the plan was worked out for transactions that all keep that rule, so "
                          "this one may deadlock with them",
                .count = tally.broken,
                .witnesses = tally.witnesses,
                .remedies = {{.id = step.remedy,
                              .title = "keep the rule",
                              .summary = clause.step > 0
                                             ? fmt::format("step {}: {}", clause.step, step.summary)
                                             : step.summary,
                              .cost = step.cost,
                              .is_planned = true}}});
    if (!clause.other.empty()) add_once(finding.tables, clause.other);
    finding.fingerprint = fingerprint_of(finding);
  }
  return all;
}

std::vector<StepProgress> RuleKeeper::progress(const FixPlan& plan,
                                               const sql::Catalog& catalog) const {
  using enum StepProgress::State;
  std::vector<StepProgress> steps;
  for (const PlanStep& step : plan.steps) {
    StepProgress& own = steps.emplace_back(StepProgress{step.summary});
    if (step.schema_changes.empty() || catalog.empty()) continue;
    own.state = std::ranges::all_of(
                    step.schema_changes,
                    [&](const std::string& change) { return has_index_of(change, catalog); })
                    ? done
                    : not_done;
  }
  for (const Tally& tally : tallies_ | std::views::values) {
    if (tally.clause.step == 0) continue;
    StepProgress::State& state = steps.at(tally.clause.step - 1).state;
    if (tally.broken > 0) state = not_done;
    if (state == not_checked) state = not_seen;
    if (state == not_seen && tally.kept > 0) state = done;
  }
  return steps;
}

std::vector<Clause> clauses_of(const std::vector<PlannedKind>& kinds,
                               const locking::LockModel& model) {
  return ClauseFinder(model).find(kinds);
}

}  // namespace unknot::lint
