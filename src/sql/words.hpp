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
  static std::size_t initial_of(std::string_view word) {
    return static_cast<unsigned char>(word[0]) % 32U;
  }

  std::array<std::vector<std::string_view>, 32> by_initial_;
};

/// Whether some release of MySQL or MariaDB takes `word` for a name only in backticks.
bool is_reserved(std::string_view word);

}  // namespace unknot::sql
