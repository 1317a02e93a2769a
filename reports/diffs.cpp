#include "reports/diffs.hpp"

#include <optional>

#include "model/text.hpp"

namespace unknot::reports {
namespace {

constexpr std::size_t mark_bytes = 2;
constexpr std::size_t least_room = 48;

/// "+ UPDATE ...;  -- moved up"
struct MarkedLine {
  std::string_view mark;
  std::string_view statement;
  std::string_view remark;
};

MarkedLine marked(std::string_view line) {
  const std::size_t start = std::min(mark_bytes, line.size());
  const std::size_t remark = line.rfind(";  -- ");
  const std::size_t end = remark == std::string_view::npos ? line.size() : remark + 1;
  return {line.substr(0, start), line.substr(start, end - start), line.substr(end)};
}

/// Without what stands between two words, if it starts with `verb`.
std::string without_list(std::string_view text, std::string_view verb, std::string_view opener,
                         std::string_view closer) {
  const std::string lower = lowered(text);
  const std::size_t start = lower.starts_with(verb) ? lower.find(opener) : std::string::npos;
  const std::size_t end = lower.find(closer, start);
  if (end == std::string::npos || end < start + opener.size() + 4) return std::string(text);
  return concat({text.substr(0, start + opener.size()), "...", text.substr(end)});
}

/// The table and the condition tell a statement best. Failing that, its first and last words do.
std::string abridged(std::string_view whole, std::size_t room) {
  if (whole.size() <= room) return std::string(whole);
  std::string text = without_list(whole, "select", "select ", " from ");
  text = without_list(text, "update", " set ", " where ");
  text = without_list(text, "insert", " (", ") values");
  if (text.size() <= room) return text;
  const std::size_t head = text.rfind(' ', room / 2);
  const std::size_t tail = text.find(' ', text.size() - (room / 2) + 4);
  if (head == std::string::npos || tail == std::string::npos) return shortened(text, room);
  return concat({text.substr(0, head), " ...", text.substr(tail)});
}

bool splits_a_word(std::string_view text, std::size_t at) {
  const auto is_of_a_word = [](char c) { return !contains(" ,;()", {&c, 1}); };
  return at > 0 && at < text.size() && is_of_a_word(text[at - 1]) && is_of_a_word(text[at]);
}

/// How many bytes of whole words two statements share at each end.
struct Overlap {
  std::size_t start;
  std::size_t end;
};

/// Nothing if they are too unlike for one to be an edit of the other.
std::optional<Overlap> overlap_of(std::string_view a, std::string_view b) {
  auto start = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  while (splits_a_word(a, start) || splits_a_word(b, start)) --start;
  const std::size_t shorter = std::min(a.size(), b.size());
  std::size_t end = 0;
  while (start + end < shorter && a[a.size() - end - 1] == b[b.size() - end - 1]) ++end;
  while (splits_a_word(a, a.size() - end) || splits_a_word(b, b.size() - end)) --end;
  if (a == b || 2 * (start + end) < shorter) return std::nullopt;
  return Overlap{start, end};
}

void add_edit(const MarkedLine& before, const MarkedLine& after, const Overlap& overlap,
              std::size_t width, std::vector<DiffLine>& lines) {
  const std::string_view text = after.statement;
  const std::size_t longer = std::max(before.statement.size(), text.size());
  const bool fits = longer <= width;
  const std::string end =
      abridged(text.substr(text.size() - overlap.end), fits ? SIZE_MAX : least_room);
  const std::size_t taken = longer - overlap.start - overlap.end + end.size();
  const std::string start =
      abridged(text.substr(0, overlap.start), std::max(least_room, width - std::min(width, taken)));
  for (const MarkedLine& line : {before, after}) {
    const std::size_t changed = line.statement.size() - overlap.start - overlap.end;
    lines.push_back({concat({line.mark, start}),
                     std::string(line.statement.substr(overlap.start, changed)),
                     concat({end, line.remark})});
  }
}

}  // namespace

std::vector<DiffLine> lines_of_diff(std::string_view diff, std::size_t width) {
  const std::size_t room = std::max(width - mark_bytes, least_room);
  std::vector<MarkedLine> all;
  for (const std::string_view line : split(diff, '\n')) all.push_back(marked(line));
  const auto is_new = [&](const MarkedLine& line) {
    return line.mark == "+ " && std::ranges::none_of(all, [&](const MarkedLine& other) {
             return other.mark == "- " && other.statement == line.statement;
           });
  };
  std::vector<DiffLine> lines;
  while (lines.size() < all.size()) {
    const std::span rest = std::span(all).subspan(lines.size());
    const MarkedLine& line = rest[0];
    const bool is_replaced = line.mark == "- " && rest.size() > 1 && is_new(rest[1]);
    if (const auto overlap =
            is_replaced ? overlap_of(line.statement, rest[1].statement) : std::nullopt) {
      add_edit(line, rest[1], *overlap, room, lines);
      continue;
    }
    const bool stays_whole = is_new(line) || line.statement.starts_with("--");
    lines.push_back({concat(
        {line.mark, abridged(line.statement, stays_whole ? SIZE_MAX : room), line.remark})});
  }
  return lines;
}

}  // namespace unknot::reports
