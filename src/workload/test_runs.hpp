#pragma once

// Rails, Django and Spring run each test in a transaction that they roll back. It has the test's
// fixtures, and in place of each of the application's own transactions a savepoint, or nothing.

#include "model/activity.hpp"

namespace unknot::workload {

class TestRuns {
 public:
  /// The transactions that the same code sends in production; empty if this is no test's.
  std::vector<AppTransaction> unwrap(const AppTransaction& transaction);

 private:
  // Of those that update rows. A victim is rolled back too, but among many that commit.
  std::size_t commits_ = 0;
  std::size_t rollbacks_ = 0;
};

}  // namespace unknot::workload
