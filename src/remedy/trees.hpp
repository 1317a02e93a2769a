#pragma once

// Tables that hold trees, in which one change renumbers or renames many nodes.

#include "model/schema.hpp"
#include "sql/value.hpp"

namespace unknot::remedy {

struct Tree {
  std::string scope{};  ///< The column that tells its trees apart, if any does.
  sql::Row root{};      ///< What only a root has, if that is known.
};

/// Nested sets and materialised paths are known by the names that their libraries use.
std::optional<Tree> tree_in(const Table& table);

}  // namespace unknot::remedy
