#include "support/servers.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "support/support.hpp"

namespace unknot::test {

lab::PrivateMysql& mariadb() {
  static lab::PrivateMysql server("");
  return server;
}

lab::PrivateRedis& redis() {
  static lab::PrivateRedis server;
  return server;
}

std::string mysql_program() {
  const char* program = std::getenv("UNKNOT_TEST_MYSQLD");
  if (program != nullptr && *program != '\0') return program;
  std::cout << "SKIPPED: the tests on MySQL 8.4, since UNKNOT_TEST_MYSQLD names no server\n";
  return "";
}

std::string flags_for(const lab::PrivateMysql& server) {
  return fmt::format("--socket {} --user root --redis {}", server.socket(), redis().socket());
}

std::string user_schemas(lab::Connection& connection) {
  return connection.value(
      "SELECT GROUP_CONCAT(schema_name ORDER BY schema_name) FROM information_schema.schemata "
      "WHERE schema_name NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')");
}

int free_port() {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  REQUIRE(listener >= 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  REQUIRE(bind(listener, reinterpret_cast<sockaddr*>(&address), size) == 0);
  getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
  close(listener);
  return ntohs(address.sin_port);
}

int count_reproduced(const std::string& server, const std::string& flags) {
  int count = 0;
  for (const std::filesystem::path log : files_under("tests/data/servers", server + ".log")) {
    const Result result =
        shell(fmt::format("unknot verify {} --schema {}/schema.sql --remedy retry {}", log.string(),
                          log.parent_path().string(), flags));
    CHECK_MESSAGE(result.out.starts_with("The deadlock was reproduced"), log.string(), result.out,
                  result.err);
    count += int{result.out.starts_with("The deadlock was reproduced")};
  }
  return count;
}

}  // namespace unknot::test
