#pragma once

#include <string>
#include <vector>

#include "analysis/linking/activity.hpp"
#include "model/deadlock.hpp"

namespace unknot::analysis {

/// Follows a message, or a trace, beyond the transaction that deadlocked.
class History {
 public:
  explicit History(const Activity& activity);

  /// Every delivery of the same message as `delivery`, in order.
  [[nodiscard]] std::vector<std::size_t> deliveries_like(std::size_t delivery) const;

  /// Whether the work of a victim was done after all. Nothing if it has neither message nor trace.
  [[nodiscard]] std::optional<Retry> retry_of(std::size_t victim) const;

  [[nodiscard]] Contender contender(std::size_t transaction, std::size_t position) const;

 private:
  [[nodiscard]] Retry redelivery_of(std::size_t delivery) const;

  /// Positions in a list of the activity's, sorted by a hash. Only a few are ever looked up.
  using ByHash = std::vector<std::pair<std::uint64_t, std::size_t>>;

  const Activity& activity_;
  ByHash by_message_;
  mutable ByHash by_trace_;  ///< Made when a victim has no message.
};

}  // namespace unknot::analysis
