#pragma once

// Puts the values that a logger prints apart in the places of a statement's parameters. One that
// cannot be read stays a `?`.

#include <string>
#include <string_view>
#include <vector>

namespace unknot::parsers {

/// The number of `?` in it.
std::size_t parameters_in(std::string_view prepared);

std::string filled_with(std::string_view prepared, const std::vector<std::string>& literals);

/// One of Hibernate's values, with the name of its JDBC type, as a literal.
std::string from_jdbc(std::string_view value, std::string_view type);

/// From MyBatis's "a(String), 5(Long), null".
std::string from_mybatis(std::string_view prepared, std::string_view parameters);

/// From a list or a dictionary as Python, Ruby or JSON prints it. The parameters may be Python's
/// `%s` and `%(name)s` too. Several rows of values give several statements, with `;` between them.
std::string from_listed(std::string_view prepared, std::string_view values);

/// Laravel's error has the values in their places, but no quotes around them.
std::string with_quotes_restored(std::string_view text);

}  // namespace unknot::parsers
