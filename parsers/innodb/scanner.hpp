#pragma once

#include <cstdint>
#include <string_view>

#include "model/bytes.hpp"
#include "model/text.hpp"

namespace unknot::parsers {

/// Walks along lines that have to be exactly as expected. A `Cursor` forgives; this is quick.
class Scanner {
 public:
  struct LineEnd {};

  /// A number as it is spelled.
  struct Digits {
    std::string_view text{};
  };

  explicit Scanner(std::string_view lines) : at_(lines.begin()), end_(lines.end()) {}

  [[nodiscard]] std::string_view rest() const { return {at_, end_}; }
  void skip(std::size_t count) { at_ += std::min(count, left()); }

  /// Moves past all of `parts`, or past none. Each is a text or a line's end, which must come next,
  /// or a number or `Digits`, which is filled in.
  [[gnu::always_inline]] bool take(auto&&... parts) {
    const char* const start = at_;
    if ((take_one(parts) && ...)) return true;
    at_ = start;
    return false;
  }

 private:
  static constexpr std::size_t max_digits = 19;  // So many always fit.

  [[nodiscard]] std::size_t left() const { return static_cast<std::size_t>(end_ - at_); }

  template <std::size_t Size>
  [[gnu::always_inline]] bool take_one(const char (&literal)[Size]) {  // NOLINT(*-c-arrays)
    return take_one(std::string_view(literal, Size - 1));
  }

  [[gnu::always_inline]] bool take_one(std::string_view text) {
    if (left() < text.size() || !same_bytes(at_, text.data(), text.size())) return false;
    at_ += text.size();
    return true;
  }

  bool take_one(LineEnd /*end*/) { return take_one("\n") || take_one("\r\n"); }

  bool take_one(std::uint64_t& number) {
    if (left() <= max_digits) return false;  // So that the loop need not look out for the end.
    std::uint64_t sum = 0;
    std::size_t count = 0;
    for (; is_digit(at_[count]); ++count) {
      if (count == max_digits) return false;
      sum = (sum * 10) + static_cast<unsigned>(at_[count] - '0');
    }
    at_ += count;
    number = sum;
    return count > 0;
  }

  bool take_one(Digits& digits) {
    const char* const start = at_;
    std::uint64_t number = 0;
    const bool taken = take_one(number);
    digits.text = {start, at_};
    return taken;
  }

  const char* at_;
  const char* end_;
};

}  // namespace unknot::parsers
