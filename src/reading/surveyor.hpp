#pragma once

// Cuts lines into blocks, and says of each, at the speed of a literal search, what it may have.

#include "parsers/input.hpp"

namespace unknot::reading {

using parsers::InputReader;
using parsers::Rules;

/// Whole lines.
struct Block {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::size_t first_line = 1;
  std::size_t lines = 0;
  std::optional<Micros> time{};  ///< Of an application's first record in it.
  std::size_t lead_bytes = 0;    ///< Before that record.
  std::size_t lead_lines = 0;
  bool has_report = false;  ///< It has some of InnoDB's phrases.
  bool has_error = false;   ///< It may have a victim's exception.
  /// It may be worth a warning: it has error 1020, or a NUL, as a file in another form has.
  bool has_oddity = false;
  bool has_wait = false;  ///< It may have a timeout, or a statement that waited long.
};

std::size_t count_lines(std::string_view text);

/// Gives the lead of each to the one before it, so that no record lies across two.
void align_with_records(std::vector<Block>& blocks);

class Surveyor {
 public:
  /// `start` is the input's first `block_bytes`.
  Surveyor(std::string_view name, const Rules& rules, std::string_view start,
           std::size_t block_bytes);

  /// Adds the next whole lines to the last of `blocks`, and to new ones. A block ends with the line
  /// that reaches a multiple of its usual size, so a survey can start at any of those. Returns how
  /// many lines they are.
  std::size_t add(std::string_view lines, std::vector<Block>& blocks) const;

  /// Finds the time and the errors, which `add` leaves out of a block that has a report.
  void look_closer(std::string_view lines, Block& block) const;

  /// The names of the columns, if the input is a table.
  [[nodiscard]] const std::string& heading() const { return heading_; }
  [[nodiscard]] std::uint64_t block_bytes() const { return block_bytes_; }

 private:
  void examine(std::string_view lines, Block& block) const;
  void examine_further(std::string_view lines, Block& block) const;
  void find_first_record(std::string_view lines, Block& block) const;

  std::string_view name_;
  const Rules& rules_;
  std::uint64_t block_bytes_;
  std::string heading_;
  bool is_slow_log_;
};

}  // namespace unknot::reading
