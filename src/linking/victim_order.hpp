#pragma once

#include "linking/joint_search.hpp"

namespace unknot::linking {

/// Where a run of reports has just as many errors that could be their victims', each report has
/// one, and the two come in the same order. This cuts `candidates` down accordingly, and returns
/// the deadlocks whose it has changed.
std::vector<std::size_t> pair_in_order(
    const Activity& activity, const std::vector<Deadlock>& deadlocks,
    const std::vector<std::vector<SideMatch>>& matches,
    std::vector<std::vector<std::vector<LogCandidate>>>& candidates);

}  // namespace unknot::linking
