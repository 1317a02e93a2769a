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
  bool is_unsigned = false;
  bool nullable = true;
  bool auto_increment = false;
  bool generated = false;
  bool stored = true;  ///< A virtual column has no field in the row.
  bool has_default = false;
  std::optional<std::string> default_value{};  ///< Only if it is a plain number or string.

  [[nodiscard]] int size(std::size_t position, int otherwise) const {
    return position < sizes.size() ? sizes[position] : otherwise;
  }
};

struct IndexPart {
  std::string column{};  ///< Empty for an expression.
  int prefix = 0;
};

struct Index {
  std::string name{};
  std::vector<IndexPart> parts{};
  bool unique = false;

  [[nodiscard]] std::vector<std::string> columns() const;
};

struct ForeignKey {
  std::string name{};
  std::vector<std::string> columns{};
  std::string parent{};
  std::vector<std::string> parent_columns{};
  bool cascades = false;  ///< ON DELETE CASCADE.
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

  [[nodiscard]] const Column* column(std::string_view column_name) const;
  [[nodiscard]] const Index* index(std::string_view index_name) const;
  /// The primary key, or else the first unique index over NOT NULL columns.
  [[nodiscard]] const Index* clustered_index() const;

  /// A unique index of which every column is among `names`, the primary key if it is one.
  [[nodiscard]] const Index* unique_key_within(const std::vector<std::string>& names) const;
};

struct Schema {
  std::vector<Table> tables{};

  /// Prefers the table in database `schema`. Null if several fit and none is in that database.
  [[nodiscard]] const Table* table(std::string_view name, std::string_view schema = {}) const;

  /// A later definition replaces an earlier one.
  void define(std::vector<Table> more);
};

}  // namespace unknot
