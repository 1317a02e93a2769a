#include <fmt/core.h>

#include <array>

#include "model/text.hpp"
#include "sql/ddl.hpp"
#include "sql/ddl/keys.hpp"
#include "sql/token.hpp"

namespace unknot::sql {
namespace {

std::string name_list(const std::vector<std::string>& names) {
  std::vector<std::string> quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) quoted.push_back(quote_name(name));
  return join(quoted, ", ");
}

std::string action_clause(std::string_view event, ReferenceAction action) {
  if (action == ReferenceAction::restrict) return "";
  return fmt::format(" ON {} {}", event,
                     action == ReferenceAction::cascade ? "CASCADE" : "SET NULL");
}

std::string type_of(const Column& column) {
  if (column.family == TypeFamily::other) return "varbinary(255)";  // Not on every server.
  std::vector<std::string> arguments;
  arguments.reserve(column.sizes.size() + column.members.size());
  for (const int size : column.sizes) arguments.push_back(std::to_string(size));
  for (const std::string& member : column.members) arguments.push_back(quote_string(member));
  std::string type = column.type;
  if (!arguments.empty()) type += "(" + join(arguments, ",") + ")";
  if (column.is_unsigned) type += " unsigned";
  if (column.family == TypeFamily::text) {
    // Collations differ between servers, so only their regard for case is kept.
    constexpr std::array portable{"ascii", "latin1", "gbk", "utf8", "utf8mb3"};
    if (has(portable, column.charset)) type += " CHARACTER SET " + column.charset;
    if (column.case_sensitive) type += " BINARY";
  }
  return type;
}

/// A server that does not know the word passes over these comments. MariaDB refuses to hide a
/// column that an INSERT has to name.
std::string visibility_of(const Column& column) {
  if (!column.invisible) return "";
  const bool optional = column.nullable || column.has_default || column.auto_increment;
  return optional ? " /*!80023 INVISIBLE */ /*M!100303 INVISIBLE */" : " /*!80023 INVISIBLE */";
}

}  // namespace

std::string column_definition(const Column& column) {
  if (column.generated && !column.expression.empty()) {
    return fmt::format("{} {} AS ({}) {}{}", quote_name(column.name), type_of(column),
                       column.expression, column.stored ? "STORED" : "VIRTUAL",
                       visibility_of(column));
  }
  // Any other expression is not ours to run.
  const bool computed = column.generated || (column.has_default && !column.default_value);
  const bool now =
      computed && !column.generated &&
      (column.family == TypeFamily::datetime || column.family == TypeFamily::timestamp);
  std::string definition = quote_name(column.name) + " " + type_of(column);
  definition += column.nullable || (computed && !now) ? " NULL" : " NOT NULL";
  if (now) definition += fmt::format(" DEFAULT CURRENT_TIMESTAMP({})", column.size(0, 0));
  if (column.default_value && column.family == TypeFamily::bit) {
    definition +=
        fmt::format(" DEFAULT {}", to_number<std::uint64_t>(*column.default_value).value_or(0));
  } else if (column.default_value) {
    definition += " DEFAULT " + quote_string(*column.default_value);
  }
  if (column.auto_increment) definition += " AUTO_INCREMENT";
  return definition + visibility_of(column);
}

std::optional<std::string> index_definition(const Index& index) {
  std::vector<std::string> parts;
  for (const IndexPart& part : index.parts) {
    if (part.column.empty()) return std::nullopt;
    parts.push_back(quote_name(part.column) +
                    (part.prefix > 0 ? fmt::format("({})", part.prefix) : "") +
                    (part.descending ? " DESC" : ""));
  }
  if (index.name == "PRIMARY") return fmt::format("PRIMARY KEY ({})", join(parts, ", "));
  return fmt::format("{}KEY {} ({}){}", index.unique ? "UNIQUE " : "", quote_name(index.name),
                     join(parts, ", "),
                     index.invisible ? " /*!80000 INVISIBLE */ /*M!100600 IGNORED */" : "");
}

std::string create_table(const Table& table) {
  const Index* primary = table.index("PRIMARY");
  std::vector<std::string> definitions;
  std::vector<Column> columns = table.columns;
  for (Column& column : columns) {
    if (primary != nullptr && has(primary->columns(), column.name)) {
      column.nullable = column.generated = column.has_default = false;
    }
    definitions.push_back(column_definition(column));
  }
  std::vector<Index> indexes = table.indexes;  // In the order that reading them gives.
  std::ranges::stable_sort(indexes, {},
                           [&](const Index& index) { return ddl::rank_of(index, columns); });
  for (const Index& index : indexes) {
    if (auto definition = index_definition(index)) definitions.push_back(std::move(*definition));
  }
  for (const ForeignKey& key : table.foreign_keys) {
    definitions.push_back(fmt::format(
        "FOREIGN KEY ({}) REFERENCES {} ({}){}{}", name_list(key.columns), quote_name(key.parent),
        name_list(key.parent_columns), action_clause("DELETE", key.on_delete),
        action_clause("UPDATE", key.on_update)));
  }
  return fmt::format("CREATE TABLE {} (\n  {}\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4{}{}",
                     quote_name(table.name), join(definitions, ",\n  "),
                     table.partitioning.empty() ? "" : "\n", table.partitioning);
}

}  // namespace unknot::sql
