#pragma once

// Who waits for whom, as far as the server's own views say.

#include "locking/model.hpp"
#include "model/snapshot.hpp"
#include "waits/edge.hpp"

namespace unknot::waits {

/// Of one server. Views of one moment are read together. A wait that several moments show counts
/// once.
std::vector<WaitEdge> waits_in(std::vector<Snapshot> snapshots, const locking::LockModel& model);

}  // namespace unknot::waits
