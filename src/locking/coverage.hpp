#pragma once

// Whether a statement's locks are on a record that a report shows.

#include <span>

#include "locking/model.hpp"
#include "model/report.hpp"

namespace unknot::locking {

enum class Certainty : std::uint8_t { no, maybe, probably, yes };

/// A lock that somebody has asked for, and what is known of its record.
struct WantedLock {
  std::string table{};
  std::string index{};  ///< Empty if it is not known.
  LockMode mode = LockMode::exclusive;
  LockKind kind = LockKind::record;
  sql::Row key{};        ///< A statement that names other values misses the record.
  sql::Row hints{};      ///< One that names these finds it; but they may have changed since.
  KeyRanges inserted{};  ///< For an insert intention, the new rows.
  bool is_live = false;  ///< Its dump shows no delete mark.
  std::optional<LockMode> blocker{};  ///< The mode of the lock in its way.

  [[nodiscard]] bool is_gap() const { return kind == LockKind::insert_intention; }
};

/// The columns of a record that are named and whole.
sql::Row row_of(const std::vector<KeyPart>& parts);

WantedLock wanted_on(const Lock& lock, const Record* record);

/// `waiting` says what the record's dump does not.
WantedLock wanted_by(const PlannedStatement& waiting, const Lock& lock);

/// For a waiter of which there is no report: the first lock that it asks for.
WantedLock wanted_by(const PlannedStatement& waiting);

/// The request of `statement` with which `transaction` waits; null if its plan has none there.
const LockRequest* awaited_request(const PlannedStatement& statement,
                                   const Transaction& transaction);

struct Cover {
  Certainty certainty = Certainty::no;
  const LockRequest* request = nullptr;  ///< Null where the plan does not show how.
};

/// Whether `statement` leaves a lock that blocks `wanted`.
Cover cover_of(const PlannedStatement& statement, const WantedLock& wanted);

/// The same for one that is still waiting, with the locks that it has got so far.
Cover cover_so_far(const PlannedStatement& statement, const Transaction& transaction,
                   const LockRequest* awaited, const WantedLock& wanted);

bool locks_table(const PlannedStatement& statement, std::string_view table);

/// Whether `statement` can come to the record or the gap of `lock`.
bool may_wait_for(const PlannedStatement& statement, const Lock& lock);

/// Whether `statement` names the row of `wanted`, even if it only reads it.
bool names_row(const PlannedStatement& statement, const WantedLock& wanted);

/// The server and the database, as far as a report shows them.
Session session_of(const Report& report, const LockModel& model);

}  // namespace unknot::locking
