#pragma once

// Nearly all text has nothing in it that needs care. These find that out 16 bytes at a time.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace unknot {

using Bytes [[gnu::vector_size(16)]] = std::uint8_t;

inline Bytes load_bytes(const char* first) {
  Bytes bytes;
  std::memcpy(&bytes, first, sizeof bytes);
  return bytes;
}

/// For what a comparison of two vectors gives.
inline bool any_set(auto truths) {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(truths);
  return (halves[0] | halves[1]) != 0;
}

/// `is_odd` is given a vector of signed bytes, so it joins its tests with `|`.
template <typename Predicate>
bool any_byte(std::string_view text, const Predicate& is_odd) {
  using Run [[gnu::vector_size(16)]] = std::int8_t;
  using Halves = std::array<std::uint64_t, 2>;
  const std::size_t size = text.size();
  const auto load = [&]<typename Piece>(std::size_t at, Piece piece) {
    std::memcpy(&piece, text.data() + at, sizeof piece);
    return piece;
  };
  Run found{};
  if (size >= sizeof(Run)) {
    found = is_odd(load(size - sizeof(Run), Run{}));
    for (std::size_t at = 0; at + sizeof(Run) < size; at += sizeof(Run))
      found |= is_odd(load(at, Run{}));
  } else if (size >= sizeof(Run) / 2) {
    using Half = std::uint64_t;
    found = is_odd(std::bit_cast<Run>(Halves{load(0, Half{}), load(size - sizeof(Half), Half{})}));
  } else if (size >= sizeof(Run) / 4) {
    using Quarter = std::uint32_t;
    const Quarter first = load(0, Quarter{});
    const Quarter last = load(size - sizeof(Quarter), Quarter{});
    found = is_odd(std::bit_cast<Run>(std::array{first, last, first, last}));
  } else {
    for (const char c : text) found |= is_odd(Run{} + static_cast<std::int8_t>(c));
  }
  return any_set(found);
}

/// The position of the first such byte from `at` on, or else the size of `text`.
template <typename Predicate>
std::size_t find_byte(std::string_view text, std::size_t at, const Predicate& is_wanted) {
  constexpr Bytes places{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  if (std::endian::native != std::endian::little || text.size() < sizeof(Bytes)) {
    while (at < text.size() && !is_wanted(static_cast<std::uint8_t>(text[at]))) ++at;
    return at;
  }
  for (; at < text.size(); at += sizeof(Bytes)) {
    const std::size_t start = std::min(at, text.size() - sizeof(Bytes));
    auto found = is_wanted(load_bytes(text.data() + start));
    if (start < at) found &= places >= static_cast<std::uint8_t>(at - start);
    const auto [first, second] = std::bit_cast<std::array<std::uint64_t, 2>>(found);
    if (first != 0) return start + (static_cast<std::size_t>(std::countr_zero(first)) / 8);
    if (second != 0) return start + 8 + (static_cast<std::size_t>(std::countr_zero(second)) / 8);
  }
  return text.size();
}

template <char... Wanted>
bool has_any(std::string_view text) {
  return any_byte(text, [](auto c) { return ((c == static_cast<std::int8_t>(Wanted)) | ...); });
}

inline bool has_only_digits(std::string_view text) {
  return !any_byte(text, [](auto c) { return (c < '0') | (c > '9'); });
}

/// Whether `text` has a control character, a byte that is not ASCII, or any of `Wanted`.
template <char... Wanted>
bool has_unprintable_or(std::string_view text) {
  return any_byte(text, [](auto c) { return (((c < ' ') | (c > '~')) | ... | (c == Wanted)); });
}

}  // namespace unknot
