#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

namespace unknot::io {

/// Finds any of several strings, at about the speed of memory.
///
/// A needle of 12 bytes has nine stretches of 4, so wherever it lies, one of them starts at a
/// multiple of nine. Only those places are looked at.
class Needles {
 public:
  static constexpr std::size_t shortest = 4;

  explicit Needles(std::vector<std::string> needles);

  /// Calls `found` with the position in the list of each needle that `text` has, at least once,
  /// until it returns false.
  void search(std::string_view text, const std::function<bool(std::size_t)>& found) const;

 private:
  [[nodiscard]] std::size_t slot_of(const char* stretch) const;

  std::vector<std::string> needles_;
  std::size_t prefix_size_ = 0;
  std::size_t stride_ = 0;
  std::uint64_t stretch_mask_ = 0;
  unsigned shift_ = 0;
  std::vector<std::uint16_t> offsets_;  ///< By hash of a stretch: where needles have it, as bits.
  std::unordered_multimap<std::string_view, std::size_t> by_prefix_;
};

}  // namespace unknot::io
