#pragma once

#include <string>

#include "lab/connection.hpp"
#include "lab/private_servers.hpp"

namespace unknot::test {

/// Started when first asked for, and stopped when the tests end.
lab::PrivateMysql& mariadb();
lab::PrivateRedis& redis();

/// The program of MySQL 8.4. If there is none it is empty, and the suite counts as skipped.
std::string mysql_program();

/// The flags with which `verify` uses `server` and that Redis.
std::string flags_for(const lab::PrivateMysql& server);

/// The schemas that are not the server's own, as "a,b".
std::string user_schemas(lab::Connection& connection);

/// A TCP port on the loopback address on which nothing listens.
int free_port();

/// How many of the reports of `server` in tests/data/servers `verify` reproduces from the schema
/// alone.
int count_reproduced(const std::string& server, const std::string& flags);

}  // namespace unknot::test
