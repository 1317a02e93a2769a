#pragma once

// What a statement asks of the rows that it is to find.

#include <array>

#include "remedy/building/population.hpp"

namespace unknot::remedy {

/// Two columns that must be equal, each of one access.
struct ColumnPair {
  std::array<std::size_t, 2> accesses;
  std::array<std::string, 2> columns;
};

/// A step, and the row that each of its accesses is to find.
struct Visit {
  locking::Plan plan;
  std::vector<WantedRow*> aimed_at{};
  std::size_t actor = 0;
  bool waits = false;
  bool precedes_the_wait = false;
  bool follows_the_wait = false;
  bool meets_a_duplicate = false;
  bool locks_a_gap = false;  ///< In which the other side waits to insert.
  bool scans = false;        ///< As far as the report tells.
  sql::Row above_its_gap{};  ///< If it waits to insert.
  sql::Row unchanged{};      ///< What it writes, and its row had already.
  std::vector<WantedRow*> found{};

  [[nodiscard]] std::optional<std::size_t> access_of(const sql::Expression& column) const;
};

/// The values of an UPDATE of one row that are taken to be the row's old ones.
sql::Row unchanged_by(const locking::Plan& update, RowChoice::Unchanged choice);

/// The conditions that must hold, in the statement and in those subqueries that are to find a row.
std::vector<const sql::Expression*> conditions_of(const Visit& visit);

/// Those of its conditions, and those that its foreign keys and triggers imply.
std::vector<ColumnPair> joins_of(const Visit& visit);

}  // namespace unknot::remedy
