#pragma once

// Which of several remedies to choose, whether the lock model or a server has judged them.

#include <compare>

#include "remedy/catalogue.hpp"

namespace unknot::remedy {

/// The lower, the better.
struct Rank {
  bool is_late_resort = false;
  bool has_gaps = false;  ///< It fails on another history, or brings a new deadlock.
  Standing standing = Standing::harmful;
  int faults = 0;  ///< Under which the data is wrong.

  auto operator<=>(const Rank&) const = default;
};

inline Rank rank_of(Standing standing, bool has_gaps, int faults = 0) {
  return {standing >= Standing::outside, has_gaps, standing, faults};
}

/// Whether `change`, made afresh for another history, is the same change.
std::optional<Change> same_change_in(const Scenario& history, const Remedy& remedy,
                                     const Change& change);

/// Says on which of `others` a remedy fails, and what would tell whether that matters.
std::string describe_coverage(const std::vector<Scenario>& others,
                              const std::vector<std::size_t>& fails_on);

/// The best of those that held; one that has not been tried further counts as if it had passed.
/// Null if none held.
RemedyResult* best_result(Verification& verification, bool may_split);

}  // namespace unknot::remedy
