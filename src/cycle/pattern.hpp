#pragma once

#include "locking/model.hpp"
#include "model/deadlock.hpp"

namespace unknot::cycle {

/// Sets `pattern` and `doubt` from the report, its edges and, where it has them, its links.
/// `waiting` has the statement of each transaction of the report.
void name_pattern(Deadlock& deadlock, const std::vector<locking::PlannedStatement>& waiting,
                  const locking::LockModel& model);

}  // namespace unknot::cycle
