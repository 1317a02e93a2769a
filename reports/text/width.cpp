#include "reports/text/width.hpp"

#include <utf8proc.h>

#include "reports/formats.hpp"

namespace unknot::reports {
namespace {

/// What a reader takes for one character: a letter with its accents, or an emoji made of several.
struct Grapheme {
  std::size_t bytes = 0;
  std::size_t width = 0;
};

Grapheme first_grapheme(std::string_view text) {
  constexpr std::size_t widest = 2;
  Grapheme grapheme;
  utf8proc_int32_t state = 0;
  for (utf8proc_int32_t previous = 0, code = 0; grapheme.bytes < text.size(); previous = code) {
    const utf8proc_ssize_t length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()) + grapheme.bytes,
                         std::ssize(text.substr(grapheme.bytes)), &code);
    if (length < 0) return grapheme.bytes == 0 ? Grapheme{1, 1} : grapheme;
    if (grapheme.bytes > 0 && utf8proc_grapheme_break_stateful(previous, code, &state)) break;
    grapheme.bytes += static_cast<std::size_t>(length);
    grapheme.width =
        std::min(grapheme.width + static_cast<std::size_t>(utf8proc_charwidth(code)), widest);
  }
  return grapheme;
}

}  // namespace

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Grapheme grapheme = first_grapheme(text);
    width += grapheme.width;
    text.remove_prefix(grapheme.bytes);
  }
  return width;
}

std::string padded(std::string_view text, std::size_t width) {
  return std::string(text).append(width - std::min(width, display_width(text)), ' ');
}

std::string_view take_line(std::string_view& text, std::size_t width) {
  // No character is wider than it has bytes.
  std::size_t end = text.size() <= width ? text.size() : 0;
  for (std::size_t used = 0; end < text.size();) {
    const Grapheme grapheme = first_grapheme(text.substr(end));
    used += grapheme.width;
    if (used > width && end > 0) break;
    end += grapheme.bytes;
  }
  const std::size_t space = text.rfind(' ', end);
  if (end < text.size() && space != std::string_view::npos && space > text.find_first_not_of(' '))
    end = space;
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  return line;
}

std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  const std::string clean = printable(text);
  std::vector<std::string> lines;
  for (std::string_view rest = clean; lines.empty() || !rest.empty();)
    lines.emplace_back(take_line(rest, width));
  return lines;
}

}  // namespace unknot::reports
