#pragma once

// The kinds of transaction in a log that lock a deadlock's tables. A fix must not set a new trap
// for them.

#include <map>
#include <set>

#include "linking/activity.hpp"
#include "model/deadlock.hpp"

namespace unknot::linking {

/// An application keeps its kinds, so for one set of tables the first stretch of log that has any
/// serves all later deadlocks.
class Bystanders {
 public:
  /// Gives each that has none yet one of each of the commonest kinds that lock differently.
  void add_to(std::vector<Deadlock>& deadlocks, const Activity& activity);

 private:
  std::map<std::set<std::string>, decltype(Deadlock::bystanders)> by_tables_;
};

}  // namespace unknot::linking
