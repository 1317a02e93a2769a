#include "io/lines.hpp"

#include <fmt/core.h>

#include <utility>

#include "io/errors.hpp"
#include "io/stream.hpp"

namespace unknot::io {

LinesHandler line_by_line(const LineHandler& handle) {
  return [&handle](std::string_view lines, std::size_t first_number) {
    std::size_t count = 0;
    while (!lines.empty()) handle(take_line(lines), first_number + count++);
    return count;
  };
}

void LineJoiner::feed(std::string_view piece, const LinesHandler& handle) {
  if (const std::size_t end = piece.find('\n') + 1; end > 0 && !unfinished_.empty()) {
    unfinished_ += piece.substr(0, end);
    finish(handle);
    piece.remove_prefix(end);
  }
  if (const std::size_t end = piece.rfind('\n') + 1; end > 0) {
    number_ += handle(piece.substr(0, end), number_);
    piece.remove_prefix(end);
  }
  if (unfinished_.size() + piece.size() > max_line_bytes) refuse_long_line(name_, number_);
  unfinished_ += piece;
}

void LineJoiner::finish(const LinesHandler& handle) {
  if (!unfinished_.empty()) number_ += handle(std::exchange(unfinished_, {}), number_);
}

void refuse_long_line(std::string_view name, std::size_t number) {
  throw ReadError(fmt::format("{}:{}: the line is longer than the limit of {} MiB; is this a log?",
                              name, number, max_line_bytes / 1024 / 1024));
}

void for_each_line(const std::string& path, const std::string& encoding,
                   const LineHandler& handle) {
  const auto stream = open_text(path, encoding);
  LineJoiner joiner(display_name(path));
  const LinesHandler each = line_by_line(handle);
  for (auto piece = stream->next(); !piece.empty(); piece = stream->next())
    joiner.feed(piece, each);
  joiner.finish(each);
}

std::string read_text(const std::string& path, const std::string& encoding, const SizeLimit& limit,
                      const std::function<bool(std::string_view line)>& passes_over) {
  std::string text;
  for_each_line(path, encoding, [&](std::string_view line, std::size_t number) {
    if (passes_over && passes_over(line)) return;
    if (text.size() + line.size() > limit.mebibytes * 1024 * 1024) {
      throw ReadError(fmt::format("{}:{}: {} has at most {} MiB; {}", display_name(path), number,
                                  limit.what, limit.mebibytes, limit.advice));
    }
    text.append(line).append("\n");
  });
  return text;
}

}  // namespace unknot::io
