#pragma once

#include <vector>

#include "analysis/linking/candidates.hpp"

namespace unknot::analysis {

/// The candidates that remain for one side once all sides are matched together.
struct SideMatch {
  std::vector<Candidate> candidates{};
  bool optional = false;  ///< An equally good match leaves this side out.

  /// Several candidates can be statements of one transaction.
  [[nodiscard]] bool decided() const;
};

/// For each deadlock, one entry for each printed transaction. It takes two passes: the first shows
/// `finder` whether undo counts can be trusted.
std::vector<std::vector<SideMatch>> match_deadlocks(const Activity& activity,
                                                    const std::vector<Deadlock>& deadlocks,
                                                    CandidateFinder& finder, const Clocks& clocks);

}  // namespace unknot::analysis
