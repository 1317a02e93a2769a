#include "lab/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "lab/interrupt.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::lab {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

pid_t spawn(const std::vector<std::string>& command, const std::filesystem::path& log,
            bool outlives_us) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const pid_t child = fork();
  if (child < 0)
    throw ServerError(fmt::format("cannot start {}: {}", command[0], std::strerror(errno)));
  if (child > 0) return child;
  setsid();  // Ctrl-C is for us, not for it.
  if (!outlives_us) prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int output = open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  execv(arguments[0], arguments.data());
  _exit(127);
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  constexpr std::size_t room = 70;  // A socket's whole path may have 107 bytes.
  const std::string_view preferred = environment("TMPDIR");
  const bool usable = preferred.starts_with('/') && preferred.size() <= room;
  std::string name = fmt::format("{}/unknot-XXXXXX", usable ? preferred : "/tmp");
  if (mkdtemp(name.data()) == nullptr) {
    throw ServerError(fmt::format("cannot create {}: {}; set TMPDIR to a folder that you can write",
                                  name, std::strerror(errno)));
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!kept_) std::filesystem::remove_all(path_, ignored);
}

Process::Process(const std::vector<std::string>& command, const std::filesystem::path& log,
                 bool outlives_us)
    : id_(spawn(command, log, outlives_us)) {}

Process::~Process() {
  if (kept_ || status_) return;
  kill(-id_, SIGKILL);  // Its data is about to be deleted anyway.
  kill(id_, SIGKILL);   // It may not have its own group yet.
  waitpid(id_, nullptr, 0);
}

std::optional<int> Process::status() {
  int code = 0;
  if (!status_ && waitpid(id_, &code, WNOHANG) == id_)
    status_ = WIFEXITED(code) ? WEXITSTATUS(code) : 128 + WTERMSIG(code);
  return status_;
}

int Process::wait() {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    check_interrupt();
    if (const auto code = status()) return *code;
  }
}

std::filesystem::path cache_folder() {
  const std::filesystem::path named = environment("XDG_CACHE_HOME");
  const std::filesystem::path home = environment("HOME");
  if (!named.empty()) return named / "unknot";
  return home.empty() ? home : home / ".cache/unknot";
}

std::string find_program(const std::string& name) {
  const auto is_program = [](const std::string& path) {
    std::error_code ignored;
    return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
  };
  if (contains(name, "/")) return is_program(name) ? name : "";
  const std::string folders =
      fmt::format("{}:/usr/local/sbin:/usr/sbin:/usr/libexec", environment("PATH"));
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (!folder.empty() && is_program(path)) return path;
  }
  return "";
}

}  // namespace unknot::lab
