#pragma once

// Values as their column compares them. Without a column, numbers are numbers, and text has the
// default collation, which ignores case and accents.

#include <compare>
#include <optional>

#include "model/schema.hpp"
#include "sql/value.hpp"

namespace unknot::sql {

/// Nothing if one is unknown, or they cannot be compared. NULL is first, as in an index.
std::optional<std::weak_ordering> compare(const Value& a, const Value& b, const Column* column);

inline bool same_value(const Value& a, const Value& b, const Column* column) {
  return compare(a, b, column) == std::weak_ordering::equivalent;
}

/// Equal for the values that are one key of `column`.
std::uint64_t collation_hash(const Value& value, const Column* column, std::uint64_t seed = 0);

/// The order of an index whose column is not known: numbers by size, and before text.
bool sorts_before(const Value& a, const Value& b);

}  // namespace unknot::sql
