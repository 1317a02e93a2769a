#pragma once

// As much of a DML statement as bears on the locks that it takes.

#include <string>
#include <string_view>
#include <vector>

#include "sql/value.hpp"

namespace unknot::sql {

/// Conditions inside more parentheses than this name no row.
constexpr int max_nesting = 32;

enum class Verb { select, insert, replace, update, remove, other };

/// "SELECT", "DELETE", ...
std::string_view name_of(Verb verb);

struct TableRef {
  std::string schema{};
  std::string name{};
  std::string alias{};
};

struct Binding {
  std::string column{};  ///< In lower case.
  Value value{};

  bool operator==(const Binding&) const = default;
};

struct Assignment {
  std::string column{};
  Value value{};             ///< The literal, or what is added (negative if it is taken away).
  bool relative = false;     ///< `n = n + 1`
  std::string expression{};  ///< As written.
};

enum class ReadLock { none, shared, exclusive };

struct Statement {
  Verb verb = Verb::other;
  std::vector<TableRef> tables{};        ///< The target first; subqueries' tables too.
  std::vector<std::string> columns{};    ///< Those selected or inserted, by name.
  std::vector<std::string> variables{};  ///< SELECT ... INTO @these
  std::vector<std::vector<Value>> rows{};
  std::vector<Assignment> assignments{};
  std::string where{};                       ///< As written.
  std::vector<std::string> where_columns{};  ///< Every column that it compares.
  std::vector<Binding> equalities{};         ///< Those that must all hold; one per IN value.
  bool only_equalities = false;              ///< The WHERE holds nothing else.
  ReadLock read_lock = ReadLock::none;
  bool upsert = false;   ///< ON DUPLICATE KEY UPDATE, or REPLACE.
  bool ignores = false;  ///< INSERT IGNORE
  bool from_select = false;

  [[nodiscard]] std::string_view table() const {
    return tables.empty() ? std::string_view() : tables.front().name;
  }
  [[nodiscard]] bool inserts() const { return verb == Verb::insert || verb == Verb::replace; }
  [[nodiscard]] bool writes() const { return verb != Verb::select && verb != Verb::other; }
  [[nodiscard]] bool locks() const { return writes() || read_lock != ReadLock::none; }
  [[nodiscard]] bool uses(std::string_view table_name) const;
  /// The values that name its rows: those compared, or those inserted.
  [[nodiscard]] std::vector<Binding> bindings() const;
};

/// Reads what it can; the rest stays empty.
Statement parse_statement(std::string_view text);

/// "batch_name = 'a' AND day = 3"
std::string to_sql(const std::vector<Binding>& bindings);

}  // namespace unknot::sql
