#include "reports/page.hpp"

#include <fmt/core.h>

#include <array>
#include <map>
#include <utility>

#include "model/text.hpp"

namespace unknot::reports {
namespace {

std::size_t width_of(char32_t code) {
  constexpr std::array<std::pair<char32_t, char32_t>, 8> wide{{{0x1100, 0x115F},
                                                               {0x2E80, 0xA4CF},
                                                               {0xAC00, 0xD7A3},
                                                               {0xF900, 0xFAFF},
                                                               {0xFE30, 0xFE6F},
                                                               {0xFF00, 0xFF60},
                                                               {0x1F300, 0x1FAFF},
                                                               {0x20000, 0x3FFFD}}};
  if (code >= 0x300 && code <= 0x36F) return 0;  // Combining accents.
  return std::ranges::any_of(
             wide, [&](const auto& range) { return code >= range.first && code <= range.second; })
             ? 2
             : 1;
}

std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  std::vector<std::string> lines(1);
  const std::string clean = printable(text);
  for (const std::string_view word : split(clean, ' ')) {
    if (!lines.back().empty() && display_width(lines.back()) + 1 + display_width(word) > width)
      lines.emplace_back();
    lines.back().append(lines.back().empty() ? "" : " ").append(word);
  }
  return lines;
}

std::string_view colour_of(std::string_view label) {
  static const std::map<std::string_view, std::string_view> colours{
      {"logged", "32"},  {"inferred", "33"}, {"assumed", "33"},
      {"unknown", "35"}, {"cause", "1"},     {"fix", "1;32"}};
  const auto found = colours.find(label);
  return found == colours.end() ? "36" : found->second;
}

}  // namespace

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const std::size_t length = std::max<std::size_t>(utf8_length(text), 1);
    char32_t code = static_cast<unsigned char>(text[0]) & (0xFFU >> (length == 1 ? 0 : length + 1));
    for (const char next : text.substr(1, length - 1))
      code = (code << 6U) | (static_cast<unsigned char>(next) & 0x3FU);
    width += length == 1 ? 1 : width_of(code);
    text.remove_prefix(length);
  }
  return width;
}

std::string padded(std::string_view text, std::size_t width) {
  return std::string(text).append(width - std::min(width, display_width(text)), ' ');
}

void Page::heading(std::string_view tag, std::string_view text) {
  gap();
  text_ += style_.colour
               ? fmt::format("\x1b[1;31m{}\x1b[0;1m: {}\x1b[0m\n", printable(tag), printable(text))
               : fmt::format("{}: {}\n", printable(tag), printable(text));
}

void Page::note(std::string_view text) {
  if (text.empty()) return;
  for (const std::string& part : wrapped(text, style_.width - 2))
    text_ += fmt::format("  {}\n", part);
}

void Page::entry(std::string_view label, std::string_view text,
                 const std::vector<Source>& sources) {
  const std::size_t width = style_.width - margin;
  std::vector<std::string> lines = wrapped(text, width);
  std::vector<std::string> places;
  for (const Source& source : sources) add_once(places, printable(cite(source)));
  if (const std::string cited = join(places, ", "); !cited.empty()) {
    const std::size_t column = width - std::min(width, display_width(cited));
    if (display_width(lines.back()) + 2 > column) lines.emplace_back();
    lines.back() = padded(lines.back(), column) + cited;
  }
  for (const std::string& part : lines) line(&part == lines.data() ? label : "", part);
}

void Page::verbatim(std::string_view label, std::string_view lines) {
  for (const std::string_view part : split(lines, '\n'))
    line(std::exchange(label, ""), printable(part));
}

void Page::table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // The last cell of a row may run on.
    for (std::size_t i = 1; i + 1 < row.size(); ++i)
      widths[i] = std::max(widths[i], display_width(printable(row[i])));
  }
  for (const auto& row : rows) {
    std::string text;
    for (std::size_t i = 1; i < row.size(); ++i) text += padded(printable(row[i]), widths[i] + 2);
    line(row.at(0), text);
  }
}

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

std::string Page::cite(const Source& source) const {
  for (std::size_t start = source.file.size(); start > 0;) {
    start = source.file.rfind('/', start - 1);
    if (start == std::string_view::npos) break;
    const std::string_view tail = source.file.substr(start);
    const auto shares_it = [&](std::string_view other) {
      return other != source.file && (other.ends_with(tail) || other == tail.substr(1));
    };
    if (std::ranges::none_of(files_, shares_it)) return to_string({tail.substr(1), source.line});
  }
  return to_string(source);
}

std::string Page::finish() {
  if (text_.ends_with("\n\n")) text_.pop_back();
  return std::move(text_);
}

void Page::line(std::string_view label, std::string_view text) {
  const std::string tag = printable(label);
  const bool coloured = style_.colour && !tag.empty();
  text_ += coloured ? fmt::format("\x1b[{}m{}\x1b[0m", colour_of(label), tag) : tag;
  text_.append(margin - std::min(margin - 1, display_width(tag)), ' ').append(text);
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
}

void add_advice(Page& page, const Advice& advice) {
  page.entry("fix", fmt::format("{} [{}]", advice.summary, advice.id));
  page.entry("cost", advice.cost);
  if (!advice.sql.empty()) page.verbatim("sql", advice.sql);
  if (!advice.java.empty()) page.verbatim("java", advice.java);
}

}  // namespace unknot::reports
