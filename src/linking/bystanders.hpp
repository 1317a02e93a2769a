#pragma once

// The other kinds of transaction in a log that lock a deadlock's tables. A fix must not set a new
// trap for them.

#include "linking/activity.hpp"
#include "model/deadlock.hpp"

namespace unknot::linking {

class BystanderFinder {
 public:
  explicit BystanderFinder(const Activity& activity);

  /// One of each of the commonest kinds that lock differently: the one that has most values in
  /// common with the parties.
  [[nodiscard]] std::vector<AppTransaction> find(const Deadlock& deadlock) const;

 private:
  /// The committed transactions of one kind.
  struct Members {
    std::uint64_t lock_path = 0;
    std::vector<std::size_t> transactions{};
  };

  const Activity& activity_;
  std::vector<Members> kinds_;  ///< The commonest first.
};

}  // namespace unknot::linking
