#pragma once

// The other kinds of transaction in a log that lock a deadlock's tables. A fix must not set a new
// trap for them.

#include <set>

#include "analysis/linking/activity.hpp"
#include "model/deadlock.hpp"

namespace unknot::analysis {

class BystanderFinder {
 public:
  explicit BystanderFinder(const Activity& activity);

  /// One of each of the commonest kinds: the one that has most values in common with the parties.
  [[nodiscard]] std::vector<AppTransaction> find(const Deadlock& deadlock) const;

 private:
  struct Member {
    std::size_t transaction;
    std::set<std::string> values;
  };

  /// Transactions that have the same locking statements, but for their values.
  struct Kind {
    std::vector<std::string> digests{};
    std::vector<Member> members{};
  };

  const Activity& activity_;
  std::vector<Kind> kinds_;
};

}  // namespace unknot::analysis
