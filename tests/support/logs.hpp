#pragma once

// Logs of statements, from a shorthand.

#include <string>
#include <string_view>

namespace unknot::test {

/// p6spy's. Statements end in `;`, and transactions in `/`.
std::string spy_log_of(std::string_view script);

/// A general log of one connection, from Connect to Quit. Each line of `script` is one entry.
std::string general_log_of(std::string_view script, int connection = 41);

}  // namespace unknot::test
