#pragma once

// The two facts about a server that decide which locks a statement takes.

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace unknot {

enum class Isolation { repeatable_read, read_committed, serializable };

/// "REPEATABLE READ"
std::string_view name_of(Isolation isolation);

/// Takes "READ COMMITTED", "read-committed" and the like. READ UNCOMMITTED locks as that does.
std::optional<Isolation> parse_isolation(std::string_view text);

struct ServerVersion {
  bool mariadb = false;
  int number = 80499;  ///< 8.4.2 is 80402. A series stands for its last release.

  [[nodiscard]] bool is_mysql_from(int release) const { return !mariadb && number >= release; }
  auto operator<=>(const ServerVersion&) const = default;
};

inline constexpr ServerVersion mysql_5_7{false, 50799};
inline constexpr ServerVersion mariadb_10_11{true, 101199};

/// "mysql-8.4", "mariadb-10.11.6"
std::string name_of(const ServerVersion& version);

/// Takes those names, and what VERSION() gives: "8.0.33-log", "10.11.6-MariaDB".
std::optional<ServerVersion> parse_server_version(std::string_view text);

/// What the user has stated of them.
struct ServerFacts {
  std::optional<Isolation> isolation{};
  std::optional<ServerVersion> version{};
};

}  // namespace unknot
