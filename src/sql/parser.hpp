#pragma once

#include "sql/dialect.hpp"
#include "sql/tree.hpp"

namespace unknot::sql {

/// Expressions and queries that are nested deeper than this are not read.
constexpr int max_nesting = 100;

/// Never fails. Where the text ends early or goes wrong, the tree has what came before, and `cut`
/// or `problem` says so. With `cut` it is known to be a beginning, whose last token may be half
/// one.
Statement parse_statement(std::string_view text, bool cut = false, const Dialect& dialect = {});

/// Nothing, unless all of `text` is one expression.
std::optional<Expression> parse_expression(std::string_view text);

struct Body {
  BodyStep step{};
  std::size_t length = 0;  ///< Of its text.
  std::string problem{};
};

/// The body of a trigger or a routine, with which `text` starts.
Body parse_body(std::string_view text);

/// The statements of a script, without their semicolons.
std::vector<std::string_view> split_statements(std::string_view script);

}  // namespace unknot::sql
