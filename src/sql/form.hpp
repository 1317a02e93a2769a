#pragma once

// A log repeats a few hundred statements with other values. So each is parsed once, with a number
// in the place of each literal.

#include <memory>

#include "sql/literals.hpp"
#include "sql/signature.hpp"
#include "sql/statement.hpp"

namespace unknot::sql {

/// The skeleton's text, with those numbers.
std::string numbered(const Skeleton& skeleton);

/// Which literal a value of such a statement stands for; nothing for NULL, TRUE and expressions.
std::optional<std::size_t> slot_of(const Value& value);

/// `text` parsed in that way: right in all but its values, and many times faster than
/// `parse_statement`.
std::shared_ptr<const Statement> form_of(std::string_view text);

/// One of a skeleton's literals without its spelling, or as much as there is of one that was cut.
std::string text_in(const Token& literal);

/// `parse_statement(text).bindings()`, by the same means.
std::vector<Binding> bindings_in(std::string_view text);

/// `parse_statement(text)`, but for what that keeps as written: `where` and each `expression`.
Statement statement_in(std::string_view text);

/// `signature_of(text)`, for a text that is whole. It uses the memory that `signature` has.
void read_signature(std::string_view text, Signature& signature);

}  // namespace unknot::sql
