#pragma once

#include <set>

#include "model/lock_wait.hpp"
#include "model/snapshot.hpp"

namespace unknot::app {

/// Decides which lock waits `watch` prints: each once, when it has lasted long enough.
class WaitNews {
 public:
  explicit WaitNews(Micros threshold) : threshold_(threshold) {}

  /// Whether a snapshot has a waiter that has passed the threshold since the last call.
  bool has_news(const std::vector<Snapshot>& snapshots);

  /// Remembers `wait` if it is.
  bool is_news(const LockWait& wait);

 private:
  Micros threshold_;
  std::set<std::string> long_waiters_;  ///< In the last snapshots.
  std::set<std::string> told_;
  std::set<std::string> told_earlier_;
};

}  // namespace unknot::app
