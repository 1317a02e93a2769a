#include "reading/parts.hpp"

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "io/lines.hpp"
#include "io/stream.hpp"

namespace unknot::reading {
namespace {

struct ParsedPart {
  parsers::Parsed parsed;
  std::size_t bytes;
};

/// From the thread that parses to the one that handles. It holds several parts, so that neither
/// has to wait for the other to wake.
class PartQueue {
 public:
  /// False once it is closed.
  bool push(ParsedPart part) {
    std::unique_lock lock(mutex_);
    if (parts_.size() == capacity)
      changed_.wait(lock, [this] { return closed_ || parts_.size() <= capacity / 2; });
    parts_.push_back(std::move(part));
    if (parts_.size() == capacity / 2) changed_.notify_one();
    return !closed_;
  }

  /// Nothing once it is closed and empty.
  std::optional<ParsedPart> pop() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !parts_.empty(); });
    if (parts_.empty()) return std::nullopt;
    ParsedPart part = std::move(parts_.front());
    parts_.pop_front();
    if (parts_.size() == capacity / 2) changed_.notify_one();
    return part;
  }

  /// Either side does, however it ends.
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  static constexpr std::size_t capacity = 16;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<ParsedPart> parts_;
  bool closed_ = false;
};

using Closer = std::unique_ptr<PartQueue, decltype([](PartQueue* queue) { queue->close(); })>;

/// The parts are the same however the bytes arrive, and so is the result.
parsers::Input parse_in_parts(io::Stream& stream, const std::string& name,
                              const parsers::Rules& rules, PartQueue& queue) {
  constexpr std::size_t part_bytes = std::size_t{512} * 1024;
  const Closer closer(&queue);
  parsers::InputReader reader(name, rules);
  const io::LinesHandler feed = std::bind_front(&parsers::InputReader::feed_lines, &reader);
  io::LineJoiner joiner(name);
  std::size_t bytes = 0;
  for (std::string_view rest; !rest.empty() || !(rest = stream.next()).empty();) {
    const std::string_view piece = rest.substr(0, part_bytes - bytes);
    joiner.feed(piece, feed);
    rest.remove_prefix(piece.size());
    bytes = (bytes + piece.size()) % part_bytes;
    if (bytes == 0 && !queue.push({reader.take(), part_bytes})) return {};
  }
  queue.push({reader.take(), bytes});
  joiner.finish(feed);
  return reader.finish();
}

}  // namespace

parsers::Input read_in_parts(const std::string& path, const std::string& encoding,
                             const parsers::Rules& rules, const PartHandler& handle) {
  const auto stream = io::open_text(path, encoding);
  PartQueue queue;
  std::future<parsers::Input> last = std::async(std::launch::async, [&] {
    return parse_in_parts(*stream, io::display_name(path), rules, queue);
  });
  const Closer closer(&queue);
  while (std::optional<ParsedPart> part = queue.pop()) handle(std::move(part->parsed), part->bytes);
  return last.get();
}

}  // namespace unknot::reading
