#pragma once

// What the names in a tree refer to.

#include "sql/tree.hpp"

namespace unknot::sql {

/// The `source` of a column that is of one of several tables, and nothing says which.
constexpr int ambiguous_source = -2;

struct Unresolved {
  std::vector<std::string> tables{};   ///< Those that the schema lacks,
  std::vector<std::string> columns{};  ///< and those that none of the tables in scope has.
};

/// Gives each table its `id` and `definition`, and each column its `source`, and spells them as the
/// schema does. An INSERT that names no columns gets them. `database` is the default one.
Unresolved resolve_names(Statement& statement, const Schema& schema,
                         std::string_view database = {});

}  // namespace unknot::sql
