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

/// A bit for each place in what a comparison of two vectors gives, the first place lowest.
inline unsigned bits_of(auto truths) {
#ifdef __SSE2__
  using Chars [[gnu::vector_size(16)]] = char;
  return static_cast<unsigned>(__builtin_ia32_pmovmskb128(std::bit_cast<Chars>(truths)));
#else
  constexpr Bytes weights{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  const auto sum_of_bytes = [](std::uint64_t half) { return (half * 0x0101010101010101) >> 56U; };
  const auto [low, high] =
      std::bit_cast<std::array<std::uint64_t, 2> >(std::bit_cast<Bytes>(truths) & weights);
  return static_cast<unsigned>(sum_of_bytes(low) | (sum_of_bytes(high) << 8U));
#endif
}

inline bool any_set(auto truths) {
  return bits_of(truths) != 0;
}

/// `is_odd` is given a vector of signed bytes, so it joins its tests with `|`.
template <typename Predicate>
bool any_byte(std::string_view text, const Predicate& is_odd) {
  using Run [[gnu::vector_size(16)]] = std::int8_t;
  // Vectors too: an array would be put together in memory, and reading it back stalls.
  using Halves [[gnu::vector_size(16)]] = std::uint64_t;
  using Quarters [[gnu::vector_size(16)]] = std::uint32_t;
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
    found = is_odd(std::bit_cast<Run>(Quarters{first, last, first, last}));
  } else {
    for (const char c : text) found |= is_odd(Run{} + static_cast<std::int8_t>(c));
  }
  return any_set(found);
}

/// The position of the first such byte from `at` on, or else the size of `text`.
template <typename Predicate>
std::size_t find_byte(std::string_view text, std::size_t at, const Predicate& is_wanted) {
  if (text.size() < sizeof(Bytes)) {
    while (at < text.size() && !is_wanted(static_cast<std::uint8_t>(text[at]))) ++at;
    return at;
  }
  for (; at < text.size(); at += sizeof(Bytes)) {
    const std::size_t start = std::min(at, text.size() - sizeof(Bytes));
    if (const unsigned found = bits_of(is_wanted(load_bytes(text.data() + start))) >> (at - start))
      return at + static_cast<std::size_t>(std::countr_zero(found));
  }
  return text.size();
}

/// As `memcmp` would say. For a few dozen bytes the call to that takes longer than comparing them.
[[gnu::always_inline]] inline bool same_bytes(const char* a, const char* b, std::size_t size) {
  const auto same_at = [&]<typename Piece>(std::size_t at, Piece /*of this size*/) {
    return std::memcmp(a + at, b + at, sizeof(Piece)) == 0;
  };
  using Word = std::uint64_t;
  using Half = std::uint32_t;
  if (size < sizeof(Half))
    return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
  if (size < sizeof(Word)) return same_at(0, Half{}) && same_at(size - sizeof(Half), Half{});
#pragma GCC unroll 4
  for (std::size_t at = 0; at + sizeof(Word) < size; at += sizeof(Word)) {
    if (!same_at(at, Word{})) return false;
  }
  return same_at(size - sizeof(Word), Word{});
}

/// As `memcpy`, but with no call for a short text. Returns the end of the copy.
[[gnu::always_inline]] inline char* copy_bytes(char* to, std::string_view text) {
  const std::size_t size = text.size();
  const auto copy_both_ends = [&]<typename Piece>(Piece /*of this size*/) {
    std::memcpy(to, text.data(), sizeof(Piece));
    std::memcpy(to + size - sizeof(Piece), text.data() + size - sizeof(Piece), sizeof(Piece));
  };
  if (size > 2 * sizeof(Bytes)) {
    std::memcpy(to, text.data(), size);
  } else if (size >= sizeof(Bytes)) {
    copy_both_ends(Bytes{});
  } else if (size >= sizeof(std::uint64_t)) {
    copy_both_ends(std::uint64_t{});
  } else if (size >= sizeof(std::uint32_t)) {
    copy_both_ends(std::uint32_t{});
  } else if (size > 0) {
    copy_both_ends(char{});
    to[size / 2] = text[size / 2];
  }
  return to + size;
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
