#pragma once

// The statements in one file of source.

#include "locating/shape.hpp"

namespace unknot::locating {

struct Snippet {
  Template text{};
  std::size_t line = 0;
  std::string name{};  ///< A mapper's id.
};

/// String literals that begin as a statement does, with those that are joined to them. It knows no
/// language by name.
std::vector<Snippet> snippets_in_code(const std::string& code);

/// None unless it is a mapper of MyBatis.
std::vector<Snippet> snippets_in_mapper(std::string_view text);

std::vector<Snippet> snippets_in_script(std::string_view text);

/// `text`, with a hole for each {...}, #{...} and ${...}.
std::string with_holes(std::string_view text);

/// Tells the lines of offsets that do not go back.
class LineCounter {
 public:
  explicit LineCounter(std::string_view text) : text_(text) {}
  std::size_t line_at(std::size_t offset);

 private:
  std::string_view text_;
  std::size_t offset_ = 0;
  std::size_t line_ = 1;
};

}  // namespace unknot::locating
