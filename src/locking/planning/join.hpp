#pragma once

// The order in which the tables of one query are read, and the paths to each.

#include "locking/planning/conditions.hpp"
#include "locking/planning/paths.hpp"

namespace unknot::locking {

struct JoinStep {
  const sql::TableRef* table = nullptr;
  const sql::Query* query = nullptr;  ///< Whose FROM clause has it.
  bool in_subquery = false;
  Wanted wanted{};
  std::vector<Path> paths{};  ///< None for a derived table, or one that is not defined.
  bool descending = false;
};

struct JoinOrder {
  std::vector<JoinStep> steps{};
  /// What is left to work out for each row. It may hold subqueries.
  std::vector<const sql::Expression*> conditions{};
};

struct JoinRules {
  bool semijoins = true;       ///< The subquery of an IN or EXISTS may be read before the others.
  bool wants_one_row = false;  ///< As for EXISTS.
};

/// Adds the query's constants to `known`. `statement` tells which columns are read.
JoinOrder order_join(const sql::Query& query, const sql::Statement& statement, JoinRules rules,
                     Known& known);

}  // namespace unknot::locking
