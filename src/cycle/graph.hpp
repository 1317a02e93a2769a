#pragma once

#include <vector>

#include "model/deadlock.hpp"

namespace unknot::cycle {

/// The wait-for graph. InnoDB prints a cycle in ring order: each transaction waits for the next,
/// and the last for the first. An edge is logged only if the lock in the way is printed too.
std::vector<Edge> build_edges(const Report& report);

/// The lock of `holder` that `waiter` is stuck behind. Null means "not shown", never "not held".
const Lock* blocking_lock(const Transaction& waiter, const Transaction& holder);

/// That lock's mode, where it is shown or can be only one.
std::optional<LockMode> mode_in_the_way(const Transaction& waiter, const Transaction& holder);

/// Whether `waiter` is behind a request of `holder`'s that has not been granted either.
bool is_queued(const Report& report, const Transaction& waiter, const Transaction& holder);

/// The transaction after `transaction` in the ring; null if it is alone.
const Transaction* next_in_ring(const Report& report, const Transaction& transaction);

/// Whether both wait for one record. Where no records are dumped, one page has to do.
bool same_awaited_target(const Transaction& a, const Transaction& b);

}  // namespace unknot::cycle
