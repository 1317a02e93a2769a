#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "model/report.hpp"

namespace unknot::cycle {

/// What InnoDB takes for the cost of rolling a transaction back.
inline std::uint64_t weight_of(const Transaction& transaction) {
  return transaction.undo_entries + transaction.lock_structs.value_or(0);
}

/// The numbers of those that InnoDB may pick as its victim; empty if the report is too short to
/// say.
inline std::vector<int> lightest_transactions(const Report& report) {
  const auto& all = report.transactions;
  const auto weighed = [](const Transaction& transaction) {
    return transaction.lock_structs.has_value();
  };
  if (all.size() < 2 || !std::ranges::all_of(all, weighed)) return {};
  const std::uint64_t least = weight_of(*std::ranges::min_element(all, {}, weight_of));
  std::vector<int> numbers;
  numbers.reserve(all.size());
  for (const Transaction& transaction : all) {
    if (weight_of(transaction) == least) numbers.push_back(transaction.number);
  }
  return numbers;
}

}  // namespace unknot::cycle
