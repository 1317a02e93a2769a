#pragma once

// Which kinds of statement can have left a lock, where no log shows the one that did.

#include "locking/coverage.hpp"

namespace unknot::locking {

enum class OriginKind : std::uint8_t {
  insert,
  update,
  remove,
  upsert,
  exclusive_read,
  idle_write,   ///< An UPDATE, DELETE or upsert that locked the row and left it as it was.
  shared_read,  ///< Any read under SERIALIZABLE too.
  source,       ///< A write's subquery, join or SELECT.
  duplicate_check,
  parent_check,
  child_check,
  cascade,
  trigger,
  table_lock,
};

struct Origin {
  OriginKind kind = OriginKind::update;
  std::string name{};  ///< The table at the other end of the foreign key, or the trigger.

  bool operator==(const Origin&) const = default;
};

/// What a report shows the holder to have done to the row.
enum class Trace : std::uint8_t { none, inserted, changed, deleted, unchanged, changed_no_row };

struct Origins {
  Cover own{};                    ///< By its waiting statement.
  std::vector<Origin> earlier{};  ///< Empty if it can only have been that.
  Trace trace = Trace::none;
};

/// Whether an insert that meets a duplicate key can leave the lock that is in the way of `awaited`.
/// `held` is that lock, if it is shown.
bool fits_a_duplicate(const Lock& awaited, const Lock* held, const Catalog& catalog);

/// A transaction that keeps another waiting.
struct Holder {
  const Transaction& transaction;
  const PlannedStatement& statement;  ///< The one with which it waits itself.
  const LockRequest* awaited;         ///< The `awaited_request` of that.
  const Lock* lock;                   ///< That is in the way, if it is shown.
};

/// `awaited` is the lock of `wanted`, as the report has it.
Origins origins_of(const Holder& holder, const Lock& awaited, const WantedLock& wanted,
                   const Catalog& catalog);

}  // namespace unknot::locking
