#pragma once

// Finds in one log the waiters that another input has shown.

#include "waits/holders.hpp"

namespace unknot::waits {

struct Pair {
  std::size_t edge = 0;
  Sent sent{};
  bool sure = true;  ///< Otherwise it is one of several alike, and may be another's thread.
};

/// By thread in a server's log. In an application's, among its `slow` statements, by text and time.
std::vector<Pair> pair_waiters(const linking::Activity& activity, const HolderFinder& holders,
                               const std::vector<WaitEdge>& edges, const std::vector<Sent>& slow);

/// The one transaction of an application that sent `statement` at about `time`; null if there is
/// none, or the time does not tell which.
const AppTransaction* logged_again(const linking::Activity& activity, const std::string& statement,
                                   Micros time);

}  // namespace unknot::waits
