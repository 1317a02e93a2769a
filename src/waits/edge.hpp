#pragma once

#include "locking/metadata.hpp"
#include "model/lock_wait.hpp"

namespace unknot::waits {

/// A shorter wait counts only if a snapshot has caught it.
constexpr Micros long_wait = std::chrono::milliseconds(900);

/// One waiter, and who is directly in its way. Each input adds what it knows.
struct WaitEdge {
  Waiter waiter{};
  Blocker holder{};
  bool in_snapshot = false;
  bool deadlock = false;
  bool exact = false;                    ///< `waiter.since` is a log's, and so finer than a second.
  std::string_view clock{};              ///< The input whose clock that is.
  std::optional<Micros> holder_began{};  ///< On that clock,
  std::optional<Micros> took_lock_at{};  ///< and on that of its own log.
  std::vector<std::string_view> logs{};  ///< Those in which the waiter has been found.
  std::vector<Source> lines{};           ///< And where.
  std::vector<Source> errors{};          ///< Those of the victim, for a deadlock.

  [[nodiscard]] Micros until() const {
    return waiter.since.value_or(Micros{}) + waiter.waited.value_or(Micros{});
  }
};

/// The one whose `table` it waits for; empty if that is not known.
inline std::string database_awaited(const Waiter& waiter, std::string_view table) {
  if (!waiter.schema.empty()) return waiter.schema;
  return locking::database_of(table, waiter.client.statement, waiter.client.database);
}

/// How far apart two clocks are, but for their zones.
inline Micros apart_but_for_zone(Micros a, Micros b) {
  return abs(a - b - nearest_zone(a - b));
}

}  // namespace unknot::waits
