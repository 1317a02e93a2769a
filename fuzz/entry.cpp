// libFuzzer's entry point. UNKNOT_FUZZ_TARGET names the target, so that one program serves for all.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace unknot::fuzz;
  static const Target& target = []() -> const Target& {
    const char* name = std::getenv("UNKNOT_FUZZ_TARGET");
    const auto found = std::ranges::find(targets(), name != nullptr ? name : "", &Target::name);
    if (found == targets().end()) std::exit(EXIT_FAILURE);
    return *found;
  }();
  // Few inputs get the slow advice. The size picks them, so that a fault can be run again.
  target.run({reinterpret_cast<const char*>(bytes), size},
             size % 61 == 0 ? Depth::advice : Depth::analysis);
  return 0;
}
