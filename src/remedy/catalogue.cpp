#include "remedy/catalogue.hpp"

#include <array>

#include <fmt/core.h>

#include "model/text.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {
namespace {

using Ids = std::vector<std::string_view>;

/// Whether the sides look like one loop over keys, whose turns could commit one by one.
bool is_a_loop_over_keys(const Steps& steps) {
  return !moves_an_amount(steps) && std::ranges::all_of(steps, [&](const ParsedStep& step) {
    return step.statement.writes() && !step.where_columns.empty() &&
           equal_ignoring_case(step.table, steps[0].table) &&
           step.where_columns == steps[0].where_columns;
  });
}

bool is_a_loop_over_keys(const Deadlock& deadlock) {
  Steps waiting;
  for (const Transaction& transaction : deadlock.report.transactions)
    waiting.emplace_back(transaction.statement.value_or(""));

  return is_a_loop_over_keys(waiting) &&
         std::ranges::none_of(deadlock.parties, [](const Party& party) {
           if (!party.link) return false;
           Steps sent;
           for (const AppStatement& statement : party.link->transaction.statements)
             sent.emplace_back(statement.sql);
           return moves_an_amount(sent);
         });
}

bool has_cause(const Deadlock& deadlock, std::string_view id) {
  return std::ranges::find(deadlock.story.causes, id, &Cause::id) != deadlock.story.causes.end();
}

Ids ids_for(const Deadlock& deadlock) {
  switch (deadlock.pattern) {
    case Pattern::opposite_order:
      if (!is_a_loop_over_keys(deadlock)) return {"sort_keys", "redis_lock"};
      return {"per_batch_ledger", "per_batch_redis", "sort_keys_ledger"};
    case Pattern::gap_insert: return {"upsert", "read_committed", "redis_lock"};
    case Pattern::duplicate_key: return {"redis_lock", "partition", "sort_keys"};
    case Pattern::lock_upgrade:
      if (has_cause(deadlock, "foreign_key")) return {"pessimistic_lock", "partition"};
      return {"pessimistic_lock", "atomic_update", "optimistic_lock"};
    case Pattern::index_order: return {"pessimistic_lock", "add_index"};
    case Pattern::queued_waiter: return {"upsert", "redis_lock", "partition"};
    case Pattern::auto_inc: return {"read_committed"};
    case Pattern::search_too_deep: return {"partition"};
    case Pattern::unknown: break;
  }
  return {};
}

Ids ids_for(const Finding& finding) {
  Steps steps;
  for (const Witness& witness : finding.witnesses) {
    for (const WitnessStep& step : witness.steps) steps.emplace_back(step.sql);
  }
  switch (finding.rule) {
    case LintRule::lock_order:
      if (finding.inside_an_index) return {"retry"};
      if (!is_a_loop_over_keys(steps)) return {"sort_keys"};
      return {"per_batch_ledger", "per_batch_redis", "sort_keys"};
    case LintRule::lock_upgrade:
      if (!steps[0].is(sql::Verb::select))
        return {"pessimistic_lock"};  // There is no read to drop.
      return {"pessimistic_lock", "atomic_update"};
    case LintRule::gap_insert: return {"upsert", "read_committed"};
    case LintRule::lost_update:
      if (finding.severity == Severity::note) return {"optimistic_lock", "atomic_update"};
      return {"atomic_update", "optimistic_lock"};
    case LintRule::check_then_insert: return {"unique_key", "redis_lock"};
    case LintRule::unguarded_decrement: break;
  }
  return {"atomic_update"};
}

std::vector<Advice> advice_for(const Ids& ids, const Subject& subject) {
  std::vector<Advice> all;
  all.reserve(ids.size());
  for (const std::string_view id : ids) all.push_back(find_remedy(id)->advice(subject));
  return all;
}

/// How many faults leave the data exact; nothing if the remedy fails, or breaks what used to work.
std::optional<int> merit_of(const RemedyResult& result, const Trial& original) {
  if (!result.trial || !result.trial->holds()) return std::nullopt;
  int merit = 0;
  for (const Fault fault : all_faults) {
    const bool exact = result.trial->under(fault).exact();
    if (!exact && original.under(fault).exact()) return std::nullopt;
    merit += int{exact};
  }
  return merit;
}

}  // namespace

Advice Remedy::advice(const Subject& subject) const {
  Advice described = describe(subject);
  described.id = id;
  return described;
}

std::span<const Remedy> catalogue() {
  static constexpr auto table = std::to_array<Remedy>({
      {"per_batch_redis", describe_per_batch_redis, apply_per_batch_redis},
      {"per_batch_ledger", describe_per_batch_ledger, apply_per_batch_ledger},
      {"sort_keys", describe_sort_keys, apply_sort_keys},
      {"sort_keys_ledger", describe_sort_keys_ledger, apply_sort_keys_ledger},
      {"last_write_wins", describe_last_write_wins, apply_last_write_wins},
      {"atomic_update", describe_atomic_update, apply_atomic_update},
      {"upsert", describe_upsert, apply_upsert},
      {"add_index", describe_add_index, apply_add_index},
      {"pessimistic_lock", describe_pessimistic_lock, apply_pessimistic_lock},
      {"optimistic_lock", describe_optimistic_lock, apply_optimistic_lock},
      {"read_committed", describe_read_committed, apply_read_committed},
      {"redis_lock", describe_redis_lock, apply_redis_lock},
      {"partition", describe_partition, apply_partition},
      {"redis_atomic", describe_redis_atomic, apply_redis_atomic},
      {"retry", describe_retry, apply_retry},
      {"unique_key", describe_unique_key, apply_unique_key},
  });
  return table;
}

const Remedy* find_remedy(std::string_view id) {
  const auto found = std::ranges::find(catalogue(), id, &Remedy::id);
  return found == catalogue().end() ? nullptr : &*found;
}

std::vector<Advice> advise(const Deadlock& deadlock) {
  Ids ids = ids_for(deadlock);
  if (has_cause(deadlock, "missing_index") || has_cause(deadlock, "index_merge")) {
    std::erase(ids, "add_index");
    ids.insert(ids.begin(), "add_index");
  }
  if (has_cause(deadlock, "wide_scan")) add_once(ids, "add_index");
  ids.emplace_back("retry");
  return advice_for(ids, subject_of(deadlock));
}

std::vector<Advice> advise(const Finding& finding) {
  const Subject subject = subject_of(finding);
  std::vector<Advice> all = advice_for(ids_for(finding), subject);
  if (finding.rule == LintRule::unguarded_decrement)  // It has no read to drop.
    all[0].summary =
        fmt::format("if {} must not go below zero, say so in the UPDATE's WHERE", subject.counter);
  return all;
}

void recommend(Verification& verification) {
  if (!verification.original) return;
  const Trial& original = *verification.original;
  const auto best_of = [&](bool may_split) {
    const RemedyResult* best = nullptr;
    for (const RemedyResult& result : verification.remedies) {
      const auto merit = merit_of(result, original);
      if (merit && (may_split || !result.scenario.split) &&
          (best == nullptr || merit > merit_of(*best, original)))
        best = &result;
    }
    return best == nullptr ? "" : best->advice.id;
  };
  const std::string any = best_of(true);
  const std::string whole = best_of(false);
  // Counting can be done key by key. Other writes may belong together, so splitting has to earn it.
  const bool only_counts =
      std::ranges::all_of(all_steps(verification.scenario), [](const ParsedStep& step) {
        return step.statement.assignments.empty() ||
               std::ranges::any_of(step.statement.assignments, sql::is_relative);
      });
  const bool tied = !whole.empty() && merit_of(*verification.remedy(whole), original) ==
                                          merit_of(*verification.remedy(any), original);
  verification.recommended = tied && !only_counts ? whole : any;
  if (whole != verification.recommended) verification.all_or_nothing = whole;
}

}  // namespace unknot::remedy
