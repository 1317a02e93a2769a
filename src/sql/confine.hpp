#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace unknot::sql {

/// Why a statement may not be replayed.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Rewrites an untrusted statement so that it can reach nothing but `tables` in `database`, which
/// must be the connection's default. Throws Refused for anything but plain DML.
///
/// The result is written afresh from tokens, so the server cannot split it differently than we
/// did, provided that sql_mode has neither ANSI_QUOTES nor NO_BACKSLASH_ESCAPES. Its safety does
/// not rest on telling `table.column` from `schema.table`: every qualifier that survives is either
/// `database` or an alias, renamed with a hash of the statement so that it is no schema's name.
std::string confine(std::string_view text, const std::string& database,
                    const std::vector<std::string>& tables);

}  // namespace unknot::sql
