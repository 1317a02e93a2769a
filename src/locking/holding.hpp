#pragma once

// Which of a transaction's statements took a lock.

#include <span>

#include "locking/coverage.hpp"

namespace unknot::locking {

struct Holding {
  Certainty certainty = Certainty::maybe;
  std::optional<std::size_t> statement{};  ///< The one that took the lock, if that is clear.
};

/// Whether a transaction blocks `wanted`. The last of `statements` is the one that is waiting.
Holding holding(std::span<const PlannedStatement> statements, const WantedLock& wanted);

}  // namespace unknot::locking
