#pragma once

// The plain facts of a statement's text, read off its tree. What it locks is for src/locking to
// say.

#include "sql/tree.hpp"

namespace unknot::sql {

/// Every table that it names, in subqueries too.
std::vector<const TableRef*> tables_of(const Statement& statement);

/// The one that it writes to or else reads first; empty if there is none.
std::string main_table(const Statement& statement);

/// Whether `table`, one of its own FROM clause, is among those that an UPDATE or DELETE changes.
bool writes_to(const Statement& statement, const TableRef& table);

/// The table of a column that is bound; null if that is not known.
const TableRef* table_of(const Statement& statement, const Expression& column);

bool names_table(const Statement& statement, std::string_view table);

/// The strongest lock that any of its SELECTs asks for.
ReadLock read_lock_of(const Statement& statement);

/// `column = value`, `value = column`, `column IS NULL` or `column IN (values)`, with a binding for
/// each value; empty for any other condition.
Row equalities_in(const Expression& condition);

/// Those of its WHERE that must all hold.
Row equalities_of(const Statement& statement);

/// Whether its WHERE holds nothing else.
bool has_only_equalities(const Statement& statement);

/// In lower case: those that its WHERE mentions outside subqueries, and those that it selects.
std::vector<std::string> where_columns_of(const Query& query);
inline std::vector<std::string> where_columns_of(const Statement& statement) {
  return where_columns_of(statement.query);
}
std::vector<std::string> selected_columns_of(const Statement& statement);

/// The values that name its rows: those compared, or those inserted.
Row bindings_of(const Statement& statement);

/// What `n = n + 1`, `n = 1 + n` or `n = COALESCE(n, 0) - 1` adds, which may be unknown. Nothing if
/// the new value is not the old one and some amount.
std::optional<Value> increment_of(const Assignment& assignment);

inline bool is_relative(const Assignment& assignment) {
  return increment_of(assignment).has_value();
}

bool assigns(const Statement& statement, std::string_view column);

/// Whether it has NEW or OLD. While a trigger runs, a report prints the trigger's statement.
bool is_of_a_trigger(const Statement& statement);

/// Whether it may read or write rows, where a COMMIT or a SET NAMES only steers the session.
bool is_work(const Statement& statement);

bool is_built_in(const Expression& call);

/// Whether a query gives one row for many: it groups, or has SUM() or the like.
bool aggregates(const Query& query);

}  // namespace unknot::sql
