#pragma once

#include <vector>

#include "linking/confirmation.hpp"

namespace unknot::linking {

/// Matches by statement, time and locks, as an application's log needs.
///
/// For each deadlock, one entry for each printed transaction. It takes two passes: the first shows
/// `finder` whether undo counts can be trusted.
std::vector<std::vector<SideMatch>> match_deadlocks(const Activity& activity,
                                                    const std::vector<Deadlock>& deadlocks,
                                                    CandidateFinder& finder,
                                                    const Confirmer& confirmer);

}  // namespace unknot::linking
