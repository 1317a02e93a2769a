#pragma once

#include <set>

#include "linking/activity.hpp"
#include "model/analysis.hpp"
#include "model/servers.hpp"
#include "model/snapshot.hpp"
#include "waits/trees.hpp"

namespace unknot::waits {

/// Gathers the lock waits of the snapshots, and then of each batch of logs.
class WaitFinder {
 public:
  static constexpr std::size_t max_waiters = 25'000;

  /// It adds the snapshots to `servers`.
  WaitFinder(std::vector<Snapshot> snapshots, Servers& servers, const locking::LockModel& model);

  void add(const linking::Activity& activity);

  /// The waits of its sides are part of its own story.
  void leave_out(const Deadlock& deadlock);

  [[nodiscard]] bool is_full() const { return edges_.size() >= max_waiters; }

  std::vector<WaitTree> finish();

 private:
  [[nodiscard]] bool is_of_a_deadlock(const WaitEdge& edge) const;

  const Servers& servers_;
  std::vector<WaitEdge> edges_;
  std::set<std::pair<std::uint64_t, Micros>> deadlocked_threads_;
  std::set<std::pair<std::string_view, std::size_t>> deadlocked_lines_;
};

/// The most frequent first.
std::vector<WaitGroup> groups_of(const std::vector<LockWait>& waits);

}  // namespace unknot::waits
