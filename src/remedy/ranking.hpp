#pragma once

// Which of several remedies to choose, whether the lock model or a server has judged them.

#include <compare>

#include "remedy/catalogue.hpp"

namespace unknot::remedy {

/// The lower, the better.
struct Rank {
  bool is_late_resort = false;
  bool has_gaps = false;  ///< It fails on another history, or for other keys.
  Standing standing = Standing::harmful;
  int faults = 0;  ///< Under which the data is wrong.

  auto operator<=>(const Rank&) const = default;
};

inline Rank rank_of(Standing standing, bool has_gaps, int faults = 0) {
  return {standing >= Standing::outside, has_gaps && standing != Standing::planned, standing,
          faults};
}

/// Whether work on different keys can still meet, as it does in a gap.
inline bool is_only_for_one_key(const Fix& fix, const Scenario& scenario) {
  return fix.serialises_by_key &&
         (scenario.pattern == Pattern::gap_insert || scenario.pattern == Pattern::duplicate_key);
}

/// Then a fix that holds for all keys goes first, unless statements are missing that it could harm.
inline bool leaves_a_gap(const Fix& fix, const Scenario& scenario) {
  return is_only_for_one_key(fix, scenario) && !scenario.provenance.partial;
}

/// Whether it takes locks in an order of its own. Two such orders make new deadlocks.
bool rivals_a_plan(const Fix& fix);

/// `history` with what `remedy` makes of it, if `fix` has all of those edits.
std::optional<Scenario> same_fix_in(const Scenario& history, const Remedy& remedy,
                                    const Subject& subject, const Fix& fix);

/// Says on which of `others` a remedy fails, and what would tell whether that matters.
std::string describe_coverage(const std::vector<Scenario>& others,
                              const std::vector<std::size_t>& fails_on);

/// Those that fit, by the best rank that a trial could give them.
std::vector<RemedyResult*> in_order_of_promise(Verification& verification);

/// Whether a trial of it could change what is recommended. Once something is, the lock model's word
/// that it deadlocks is enough.
bool could_be_chosen(const RemedyResult& untried, const Verification& verification);

/// The best of those that held; one that has not been tried further counts as if it had passed.
/// Null if none held.
RemedyResult* best_result(Verification& verification, bool may_split);

}  // namespace unknot::remedy
