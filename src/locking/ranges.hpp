#pragma once

// Sets of keys, as conditions on their columns.

#include <string>
#include <vector>

#include "sql/prepared.hpp"

namespace unknot::locking {

/// `column op value`. Only `equal` has several values, of which any will do; NULL is one like any
/// other. `like` stands for a pattern with a fixed beginning.
struct Comparison {
  std::string column{};  ///< In lower case.
  sql::Operator op = sql::Operator::equal;
  std::vector<sql::Value> values{};
  bool converts = false;  ///< A text column beside a number, which no index can serve.

  [[nodiscard]] bool is_equality() const { return op == sql::Operator::equal; }
  [[nodiscard]] bool is_lower_bound() const {
    return op == sql::Operator::greater || op == sql::Operator::greater_or_equal;
  }
  bool operator==(const Comparison&) const = default;
};

/// The keys for which all hold.
using KeyRange = std::vector<Comparison>;

/// The keys that are in any.
using KeyRanges = std::vector<KeyRange>;

inline const KeyRanges every_key(1);

/// More ranges than this are taken for every key.
constexpr std::size_t max_ranges = 256;

/// Whether `value op bound` holds; nothing, if that cannot be told.
std::optional<bool> passes(const sql::Value& value, sql::Operator op, const sql::Value& bound,
                           const Column* column);

KeyRanges intersection(const KeyRanges& a, const KeyRanges& b);
KeyRanges union_of(KeyRanges a, KeyRanges b);

const Comparison* equality_on(const KeyRange& range, std::string_view column);

KeyRange range_of(const sql::Row& row);

/// The comparisons on `columns` alone, in their order.
KeyRanges restricted_to(const KeyRanges& ranges, const std::vector<std::string>& columns);

/// A row for each combination of the values that the equalities name, and `limit` at most.
std::vector<sql::Row> rows_of(const KeyRanges& ranges, std::size_t limit);

/// The columns that have one known value in all of `ranges`, with the values of `statement`.
sql::Row fixed_columns(const KeyRanges& ranges, const sql::Prepared& statement);

/// With the values of `statement` for those of its template.
KeyRanges bound(KeyRanges ranges, const sql::Prepared& statement);

/// "id = 5 OR id > 7"; empty for every key. Names are spelled as in `table`, if there is one.
std::string to_sql(const KeyRanges& ranges, const Table* table);

}  // namespace unknot::locking
