#pragma once

// Each remedy, as a change to a scenario. Each throws DoesNotFit where its preconditions fail.

#include "remedy/catalogue.hpp"
#include "remedy/steps.hpp"

namespace unknot::remedy {

Change per_batch_ledger(const Scenario& scenario);
Change per_batch_redis(const Scenario& scenario);
Change partition(const Scenario& scenario);

Change sort_keys(const Scenario& scenario);
Change sort_keys_ledger(const Scenario& scenario);
Change sort_values(const Scenario& scenario);
Change lock_in_order(const Scenario& scenario);

Change by_primary_key(const Scenario& scenario);
Change skip_locked(const Scenario& scenario);

Change atomic_update(const Scenario& scenario);
Change redis_atomic(const Scenario& scenario);
Change last_write_wins(const Scenario& scenario);
/// `atomic_update`, where there is no read and nothing keeps the value from going below zero.
Change guarded_decrement(const Scenario& scenario);

Change optimistic_lock(const Scenario& scenario);
Change pessimistic_lock(const Scenario& scenario);
Change redis_lock(const Scenario& scenario);

Change insert_first(const Scenario& scenario);
Change upsert(const Scenario& scenario);
Change unique_key(const Scenario& scenario);

Change add_index(const Scenario& scenario);
Change read_committed(const Scenario& scenario);
Change upgrade_server(const Scenario& scenario);
Change retry(const Scenario& scenario);

/// `changed`, unless its actors are those of `original`.
inline Scenario if_changed(Scenario changed, const Scenario& original, const char* obstacle) {
  if (changed.actors == original.actors) throw DoesNotFit(obstacle);
  return changed;
}

/// Adds a table of markers, keyed by message and `key`, and gives its name for SQL.
std::string add_ledger(Scenario& scenario, const std::vector<std::string>& key);

}  // namespace unknot::remedy
