#pragma once

// Each remedy twice: in words and code for the user, and as a change to a scenario.

#include "remedy/catalogue.hpp"
#include "remedy/steps.hpp"

namespace unknot::remedy {

Advice describe_per_batch_ledger(const Subject& subject);
Scenario apply_per_batch_ledger(const Scenario& scenario);
Advice describe_per_batch_redis(const Subject& subject);
Scenario apply_per_batch_redis(const Scenario& scenario);
Advice describe_partition(const Subject& subject);
Scenario apply_partition(const Scenario& scenario);

Advice describe_sort_keys(const Subject& subject);
Scenario apply_sort_keys(const Scenario& scenario);
Advice describe_sort_keys_ledger(const Subject& subject);
Scenario apply_sort_keys_ledger(const Scenario& scenario);

Advice describe_atomic_update(const Subject& subject);
Scenario apply_atomic_update(const Scenario& scenario);
Advice describe_redis_atomic(const Subject& subject);
Scenario apply_redis_atomic(const Scenario& scenario);
Advice describe_last_write_wins(const Subject& subject);
Scenario apply_last_write_wins(const Scenario& scenario);

Advice describe_optimistic_lock(const Subject& subject);
Scenario apply_optimistic_lock(const Scenario& scenario);
Advice describe_pessimistic_lock(const Subject& subject);
Scenario apply_pessimistic_lock(const Scenario& scenario);
Advice describe_redis_lock(const Subject& subject);
Scenario apply_redis_lock(const Scenario& scenario);

Advice describe_upsert(const Subject& subject);
Scenario apply_upsert(const Scenario& scenario);
Advice describe_unique_key(const Subject& subject);
Scenario apply_unique_key(const Scenario& scenario);
Advice describe_add_index(const Subject& subject);
Scenario apply_add_index(const Scenario& scenario);
Advice describe_read_committed(const Subject& subject);
Scenario apply_read_committed(const Scenario& scenario);
Advice describe_retry(const Subject& subject);
Scenario apply_retry(const Scenario& scenario);

/// `changed`, unless its actors are those of `original`.
inline Scenario if_changed(Scenario changed, const Scenario& original, const char* obstacle) {
  if (changed.actors == original.actors) throw DoesNotFit(obstacle);
  return changed;
}

/// Adds a table of markers, keyed by message and `key`, and gives its name for SQL.
std::string add_ledger(Scenario& scenario, const std::vector<std::string>& key);

/// Whether one transaction both adds to a column and takes from it, as a transfer does.
bool moves_an_amount(const Steps& steps);

}  // namespace unknot::remedy
