#include "lab/installed.hpp"

#include <fmt/core.h>

#include <fstream>
#include <map>
#include <set>
#include <vector>

#include "lab/process.hpp"
#include "model/text.hpp"

namespace unknot::lab {
namespace {

namespace fs = std::filesystem;

constexpr int mysql_8 = 80000;

/// It prints "mysqld  Ver 8.4.2 for Linux".
std::optional<ServerVersion> version_of(const std::string& program) {
  const TemporaryFolder folder;
  if (Process({program, "--no-defaults", "--version"}, folder.path() / "out").wait() != 0)
    return std::nullopt;
  std::ifstream output(folder.path() / "out");
  std::string word;
  while (output >> word && word != "Ver") continue;
  return output >> word ? parse_server_version(word) : std::nullopt;
}

std::vector<std::string> installed_programs() {
  std::vector<std::string> programs{find_program("mariadbd"), find_program("mysqld")};
  std::error_code none;
  for (const fs::directory_entry& entry : fs::directory_iterator(cache_folder(), none)) {
    if (entry.path().filename().string().starts_with("mysql-"))
      programs.push_back(find_program(entry.path() / "bin/mysqld"));
  }
  std::set<fs::path> seen;  // MariaDB's mysqld is a link.
  std::erase_if(programs, [&](const std::string& program) {
    return program.empty() || !seen.insert(fs::canonical(program, none)).second;
  });
  return programs;
}

}  // namespace

bool locks_alike(const ServerVersion& a, const ServerVersion& b) {
  return a.mariadb == b.mariadb && a.is_mysql_from(mysql_8) == b.is_mysql_from(mysql_8);
}

std::string nearest_server(const ServerVersion& wanted) {
  std::map<std::tuple<bool, bool, int>, std::string> by_distance;
  for (const std::string& program : installed_programs()) {
    if (const auto version = version_of(program)) {
      by_distance.try_emplace({!locks_alike(*version, wanted), version->mariadb != wanted.mariadb,
                               std::abs(version->number - wanted.number)},
                              program);
    }
  }
  return by_distance.empty() ? "" : by_distance.begin()->second;
}

std::string install_command(const ServerVersion& wanted) {
  if (wanted.mariadb) return "apt-get install mariadb-server-core";
  const bool is_8 = wanted.is_mysql_from(mysql_8);
  return fmt::format("micromamba create -p ~/.cache/unknot/mysql-{0} -c conda-forge {1}={0}",
                     is_8 ? "8.4" : "5.7", is_8 ? "mysql-server" : "mysql");
}

}  // namespace unknot::lab
