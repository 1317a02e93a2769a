#pragma once

// What a text means depends on the server that reads it, and on the session's sql_mode.

#include <optional>
#include <string>
#include <string_view>

#include "model/server.hpp"

namespace unknot::sql {

struct Dialect {
  ServerVersion version{};
  bool ansi_quotes = false;
};

/// The same statement as every server reads it: with backticks around its names, and with the
/// inside of each versioned comment that `dialect` runs. Nothing if it is so already.
///
/// A statement that has double quotes where only a name can be was sent under ANSI_QUOTES.
std::optional<std::string> in_plain_dialect(std::string_view text, const Dialect& dialect = {});

}  // namespace unknot::sql
