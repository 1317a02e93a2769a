#pragma once

#include <vector>

#include "io/lines.hpp"
#include "parsers/line.hpp"

namespace unknot::parsers {

/// The lines of a passage, kept as they came, since only a damaged one is looked at again.
class Transcript {
 public:
  void add(std::string_view line, Source source) {
    add_run(line, source, 1);
    text_ += '\n';
  }

  /// `count` lines that follow each other in their file, each with its end.
  void add_run(std::string_view lines, Source first, std::size_t count) {
    runs_.emplace_back(first, count);
    text_ += lines;
    lines_ += count;
  }

  void clear() {
    text_.clear();
    runs_.clear();
    lines_ = 0;
  }

  [[nodiscard]] std::size_t size() const { return lines_; }
  [[nodiscard]] std::size_t bytes() const { return text_.size(); }

  [[nodiscard]] std::vector<SavedLine> apart() const {
    std::vector<SavedLine> lines;
    std::string_view rest = text_;
    for (const auto& [first, count] : runs_) {
      for (std::size_t i = 0; i < count; ++i)
        lines.push_back({std::string(io::take_line(rest)), {first.file, first.line + i}});
    }
    return lines;
  }

 private:
  std::string text_;
  std::vector<std::pair<Source, std::size_t>> runs_;
  std::size_t lines_ = 0;
};

}  // namespace unknot::parsers
