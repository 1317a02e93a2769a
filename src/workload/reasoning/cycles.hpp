#pragma once

// The search for cycles. In a deadlock each transaction has got to some lock and waits for it. So
// the search is for a place in each, such that all they hold can be held at once, and each is kept
// waiting by the next.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "model/lock.hpp"

namespace unknot::workload {

/// One lock that a transaction asks for. The entries of an index are numbered from 1, those that
/// somebody is yet to add among them. As it stands by default, it is on "some entry".
struct Acquisition {
  std::uint64_t space = 0;  ///< The index or the table that it is in, or a mutex.
  LockType type{};
  std::size_t entry = 1;  ///< Its record, or the one that it is to insert.
  std::size_t low = 0;  ///< The entries on both sides of its gap, as its own transaction sees them.
  std::size_t high = 2;
  std::size_t start = 1;  ///< Where its search came into that gap.

  bool waits = true;    ///< SKIP LOCKED does not.
  bool certain = true;  ///< Otherwise it may be on other rows, or not be asked for.
  /// Its entry is one that another adds. It waits for that one, or else comes before it; so once it
  /// is held, the entry is not there to be waited for.
  bool forestalls = false;
  std::size_t until = SIZE_MAX;  ///< It is given back before the lock with this position.
};

/// Whether `wanted` has to wait for `other`, which is another transaction's.
bool must_wait(const Acquisition& wanted, const Acquisition& other);

/// Only locks that share one of these can be in each other's way.
std::optional<std::uint64_t> pile_of_record(const Acquisition& lock);
std::optional<std::uint64_t> pile_of_gap(const Acquisition& lock);

/// A transaction, as the locks that it takes one after another.
struct Locker {
  std::vector<Acquisition> locks{};
  /// Two that have the same one never run at once. Without one, it may even meet a run of itself.
  std::optional<std::size_t> runner{};
};

/// A locker that has all its locks before `lock`, and asks for that.
struct Position {
  std::size_t locker = 0;
  std::size_t lock = 0;

  bool operator==(const Position&) const = default;
};

/// Whether a request can be kept waiting by another that is itself still waiting.
enum class Queueing : std::uint8_t {
  never,
  always,
  /// Later servers let a request pass a waiter that it blocks, unless it is an insert's.
  unless_it_blocks,
};

struct SearchRules {
  Queueing queueing = Queueing::never;
  /// What else the caller knows: false if the first cannot be waiting for the second.
  std::function<bool(Position, Position)> can_meet{};
  /// Long rings of long transactions have too many places to try them all.
  std::size_t effort = 50'000'000;
};

enum class Answer : std::uint8_t { cycle, none, not_known };

struct Verdict {
  Answer answer = Answer::not_known;
  /// Each waits for the next. With `not_known` it is a cycle that depends on what is not certain;
  /// or it is empty, since the search ran out of effort.
  std::vector<Position> witness{};
};

/// The shortest cycle that some interleaving comes to.
Verdict find_cycle(std::span<const Locker> lockers, const SearchRules& rules);

/// Shows each cycle of two, both ways round. False if it ran out of effort first.
[[nodiscard]] bool for_each_crossing(std::span<const Locker> lockers, const SearchRules& rules,
                                     const std::function<void(Position, Position)>& visit);

}  // namespace unknot::workload
