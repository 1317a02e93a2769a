#pragma once

// Nearly all text has nothing in it that needs care. These find that out 16 bytes at a time.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace unknot {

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
  } else {
    for (const char c : text) found |= is_odd(Run{} + static_cast<std::int8_t>(c));
  }
  const auto halves = std::bit_cast<Halves>(found);
  return (halves[0] | halves[1]) != 0;
}

template <char... Bytes>
bool has_any(std::string_view text) {
  return any_byte(text, [](auto c) { return ((c == static_cast<std::int8_t>(Bytes)) | ...); });
}

/// Whether `text` has a control character, a byte that is not ASCII, or any of `Bytes`.
template <char... Bytes>
bool has_unprintable_or(std::string_view text) {
  return any_byte(text, [](auto c) { return (((c < ' ') | (c > '~')) | ... | (c == Bytes)); });
}

}  // namespace unknot
