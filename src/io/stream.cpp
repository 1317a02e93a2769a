#include "io/stream.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "io/errors.hpp"

namespace unknot::io {
namespace {

/// Reads instead of mapping, since a log can be truncated under us.
class FileStream : public Stream {
 public:
  explicit FileStream(const std::string& path)
      : name_(display_name(path)),
        descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail();

    struct stat status{};
    is_plain_ = path != "-" && fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) &&
                status.st_size > 0;
  }

  [[nodiscard]] bool is_plain_file() const override { return is_plain_; }
  ~FileStream() override { close(descriptor_); }

 private:
  std::string_view read_block() override {
    const ssize_t size = read(descriptor_, block_.data(), block_.size());
    if (size < 0) fail();
    return {block_.data(), static_cast<std::size_t>(size)};
  }

  [[noreturn]] void fail() const {
    throw ReadError(fmt::format("{}: cannot read it: {}", name_, std::strerror(errno)));
  }

  std::string name_;
  int descriptor_;
  bool is_plain_ = false;
  std::vector<char> block_ = std::vector<char>(std::size_t{256} * 1024);
};

}  // namespace

std::string_view Stream::next() {
  if (!has_peeked_) return read_block();
  has_peeked_ = false;
  return peeked_;
}

std::string_view Stream::peek(std::size_t size) {
  if (!has_peeked_) peeked_.clear();
  has_peeked_ = true;
  while (peeked_.size() < size) {
    const std::string_view block = read_block();
    if (block.empty()) break;
    peeked_ += block;
  }
  return peeked_;
}

std::string display_name(const std::string& path) {
  return path == "-" ? "stdin" : path;
}

std::unique_ptr<Stream> open_file(const std::string& path) {
  return std::make_unique<FileStream>(path);
}

void read_again(const std::string& path, std::uint64_t offset, std::span<char> into) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const ssize_t count = pread(descriptor, into.data(), into.size(), static_cast<off_t>(offset));
  close(descriptor);
  if (count != std::ssize(into))
    throw ReadError(fmt::format(
        "{}: it was rotated or truncated while it was being read; copy it first", path));
}

std::unique_ptr<Stream> open_text(const std::string& path, const std::string& encoding) {
  return as_utf8(decompressed(open_file(path), display_name(path)), encoding, display_name(path));
}

}  // namespace unknot::io
