#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sql/token.hpp"

namespace unknot::sql {

struct Expression;

/// A literal, freed of its spelling: `false` is the number 0, and `'O\'Neil'` is O'Neil.
struct Value {
  enum class Kind { number, string, binary, null, unknown };

  Kind kind = Kind::unknown;  ///< Unknown: a `?`, or an expression.
  std::string text{};         ///< For binary, "0x" and lower-case digits; if unknown, what it is.
  int slot = -1;              ///< Which of its statement's literals it is, if it is one.
  bool negated = false;       ///< A minus stands before that literal, but is no part of it.
  std::shared_ptr<const Expression> expression{};  ///< If unknown, how to work it out from rows.

  [[nodiscard]] bool known() const { return kind != Kind::unknown; }
  bool operator==(const Value& other) const { return kind == other.kind && text == other.text; }
};

/// A column, in lower case, and its value.
struct Binding {
  std::string column{};
  Value value{};

  bool operator==(const Binding&) const = default;
};

/// As much of a row, or of a key, as is known.
using Row = std::vector<Binding>;

const Value* value_in(const Row& row, std::string_view column);

/// "batch_name = 'a' AND day = 3"; a column with several values gets an IN list.
std::string to_sql(const Row& row);

/// A number with the other sign. Anything else gives an unknown value.
Value negative_of(Value value);

/// Reads a literal from the start of `tokens` and moves past it. A sign is part of the number.
std::optional<Value> take_value(Tokens& tokens);

/// The literal that `tokens` spell, or an unknown value if they spell anything else.
Value value_of(Tokens tokens);

std::string to_sql(const Value& value);

/// Equal for equal values, quoted or not: 12.50 and '12.5' give "12.5".
std::string_view canonical(const Value& value);

}  // namespace unknot::sql
