#include "io/follower.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <utility>
#include <vector>

#include "io/errors.hpp"
#include "io/stream.hpp"

namespace unknot::io {
namespace {

using Clock = std::chrono::steady_clock;

/// An empty block only means that there is nothing yet.
class LiveStream : public Stream {
 public:
  explicit LiveStream(const std::string& path)
      : name_(display_name(path)),
        descriptor_(path == "-" ? dup(STDIN_FILENO)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0 || fstat(descriptor_, &opened_) != 0) fail();
    grows_ = path != "-" && S_ISREG(opened_.st_mode);
  }

  ~LiveStream() override { close(descriptor_); }

  [[nodiscard]] bool ended() const { return ended_; }

  /// How much of what it held when it was opened has not been read.
  [[nodiscard]] std::size_t backlog() const {
    return grows_ && offset_ < opened_.st_size ? static_cast<std::size_t>(opened_.st_size - offset_)
                                               : 0;
  }

  [[nodiscard]] bool was_replaced() const {
    struct stat now{};
    return grows_ && stat(name_.c_str(), &now) == 0 &&
           (now.st_ino != opened_.st_ino || now.st_dev != opened_.st_dev);
  }

  /// Its size does not tell, since it may have grown again by now.
  [[nodiscard]] bool was_truncated() const {
    std::string there(last_bytes_.size(), '\0');
    return grows_ && (pread(descriptor_, there.data(), there.size(), offset_ - std::ssize(there)) !=
                          std::ssize(there) ||
                      there != last_bytes_);
  }

 private:
  std::string_view read_block() override {
    constexpr std::size_t remembered = 1024;
    pollfd ready{descriptor_, POLLIN, 0};
    if (ended_ || ::poll(&ready, 1, 0) <= 0) return {};
    const ssize_t size = read(descriptor_, block_.data(),
                              backlog() > 0 ? std::min(backlog(), block_.size()) : block_.size());
    if (size < 0) fail();
    ended_ = size == 0 && !grows_;
    offset_ += size;
    const std::string_view block(block_.data(), static_cast<std::size_t>(size));
    last_bytes_ += block.substr(block.size() - std::min(block.size(), remembered));
    last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), remembered));
    return block;
  }

  [[noreturn]] void fail() const {
    throw ReadError(fmt::format("{}: cannot read it: {}", name_, std::strerror(errno)));
  }

  std::string name_;
  int descriptor_;
  struct stat opened_{};
  bool grows_ = false;
  bool ended_ = false;
  off_t offset_ = 0;
  std::string last_bytes_;
  std::vector<char> block_ = std::vector<char>(std::size_t{256} * 1024);
};

}  // namespace

class Follower::File {
 public:
  File(const std::string& path, const std::string& encoding) : joiner_(display_name(path)) {
    auto stream = std::make_unique<LiveStream>(path);
    raw_ = stream.get();
    text_ = as_utf8(std::move(stream), encoding, display_name(path));
  }

  bool read(const LineHandler& handle) {
    std::string_view block = text_->next();
    if (raw_->ended() && block.empty()) joiner_.finish(line_by_line(handle));
    if (block.empty()) return false;
    // A writer that kept its place when the file was truncated leaves a hole of zeros.
    if (joiner_.between_lines())
      block.remove_prefix(std::min(block.find_first_not_of('\0'), block.size()));
    joiner_.feed(block, line_by_line(handle));
    last_read_ = Clock::now();
    return true;
  }

  void finish(const LineHandler& handle) { joiner_.finish(line_by_line(handle)); }
  void expect_more() { last_read_ = Clock::now(); }

  [[nodiscard]] const LiveStream& raw() const { return *raw_; }
  [[nodiscard]] Clock::duration silence() const { return Clock::now() - last_read_; }

 private:
  LiveStream* raw_ = nullptr;
  std::unique_ptr<Stream> text_;
  LineJoiner joiner_;
  Clock::time_point last_read_;
};

Follower::Follower(std::string path, std::string encoding)
    : path_(std::move(path)),
      encoding_(std::move(encoding)),
      current_(std::make_unique<File>(path_, encoding_)) {}

Follower::~Follower() = default;

void Follower::catch_up(std::size_t bytes, const LineHandler& handle) {
  const LineHandler pass_over = [](std::string_view, std::size_t) {};
  struct stat status{};
  if (path_ == "-" || stat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  while (current_->read(current_->raw().backlog() > bytes ? pass_over : handle) &&
         current_->raw().backlog() > 0) {
  }
}

bool Follower::poll(const LineHandler& handle) {
  constexpr std::chrono::minutes patience{5};
  constexpr std::chrono::seconds long_absence{1};
  const Clock::time_point now = Clock::now();
  if (now - std::exchange(last_poll_, now) > long_absence)
    may_have_missed_ |= current_->raw().was_truncated() || current_->raw().was_replaced();
  if (rotated_) {
    if (rotated_->read(handle)) return true;
    if (rotated_->silence() > patience) std::exchange(rotated_, nullptr)->finish(handle);
  }
  if (current_->raw().was_truncated() && access(path_.c_str(), R_OK) == 0) {
    current_->finish(handle);
    current_ = std::make_unique<File>(path_, encoding_);
  }
  if (current_->read(handle)) return true;
  // A new file may belong to its creator for a moment.
  if (!current_->raw().was_replaced() || access(path_.c_str(), R_OK) != 0) return false;
  rotated_ = std::exchange(current_, std::make_unique<File>(path_, encoding_));
  rotated_->expect_more();
  return poll(handle);
}

bool Follower::take_loss() {
  return std::exchange(may_have_missed_, false);
}

bool Follower::ended() const {
  return current_->raw().ended();
}

}  // namespace unknot::io
