#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/analysis.hpp"
#include "model/verification.hpp"

namespace unknot::reports {

struct Style {
  bool colour = false;
  bool verbose = false;
  bool every_deadlock = false;  ///< Rather than one example of each group.
  std::size_t width = 100;
  std::vector<std::string>
      arguments{};  ///< Those that name the inputs, to suggest the next command.
};

struct Format {
  std::string_view name;
  std::string (*analysis)(const Analysis&, const Style&);
  std::string (*proof)(const Proof&, const Style&);
  std::string (*page)(std::string_view id, std::string_view text);
};

std::span<const Format> formats();

/// One line for standard error.
std::string warning_line(const Warning& warning);

/// Text from a log, made safe for a terminal: control characters and stray bytes become visible.
std::string printable(std::string_view text);

}  // namespace unknot::reports
