#pragma once

// From what SQL loggers print to the statement as the server would spell it.

#include <string>
#include <string_view>

namespace unknot::parsers {

struct LoggedSql {
  std::string_view prepared{};  ///< With `?`; empty if it was not logged.
  std::string_view filled{};
};

/// Parts p6spy's "prepared|filled" or "prepared\nfilled". Neither separator is escaped in the SQL.
LoggedSql split_prepared(std::string_view both);

/// p6spy leaves the backslashes in a value as they are; a server would take them for escapes.
std::string from_p6spy(const LoggedSql& logged);

/// Puts MyBatis's "a(String), 5(Long), null" in place of each `?`.
std::string from_mybatis(std::string_view prepared, std::string_view parameters);

}  // namespace unknot::parsers
