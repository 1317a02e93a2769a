#pragma once

#include <vector>

#include "locking/model.hpp"
#include "model/activity.hpp"

namespace unknot::workload {

/// p6spy logs each addBatch, when nothing is sent, and then the executeBatch as a repeat of the
/// last entry with all of the time. This drops that repeat and gives its times to the entries.
/// Statements that were sent as one string become a batch too.
void resolve_batches(std::vector<AppStatement>& statements);

/// MyBatis and Hibernate log a batch's entries as they are added, and not its execution. So writes
/// of one kind that follow at once, with no result between them, may all run until the last ends.
void join_deferred(std::vector<AppStatement>& statements, const locking::LockModel& model);

}  // namespace unknot::workload
