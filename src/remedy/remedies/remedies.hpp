#pragma once

// Each remedy, as the edits that it proposes. Each throws DoesNotFit where its preconditions fail.

#include "remedy/catalogue.hpp"

namespace unknot::remedy {

Fix per_batch_ledger(const Subject& subject);
Fix per_batch_redis(const Subject& subject);
Fix partition(const Subject& subject);

Fix sort_keys(const Subject& subject);
Fix sort_keys_ledger(const Subject& subject);
Fix sort_values(const Subject& subject);
Fix reorder(const Subject& subject);
Fix lock_in_order(const Subject& subject);
Fix lock_owner(const Subject& subject);

Fix by_primary_key(const Subject& subject);
Fix skip_locked(const Subject& subject);

Fix atomic_update(const Subject& subject);
Fix redis_atomic(const Subject& subject);
Fix last_write_wins(const Subject& subject);
/// `atomic_update`, where there is no read and nothing keeps the value from going below zero.
Fix guarded_decrement(const Subject& subject);

Fix optimistic_lock(const Subject& subject);
Fix pessimistic_lock(const Subject& subject);
Fix redis_lock(const Subject& subject);

Fix insert_first(const Subject& subject);
Fix upsert(const Subject& subject);
Fix unique_key(const Subject& subject);

Fix add_index(const Subject& subject);
Fix read_committed(const Subject& subject);
Fix upgrade_server(const Subject& subject);
Fix retry(const Subject& subject);

inline Edits if_any(Edits edits, const char* obstacle) {
  if (edits.empty()) throw DoesNotFit(obstacle);
  return edits;
}

/// The locks of `lock_owner`, for the rows of `tables`; nothing if those have no owner. There are
/// no edits if the transactions take them already.
std::optional<Fix> owner_locks(const Subject& subject, const Tables& tables);

/// The same for the nodes of trees.
Fix root_locks(const Subject& subject, const Table& table);

/// A table of markers, keyed by message and `key`.
Table ledger_for(const Subject& subject, const std::vector<std::string>& key);

}  // namespace unknot::remedy
