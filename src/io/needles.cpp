#include "io/needles.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace unknot::io {
namespace {

constexpr std::size_t word = sizeof(std::uint64_t);
constexpr std::size_t max_stride = 16;

}  // namespace

Needles::Needles(std::vector<std::string> needles) : needles_(std::move(needles)) {
  if (needles_.empty()) return;
  const std::size_t least = std::ranges::min(needles_, {}, &std::string::size).size();
  const std::size_t stretch = least >= 2 * word ? word : shortest;  // Ids in hex share short ones.
  stride_ = std::min(least - stretch + 1, max_stride);
  prefix_size_ = least;
  std::memset(&stretch_mask_, 0xFF, stretch);
  offsets_.resize(
      std::bit_ceil(std::clamp<std::size_t>(64 * stride_ * needles_.size(), 1U << 13U, 1U << 20U)));
  shift_ = static_cast<unsigned>(std::countl_zero(offsets_.size() - 1));
  for (std::size_t i = 0; i < needles_.size(); ++i) {
    by_prefix_.emplace(std::string_view(needles_[i]).substr(0, prefix_size_), i);
    const std::string padded = needles_[i] + std::string(word, ' ');
    for (std::size_t offset = 0; offset < stride_; ++offset)
      offsets_[slot_of(&padded[offset])] |= static_cast<std::uint16_t>(1U << offset);
  }
}

inline std::size_t Needles::slot_of(const char* stretch) const {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, stretch, word);
  return ((bytes & stretch_mask_) * 0x9E3779B97F4A7C15) >> shift_;
}

void Needles::search(std::string_view text, const std::function<bool(std::size_t)>& found) const {
  if (needles_.empty()) return;
  const auto try_at = [&](std::size_t start) {
    auto [candidate, end] = by_prefix_.equal_range(text.substr(start, prefix_size_));
    for (; candidate != end; ++candidate) {
      if (text.substr(start).starts_with(needles_[candidate->second]) && !found(candidate->second))
        return false;
    }
    return true;
  };
  const std::uint16_t* const table = offsets_.data();
  std::size_t at = 0;
  for (; at + word <= text.size(); at += stride_) {
    for (unsigned offsets = table[slot_of(text.data() + at)]; offsets != 0; offsets &= offsets - 1)
        [[unlikely]] {
      const auto offset = static_cast<std::size_t>(std::countr_zero(offsets));
      if (offset <= at && !try_at(at - offset)) return;
    }
  }
  for (at -= std::min(at, stride_); at < text.size() && try_at(at);) ++at;
}

}  // namespace unknot::io
