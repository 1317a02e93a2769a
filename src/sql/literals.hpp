#pragma once

// The parts of a statement that change from one execution to the next.

#include <functional>
#include <string>
#include <vector>

#include "sql/token.hpp"

namespace unknot::sql {

/// A statement taken apart without being parsed. It is meant to be used again, to save allocations.
struct Normalized {
  std::string text{};             ///< With `?` for each literal, and no comments but hints.
  std::vector<Token> literals{};  ///< A sign is part of its number; NULL, TRUE and FALSE are none.

  void read(std::string_view statement);
};

/// A literal without its spelling, or as much as there is of one that was cut.
std::string text_in(const Token& literal);

/// Whether a number that follows `text` has a sign. In `n -1` the minus is an operator; in `= -1`
/// it is part of the value.
bool ends_in_sign(std::string_view text);

inline bool is_hint(const Token& comment) {
  return comment.text.starts_with("/*+");
}

/// Whether `text` ends inside a string, a quoted name or a comment.
bool ends_unclosed(std::string_view text);

/// Whether the argument of this function is the number of digits after the second's point.
bool takes_a_precision(std::string_view function);

/// The numbers that are part of the grammar and no data: a precision, a length, a LIMIT, or a
/// column's position. It goes by the tokens before each, so it serves for a statement that is cut.
std::vector<const char*> grammar_numbers_in(std::string_view text);

/// `text` without its comments, and with what `replace` gives for each of those literals.
std::string with_literals(std::string_view text,
                          const std::function<std::string(const Token&)>& replace);

}  // namespace unknot::sql
