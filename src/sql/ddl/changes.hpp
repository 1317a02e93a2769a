#pragma once

// The server reads all the clauses of a statement before it applies any. So CHANGE a b, CHANGE b a
// swaps two columns, and a key may come before its column. CREATE TABLE is changes to an empty
// table.

#include "sql/ddl/columns.hpp"

namespace unknot::sql::ddl {

struct ColumnChange {
  std::string replaces{};  ///< Empty for a new column.
  TypedColumn typed{};
  bool is_settled = false;  ///< It is one that a table has, so its collation stays.
  bool first = false;
  std::string after{};
};

struct Renaming {
  std::string name{};
  std::string to{};
};

struct Changes {
  std::vector<ColumnChange> columns{};
  std::vector<DraftKey> keys{};
  std::vector<DraftReference> references{};
  std::vector<std::string> dropped_columns{};
  std::vector<std::string> dropped_keys{};
  std::vector<std::string> dropped_references{};
  std::vector<Renaming> renamed_keys{};
  std::optional<Collation> conversion{};  ///< All the columns get it.
  std::optional<Name> new_name{};
  bool creates = false;

  [[nodiscard]] std::vector<Renaming> renamed_columns() const;
};

/// Gives `name` its new spelling, if it has one.
void follow(const std::vector<Renaming>& renamings, std::string& name);

void apply(Changes changes, TableDraft& table, DdlSession& session);

}  // namespace unknot::sql::ddl
