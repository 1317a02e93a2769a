#pragma once

#include "waits/edge.hpp"

namespace unknot::waits {

struct WaitTree {
  LockWait wait{};
  std::vector<Source> errors{};  ///< Those that it accounts for.
};

/// One for each root blocker, in the order of their times.
std::vector<WaitTree> trees_of(std::vector<WaitEdge> edges);

}  // namespace unknot::waits
