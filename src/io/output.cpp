#include "io/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "io/errors.hpp"

namespace unknot::io {
namespace {

/// Returns errno, or 0. A reader that has gone away, like `head`, is no failure.
int write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written < 0) return errno == EPIPE ? 0 : errno;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
  return 0;
}

int write_file(const std::string& path, int flags, std::string_view text) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (descriptor < 0) return errno;
  const int error = write_all(descriptor, text);
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

int replace_file(const std::string& path, std::string_view text) {
  const std::string draft = fmt::format("{}.{}.tmp", path, getpid());
  int error = write_file(draft, O_CREAT | O_EXCL, text);
  if (error == 0 && rename(draft.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) unlink(draft.c_str());
  return error;
}

}  // namespace

void write_output(const std::string& path, std::string_view text) {
  namespace fs = std::filesystem;
  const bool to_stdout = path.empty() || path == "-";
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  int error = 0;
  if (to_stdout) {
    error = write_all(STDOUT_FILENO, text);
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    error = write_file(path, O_TRUNC, text);  // A rename would replace the device or the link.
  } else {
    error = replace_file(path, text);
  }
  if (error != 0) {
    throw WriteError(fmt::format("{}: cannot write the report: {}", to_stdout ? "stdout" : path,
                                 std::strerror(error)));
  }
}

}  // namespace unknot::io
