#include "parsers/querylog/exported_table.hpp"

#include <utility>

#include "model/text.hpp"
#include "parsers/envelope/client_output.hpp"
#include "parsers/querylog/text_logs.hpp"
#include "parsers/regex.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t max_row_bytes = std::size_t{1024} * 1024;

bool is_name_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_';
}

bool holds_sql(const std::string& column) {
  return column == "sql_text" || column == "argument" || column == "info" || column == "query" ||
         column == "trx_query" || column == "waiting_query" || column == "blocking_query";
}

/// With quotes doubled, or with backslashes. Nothing while a quote is open.
std::optional<std::vector<std::string>> csv_cells(std::string_view text, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (quoted && (pair == R"("")" || pair == R"(\")")) {
      cells.back() += text[++at];
    } else if (text[at] == '"') {
      quoted = !quoted;
    } else if (text[at] == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += text[at];
    }
  }
  return quoted ? std::nullopt : std::optional(cells);
}

/// Where separators are not escaped, those that are too many are part of the SQL. Nothing if the
/// row goes on in the next line.
std::optional<std::vector<std::string>> cells_of(std::string_view text, char separator,
                                                 const std::vector<std::string>& columns) {
  if (separator == ',' || separator == ';' || text.starts_with('"'))
    return csv_cells(text, separator);
  if (separator == '|') {
    if (!text.ends_with(" |")) return std::nullopt;
    text = text.substr(1, text.size() - 2);
  }
  const auto sql =
      static_cast<std::size_t>(std::ranges::find_if(columns, holds_sql) - columns.begin());
  const std::vector<std::string_view> parts = split(text, separator);
  if (separator == '|' && parts.size() < columns.size()) return std::nullopt;
  const std::size_t extra = parts.size() - std::min(parts.size(), columns.size());
  std::vector<std::string> cells;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (sql < columns.size() && i > sql && i <= sql + extra) {
      cells.back().append(1, separator).append(parts[i]);
    } else {
      cells.emplace_back(parts[i]);
    }
  }
  for (std::string& cell : cells)
    cell = separator == '\t' ? without_backslashes(cell) : std::string(trim(cell));
  return cells;
}

/// What follows the first name of a heading; 0 if `line` does not start like one.
char separator_in(std::string_view line) {
  if (line.starts_with("| ")) return '|';
  if (line.starts_with("server ts ")) return ' ';  // pt-deadlock-logger without --tab.
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.empty() || !is_letter(line[0])) return 0;
  const auto* end = std::ranges::find_if_not(line, is_name_character);
  if (end != line.end() && (*end == '"' || *end == ' ')) ++end;
  return end != line.end() && (*end == '\t' || *end == ',' || *end == ';') ? *end : '\0';
}

/// A spreadsheet may have made "1,204" or "1204.0" of an id or a timer, which is always whole.
void restore_whole_number(const std::string& column, std::string& cell) {
  static const Regex formatted(R"(^(?:\d{1,3}(?:(?:[,. ]|\xc2\xa0|\xe2\x80\xaf)\d{3})+|\d+\.0)$)");
  const bool is_whole =
      column.ends_with("id") || column.starts_with("timer_") || column.ends_with("errno");
  if (!is_whole || !formatted.found_in(cell)) return;
  if (cell.ends_with(".0")) cell.resize(cell.size() - 2);
  std::erase_if(cell, std::not_fn(is_digit));
}

std::vector<std::string> columns_in(std::string_view line) {
  const char separator = separator_in(line);
  if (separator == 0) return {};
  auto columns = cells_of(lowered(line), separator, {}).value_or(std::vector<std::string>());
  for (std::string& column : columns) column = std::string(trim(column));
  return columns;
}

}  // namespace

std::string_view ExportedRow::operator[](std::string_view column) const {
  const auto position =
      static_cast<std::size_t>(std::ranges::find(columns, column) - columns.begin());
  if (position >= std::min(columns.size(), cells.size()) || cells[position] == "NULL") return {};
  return cells[position];
}

bool ExportedTable::is_heading(std::string_view line, Filter is_wanted) {
  return separator_in(line) != 0 && is_wanted(columns_in(line));
}

bool ExportedTable::feed(std::string_view line, Source source) {
  if (line.starts_with("*****") && contains(line, ". row ***")) {
    flush();
    separator_ = 0;
    vertical_ = true;
    row_ = {.source = source, .is_first = contains(line, " 1. row")};
    return false;  // The status is printed so too.
  }
  if (vertical_) return feed_vertical(line);
  if (unfinished_.empty() && is_heading(line, is_wanted_)) {
    separator_ = separator_in(line);
    row_.columns = columns_in(line);
    row_.is_first = true;
    return true;
  }
  return separator_ != 0 && feed_row(line, source);
}

bool ExportedTable::feed_vertical(std::string_view line) {
  const std::size_t colon = line.find(':');
  const std::string_view name = trim(line.substr(0, colon));
  const bool is_cell = colon != std::string_view::npos && !name.empty() &&
                       std::ranges::all_of(name, is_name_character) &&
                       (row_.columns.empty() || colon == colon_);
  const bool is_last_line = !line.empty() && is_digit(line[0]) && contains(line, " in set");
  if (is_cell && (name != "Type" || !row_.columns.empty())) {
    colon_ = colon;
    row_.columns.push_back(lowered(name));
    row_.cells.emplace_back(trim(line.substr(colon + 1)));
    return true;
  }
  if (!row_.columns.empty() && !is_last_line && !interrupts(row_.cells.back(), line) &&
      (holds_sql(row_.columns.back()) || row_.columns.back().ends_with("_text"))) {
    append_line(row_.cells.back(), line);
    return true;
  }
  flush();
  return false;
}

bool ExportedTable::feed_row(std::string_view line, Source source) {
  if (unfinished_.empty()) {
    if (separator_ == '|' && line.starts_with("+-")) return true;
    if (line.find_first_not_of(" \t,;") == std::string_view::npos) return true;
    row_.source = source;
  }
  const bool fits = !unfinished_.empty() || separator_ != '|' || line.starts_with("| ");
  unfinished_.append(unfinished_.empty() ? "" : "\n").append(line);
  auto cells = cells_of(unfinished_, separator_, row_.columns);
  if (fits && !cells && unfinished_.size() < max_row_bytes) return true;
  unfinished_.clear();
  if (!fits || !cells || cells->size() != row_.columns.size()) {
    separator_ = 0;
    return false;
  }
  row_.cells = std::move(*cells);
  for (std::size_t i = 0; i < row_.cells.size(); ++i)
    restore_whole_number(row_.columns[i], row_.cells[i]);
  sink_(row_);
  row_.is_first = false;
  return true;
}

void ExportedTable::flush() {
  if (std::exchange(vertical_, false) && is_wanted_(row_.columns)) sink_(row_);
}

}  // namespace unknot::parsers
