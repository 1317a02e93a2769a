#pragma once

#include <vector>

#include "model/analysis.hpp"

namespace unknot::analysis {

/// One group for each fingerprint, the most frequent first. Remedies are left for the caller.
std::vector<Group> group_deadlocks(const std::vector<Deadlock>& deadlocks);

}  // namespace unknot::analysis
