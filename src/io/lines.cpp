#include "io/lines.hpp"

#include <fmt/core.h>

#include <utility>

#include "io/errors.hpp"
#include "io/stream.hpp"

namespace unknot::io {
namespace {

std::string_view without_framing(std::string_view line) {
  constexpr std::string_view bom = "\uFEFF";  // On any line, since files get concatenated.
  if (line.starts_with(bom)) line.remove_prefix(bom.size());
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace

void LineSplitter::feed(std::string_view block, const LineHandler& handle) {
  for (auto end = block.find('\n'); end != std::string_view::npos; end = block.find('\n')) {
    if (unfinished_.empty()) {
      handle(without_framing(block.substr(0, end)), number_++);
    } else {
      unfinished_ += block.substr(0, end);
      finish(handle);
    }
    block.remove_prefix(end + 1);
  }
  if (unfinished_.size() + block.size() > max_line_bytes) refuse_long_line(name_, number_);
  unfinished_ += block;
}

void LineSplitter::finish(const LineHandler& handle) {
  if (!unfinished_.empty()) handle(without_framing(std::exchange(unfinished_, {})), number_++);
}

void refuse_long_line(std::string_view name, std::size_t number) {
  throw ReadError(fmt::format("{}:{}: the line is longer than the limit of {} MiB; is this a log?",
                              name, number, max_line_bytes / 1024 / 1024));
}

void for_each_line(const std::string& path, const std::string& encoding,
                   const LineHandler& handle) {
  const auto stream = open_text(path, encoding);
  LineSplitter splitter(display_name(path));
  for (auto block = stream->next(); !block.empty(); block = stream->next())
    splitter.feed(block, handle);
  splitter.finish(handle);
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
