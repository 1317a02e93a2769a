#pragma once

// What libFuzzer runs, and what the tests run on the inputs that it has found. Each target takes
// its input as far as a report, and aborts if something that should hold of any input does not.

#include <span>
#include <string_view>

namespace unknot::fuzz {

/// The advice takes far longer than all that comes before it.
enum class Depth { analysis, advice };

struct Target {
  std::string_view name;
  void (*run)(std::string_view input, Depth depth);
};

std::span<const Target> targets();

}  // namespace unknot::fuzz
