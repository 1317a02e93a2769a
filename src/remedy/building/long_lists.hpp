#pragma once

// A statement with thousands of keys is slow to replay, and on a small table the optimiser scans.

#include "model/deadlock.hpp"
#include "model/scenario.hpp"

namespace unknot::remedy {

/// Of a long IN list or INSERT, the first few items stay, and those with a key for which somebody
/// in `report` waits. Returns whether any went.
bool shorten_lists(Step& step, const Report& report);

}  // namespace unknot::remedy
