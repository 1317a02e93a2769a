#pragma once

#include <algorithm>
#include <vector>

#include "parsers/line.hpp"

namespace unknot::parsers {

/// Lines kept in one piece of memory, since most are never looked at again.
class SavedLines {
 public:
  void add(std::string_view line, Source source) {
    starts_.emplace_back(text_.size(), source);
    text_.append(line).push_back('\n');
  }

  void clear() {
    text_.clear();
    starts_.clear();
  }

  [[nodiscard]] std::size_t size() const { return starts_.size(); }
  [[nodiscard]] Source source(std::size_t position) const { return starts_[position].second; }

  /// The line in which that byte of `text` lies.
  [[nodiscard]] Source source_at(std::size_t offset) const {
    return std::prev(std::ranges::upper_bound(starts_, offset, {},
                                              [](const auto& start) { return start.first; }))
        ->second;
  }

  [[nodiscard]] std::string_view operator[](std::size_t position) const {
    const std::string_view through_it = text_of_first(position + 1);
    return through_it.substr(starts_[position].first,
                             through_it.size() - starts_[position].first - 1);
  }

  /// Each with its line end.
  [[nodiscard]] std::string_view text_of_first(std::size_t count) const {
    return std::string_view(text_).substr(0, count < size() ? starts_[count].first : text_.size());
  }

  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  std::string text_;
  std::vector<std::pair<std::size_t, Source>> starts_;
};

}  // namespace unknot::parsers
