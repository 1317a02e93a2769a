#pragma once

// The rules on lost data: a plain read, and a write that goes by it.

#include "lint/occasion.hpp"

namespace unknot::lint {

Check lost_update(const Occasion& now);
Check check_then_insert(const Occasion& now);

/// The numbers that one statement has written, row by row. A count moves by steps that are small
/// beside its range, and a number that comes from elsewhere does not.
class NumberHistory {
 public:
  void add(std::uint64_t row, double number);

  /// Nothing until enough rows have been written twice.
  [[nodiscard]] std::optional<bool> follows_itself() const;

 private:
  std::vector<std::pair<std::uint64_t, double>> last_;
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;  ///< Of the numbers' distances from their mean,
  double steps_ = 0;
  double squared_steps_ = 0;  ///< and of those from the last of the same row.
};

}  // namespace unknot::lint
