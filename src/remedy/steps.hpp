#pragma once

// Tools for reading and rewriting the steps of a scenario.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/scenario.hpp"
#include "sql/binder.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"

namespace unknot::remedy {

struct ParsedStep {
  explicit ParsedStep(Step from);
  explicit ParsedStep(std::string sql_text)
      : ParsedStep(Step{StepKind::sql, std::move(sql_text)}) {}
  explicit ParsedStep(const sql::Statement& tree) : ParsedStep(sql::to_sql(tree)) {}

  /// Whether it is on one table, and names its rows by one value for each of some columns.
  [[nodiscard]] bool keyed() const;
  [[nodiscard]] bool same_row(const ParsedStep& other) const;
  [[nodiscard]] bool is(sql::Verb verb) const { return statement.verb == verb; }
  /// "msg:batch_name=a", if it is keyed.
  [[nodiscard]] std::string row_name() const;
  /// Whether its text has any of `variables`.
  [[nodiscard]] bool mentions(const std::vector<std::string>& variables) const;

  [[nodiscard]] bool mentions_a_variable() const;

  [[nodiscard]] bool uses(std::string_view name) const { return sql::names_table(statement, name); }
  [[nodiscard]] bool on_one_table() const { return sql::tables_of(statement).size() == 1; }
  /// A call of a routine may.
  [[nodiscard]] bool locks() const;
  [[nodiscard]] sql::Row bindings() const { return sql::bindings_of(statement); }

  Step step;
  sql::Statement statement;
  std::string table = sql::main_table(statement);
  sql::Row equalities = sql::equalities_of(statement);
  std::vector<std::string> where_columns = sql::where_columns_of(statement);
};

/// A transaction's steps; the last is its commit or rollback.
using Steps = std::vector<ParsedStep>;

Steps parse_steps(const TransactionSteps& transaction);
Steps all_steps(const Scenario& scenario);

/// The columns that the steps compare with a value in order to pick a row: not a version that they
/// also set, nor a flag such as `deleted = 0`.
std::vector<std::string> identifying_columns(const Steps& steps);

/// Those for which every locking statement has one value: what a message can be split or
/// routed by. Empty if there are none.
std::vector<std::string> common_key(const Scenario& scenario);
/// The values that `step` has for `key`; empty unless it has exactly one for each column.
std::vector<sql::Value> values_for(const ParsedStep& step, const std::vector<std::string>& key);

bool has_lower_key(const std::vector<sql::Value>& a, const std::vector<sql::Value>& b);

/// `SELECT * FROM table WHERE row`
sql::Statement select_of(std::string_view table, const sql::Row& row,
                         sql::ReadLock lock = sql::ReadLock::none);

/// The same for the rows that `statement` searches.
sql::Statement read_of(const sql::Statement& statement, sql::ReadLock lock = sql::ReadLock::none);

/// A plain read of the primary keys of the rows of `source` that `statement` searches.
sql::Statement keys_of(const sql::Statement& statement, const sql::TableRef& source);

/// `id IN (keys, @list)`. `list` may be empty.
sql::Expression key_among(const Table& table, const std::vector<sql::Row>& keys,
                          const std::string& list, const std::string& qualifier = {});

/// "@order_keys", for what `collect` reads of a table.
std::string list_variable(const Table& table);

/// Its one value, or a row of them.
sql::Expression tuple_of(const sql::Row& row);

void set_lock(sql::Statement& select, sql::ReadLock lock);

/// Adds `column` to what is selected, and reads it into `variable` if there is one. If the others
/// go into no variables, it takes their place.
void select_column(sql::Statement& select, const std::string& column,
                   const std::string& variable = {});

/// For rows that have the same columns.
sql::Statement insert_of(std::string_view table, const std::vector<sql::Row>& rows);

/// A dump's INSERT names no columns, and a remedy may add one.
std::string with_column_names(const std::string& insert, const Table& table);

/// All in one database, as in a test schema.
sql::Catalog catalog_of(const Scenario& scenario);

Table* find_table(Scenario& scenario, std::string_view name);

}  // namespace unknot::remedy
