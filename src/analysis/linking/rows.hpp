#pragma once

// Whether a statement locks a given row, judged by the values that it names.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/report.hpp"
#include "sql/statement.hpp"

namespace unknot::analysis {

/// What is known of the row, or the gap, that a transaction waits for.
struct Row {
  std::string table{};
  std::vector<sql::Binding> key{};    ///< A statement that names another value misses the row.
  std::vector<sql::Binding> hints{};  ///< One that names these reaches it; others still may.
  bool gap = false;
  bool shared_by_holder = false;  ///< The lock in the way is shared, so a foreign key may hold it.
};

Row row_of(const Lock& wanted, const sql::Statement& waiting);
/// For a waiter of which there is no report.
Row row_of(const sql::Statement& waiting);

enum class Reach { no, maybe, yes };

Reach reach(const sql::Statement& statement, const Row& row);

struct Holding {
  Reach reach = Reach::maybe;
  std::optional<std::size_t> statement{};  ///< The one that took the lock, if that is clear.
};

/// Whether a transaction holds `row`. The last of `statements` is the one that is waiting.
Holding holding(std::span<const sql::Statement> statements, const Row& row);

/// The row that `side` keeps the previous transaction in the ring from, if the report says.
std::optional<Row> row_held_by(const Report& report, const Transaction& side);

/// The rows that the report shows `side` to have locked.
std::vector<Row> rows_known_held(const Report& report, const Transaction& side);

/// False if a transaction that sent `statements` cannot have locked one of `rows`.
bool can_hold_all(std::span<const sql::Statement> statements, const std::vector<Row>& rows);

}  // namespace unknot::analysis
