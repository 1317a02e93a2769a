#pragma once

// A statement without all that differs between the source and the wire: values, the lengths of
// lists, quotes and spacing.

#include <cstdint>
#include <string>
#include <vector>

namespace unknot::locating {

struct Shape {
  std::vector<std::string> words{};  ///< And operators.
  std::vector<std::string> values{};
  bool has_real_values = true;  ///< Otherwise some may be made up for a test.

  [[nodiscard]] std::uint64_t hash() const;
  [[nodiscard]] std::uint64_t hash_with_values() const;
};

Shape shape_of(std::string_view statement);

/// A statement as some source has it.
class Template {
 public:
  /// What stands in a text for something that the code puts in.
  static constexpr std::string_view hole = "@__hole";

  /// The words of an `optional` text may be left out.
  void add(std::string_view text, bool optional = false);
  /// Any words, or none.
  void add_gap();

  /// How well it fits; 0 if it does not. A whole statement beats one that the code goes on with.
  [[nodiscard]] std::size_t fit_to(const Shape& shape,
                                   const std::vector<std::uint32_t>& numbers) const;
  [[nodiscard]] bool is_worth_keeping() const { return parts_.size() > 2; }
  [[nodiscard]] std::uint32_t verb() const { return parts_.at(0).word; }

  static std::uint32_t number_of(std::string_view word);
  static std::vector<std::uint32_t> numbers_of(const Shape& shape);

 private:
  struct Part {
    std::uint32_t word = 0;  ///< 0 for a gap.
    bool optional = false;
    std::uint8_t ending = 0;  ///< If it is only the end of a name: how long that is.
  };

  /// The most words that it can match of each start of a statement; -1 for one that it cannot be.
  [[nodiscard]] std::vector<int> matches_in(const Shape& shape,
                                            const std::vector<std::uint32_t>& numbers) const;

  std::vector<Part> parts_;
  std::vector<std::uint32_t> constants_;
};

}  // namespace unknot::locating
