#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/formats.hpp"
#include "reports/text/width.hpp"

namespace unknot::reports {

/// Lays out text under a margin of labels. Everything that it is given goes through `printable`.
class Page {
 public:
  static constexpr std::size_t margin = 10;

  explicit Page(const Style& style) : style_(style) {}

  void heading(std::string_view tag, std::string_view text);
  /// A sentence that stands alone.
  void paragraph(std::string_view text);

  /// A line across the page, which starts a part of it.
  void rule(std::string_view title);
  /// A table across the page. The first row is its headings.
  void grid(const std::vector<std::vector<std::string>>& rows);

  /// Wrapped, two columns in.
  void note(std::string_view text);
  /// Wrapped, beside `label`, with its sources at the right.
  void entry(std::string_view label, std::string_view text,
             const std::vector<Source>& sources = {});
  /// Wrapped only on a terminal: code and tables.
  void verbatim(std::string_view label, std::string_view lines);
  /// With a line of marks under the words that change.
  void diff(std::string_view label, std::string_view lines);
  /// A command that still runs when it has been wrapped.
  void command(std::string_view label, const std::vector<std::string>& words);

  /// Aligned columns. The first cell of each row is its label.
  void table(const std::vector<std::vector<std::string>>& rows);
  /// One blank line, however often it is asked for.
  void gap();

  /// Has `write` add to the page, and takes that back unless it ends by line `last`.
  bool add_if_it_fits(std::size_t last, const std::function<void()>& write);
  /// Has `write` add to the page, but only up to line `last`, which then says what is `lacking`.
  void add_up_to(std::size_t last, const std::function<void()>& write, std::string_view lacking);

  [[nodiscard]] std::size_t lines() const;
  [[nodiscard]] const Style& style() const { return style_; }
  [[nodiscard]] std::string finish();

 private:
  void line(std::string_view label, std::string_view text, bool may_wrap = true);

  const Style& style_;

  std::string text_;
  std::size_t end_of_rule_ = 0;  ///< A rule needs no blank line under it.
};

/// Adds "fix", "cost" and the change of one remedy, and its code if the page is verbose.
void add_advice(Page& page, const Advice& advice, std::string_view title = "fix");

/// The second in a sentence, and the others by name.
void add_alternatives(Page& page, const std::vector<Advice>& remedies);

/// The first like that, and the others more briefly unless the page is verbose.
void add_remedies(Page& page, const std::vector<Advice>& remedies);

}  // namespace unknot::reports
