#pragma once

// The parts of a statement that change from one execution to the next.

#include <functional>
#include <string>
#include <vector>

#include "sql/token.hpp"

namespace unknot::sql {

/// A statement taken apart without being parsed. It is meant to be used again, to save allocations.
struct Skeleton {
  std::string text{};             ///< With `?` for each literal, and without comments.
  std::vector<Token> literals{};  ///< A sign is part of its number; NULL, TRUE and FALSE are none.

  void read(std::string_view statement);
};

/// Whether `text` ends inside a string, a quoted name or a comment.
bool ends_unclosed(std::string_view text);

/// `text` without its comments, and with what `replace` gives for each of those literals.
std::string with_literals(std::string_view text,
                          const std::function<std::string(const Token&)>& replace);

}  // namespace unknot::sql
