#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace unknot::lab {

/// A folder that only this user can enter, removed with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void keep() { kept_ = true; }

 private:
  std::filesystem::path path_;
  bool kept_ = false;
};

/// A child process, killed when this is destroyed, or by the kernel if we die first.
class Process {
 public:
  /// Its output goes to `log`. One that `outlives_us` is spared by the kernel, so that it can be
  /// kept.
  Process(const std::vector<std::string>& command, const std::filesystem::path& log,
          bool outlives_us = false);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Its exit status, once it has ended.
  std::optional<int> status();
  /// Throws Interrupted on a signal.
  int wait();
  void keep() { kept_ = true; }
  [[nodiscard]] pid_t id() const { return id_; }

 private:
  pid_t id_;
  std::optional<int> status_;
  bool kept_ = false;
};

/// Where `scripts/test` installs servers. Empty if the user has no home.
std::filesystem::path cache_folder();

/// Looks on PATH and in the sbin folders, which an ordinary user's PATH lacks. Empty if not found.
std::string find_program(const std::string& name);

}  // namespace unknot::lab
