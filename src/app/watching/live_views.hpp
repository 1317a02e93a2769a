#pragma once

#include "lab/observer.hpp"
#include "model/snapshot.hpp"

namespace unknot::app {

/// Those of a status, and the server's other views. None if nobody waits for a lock.
std::vector<Snapshot> snapshots_with(std::vector<Snapshot> of_status, lab::Observer& observer);

/// The sessions that may be blockers and the locks that are awaited, in the form in which an
/// Observer is asked for statements and tables.
Report as_report(const std::vector<Snapshot>& snapshots);

}  // namespace unknot::app
