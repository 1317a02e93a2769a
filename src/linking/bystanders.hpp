#pragma once

// The other kinds of transaction in a log that lock a deadlock's tables. A fix must not set a new
// trap for them.

#include "linking/activity.hpp"
#include "model/deadlock.hpp"

namespace unknot::linking {

class BystanderFinder {
 public:
  explicit BystanderFinder(const Activity& activity);

  /// One of each of the commonest kinds: the one that has most values in common with the parties.
  [[nodiscard]] std::vector<AppTransaction> find(const Deadlock& deadlock) const;

 private:
  const Activity& activity_;
  /// The committed transactions of kinds that lock alike, the commonest first.
  std::vector<std::vector<std::size_t>> members_;
};

}  // namespace unknot::linking
