#pragma once

// A table as the server remembers it between statements, which is more than a `Table` has.

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "model/schema.hpp"
#include "model/server.hpp"
#include "sql/ddl/cursor.hpp"

namespace unknot::sql::ddl {

/// What decides the meaning of a statement, and what came of reading it.
struct DdlSession {
  std::optional<ServerVersion> known_server{};
  std::string database{};
  std::vector<std::string> problems{};
  bool assumed_server = false;  ///< Another server would have made another key.

  [[nodiscard]] ServerVersion server() const { return known_server.value_or(ServerVersion{}); }
};

struct Collation {
  std::string charset{};
  std::string name{};
  bool binary = false;  ///< VARCHAR(9) BINARY

  [[nodiscard]] bool empty() const { return charset.empty() && name.empty(); }
};

struct DraftKey : Index {
  /// The server puts those first that could be the primary key. A write visits them in that order.
  struct Rank {
    bool is_not_btree = false;
    bool is_not_unique = false;
    bool is_hash = false;
    bool has_null = false;
    bool is_secondary = false;
    bool has_prefix = false;

    auto operator<=>(const Rank&) const = default;
  };

  Rank rank{};
  bool is_btree = true;  ///< FULLTEXT and SPATIAL keys only take up a name.
  bool implied = false;  ///< A foreign key brought it, and it goes when another can serve.
};

struct DraftReference : ForeignKey {
  std::string parent_schema{};
};

struct TableDraft {
  std::string schema{};
  std::string name{};
  std::vector<Column> columns{};
  std::vector<DraftKey> keys{};
  std::vector<DraftReference> references{};
  Collation collation{};  ///< For the columns that are yet to come.
  bool partitioned = false;
  std::string partitioning{};
  bool innodb = true;
  bool has_checks = false;
};

/// Null if none of `items` has that name, in any case.
template <typename Items>
auto* named(Items& items, std::string_view name) {
  const auto found = std::ranges::find_if(
      items, [&](const auto& item) { return equal_ignoring_case(item.name, name); });
  return found == items.end() ? nullptr : &*found;
}

}  // namespace unknot::sql::ddl
