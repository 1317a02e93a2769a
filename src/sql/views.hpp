#pragma once

// The binder's last step. A server merges a plain view with the statement that uses it, which then
// locks the rows behind it as if it had named them. Any other view stays a derived table.

#include "sql/tree.hpp"

namespace unknot::sql {

/// A derived table that stands for a view.
struct ViewUse {
  int id = 0;
  bool materialised = false;  ///< By its definition.
};

/// Puts the columns of `tables` in the place of each `*`, if they are known.
void expand_stars(Query& query, const std::vector<const TableRef*>& tables);

/// Gives each column of a view an alias: that of `names`, or else its own name.
void name_items(Query& view, const std::vector<std::string>& names);

/// For a statement whose names are resolved. False if it writes to a view that stays.
bool merge_views(Statement& statement, const std::vector<ViewUse>& views);

}  // namespace unknot::sql
