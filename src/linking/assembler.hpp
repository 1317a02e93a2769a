#pragma once

#include "linking/activity.hpp"

namespace unknot::linking {

/// Adds to `activity` the transactions and deliveries of its last instance.
/// A transaction also ends where its thread takes another message, and at a deadlock.
void assemble(std::vector<Event> events, Activity& activity);

}  // namespace unknot::linking
