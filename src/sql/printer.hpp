#pragma once

// A tree as SQL that means the same, on one line.

#include "sql/tree.hpp"

namespace unknot::sql {

enum class Quoting {
  readable,  ///< Backticks only where a name needs them.
  always,
};

std::string to_sql(const Expression& expression, Quoting quoting = Quoting::readable);

/// For SELECT, INSERT, REPLACE, UPDATE, DELETE, CALL, DO and a SET of variables; anything else
/// gives nothing. A part that the text lacked is "...".
std::string to_sql(const Statement& statement, Quoting quoting = Quoting::readable);

/// For a body that has no loop or cursor.
std::string to_sql(const BodyStep& step, Quoting quoting);

}  // namespace unknot::sql
