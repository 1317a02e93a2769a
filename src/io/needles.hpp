#pragma once

#include <bit>
#include <cstdint>

#include <string>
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

  /// Calls `found(needle, offset)` for each occurrence, at least once, until it returns false.
  /// `needle` is a position in the list.
  void search(std::string_view text, const auto& found) const {
    const auto try_at = [&](std::size_t start) {
      const std::string_view rest = text.substr(start);
      for (std::uint32_t entry = first_entry(rest); entry != 0; entry = next_entries_[entry - 1]) {
        if (rest.starts_with(needles_[entry - 1]) && !found(std::size_t{entry} - 1, start))
          return false;
      }
      return true;
    };
    for (std::size_t at = 0; at < text.size(); at += stride_) {
      for (unsigned offsets = skip(text, at); offsets != 0; offsets &= offsets - 1) {
        const auto offset = static_cast<std::size_t>(std::countr_zero(offsets));
        if (offset <= at && !try_at(at - offset)) return;
      }
    }
  }

  [[nodiscard]] bool found_in(std::string_view text) const;

 private:
  /// Moves `at` on to a stretch that some needles may have, and says where they would, as bits.
  unsigned skip(std::string_view text, std::size_t& at) const;

  /// Of the needles that may start `text`; from 1.
  [[nodiscard]] std::uint32_t first_entry(std::string_view text) const;
  [[nodiscard]] std::size_t bucket_of(std::string_view text) const;
  [[nodiscard]] std::size_t slot_of(std::uint64_t bytes) const {
    return ((bytes & stretch_mask_) * 0x9E3779B97F4A7C15) >> shift_;
  }

  std::vector<std::string> needles_;
  std::size_t least_ = shortest;
  std::size_t stride_ = 1;
  std::uint64_t stretch_mask_ = 0;
  unsigned shift_ = 0;
  std::vector<std::uint16_t> offsets_;  ///< By hash of a stretch.
  std::vector<std::uint32_t> first_entries_;
  std::vector<std::uint32_t> next_entries_;
};

}  // namespace unknot::io
