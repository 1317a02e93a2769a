#pragma once

#include <string>
#include <vector>

#include "linking/activity.hpp"
#include "linking/by_hash.hpp"
#include "model/deadlock.hpp"

namespace unknot::linking {

/// Follows a message, or a trace, beyond the transaction that deadlocked.
class RetryHistory {
 public:
  explicit RetryHistory(const Activity& activity);

  /// Every delivery of the same message as `delivery`, in order.
  [[nodiscard]] std::vector<std::size_t> deliveries_like(std::size_t delivery) const;

  /// Whether the work of a victim was done after all. Nothing if it has neither message nor trace.
  [[nodiscard]] std::optional<Retry> retry_of(std::size_t victim) const;

  [[nodiscard]] Contender contender(std::size_t transaction, std::size_t position) const;

 private:
  [[nodiscard]] Retry redelivery_of(std::size_t delivery) const;

  const Activity& activity_;
  ByHash<std::size_t> by_message_;        ///< Deliveries.
  mutable ByHash<std::size_t> by_trace_;  ///< Transactions, once a victim has no message.
};

}  // namespace unknot::linking
