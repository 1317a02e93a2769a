#include "remedy/ranking.hpp"

#include <fmt/core.h>

#include "remedy/editor.hpp"
#include "remedy/prediction.hpp"
#include "remedy/turns.hpp"
#include "sql/signature.hpp"

namespace unknot::remedy {
namespace {

/// Nothing if the remedy fails, or breaks what used to work.
std::optional<Rank> rank_of(const RemedyResult& result, const Trial& original, bool is_a_tally) {
  if (!result.trial || !result.trial->holds() || result.standing == Standing::harmful ||
      !result.trades.empty())
    return std::nullopt;
  int faults = 0;
  for (const Fault fault : all_faults) {
    const bool exact = result.trial->under(fault).exact();
    if (!exact && original.under(fault).exact()) return std::nullopt;
    faults += int{!exact};
  }
  const bool has_gaps =
      (result.fails_on && !result.fails_on->empty() && !is_a_tally) || result.leaves_a_gap;
  return remedy::rank_of(result.standing, has_gaps, faults);
}

Rank at_best(const RemedyResult& untried) {
  return remedy::rank_of(untried.standing, untried.leaves_a_gap);
}

}  // namespace

bool rivals_a_plan(const Fix& fix) {
  return fix.standing != Standing::planned && std::ranges::any_of(fix.edits, [](const Edit& edit) {
           const auto* set = std::get_if<edit::SetLock>(&edit);
           return type_of(edit) == "add_lock" || type_of(edit) == "move" ||
                  (set != nullptr && has(set->locking, sql::LockingClause{}));
         });
}

std::optional<Scenario> same_fix_in(const Scenario& history, const Remedy& remedy,
                                    const Subject& subject, const Fix& fix) {
  try {
    const Subject other(history);
    const Edits edits = remedy.apply(other).edits;
    if (includes(fix.edits, subject, edits, other)) return edited_scenario(other, edits);
  } catch (const DoesNotFit&) {
    return std::nullopt;
  }
  return std::nullopt;
}

std::string describe_coverage(const std::vector<Scenario>& others,
                              const std::vector<std::size_t>& fails_on) {
  if (fails_on.empty()) return "";
  std::vector<std::string> earlier;
  const Scenario& uncovered = others[fails_on[0]];
  for (const Actor& actor : uncovered.actors) {
    if (actor.guess() != nullptr)
      add_once(earlier, shortened(sql::without_values(actor.guess()->text), 120));
  }
  return fmt::format(
      "one report does not show what ran before, and this fix covers {} of the {} sets of earlier "
      "statements that fit it. It is not shown to hold if {}. A slow log with long_query_time = 0, "
      "or the application's SQL log, would tell",
      others.size() + 1 - fails_on.size(), others.size() + 1,
      earlier.empty() ? "the waiting statements took the locks themselves"
                      : "the locks came from " + listed(earlier));
}

std::vector<RemedyResult*> in_order_of_promise(Verification& verification) {
  std::vector<RemedyResult*> order;
  for (RemedyResult& result : verification.remedies) {
    if (result.obstacle.text().empty()) order.push_back(&result);
  }
  std::ranges::stable_sort(order, {}, [](const RemedyResult* result) { return at_best(*result); });
  return order;
}

bool could_be_chosen(const RemedyResult& untried, const Verification& verification) {
  const bool rivals_the_whole = !untried.scenario.split && !verification.all_or_nothing.empty();
  const RemedyResult* rival = verification.remedy(rivals_the_whole ? verification.all_or_nothing
                                                                   : verification.recommended);
  if (rival == nullptr || (rival->scenario.split && !untried.scenario.split)) return true;
  const auto rank =
      rank_of(*rival, verification.original.value(), has_independent_turns(verification.scenario));
  return at_best(untried) < rank && !outlook_of(untried.scenario).is_a_cycle();
}

RemedyResult* best_result(Verification& verification, bool may_split) {
  const bool is_a_tally = has_independent_turns(verification.scenario);
  RemedyResult* best = nullptr;
  std::optional<Rank> lowest;
  for (RemedyResult& result : verification.remedies) {
    const auto rank = rank_of(result, verification.original.value(), is_a_tally);
    if (!rank || (result.scenario.split && !may_split) || (lowest && *lowest <= *rank)) continue;
    best = &result;
    lowest = rank;
  }
  return best;
}

}  // namespace unknot::remedy
