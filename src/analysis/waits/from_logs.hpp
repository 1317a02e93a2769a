#pragma once

#include "analysis/linking/activity.hpp"
#include "analysis/waits/edge.hpp"

namespace unknot::analysis {

/// Adds what one log of statements shows: more about the waits that are known, and new ones.
void add_logged_waits(const Activity& activity, std::vector<WaitEdge>& edges);

}  // namespace unknot::analysis
