#pragma once

// What the reports for people say of lock waits. None of it is escaped.

#include "reports/phrases.hpp"

namespace unknot::reports {

/// A session in the tree of a wait.
struct Branch {
  std::size_t depth = 0;  ///< 0 for the root blocker.
  std::string who{};
  std::string state{};
  std::string statement{};
  Source source{};
};

/// Unless `style` is verbose, the last may stand for several.
std::vector<Branch> tree_of(const LockWait& wait, const Style& style);

/// As lines of text, with the statements.
std::string drawn(const std::vector<Branch>& tree, const Style& style);

/// "thread 104, trace 7f3a"
std::string who(const Client& client);

/// "3 times, from ... to ...; 9 waiters, of which 2 timed out"
std::string how_often(const WaitGroup& group);

}  // namespace unknot::reports
