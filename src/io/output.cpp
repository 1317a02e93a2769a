#include "io/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <utility>

#include "io/errors.hpp"

namespace unknot::io {

Output::Output(std::string path, Mode mode)
    : path_(path == "-" ? "" : std::move(path)), mode_(mode) {
  if (mode == Mode::append) open();
}

Output::~Output() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void Output::write(std::string_view text) {
  constexpr std::size_t block = std::size_t{256} * 1024;
  buffer_ += text;
  if (buffer_.size() >= block) flush();
}

void Output::flush() {
  if (descriptor_ < 0) open();
  for (std::string_view rest = buffer_; !rest.empty() && !abandoned_;) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written < 0 && errno != EPIPE) fail();
    abandoned_ = written < 0;
    if (!abandoned_) rest.remove_prefix(static_cast<std::size_t>(written));
  }
  buffer_.clear();
}

void Output::finish() {
  flush();
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (!draft_.empty() && rename(draft_.c_str(), target_.c_str()) != 0) fail();
  draft_.clear();
}

bool Output::abandoned() const {
  pollfd state{descriptor_, 0, 0};  // A report that is waiting for news writes nothing to find out.
  return abandoned_ || (mode_ == Mode::append && poll(&state, 1, 0) > 0);
}

void Output::open() {
  constexpr int flags = O_WRONLY | O_CLOEXEC | O_CREAT;
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (path_.empty()) {
    descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (mode_ == Mode::append || path_.starts_with("/dev/std") ||
             path_.starts_with("/dev/fd/") || (exists && !S_ISREG(old.st_mode))) {
    descriptor_ =
        ::open(path_.c_str(), flags | O_APPEND, 0666);  // A rename would replace a device.
  } else {
    target_ = exists ? std::filesystem::canonical(path_).string() : path_;  // Through any link.
    const std::string draft = fmt::format("{}.{}.tmp", target_, getpid());
    descriptor_ = ::open(draft.c_str(), flags | O_EXCL, exists ? old.st_mode & 0777U : 0666);
    if (descriptor_ >= 0) draft_ = draft;
  }
  if (descriptor_ < 0) fail();
}

void Output::fail() const {
  throw WriteError(fmt::format("{}: cannot write the report: {}", path_.empty() ? "stdout" : path_,
                               std::strerror(errno)));
}

void write_output(const std::string& path, std::string_view text) {
  Output output(path);
  output.write(text);
  output.finish();
}

void make_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw WriteError(path + ": cannot create it: " + error.message());
}

}  // namespace unknot::io
