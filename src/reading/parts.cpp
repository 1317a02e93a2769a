#include "reading/parts.hpp"

#include <atomic>
#include <future>
#include <mutex>

#include "io/lines.hpp"
#include "io/stream.hpp"

namespace unknot::reading {
namespace {

/// A part is cut into records, parsed, and handled. Each of those steps needs the one before it of
/// its kind, but different steps can overlap. One thread takes a part through all three, so that
/// the part stays in its core's cache.
class Relay {
 public:
  Relay(const std::string& path, const std::string& encoding, const parsers::Rules& rules)
      : stream_(io::open_text(path, encoding)),
        splitter_(io::display_name(path)),
        reader_(io::display_name(path), rules) {
    reader_.put_off_parsing();
  }

  /// A thread gets the next step's lock before it gives up the last, so none can overtake.
  void run(const PartHandler& handle) try {
    for (std::unique_lock step(cutting_); !done_; step = std::unique_lock(cutting_)) {
      const std::size_t bytes = cut_part();
      const std::function<parsers::Parsed()> parse = reader_.put_off_taking();
      step = std::unique_lock(parsing_);
      parsers::Parsed parsed = parse();
      step = std::unique_lock(handling_);
      handle(std::move(parsed), bytes);
      step.unlock();
    }
  } catch (...) {
    done_ = true;
    throw;
  }

  parsers::Input finish() {
    splitter_.finish(feed_);
    return reader_.finish();
  }

 private:
  /// The parts are the same however the bytes arrive, and so is the result.
  std::size_t cut_part() {
    constexpr std::size_t part_bytes = std::size_t{512} * 1024;
    std::size_t bytes = 0;
    while (bytes < part_bytes && !done_) {
      if (rest_.empty()) rest_ = stream_->next();
      if (rest_.empty()) done_ = true;
      const std::string_view piece = rest_.substr(0, part_bytes - bytes);
      splitter_.feed(piece, feed_);
      rest_.remove_prefix(piece.size());
      bytes += piece.size();
    }
    return bytes;
  }

  std::unique_ptr<io::Stream> stream_;
  std::string_view rest_;  ///< Of the stream's last block.
  io::LineSplitter splitter_;
  parsers::InputReader reader_;
  io::LineHandler feed_ = std::bind_front(&parsers::InputReader::feed, &reader_);
  std::mutex cutting_;
  std::mutex parsing_;
  std::mutex handling_;
  std::atomic<bool> done_ = false;
};

}  // namespace

parsers::Input read_in_parts(const std::string& path, const std::string& encoding,
                             const parsers::Rules& rules, const PartHandler& handle) {
  Relay relay(path, encoding, rules);
  std::future<void> second = std::async(std::launch::async, [&] { relay.run(handle); });
  relay.run(handle);
  second.get();
  return relay.finish();
}

}  // namespace unknot::reading
