#pragma once

// What libFuzzer runs, and what the tests run on the inputs that it has found. Each target takes
// its input as far as a report, and aborts if something that should hold of any input does not.

#include <span>
#include <string_view>

namespace unknot::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

std::span<const Target> targets();

}  // namespace unknot::fuzz
