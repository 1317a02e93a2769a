#pragma once

#include "linking/activity.hpp"
#include "waits/edge.hpp"

namespace unknot::waits {

/// Adds what one log of statements shows: more about the waits that are known, and new ones.
void add_logged_waits(const linking::Activity& activity, std::vector<WaitEdge>& edges);

}  // namespace unknot::waits
