#pragma once

#include <optional>
#include <string>

#include "sql/token.hpp"

namespace unknot::sql {

/// A literal, freed of its spelling: `false` is the number 0, and `'O\'Neil'` is O'Neil.
struct Value {
  enum class Kind { number, string, binary, null, unknown };

  Kind kind = Kind::unknown;  ///< Unknown: a `?`, or an expression.
  std::string text{};         ///< For binary, "0x" and lower-case digits.

  [[nodiscard]] bool known() const { return kind != Kind::unknown; }
  bool operator==(const Value&) const = default;
};

/// Reads a literal from the start of `tokens` and moves past it. A sign is part of the number.
std::optional<Value> take_value(Tokens& tokens);

/// The literal that `tokens` spell, or an unknown value if they spell anything else.
Value value_of(Tokens tokens);

std::string to_sql(const Value& value);

/// Equal for equal values, quoted or not: 12.50 and '12.5' give "12.5".
std::string_view canonical(const Value& value);

/// The order of an index, near enough: numbers by size, and before text.
bool sorts_before(const Value& a, const Value& b);

}  // namespace unknot::sql
