#pragma once

#include <set>
#include <vector>

#include "linking/chains.hpp"
#include "linking/history.hpp"

namespace unknot::linking {

/// The transactions that got the error and are not in `reported`, grouped by statement and code
/// location.
std::vector<VictimGroup> unreported_victims(const Activity& activity,
                                            const std::set<std::size_t>& reported,
                                            const ChainFinder& chains, const RetryHistory& history);

/// Adds those of `more`, which another log shows, that are not among `known` already.
void add_victims(std::vector<VictimGroup>& known, std::vector<VictimGroup> more);

}  // namespace unknot::linking
