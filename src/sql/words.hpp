#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace unknot::sql {

/// A set of words, in which case does not matter.
class Words {
 public:
  /// `list` is in lower case, with a space between the words, and must outlive this.
  explicit Words(std::string_view list);

  [[nodiscard]] bool has(std::string_view word) const;

 private:
  static constexpr std::size_t letters = 32;
  static constexpr std::size_t sizes = 8;

  /// By its initial, in either case, and its size.
  static std::size_t pile_of(std::string_view word) {
    return (static_cast<unsigned char>(word[0]) % letters * sizes) + (word.size() % sizes);
  }

  std::array<std::vector<std::string_view>, letters * sizes> piles_;
};

/// Whether some release of MySQL or MariaDB takes `word` for a name only in backticks.
bool is_reserved(std::string_view word);

/// Whether some release has a function of that name. Any other is stored, or is loaded.
bool is_built_in_function(std::string_view name);

}  // namespace unknot::sql
