#include "io/spool.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <lz4.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "io/errors.hpp"

namespace unknot::io {
namespace {

constexpr std::size_t kept_in_memory = std::size_t{8} * 1024 * 1024;
constexpr std::size_t max_packed_bytes = LZ4_COMPRESSBOUND(Spool::frame_bytes);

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
  if (size() + bytes.size() > max_bytes_ || frame_starts_.back() > room_) {
    throw ReadError(
        fmt::format("{}: more than {} MiB would have to be kept in a temporary file; pass plain "
                    "files instead of pipes and "
                    "archives, or raise --max-spool and give TMPDIR twice the room",
                    name, (frame_starts_.back() > room_ ? room_ : max_bytes_) / 1024 / 1024));
  }
  if (descriptor_ < 0 && tail_.size() + bytes.size() > kept_in_memory) {
    open();
    write_whole_frames();
    tail_.shrink_to_fit();
  }
  tail_ += bytes;
  if (descriptor_ >= 0) write_whole_frames();
}

void Spool::write_whole_frames() {
  std::string_view rest = tail_;
  for (; rest.size() >= frame_bytes; rest.remove_prefix(frame_bytes))
    write_frame(rest.substr(0, frame_bytes));
  tail_.erase(0, tail_.size() - rest.size());
}

void Spool::read(std::uint64_t offset, std::span<char> into) const {
  std::array<char, frame_bytes> frame;
  while (!into.empty() && offset < in_file()) {
    read_frame(offset / frame_bytes, frame);
    const std::size_t count = std::string_view(frame.data(), frame.size())
                                  .copy(into.data(), into.size(), offset % frame_bytes);
    into = into.subspan(count);
    offset += count;
  }
  if (!into.empty()) tail_.copy(into.data(), into.size(), offset - in_file());
}

void Spool::open() {
  std::string path = folder() + "/unknot-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  struct statvfs space{};
  if (descriptor_ < 0 || unlink(path.c_str()) != 0 || fstatvfs(descriptor_, &space) != 0) fail();
  room_ = space.f_bavail * space.f_frsize / 2;
}

void Spool::write_frame(std::string_view bytes) {
  std::array<char, max_packed_bytes> packed;
  const auto size = static_cast<std::size_t>(
      LZ4_compress_fast(bytes.data(), packed.data(), frame_bytes, static_cast<int>(packed.size()),
                        static_cast<int>(packing_)));
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = write(descriptor_, packed.data() + done, size - done);
    if (count < 0) fail();
    done += static_cast<std::size_t>(count);
  }
  frame_starts_.push_back(frame_starts_.back() + size);
}

void Spool::read_frame(std::size_t frame, std::span<char, frame_bytes> bytes) const {
  std::array<char, max_packed_bytes> packed;
  const std::size_t size = frame_starts_[frame + 1] - frame_starts_[frame];
  if (!std::cmp_equal(
          pread(descriptor_, packed.data(), size, static_cast<off_t>(frame_starts_[frame])),
          size) ||
      !std::cmp_equal(
          LZ4_decompress_safe(packed.data(), bytes.data(), static_cast<int>(size), frame_bytes),
          frame_bytes))
    fail();
}

}  // namespace unknot::io
