#include "io/needles.hpp"

#include <algorithm>
#include <cstring>

namespace unknot::io {
namespace {

constexpr std::size_t word = sizeof(std::uint64_t);
constexpr std::size_t max_stride = 16;

std::uint64_t load(const char* bytes, std::size_t size = word) {
  std::uint64_t loaded = 0;
  std::memcpy(&loaded, bytes, size);
  return loaded;
}

}  // namespace

Needles::Needles(std::vector<std::string> needles) : needles_(std::move(needles)) {
  if (!needles_.empty()) least_ = std::ranges::min(needles_, {}, &std::string::size).size();
  const std::size_t stretch = least_ >= 2 * word ? word : shortest;  // Ids in hex share short ones.
  stride_ = std::min(least_ - stretch + 1, max_stride);
  std::memset(&stretch_mask_, 0xFF, stretch);
  offsets_.resize(
      std::bit_ceil(std::clamp<std::size_t>(64 * stride_ * needles_.size(), 1U << 12U, 1U << 20U)));
  shift_ = static_cast<unsigned>(std::countl_zero(offsets_.size() - 1));
  first_entries_.resize(std::bit_ceil((8 * needles_.size()) + 1));
  for (const std::string& needle : needles_) {
    std::uint32_t& first = first_entries_[bucket_of(needle)];
    next_entries_.push_back(first);
    first = static_cast<std::uint32_t>(next_entries_.size());
    for (std::size_t offset = 0; offset < stride_; ++offset)
      offsets_[slot_of(load(&needle[offset], stretch))] |= static_cast<std::uint16_t>(1U << offset);
  }
}

bool Needles::found_in(std::string_view text) const {
  bool found = false;
  search(text, [&](std::size_t /*needle*/, std::size_t /*offset*/) { return !(found = true); });
  return found;
}

unsigned Needles::skip(std::string_view text, std::size_t& at) const {
  const std::uint16_t* const table = offsets_.data();
  const auto look = [&](std::size_t place) { return table[slot_of(load(text.data() + place))]; };
  const std::size_t stride = stride_;
  std::size_t place = at;
  while (place + (3 * stride) + word <= text.size() &&
         (look(place) | look(place + stride) | look(place + (2 * stride)) |
          look(place + (3 * stride))) == 0)
    place += 4 * stride;
  while (place + word <= text.size() && look(place) == 0) place += stride;
  at = place;
  if (place + word <= text.size()) return look(place);
  return place + shortest <= text.size() ? table[slot_of(load(text.data() + place, shortest))] : 0;
}

std::uint32_t Needles::first_entry(std::string_view text) const {
  return text.size() < least_ ? 0 : first_entries_[bucket_of(text)];
}

/// By both ends of the part that all needles have, since ids differ in their last digits.
std::size_t Needles::bucket_of(std::string_view text) const {
  const std::uint64_t ends = least_ >= word
                                 ? load(text.data(), shortest) ^ load(text.data() + least_ - word)
                                 : load(text.data(), shortest);
  const std::uint64_t mixed = (ends ^ (ends >> 32U)) * 0x9E3779B97F4A7C15;
  return (mixed >> 32U) & (first_entries_.size() - 1);
}

}  // namespace unknot::io
