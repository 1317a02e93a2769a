#pragma once

// Text measured in the columns of a terminal.

#include <string>
#include <string_view>
#include <vector>

namespace unknot::reports {

/// Two for a Chinese character or an emoji, and none for an accent.
std::size_t display_width(std::string_view text);

std::string padded(std::string_view text, std::size_t width);

/// Takes what fits, up to a space where there is one: Chinese, and long ids, have none.
std::string_view take_line(std::string_view& text, std::size_t width);

/// Made printable, and cut into at least one line.
std::vector<std::string> wrapped(std::string_view text, std::size_t width);

}  // namespace unknot::reports
