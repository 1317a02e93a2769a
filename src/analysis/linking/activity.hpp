#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/linking/instances.hpp"
#include "model/activity.hpp"
#include "sql/statement.hpp"

namespace unknot::analysis {

/// All the transactions and deliveries of all the application logs.
struct Activity {
  std::vector<Instance> instances{};
  std::vector<AppTransaction> transactions{};
  std::vector<Delivery> deliveries{};

  /// The statements of a transaction, parsed when first asked for.
  const std::vector<sql::Statement>& parsed(std::size_t transaction) const;

  mutable std::unordered_map<std::size_t, std::vector<sql::Statement>> parsed_cache{};
};

Activity rebuild_activity(std::vector<AppLog> logs);

/// Whether the statement at `position` is the last that was sent, or in the last batch.
bool is_last(const AppTransaction& transaction, std::size_t position);

/// Whether an exception's SQL, which has no values, can be that of `statement`.
bool error_fits(const VictimError& error, const AppStatement& statement);

}  // namespace unknot::analysis
