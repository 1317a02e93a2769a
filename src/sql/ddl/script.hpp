#pragma once

// What the client does with a file before a server sees it.

#include <functional>
#include <optional>
#include <string_view>

#include "model/server.hpp"
#include "sql/token.hpp"

namespace unknot::sql::ddl {

/// The server that the heading of a dump names.
std::optional<ServerVersion> server_of_dump(std::string_view text);

/// Calls `handle` with each statement of a script, or of the client's output, and with its line.
/// The versioned comments that `server` would run are opened; all of them, if it is not known.
void for_each_statement(std::string_view text, const std::optional<ServerVersion>& server,
                        const std::function<void(Tokens, std::size_t line)>& handle);

}  // namespace unknot::sql::ddl
