#include "reports/text/page.hpp"

#include <fmt/core.h>

#include <map>
#include <ranges>
#include <utility>

#include "model/text.hpp"
#include "reports/diffs.hpp"
#include "reports/phrases.hpp"
#include "reports/places.hpp"
#include "reports/text/grid.hpp"

namespace unknot::reports {
namespace {

std::string_view colour_of(std::string_view label) {
  static const std::map<std::string_view, std::string_view> colours{
      {"logged", "32"},  {"inferred", "33"}, {"assumed", "33"},
      {"unknown", "35"}, {"cause", "1"},     {"fix", "1;32"}};
  const auto found = colours.find(label);
  return found == colours.end() ? "36" : found->second;
}

}  // namespace

void Page::heading(std::string_view tag, std::string_view text) {
  gap();
  const std::string whole = printable(fmt::format("{}: {}", tag, text));
  for (std::string_view rest = whole; !rest.empty();) {
    const bool is_first = rest.size() == whole.size();
    std::string part(take_line(rest, style_.strict_width ? style_.width - 2 : SIZE_MAX));
    if (style_.colour) {
      if (is_first) part.insert(std::min(tag.size(), part.size()), "\x1b[0;1m");
      part = fmt::format("\x1b[1{}m{}\x1b[0m", is_first ? ";31" : "", part);
    }
    text_ += fmt::format("{}{}\n", is_first ? "" : "  ", part);
  }
}

void Page::paragraph(std::string_view text) {
  gap();
  for (const std::string& part : wrapped(text, style_.width)) text_ += part + "\n";
}

void Page::rule(std::string_view title) {
  gap();
  std::string text = fmt::format("-- {} ", title);
  text.resize(style_.width, '-');
  text_ += text + "\n";
  end_of_rule_ = text_.size();
}

void Page::grid(const std::vector<std::vector<std::string>>& rows) {
  gap();
  for (const std::string& row : grid_of(rows, style_.width))
    text_.append(row, 0, row.find_last_not_of(' ') + 1).append("\n");
  gap();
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
  if (const std::string cited = printable(cite(sources, style_)); !cited.empty()) {
    const std::size_t column = width - std::min(width, display_width(cited));
    if (display_width(lines.back()) + 2 > column) lines.emplace_back();
    lines.back() = padded(lines.back(), column) + cited;
  }
  for (const std::string& part : lines) line(&part == lines.data() ? label : "", part);
}

void Page::verbatim(std::string_view label, std::string_view lines) {
  for (const std::string_view part : split(lines, '\n')) {
    std::string code = printable(part);
    // A comment that ran on to the next line would be code there, so it goes above.
    const std::size_t comment =
        std::min({code.find("  -- "), code.find("  // "),
                  code.starts_with("// ") || code.starts_with("-- ") ? 0 : code.size()});
    if (style_.strict_width && margin + display_width(code) > style_.width &&
        comment < code.size()) {
      const std::string remark(trim(code.substr(comment)));
      for (const std::string& words : wrapped(remark.substr(3), style_.width - margin - 3))
        line(std::exchange(label, ""), remark.substr(0, 3) + words);
      code.resize(comment);
      if (code.empty()) continue;
    }
    line(std::exchange(label, ""), code);
  }
}

void Page::diff(std::string_view label, std::string_view lines) {
  const std::size_t room = style_.width - margin + (style_.strict_width ? 0 : 20);
  for (const DiffLine& part : lines_of_diff(lines, style_.verbose ? SIZE_MAX : room)) {
    verbatim(std::exchange(label, ""), part.whole());
    const std::string_view words = trim(part.changed);
    const std::size_t end = display_width(printable(part.start + part.changed));
    if (words.empty() || !part.start.starts_with('+') || display_width(part.whole()) > room)
      continue;
    const std::size_t marked = display_width(printable(words));
    line("", std::string(end - marked - (part.changed.ends_with(' ') ? 1 : 0), ' ') +
                 std::string(marked, '^'));
  }
}

void Page::command(std::string_view label, const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    const bool too_long = margin + display_width(text + word) + 2 > style_.width;
    if (style_.strict_width && too_long && !text.empty())
      line(std::exchange(label, ""), std::exchange(text, {}) + "\\", false);
    text += printable(word) + " ";
  }
  line(label, text, false);
}

void Page::table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // The last cell of a row may run on.
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      widths[i] = std::max(widths[i], display_width(printable(row[i])));
  }
  for (const auto& row : rows) {
    std::string text;
    for (std::size_t i = 1; i < row.size(); ++i) text += padded(printable(row[i]), widths[i] + 2);
    line(widths[0] < margin ? row.at(0) : padded(row.at(0), widths[0] + 1), text);
  }
}

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n") && text_.size() != end_of_rule_) text_ += '\n';
}

bool Page::add_if_it_fits(std::size_t last, const std::function<void()>& write) {
  const std::size_t size = text_.size();
  write();
  if (lines() <= last) return true;
  text_.resize(size);
  return false;
}

void Page::add_up_to(std::size_t last, const std::function<void()>& write,
                     std::string_view lacking) {
  const std::size_t first = lines();
  write();
  if (lines() <= last) return;
  const std::size_t left_out = lines() - std::max(first, last - 1);
  for (std::size_t i = 0; i < left_out; ++i) text_.resize(text_.rfind('\n', text_.size() - 2) + 1);
  entry("", fmt::format("({} more lines; {})", left_out, lacking));
}

std::size_t Page::lines() const {
  return static_cast<std::size_t>(std::ranges::count(text_, '\n'));
}

std::string Page::finish() {
  if (text_.ends_with("\n\n")) text_.pop_back();
  return std::move(text_);
}

void Page::line(std::string_view label, std::string_view text, bool may_wrap) {
  const std::string tag = printable(label);
  const bool coloured = style_.colour && !tag.empty();
  text_ += coloured ? fmt::format("\x1b[{}m{}\x1b[0m", colour_of(label), tag) : tag;
  text_.append(margin - std::min(margin - 1, display_width(tag)), ' ');
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  const std::size_t room = style_.width - std::max(margin, display_width(tag) + 1);
  text_ += take_line(text, style_.strict_width && may_wrap ? room : SIZE_MAX);
  while (!text.empty())
    text_.append("\n").append(margin + 2, ' ').append(take_line(text, style_.width - margin - 2));
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
}

void add_advice(Page& page, const Advice& advice, std::string_view title) {
  page.entry(title, fmt::format("{} [{}]", advice.summary, advice.id));
  page.entry("cost", advice.cost);
  if (!advice.caveat.empty()) page.entry("but", advice.caveat);
  std::string_view label = "where";
  for (const std::string& place : places_of(advice.edits))
    page.entry(std::exchange(label, ""), place);
  if (!advice.diff.empty()) page.diff("change", diff_of(advice));
  if (!advice.sql.empty() && advice.sql != advice.code && page.style().verbose)
    page.verbatim("sql", advice.sql);
  if (!advice.code.empty() && (advice.diff.empty() || page.style().verbose))
    page.verbatim(advice.language == "javascript" ? "js" : advice.language, advice.code);
}

void add_alternatives(Page& page, const std::vector<Advice>& remedies) {
  TextRow rest;
  for (const Advice& advice : remedies | std::views::drop(1)) {
    if (&advice == &remedies[1] && advice.id != "retry") {
      page.entry("or", fmt::format("{} [{}]. Cost: {}", advice.summary, advice.id, advice.cost));
    } else {
      rest.push_back(advice.id);
    }
  }
  if (!rest.empty())
    page.entry("or", fmt::format("{} (-v shows {})", join(rest, ", or "),
                                 rest.size() == 1 ? "it, with its cost" : "each, with its cost"));
}

void add_remedies(Page& page, const std::vector<Advice>& remedies) {
  for (const Advice& advice :
       remedies | std::views::take(page.style().verbose ? std::ssize(remedies) : 1)) {
    page.gap();
    add_advice(page, advice);
  }
  if (!page.style().verbose) add_alternatives(page, remedies);
  page.gap();
}

}  // namespace unknot::reports
