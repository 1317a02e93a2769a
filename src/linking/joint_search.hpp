#pragma once

#include <vector>

#include "linking/candidates.hpp"

namespace unknot::linking {

/// The candidates that remain for one side once all sides are matched together.
struct SideMatch {
  std::vector<LogCandidate> candidates{};
  bool optional = false;  ///< An equally good match leaves this side out.

  /// Several candidates can be statements of one transaction.
  [[nodiscard]] bool decided() const;
};

/// Tries every way to give the sides distinct transactions that were all waiting at one moment.
std::vector<SideMatch> match_jointly(const Activity& activity,
                                     const std::vector<std::vector<LogCandidate>>& sides);

}  // namespace unknot::linking
