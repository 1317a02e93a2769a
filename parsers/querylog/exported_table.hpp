#pragma once

// A query's result, as the client or a GUI exports it: with tabs, commas or borders, or by \G.

#include <functional>
#include <string>
#include <vector>

#include "model/evidence.hpp"

namespace unknot::parsers {

struct ExportedRow {
  std::vector<std::string> columns{};  ///< In lower case.
  std::vector<std::string> cells{};
  Source source{};
  bool is_first = false;  ///< Of its result.

  /// Empty for NULL, and where there is no such column.
  [[nodiscard]] std::string_view operator[](std::string_view column) const;
};

/// Reads the tables whose columns `is_wanted`. Its `feed` returns whether the line is its own.
class ExportedTable {
 public:
  using Filter = bool (*)(const std::vector<std::string>& columns);

  ExportedTable(Filter is_wanted, std::function<void(const ExportedRow&)> sink)
      : is_wanted_(is_wanted), sink_(std::move(sink)) {}

  bool feed(std::string_view line, Source source);
  void flush();
  [[nodiscard]] bool is_idle() const { return separator_ == 0 && !vertical_; }

  /// Whether `line` names the columns of such a table.
  [[nodiscard]] static bool is_heading(std::string_view line, Filter is_wanted);

 private:
  bool feed_vertical(std::string_view line);
  bool feed_row(std::string_view line, Source source);

  Filter is_wanted_;
  std::function<void(const ExportedRow&)> sink_;
  char separator_ = 0;  ///< 0 outside a table with a heading.
  bool vertical_ = false;
  std::size_t colon_ = 0;  ///< \G lines up its colons.
  ExportedRow row_;
  std::string unfinished_;  ///< A row whose text has a line break.
};

}  // namespace unknot::parsers
