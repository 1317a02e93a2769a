#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace unknot {

enum class TypeFamily {
  integer,
  decimal,
  floating,
  bit,
  date,
  datetime,
  timestamp,
  time,
  year,
  enumeration,
  set,
  text,
  binary,
  json,
  other,
};

struct Column {
  std::string name{};
  std::string type{};  ///< Lower case, without arguments: "varchar".
  TypeFamily family = TypeFamily::other;
  std::vector<int> sizes{};            ///< The 12 and 2 of DECIMAL(12,2).
  std::vector<std::string> members{};  ///< Of an ENUM or a SET.
  std::string charset{};               ///< The column's, or else the table's; may be empty.
  bool case_sensitive = false;
  bool accent_sensitive = false;
  bool pads = true;  ///< Its collation ignores trailing spaces.
  bool is_unsigned = false;
  bool nullable = true;
  bool auto_increment = false;
  bool invisible = false;  ///< `*`, and an INSERT that names no columns, pass over it.
  bool generated = false;
  bool stored = true;                  ///< A virtual column has no field in the row.
  std::vector<std::string> sources{};  ///< The names in a generated column's expression.
  std::string expression{};    ///< That expression, written afresh, if it is harmless to run.
  bool set_on_update = false;  ///< ON UPDATE CURRENT_TIMESTAMP
  bool has_default = false;
  std::optional<std::string> default_value{};  ///< Only if it is a plain number or string.

  /// Whether its type or its name suggests a flag or a state.
  [[nodiscard]] bool has_few_values() const;

  [[nodiscard]] int size(std::size_t position, int otherwise) const {
    return position < sizes.size() ? sizes[position] : otherwise;
  }
};

/// "status", "is_hidden", "order_type": what is in such a column is chosen, not worked out.
bool names_a_state(std::string_view column);

struct IndexPart {
  std::string column{};  ///< Empty for an expression.
  int prefix = 0;
  std::vector<std::string> sources{};  ///< The names in that expression.
  bool descending = false;
};

struct Index {
  std::string name{};
  std::vector<IndexPart> parts{};
  bool unique = false;
  bool invisible = false;  ///< It is kept up, but never searched.

  [[nodiscard]] std::vector<std::string> columns() const;
  [[nodiscard]] bool has_column(std::string_view column) const;
  [[nodiscard]] bool starts_with(const std::vector<std::string>& names) const;
};

/// What a foreign key does to the children of a row that is deleted or gets another key.
enum class ReferenceAction { restrict, cascade, set_null };

struct ForeignKey {
  std::string name{};
  std::vector<std::string> columns{};
  std::string parent{};
  std::vector<std::string> parent_columns{};
  ReferenceAction on_delete = ReferenceAction::restrict;
  ReferenceAction on_update = ReferenceAction::restrict;
};

struct Trigger {
  std::string schema{};
  std::string name{};
  std::string table{};
  bool before = false;
  std::string event{};  ///< "INSERT", "UPDATE" or "DELETE"
  std::string body{};
};

struct StoredView {
  std::string schema{};
  std::string name{};
  std::vector<std::string> columns{};  ///< If the definition lists them.
  std::string query{};
  bool materialised = false;  ///< ALGORITHM = TEMPTABLE
};

/// A stored function or procedure.
struct Routine {
  struct Parameter {
    std::string name{};
    std::string type{};  ///< As written: "DECIMAL(5,2)".
    bool is_in = true;
    bool is_out = false;
  };

  std::string schema{};
  std::string name{};
  std::vector<Parameter> parameters{};
  std::string returns{};  ///< The type of a function, as written; empty for a procedure.
  bool deterministic = false;
  std::string body{};

  [[nodiscard]] bool is_function() const { return !returns.empty(); }
};

/// Names are looked up without regard to case, as MySQL does for columns and indexes, and for
/// tables on some systems.
struct Table {
  std::string schema{};  ///< Empty if the definition does not say.
  std::string name{};
  std::vector<Column> columns{};
  std::vector<Index> indexes{};
  std::vector<ForeignKey> foreign_keys{};
  bool partitioned = false;
  std::string partitioning{};  ///< That clause, written afresh, if it is harmless to run.
  bool innodb = true;

  [[nodiscard]] const Column* column(std::string_view column_name) const;
  [[nodiscard]] const Index* index(std::string_view index_name) const;
  /// The primary key, or else the first unique index over NOT NULL columns.
  [[nodiscard]] const Index* clustered_index() const;

  /// Whether any index has that column, in any place.
  [[nodiscard]] bool has_index_on(std::string_view column_name) const;

  /// The index under a foreign key on `names`, or under the key that it refers to.
  [[nodiscard]] const Index* index_starting_with(const std::vector<std::string>& names) const;

  /// A unique index of which every column is among `names`, the primary key if it is one.
  [[nodiscard]] const Index* unique_key_within(const std::vector<std::string>& names) const;
};

struct Schema {
  std::vector<Table> tables{};
  std::vector<Trigger> triggers{};  ///< In the order in which they fire.
  std::vector<StoredView> views{};
  std::vector<Routine> routines{};
};

}  // namespace unknot
