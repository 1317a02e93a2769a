#pragma once

// What the names in a tree refer to. Nothing else looks a statement's names up.

#include "sql/catalog.hpp"

namespace unknot::sql {

/// The `source` of a column that is of one of several tables, and nothing says which.
constexpr int ambiguous_source = -2;

/// A statement in which each table has its `id` and `definition`, each column its `source`, and
/// each call of a stored routine its `routine`. Names are spelled as in the catalog, views have
/// given way to their queries, and an INSERT names its columns.
struct Bound {
  Statement tree{};
  Catalog catalog{};                           ///< Into which the tree points.
  std::vector<std::string> views{};            ///< Those that it went through.
  std::vector<std::string> unknown_tables{};   ///< Those that the catalog lacks,
  std::vector<std::string> unknown_columns{};  ///< and those that none of the tables in scope has.
  std::string opaque{};  ///< Why it may do more than the tree shows. It quotes no value.
};

/// `database` is the default one.
Bound bind(Statement statement, const Catalog& catalog, std::string_view database = {});

/// For the catalog's own use. A parameter or a local variable becomes a `variable` whose name is in
/// lower case, and NEW and OLD stay the qualifiers of columns that have no source.
void bind(Program& program, const Catalog& catalog);

}  // namespace unknot::sql
