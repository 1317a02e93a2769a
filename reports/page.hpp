#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/formats.hpp"

namespace unknot::reports {

/// Lays out text under a margin of labels. Everything that it is given goes through `printable`.
class Page {
 public:
  static constexpr std::size_t margin = 10;

  Page(const Style& style, std::vector<std::string_view> files)
      : style_(style), files_(std::move(files)) {}

  void heading(std::string_view tag, std::string_view text);
  /// Wrapped, two columns in.
  void note(std::string_view text);
  /// Wrapped, beside `label`, with its sources at the right.
  void entry(std::string_view label, std::string_view text,
             const std::vector<Source>& sources = {});
  /// Never wrapped: commands, code and tables.
  void verbatim(std::string_view label, std::string_view lines);
  /// Aligned columns. The first cell of each row is its label.
  void table(const std::vector<std::vector<std::string>>& rows);
  /// One blank line, however often it is asked for.
  void gap();

  /// "app.log:12", with only as many folders as tell the inputs apart.
  [[nodiscard]] std::string cite(const Source& source) const;
  [[nodiscard]] const Style& style() const { return style_; }
  [[nodiscard]] std::string finish();

 private:
  void line(std::string_view label, std::string_view text);

  const Style& style_;
  std::vector<std::string_view> files_;
  std::string text_;
};

/// The columns that `text` takes on a terminal: two for a Chinese character.
std::size_t display_width(std::string_view text);
std::string padded(std::string_view text, std::size_t width);

/// Adds "fix", "cost" and the sketches of one remedy.
void add_advice(Page& page, const Advice& advice);

}  // namespace unknot::reports
