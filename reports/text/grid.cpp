#include "reports/text/grid.hpp"

#include <numeric>

#include "model/text.hpp"
#include "reports/text/width.hpp"

namespace unknot::reports {
namespace {

constexpr std::size_t gutter = 2;

std::size_t widest_word(std::string_view cell) {
  constexpr std::size_t worth_keeping_whole = 24;
  std::size_t widest = 0;
  for (const std::string_view word : split(cell, ' '))
    widest = std::max(widest, display_width(word));
  return std::min(widest, worth_keeping_whole);
}

/// Headings are wrapped first, and then the widest columns. Empty if words would have to be cut.
std::vector<std::size_t> column_widths(const std::vector<TextRow>& rows, std::size_t width) {
  const std::size_t columns = rows[0].size();
  std::vector<std::size_t> widths(columns);
  std::vector<std::size_t> least(columns);
  for (const TextRow& row : rows) {
    for (std::size_t i = 0; i < columns; ++i) {
      const std::string cell = printable(row[i]);
      least[i] = std::max(least[i], widest_word(cell));
      widths[i] = std::max({widths[i], least[i], &row == rows.data() ? 0 : display_width(cell)});
    }
  }
  const auto total = [&] {
    return std::reduce(widths.begin(), widths.end(), gutter * (columns - 1));
  };
  for (std::size_t& column : widths) column = std::min(column, width);
  while (total() > width) {
    std::size_t widest = columns;
    for (std::size_t i = 0; i < columns; ++i) {
      if (widths[i] > least[i] && (widest == columns || widths[i] > widths[widest])) widest = i;
    }
    if (widest == columns) return {};
    --widths[widest];
  }
  for (std::size_t i = 0; i < columns; ++i) {
    const std::size_t heading = display_width(rows[0][i]);
    if (heading > widths[i] && total() + heading - widths[i] <= width) widths[i] = heading;
  }
  return widths;
}

TextRow as_lists(const std::vector<TextRow>& rows, std::size_t width) {
  TextRow lines;
  for (const TextRow& row : std::span(rows).subspan(1)) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      for (const std::string& part : wrapped(rows[0][i] + ": " + row[i], width - gutter))
        lines.push_back(std::string(i == 0 ? 0 : gutter, ' ') + part);
    }
  }
  return lines;
}

}  // namespace

TextRow grid_of(const std::vector<TextRow>& rows, std::size_t width) {
  const std::vector<std::size_t> widths = column_widths(rows, width);
  if (widths.empty()) return as_lists(rows, width);
  TextRow lines;
  for (const TextRow& row : rows) {
    const std::size_t top = lines.size();
    for (std::size_t i = 0, left = 0; i < row.size(); left += widths[i++] + gutter) {
      const TextRow parts = wrapped(row[i], widths[i]);
      lines.resize(std::max(lines.size(), top + parts.size()));
      for (std::size_t k = 0; k < parts.size(); ++k)
        lines[top + k] = padded(lines[top + k], left) + parts[k];
    }
    if (&row != rows.data()) continue;
    TextRow rules;
    for (const std::size_t column : widths) rules.emplace_back(column, '-');
    lines.push_back(join(rules, std::string(gutter, ' ')));
  }
  return lines;
}

}  // namespace unknot::reports
