#pragma once

#include <unordered_map>
#include <vector>

#include "linking/instances.hpp"
#include "locking/model.hpp"
#include "model/activity.hpp"

namespace unknot::linking {

/// The transactions and deliveries of all the application logs, or of one log of the server's.
struct Activity {
  const locking::LockModel& model;
  locking::Session session{};
  std::vector<Instance> instances{};
  std::vector<AppTransaction> transactions{};
  std::vector<Delivery> deliveries{};
  /// Of one statement each, that has no part in an InnoDB deadlock: a change of the schema, or one
  /// that is known only by its timeout.
  std::vector<AppTransaction> apart{};

  /// The statements of a transaction, planned when first asked for.
  const std::vector<locking::PlannedStatement>& planned(std::size_t transaction) const;

  mutable std::unordered_map<std::size_t, std::vector<locking::PlannedStatement>> plans{};
};

/// Of one of a server's logs.
Activity rebuild_activity(InstanceLog log, const locking::LockModel& model,
                          locking::Session session);

/// Of the applications' logs.
Activity rebuild_activity(std::vector<AppLog> logs, const locking::LockModel& model,
                          locking::Session session);

/// Whether the statement at `position` is the last that was sent, or in the last batch.
bool is_last(const AppTransaction& transaction, std::size_t position);

/// Whether an exception's SQL, which has no values, can be that of `statement`.
bool error_fits(const VictimError& error, const AppStatement& statement);

}  // namespace unknot::linking
