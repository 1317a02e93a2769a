#pragma once

// What one side of a deadlock may have run.

#include "remedy/building/parts.hpp"

namespace unknot::remedy {

struct History {
  TransactionSteps statements{};
  std::vector<std::string> last_reads{};  ///< They follow those, and are not run.
  std::size_t waiting = 0;                ///< The position of the one that waits,
  std::optional<std::size_t>
      took_lock{};  ///< and of the one that took the lock, if that is earlier.
  std::vector<std::pair<Micros, std::size_t>>
      sent{};                  ///< When and on which line, if they are logged.
  bool is_whole = false;       ///< A log shows all that it sent before it came to wait,
  bool is_unfinished = false;  ///< or stops there.
  int cost = 0;                ///< The higher, the less likely.
  Remarks assumptions{};

  /// Logged ones, before it waits, beside the one that took the lock.
  [[nodiscard]] bool has_other_statements() const {
    return !sent.empty() && waiting > (took_lock ? 1U : 0U);
  }
};

/// A history that costs this much is one that the report speaks against.
constexpr int unlikely = 6;

/// A transaction of the report, whose keys are named as in the schema.
struct ReportedSide {
  const Transaction& printed;
  const Lock& awaited;
  const sql::Catalog& catalog;
  locking::Session session;

  [[nodiscard]] std::string name() const { return "T" + std::to_string(printed.number); }
  /// That of `awaited`.
  [[nodiscard]] const Table& table() const {
    return *catalog.table(awaited.table, awaited.schema.value_or(""));
  }
  /// Values that lead to the awaited record through its index, as far as they are known.
  [[nodiscard]] sql::Row key() const;
};

/// Names the guessed keys by `schema`, and completes those that the server cut from a statement
/// that has them whole. Returns what that assumes.
Remarks complete_keys(Report& report, const sql::Catalog& catalog, const Steps& statements);

/// Histories of one statement: the one that is printed, made whole if it is not. `waiter` waits for
/// `side`, and may be null. Throws Missing.
std::vector<History> waiting_statements(const ReportedSide& side, const ReportedSide* waiter);

/// On made-up rows the optimiser may choose otherwise than it did. So here are copies of `history`
/// in which hints lead its searches through one index.
std::vector<History> with_each_index(const History& history, const ReportedSide& side);

/// `waiting` with each statement before it that can have left the lock for which `waiter` waits.
std::vector<History> with_earlier_statements(const History& waiting, const ReportedSide& holder,
                                             const ReportedSide& waiter,
                                             const std::string& waiters_statement);

/// What the log shows of each party, or nothing if it has none. With `cut_down`, without the turns
/// of a loop that play no part. A log in which an essential statement cannot be run is as good as
/// none, and `gaps` says so.
std::vector<std::optional<History>> logged_histories(const Deadlock& deadlock,
                                                     const sql::Catalog& catalog, bool cut_down,
                                                     Remarks& gaps);

/// Statements with which a third session can stop the one that `side` waits with before its end.
std::vector<std::string> gates_for(const ReportedSide& side, const std::string& statement);

/// With any value in the other columns that need one.
sql::Statement insert_with(const Table& table, sql::Row row);

}  // namespace unknot::remedy
