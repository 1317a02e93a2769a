#pragma once

#include "analysis/linking/activity.hpp"

namespace unknot::analysis {

/// Adds to `activity` the transactions and deliveries of its last instance.
///
/// In JDBC nothing marks a begin. So a transaction runs from a connection's first statement to its
/// commit or rollback, or until the connection turns up with another thread, trace or message.
void assemble(std::vector<Event> events, Activity& activity);

}  // namespace unknot::analysis
