#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/address.hpp"
#include "lab/process.hpp"

namespace unknot::lab {

/// A server of our own, reachable only through a socket in a folder that only we can enter.
class PrivateServer {
 public:
  [[nodiscard]] std::string socket() const { return folder_.path() / "socket"; }
  [[nodiscard]] std::string log_path() const { return folder_.path() / "log"; }
  [[nodiscard]] pid_t process_id() const { return process_ ? process_->id() : 0; }

  /// Leaves it running when we exit, and returns a command that removes it.
  std::string keep();

 protected:
  /// Starts `command`, and waits until `connect` stops throwing ServerError.
  void start(const std::vector<std::string>& command, bool keepable,
             void (*connect)(const std::string& socket));
  /// Runs `command` to its end, and returns its output.
  [[nodiscard]] std::string run(const std::vector<std::string>& command) const;
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }

 private:
  [[noreturn]] void fail(const std::string& program, std::string_view what) const;

  TemporaryFolder folder_;
  std::optional<Process> process_;
};

class PrivateMysql : public PrivateServer {
 public:
  /// `program` may be MariaDB's server or MySQL's; if it is empty, whichever is installed.
  explicit PrivateMysql(const std::string& program,
                        const std::vector<std::string>& more_options = {}, bool keepable = false);

  [[nodiscard]] MysqlAddress address() const { return {.socket = socket(), .user = "root"}; }

 private:
  void initialise(std::vector<std::string> command, const std::string& version) const;
  void make_room_for_routines(const std::string& server) const;
};

class PrivateRedis : public PrivateServer {
 public:
  explicit PrivateRedis(bool keepable = false);

  [[nodiscard]] static bool is_installed();

  [[nodiscard]] RedisAddress address() const { return {.socket = socket()}; }
};

}  // namespace unknot::lab
