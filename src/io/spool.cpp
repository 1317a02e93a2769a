#include "io/spool.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "io/errors.hpp"

namespace unknot::io {
namespace {

constexpr std::size_t kept_in_memory = std::size_t{8} * 1024 * 1024;
constexpr std::size_t least_written = std::size_t{64} * 1024;

/// /tmp is often in memory, which is what a spool is meant to spare.
std::string folder() {
  const char* named = std::getenv("TMPDIR");
  if (named != nullptr && *named != '\0') return named;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

[[noreturn]] void fail() {
  throw ReadError(
      fmt::format("{}: cannot use a temporary file there: {}; set TMPDIR to a folder with room",
                  folder(), std::strerror(errno)));
}

}  // namespace

Spool::~Spool() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Spool::append(std::string_view bytes, std::string_view name) {
  if (size() + bytes.size() > max_bytes_) {
    throw ReadError(
        fmt::format("{}: more than {} MiB would have to be kept in a temporary file; pass plain "
                    "files instead of pipes and "
                    "archives, or raise --max-spool and give TMPDIR twice the room",
                    name, max_bytes_ / 1024 / 1024));
  }
  if (tail_.size() + bytes.size() <= (descriptor_ < 0 ? kept_in_memory : least_written)) {
    tail_ += bytes;
    return;
  }
  write_out(tail_);
  tail_.clear();
  write_out(bytes);
}

void Spool::read(std::uint64_t offset, std::span<char> into) const {
  const std::size_t in_file =
      std::min<std::uint64_t>(into.size(), written_ - std::min(offset, written_));
  if (in_file > 0 && pread(descriptor_, into.data(), in_file, static_cast<off_t>(offset)) !=
                         static_cast<ssize_t>(in_file))
    fail();
  if (in_file < into.size())
    tail_.copy(into.data() + in_file, into.size() - in_file, offset + in_file - written_);
}

void Spool::write_out(std::string_view bytes) {
  if (descriptor_ < 0) {
    std::string path = folder() + "/unknot-XXXXXX";
    descriptor_ = mkostemp(path.data(), O_CLOEXEC);
    struct statvfs space{};
    if (descriptor_ < 0 || unlink(path.c_str()) != 0 || fstatvfs(descriptor_, &space) != 0) fail();
    max_bytes_ = std::min<std::uint64_t>(max_bytes_, space.f_bavail * space.f_frsize / 2);
  }
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) fail();
    written_ += static_cast<std::size_t>(count);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace unknot::io
