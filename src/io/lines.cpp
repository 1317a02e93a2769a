#include "io/lines.hpp"

#include <fmt/core.h>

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

void for_each_line(const std::string& path, const std::string& encoding,
                   const LineHandler& handle) {
  const std::string name = display_name(path);
  const auto stream = as_utf8(decompressed(open_file(path), name), encoding);
  std::string unfinished;
  std::size_t number = 0;
  for (auto block = stream->next(); !block.empty(); block = stream->next()) {
    for (auto end = block.find('\n'); end != std::string_view::npos; end = block.find('\n')) {
      std::string_view line = block.substr(0, end);
      if (!unfinished.empty()) line = unfinished.append(line);
      handle(without_framing(line), ++number);
      unfinished.clear();
      block.remove_prefix(end + 1);
    }
    unfinished += block;
    if (unfinished.size() > max_line_bytes) {
      throw ReadError(
          fmt::format("{}:{}: the line is longer than the limit of {} MiB; is this a log?", name,
                      number + 1, max_line_bytes / 1024 / 1024));
    }
  }
  if (!unfinished.empty()) handle(without_framing(unfinished), ++number);
}

std::string read_text(const std::string& path, const std::string& encoding) {
  std::string text;
  for_each_line(path, encoding,
                [&](std::string_view line, std::size_t) { text.append(line).append("\n"); });
  return text;
}

}  // namespace unknot::io
