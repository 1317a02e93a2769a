#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/value.hpp"

namespace unknot::sql {

/// A statement with its spelling removed, so that the driver's rendering and p6spy's compare equal.
struct Signature {
  std::string digest{};  ///< Lower case, single spaces, no comments, `?` for each value.
  std::vector<Value> values{};
};

/// With `cut`, the last token is left out: it may be half a word or half a number.
Signature signature_of(std::string_view text, bool cut = false);

/// Whether the application's `sent` can be the statement that the server `printed`.
bool same_statement(const Signature& printed, bool cut, const Signature& sent);

/// A hash of the values, equal for statements that `same_statement` accepts, as long as
/// `printed` has only exact values.
std::uint64_t value_digest(const Signature& signature);

/// That hash after one more value.
std::uint64_t value_digest(std::uint64_t so_far, const Value& value);

/// False if it has a `?`, bytes, or characters that the server replaced.
bool has_exact_values(const Signature& printed);

/// `text` on one line with `?` for each value, for people to read.
std::string without_values(std::string_view text);

}  // namespace unknot::sql
