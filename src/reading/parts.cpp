#include "reading/parts.hpp"

#include <future>
#include <mutex>
#include <utility>

#include "io/lines.hpp"
#include "io/stream.hpp"

namespace unknot::reading {
namespace {

/// Two threads take turns: one parses a part while the other handles the one before. Each handles
/// what it has parsed itself, since moving events to another core's cache is slow.
class Turns {
 public:
  Turns(const std::string& path, const std::string& encoding, const parsers::Rules& rules,
        const PartHandler& handle)
      : stream_(io::open_text(path, encoding)),
        joiner_(io::display_name(path)),
        reader_(io::display_name(path), rules),
        handle_(handle) {}

  /// Until the input ends, or either thread fails. The locks are taken hand over hand, which keeps
  /// the parts in order.
  void take() {
    while (true) {
      std::unique_lock parsing(parsing_);
      if (!std::exchange(may_parse_, false)) return;
      const std::size_t bytes = parse_part();
      parsers::Parsed parsed = reader_.take();
      const std::lock_guard handling(handling_);
      if (!std::exchange(may_handle_, false)) return;
      may_parse_ = bytes == part_bytes;
      parsing.unlock();
      handle_(std::move(parsed), bytes);
      may_handle_ = true;
    }
  }

  parsers::Input finish() {
    joiner_.finish(feed_);
    return reader_.finish();
  }

 private:
  static constexpr std::size_t part_bytes = std::size_t{1024} * 1024;

  /// The parts are the same however the bytes arrive, and so is the result.
  std::size_t parse_part() {
    std::size_t bytes = 0;
    while (bytes < part_bytes && (!rest_.empty() || !(rest_ = stream_->next()).empty())) {
      const std::string_view piece = rest_.substr(0, part_bytes - bytes);
      joiner_.feed(piece, feed_);
      rest_.remove_prefix(piece.size());
      bytes += piece.size();
    }
    return bytes;
  }

  std::mutex parsing_;
  std::unique_ptr<io::Stream> stream_;
  std::string_view rest_;
  io::LineJoiner joiner_;
  parsers::InputReader reader_;
  io::LinesHandler feed_ = std::bind_front(&parsers::InputReader::feed_lines, &reader_);
  bool may_parse_ = true;

  std::mutex handling_;
  const PartHandler& handle_;
  bool may_handle_ = true;
};

}  // namespace

parsers::Input read_in_parts(const std::string& path, const std::string& encoding,
                             const parsers::Rules& rules, const PartHandler& handle) {
  Turns turns(path, encoding, rules, handle);
  std::future<void> other = std::async(std::launch::async, [&] { turns.take(); });
  turns.take();
  other.get();
  return turns.finish();
}

}  // namespace unknot::reading
