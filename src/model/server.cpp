#include "model/server.hpp"

#include <fmt/core.h>

#include <array>

#include "model/text.hpp"

namespace unknot {
namespace {

constexpr int last_release = 99;

}  // namespace

std::string_view name_of(Isolation isolation) {
  constexpr std::array names{"REPEATABLE READ", "READ COMMITTED", "SERIALIZABLE"};
  return names.at(static_cast<std::size_t>(isolation));
}

std::optional<Isolation> parse_isolation(std::string_view text) {
  const std::string words = squeezed(replace_all(replace_all(lowered(text), "-", " "), "_", " "));
  if (words == "repeatable read") return Isolation::repeatable_read;
  if (words == "read committed" || words == "read uncommitted") return Isolation::read_committed;
  if (words == "serializable") return Isolation::serializable;
  return std::nullopt;
}

std::string name_of(const ServerVersion& version) {
  const int release = version.number % 100;
  return fmt::format("{}-{}.{}{}", version.mariadb ? "mariadb" : "mysql", version.number / 10000,
                     version.number / 100 % 100,
                     release == last_release ? "" : fmt::format(".{}", release));
}

std::optional<ServerVersion> parse_server_version(std::string_view text) {
  const std::string name = lowered(trim(text));
  const std::size_t start = name.find_first_of("0123456789");
  if (start == std::string::npos) return std::nullopt;
  const std::string product = name.substr(0, name.find_last_not_of("- ", start - 1) + 1);
  if (start > 0 && product != "mysql" && product != "mariadb") return std::nullopt;
  const std::string digits = name.substr(start, name.find('-', start) - start);
  std::vector<int> parts;
  for (const std::string_view part : split(digits, '.')) {
    const auto number = to_number<int>(part);
    if (!number || *number > last_release) return std::nullopt;
    parts.push_back(*number);
  }
  if (parts.size() > 3 || parts[0] < 5) return std::nullopt;
  if (parts.size() == 1) parts.push_back(0);
  parts.resize(3, last_release);
  // MariaDB went from 5.5 to 10.0.
  const bool mariadb = contains(name, "mariadb") || (start == 0 && parts[0] >= 10);
  return ServerVersion{mariadb, (parts[0] * 10000) + (parts[1] * 100) + parts[2]};
}

}  // namespace unknot
