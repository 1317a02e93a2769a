#pragma once

#include <string>

#include "model/server.hpp"

namespace unknot::lab {

/// Whether the two take the same locks, as far as is known: MariaDB, MySQL 5 or later MySQL.
bool locks_alike(const ServerVersion& a, const ServerVersion& b);

/// The server program, on the PATH or in the cache, that is nearest to `wanted`; empty if there is
/// none.
std::string nearest_server(const ServerVersion& wanted);

/// A shell command after which `nearest_server` finds one that locks as `wanted` does.
std::string install_command(const ServerVersion& wanted);

}  // namespace unknot::lab
