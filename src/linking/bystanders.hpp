#pragma once

// The kinds of transaction in a log that lock a deadlock's tables. A fix must not set a new trap
// for them.

#include <map>
#include <set>

#include "linking/activity.hpp"
#include "model/deadlock.hpp"

namespace unknot::linking {

class BystanderFinder {
 public:
  using Bystanders = std::shared_ptr<const std::vector<AppTransaction>>;

  explicit BystanderFinder(const Activity& activity);

  /// One of each of the commonest kinds that lock differently. Null if there is none.
  Bystanders find(const Deadlock& deadlock);

 private:
  /// The transactions that take their locks by the same statements, in one order.
  struct Path {
    std::size_t count = 0;
    std::size_t example = 0;
  };

  const Activity& activity_;
  std::vector<Path> paths_;  ///< The commonest first.
  std::map<std::set<std::string>, Bystanders> by_tables_;
};

}  // namespace unknot::linking
