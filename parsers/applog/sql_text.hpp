#pragma once

// From what SQL loggers print to the statement as the server would spell it.

#include <string>
#include <string_view>

#include "model/app_log.hpp"

namespace unknot::parsers {

constexpr std::size_t max_statement_bytes = std::size_t{1024} * 1024;

std::string_view without_terminator(std::string_view text);

/// The kind of its event, if `text` is a COMMIT or a ROLLBACK.
std::optional<EventKind> ending_in(std::string_view text);

/// A logged duration, which may be any number at all.
Micros from_milliseconds(double milliseconds);

struct LoggedSql {
  std::string_view prepared{};  ///< With `?`; empty if it was not logged.
  std::string_view filled{};
};

/// Parts p6spy's "prepared|filled" or "prepared\nfilled". Neither separator is escaped in the SQL.
LoggedSql split_prepared(std::string_view both);

/// p6spy leaves the backslashes in a value as they are; a server would take them for escapes.
std::string from_p6spy(const LoggedSql& logged);

}  // namespace unknot::parsers
