#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "parsers/innodb/draft.hpp"
#include "parsers/line.hpp"
#include "parsers/saved_lines.hpp"

namespace unknot::parsers {

/// A run of lines that is, or may be, one report, with what the plain reading made of it.
struct Passage {
  Report report{};
  SavedLines lines{};
  std::optional<Source> first_unread{};  ///< The first line that did not fit, or was not whole.
  bool unread_in_middle = false;         ///< Good lines came after it.
  bool announced = false;
  bool galera = false;
  bool too_long = false;  ///< It was ended at the limit.
};

/// The plain reading: a state machine that takes each line for what it starts with.
class PassageReader {
 public:
  /// The sink may take what it wants from the passage.
  explicit PassageReader(std::function<void(Passage&)> sink) : sink_(std::move(sink)) {}

  /// Returns what the line was taken for; a line of a statement counts as a remark.
  LineKind feed(const ClassifiedLine& line, std::string_view text, Source source);
  void finish();

  /// Feeds itself those first `lines` of a report in progress for which no other reader has a use,
  /// and moves past them. Returns how many were not empty.
  std::size_t read_on(std::string_view& lines, Source& source);

  /// For a line outside any passage.
  void pass_over(std::string_view text, Source source);

  [[nodiscard]] bool in_passage() const { return draft_.has_value(); }
  [[nodiscard]] bool awaits_victim() const { return draft_ && draft_->has_headings(); }

 private:
  LineKind step(const ClassifiedLine& line, std::string_view text, Source source);
  LineKind read_outside(const ClassifiedLine& line, std::string_view text, Source source);
  void read_inside(const ClassifiedLine& line, std::string_view text, Source source);
  bool add_to_draft(const ClassifiedLine& line, Source source);
  void read_statement(const ClassifiedLine& line, std::string_view text, Source source);
  [[nodiscard]] bool is_own_lock(std::string_view line) const;
  enum class Quotes : std::uint8_t { unchecked, closed };
  void end_statement(std::size_t line_count, Quotes quotes = Quotes::unchecked);
  [[nodiscard]] std::size_t first_heading_in_statement() const;
  void replay();
  void close();

  std::function<void(Passage&)> sink_;
  std::optional<Draft> draft_;
  Passage passage_;
  std::size_t foreign_lines_ = 0;  ///< In a row, with none of InnoDB's phrases.

  std::optional<std::size_t> thread_line_size_;  ///< Set while a statement is being read.
  SavedLines statement_lines_;
  std::deque<SavedLine> to_replay_;

  SavedLine previous_;  ///< Outside a report: the last line that was not blank.
};

}  // namespace unknot::parsers
