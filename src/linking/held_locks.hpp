#pragma once

// The locks that a report shows one of its sides to have, as tests for a logged transaction.

#include "linking/activity.hpp"
#include "locking/holding.hpp"

namespace unknot::linking {

using locking::Certainty;
using locking::Holding;
using locking::WantedLock;

/// The lock that `side` keeps the previous transaction in the ring from, if the report says.
std::optional<WantedLock> lock_awaited_of(const Activity& activity, const Report& report,
                                          const Transaction& side);

/// Locks that `side` is sure to stand in the way of.
std::vector<WantedLock> locks_known_held(const Activity& activity, const Report& report,
                                         const Transaction& side);

/// False if a transaction that sent `statements` cannot block one of `locks`.
bool can_hold_all(std::span<const locking::PlannedStatement> statements,
                  const std::vector<WantedLock>& locks);

}  // namespace unknot::linking
