#pragma once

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
  std::vector<std::string_view> sorted_;
};

/// Whether some release of MySQL or MariaDB takes `word` for a name only in backticks.
bool is_reserved(std::string_view word);

}  // namespace unknot::sql
