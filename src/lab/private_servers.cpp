#include "lab/private_servers.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "lab/connection.hpp"
#include "lab/interrupt.hpp"
#include "lab/redis.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::lab {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::string contents_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

std::string find_mysqld(const std::string& wanted) {
  for (const std::string& name :
       wanted.empty() ? std::vector<std::string>{"mariadbd", "mysqld"} : std::vector{wanted}) {
    if (std::string path = find_program(name); !path.empty()) return path;
  }
  throw ServerError(fmt::format(
      "cannot find {}; install the package mariadb-server-core, or name a server with --mysqld, "
      "--host or --socket",
      wanted.empty() ? "mariadbd" : "the program " + wanted));
}

/// Only performance_schema shows at once that a reader waits. The rest of it slows the start.
std::vector<std::string> only_lock_views() {
  std::vector<std::string> options{"--performance-schema-instrument=%=OFF",
                                   "--performance-schema-instrument=thread/%=ON"};
  for (const char* part :
       {"digests", "error", "accounts", "hosts", "users", "events-statements-history",
        "events-statements-history-long", "events-waits-history-long", "events-stages-history-long",
        "events-transactions-history-long"})
    options.push_back(fmt::format("--loose-performance-schema-{}-size=0", part));
  return options;
}

}  // namespace

std::string PrivateServer::keep() {
  folder_.keep();
  if (process_) process_->keep();
  return fmt::format("kill -9 {}; rm -r {}", process_id(), shell_word(folder().string()));
}

void PrivateServer::start(const std::vector<std::string>& command, bool keepable,
                          void (*connect)(const std::string&)) {
  Process& process = process_.emplace(command, log_path(), keepable);
  const auto deadline = std::chrono::steady_clock::now() + 120s;
  for (;; std::this_thread::sleep_for(10ms)) {
    check_interrupt();
    if (process.status()) fail(command[0], "stopped as it started");
    try {
      connect(socket());
      return;
    } catch (const ServerError& error) {
      if (std::chrono::steady_clock::now() > deadline) fail(command[0], error.what());
    }
  }
}

std::string PrivateServer::run(const std::vector<std::string>& command) const {
  if (Process(command, log_path()).wait() != 0) fail(command[0], "failed");
  return contents_of(log_path());
}

void PrivateServer::fail(const std::string& program, std::string_view what) const {
  constexpr std::size_t tail = 600;
  const std::string log = contents_of(log_path());
  throw ServerError(fmt::format("{} {}. Its log ends: {}", program, what,
                                squeezed(log.substr(log.size() - std::min(log.size(), tail)))));
}

PrivateMysql::PrivateMysql(const std::string& program, const std::vector<std::string>& more_options,
                           bool keepable) {
  const std::string server = find_mysqld(program);
  const std::string version = run({server, "--no-defaults", "--version"});
  const std::string here = folder().string();
  fs::create_directory(folder() / "data");
  // Durability is worth nothing here, and costs most of the time. A table that has no file of its
  // own is emptied three times as fast, and that is done before every run.
  std::vector<std::string> command{server,
                                   "--no-defaults",
                                   "--datadir=" + here + "/data",
                                   "--socket=" + socket(),
                                   "--pid-file=" + here + "/pid",
                                   "--tmpdir=" + here,
                                   "--skip-networking",
                                   "--innodb-print-all-deadlocks",
                                   "--innodb-flush-log-at-trx-commit=0",
                                   "--innodb-doublewrite=0",
                                   "--innodb-buffer-pool-size=32M",
                                   "--innodb-flush-method=nosync",
                                   "--innodb-stats-persistent=0",
                                   "--innodb-use-native-aio=0",
                                   "--innodb-adaptive-hash-index=0",
                                   "--innodb-buffer-pool-load-at-startup=0",
                                   "--innodb-log-buffer-size=2M",
                                   "--loose-innodb-file-per-table=0"};
  if (geteuid() == 0) command.emplace_back("--user=root");
  if (contains(version, "MariaDB")) {  // Without grant tables it needs no set-up at all.
    command.insert(command.end(),
                   {"--skip-grant-tables", "--innodb-log-file-size=8M", "--debug-no-sync"});
  } else {
    command.insert(command.end(), {"--skip-log-bin", "--loose-mysqlx=0", "--log-error-verbosity=3",
                                   "--secure-file-priv=NULL"});
    const fs::path messages = fs::canonical(server).parent_path().parent_path() / "share/mysql";
    if (fs::exists(messages / "english"))
      command.push_back("--lc-messages-dir=" + messages.string());
    command.insert(command.end(), {"--innodb-log-file-size=8M", "--loose-auto-generate-certs=0",
                                   "--loose-innodb-log-writer-threads=0",
                                   "--loose-innodb-validate-tablespace-paths=0"});
    if (!has(more_options, "--performance-schema=ON")) append(command, only_lock_views());
    initialise(command, version);
  }
  command.insert(command.end(), more_options.begin(), more_options.end());
  start(command, keepable,
        [](const std::string& path) { const Connection probe({.socket = path, .user = "root"}); });
  if (contains(version, "MariaDB")) make_room_for_routines(server);
}

/// MariaDB keeps them in a table, whose definition comes with each release.
void PrivateMysql::make_room_for_routines(const std::string& server) const {
  const fs::path share = fs::canonical(server).parent_path().parent_path() / "share";
  for (const char* script : {"mysql/mysql_system_tables.sql", "mariadb/mariadb_system_tables.sql",
                             "mysql_system_tables.sql", "mariadb_system_tables.sql"}) {
    const std::string text = contents_of(share / script);
    for (const std::string_view line : split(text, '\n')) {
      if (!line.starts_with("CREATE TABLE IF NOT EXISTS proc ")) continue;
      Connection connection(address());
      for (const std::string_view statement :
           {std::string_view("CREATE DATABASE mysql"), std::string_view("USE mysql"), line})
        connection.run(std::string(statement));
      return;
    }
  }
}

/// That takes seconds, so the result is kept in the cache, where there is one that can be written.
void PrivateMysql::initialise(std::vector<std::string> command, const std::string& version) const {
  const fs::path data = folder() / "data";
  const fs::path kept = cache_folder() / ("data-" + fingerprint_from(version));
  std::error_code failed;
  if (!cache_folder().empty()) {
    fs::copy(kept, data, fs::copy_options::recursive, failed);
    if (!failed) return;
  }
  fs::remove_all(data);
  command.emplace_back("--initialize-insecure");
  static_cast<void>(run(command));
  if (cache_folder().empty()) return;
  const fs::path draft = concat({kept.string(), ".", std::to_string(getpid())});
  fs::create_directories(kept.parent_path(), failed);
  fs::copy(data, draft, fs::copy_options::recursive, failed);
  if (!failed) fs::rename(draft, kept, failed);
  fs::remove_all(draft, failed);
}

bool PrivateRedis::is_installed() {
  return !find_program("redis-server").empty();
}

PrivateRedis::PrivateRedis(bool keepable) {
  const std::string server = find_program("redis-server");
  if (server.empty())
    throw ServerError(
        "cannot find redis-server; install the package redis-server, or name a server with "
        "--redis");
  start({server, "--port", "0", "--unixsocket", socket(), "--unixsocketperm", "700", "--save", "",
         "--dir", folder().string()},
        keepable, [](const std::string& path) { const Redis probe({.socket = path}, ""); });
}

}  // namespace unknot::lab
