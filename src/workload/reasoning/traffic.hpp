#pragma once

// Transactions on several connections at once, as the lock model sees them. The search for cycles
// tells whether they can deadlock; this tells how often they do, and how long they wait.

#include <array>
#include <unordered_map>

#include "model/schema.hpp"
#include "workload/reasoning/cycles.hpp"

namespace unknot::workload {

/// One transaction, as the locks of each of its round trips.
struct Passage {
  std::vector<Acquisition> locks{};
  std::vector<std::uint32_t> piles{};  ///< Two for each lock: that of its record, and of its gap.
  bool lets_go = false;                ///< Of some lock, before it commits.

  struct Trip {
    std::size_t end = 0;  ///< Of its locks.
    bool commits = false;
  };
  std::vector<Trip> trips{};

  std::vector<const Table*> tables{};  ///< Of each lock.
  std::string doubt{};                 ///< Why there may be more locks.
};

/// A deadlock. Each of its parties waits for the next; a `locker` is a place in the round.
using Jam = std::vector<Position>;

struct RoundResult {
  std::vector<Jam> jams{};
  double time = 0;  ///< In round trips.
};

class Traffic {
 public:
  static constexpr std::size_t connections = 8;

  explicit Traffic(Queueing queueing) : queueing_(queueing) {}

  /// Fills in its `piles`, and `lets_go`.
  void admit(Passage& passage);

  /// Deals `round` out to the connections, which move in an order that `seed` decides. A victim
  /// starts again at once. A statement is overtaken before one in `steadiness` of its locks.
  RoundResult play(std::span<const Passage* const> round, std::uint64_t seed, unsigned steadiness);

 private:
  class Round;

  struct Holder {
    const Acquisition* lock;
    std::uint8_t connection;
  };

  Queueing queueing_;
  std::unordered_map<std::uint64_t, std::uint32_t> numbers_;
  std::array<std::vector<std::uint32_t>, connections>
      held_;  ///< The piles in which each has locks.
  std::vector<std::vector<Holder>> piles_ = std::vector<std::vector<Holder>>(1);
};

}  // namespace unknot::workload
