#pragma once

// The lines of a fix's diff, with the words that change picked out. None of it is escaped.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace unknot::reports {

struct DiffLine {
  std::string start{};    ///< With its mark.
  std::string changed{};  ///< Only in a statement that is edited in place.
  std::string end{};

  [[nodiscard]] std::string whole() const { return start + changed + end; }
};

/// Of a line that is longer than `width`, it leaves out text that the user has already. What has to
/// be typed is always there.
std::vector<DiffLine> lines_of_diff(std::string_view diff, std::size_t width = SIZE_MAX);

}  // namespace unknot::reports
