#pragma once

// What a WHERE or an ON says about the keys of one table.

#include <map>
#include <set>

#include "locking/ranges.hpp"

namespace unknot::locking {

using Conjuncts = std::vector<const sql::Expression*>;

/// What the server has in hand when it comes to a table.
struct Known {
  std::set<int> unread{};  ///< The tables that it has not come to yet.
  /// The columns that are tied to literals, by table and name, directly or through a join.
  std::map<std::pair<int, std::string>, std::vector<sql::Value>> constants{};

  void learn_constants(const Conjuncts& conditions);

  /// Nothing if it takes a table that is unread. A value that is no literal is unknown, and has the
  /// expression for its text.
  [[nodiscard]] std::optional<std::vector<sql::Value>> values_of(
      const sql::Expression& expression) const;
};

/// At least the rows of `table` for which all `conditions` hold.
KeyRanges ranges_for(const sql::TableRef& table, const Conjuncts& conditions, const Known& known);

}  // namespace unknot::locking
