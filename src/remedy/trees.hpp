#pragma once

// Tables that hold trees, in which one change renumbers or renames many nodes.

#include "sql/catalog.hpp"
#include "sql/value.hpp"

namespace unknot::remedy {

struct Tree {
  std::string scope{};  ///< The column that tells its trees apart, if any does.
  sql::Row root{};      ///< What only a root has, if that is known.
};

/// Nested sets and materialised paths are known by the names that their libraries use.
bool is_a_tree(const Table& table);

/// The table of the nodes of which `table` holds the trees: itself or, for a closure table, the one
/// whose every ancestor and descendant it pairs. Null if it holds none.
const Table* nodes_of(const Table& table, const sql::Catalog& catalog);

/// For a table that `nodes_of` has given.
Tree tree_of(const Table& nodes);

}  // namespace unknot::remedy
