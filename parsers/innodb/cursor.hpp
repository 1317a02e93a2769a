#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/bytes.hpp"
#include "model/text.hpp"

namespace unknot::parsers {

/// Walks along a line. A space in a phrase matches any run of spaces, or none: pastes vary.
class Cursor {
 public:
  explicit Cursor(std::string_view text) {
    text = trim(text);
    at_ = text.begin();
    end_ = text.end();
  }

  [[nodiscard]] std::string_view rest() const { return {at_, end_}; }
  [[nodiscard]] bool done() const { return at_ == end_; }

  void skip(std::size_t count) { move_to(at_ + std::min(count, left())); }

  /// Moves past `phrase` if it comes next.
  [[gnu::always_inline]] bool take(std::string_view phrase) {  // So that the phrase is a constant.
    if (done() || *at_ != phrase.front()) return false;
    if (left() >= phrase.size() && same_bytes(at_, phrase.data(), phrase.size())) {
      move_to(at_ + phrase.size());
      return true;
    }
    // Most phrases that fail do so at once.
    if (phrase.size() > 1 && phrase[1] != ' ' && (left() < 2 || at_[1] != phrase[1])) return false;
    const char* const end = loose_end(rest(), phrase);
    if (end != nullptr) move_to(end);
    return end != nullptr;
  }

  /// Moves past the next `phrase`, and gives the text before it.
  [[gnu::always_inline]] std::optional<std::string_view> take_through(std::string_view phrase) {
    const std::string_view all = rest();
    const auto is_initial = [&](auto c) { return c == static_cast<std::uint8_t>(phrase[0]); };
    for (std::size_t at = 0; at < all.size(); at = find_byte(all, at + 1, is_initial)) {
      at_ = all.data() + at;
      if (take(phrase)) return trim({all.data(), at});
    }
    at_ = all.data();
    return std::nullopt;
  }

  template <typename Predicate>
  std::string_view take_while(const Predicate& accept) {
    const char* end = at_;
    while (end != end_ && accept(*end)) ++end;
    const std::string_view taken(at_, end);
    move_to(end);
    return taken;
  }

  std::string_view take_word() {
    return take_while([](char c) { return !is_space(c); });
  }

  [[gnu::always_inline]] std::optional<std::uint64_t> take_number() {
    constexpr std::size_t always_fits = 19;
    std::uint64_t number = 0;
    const char* end = at_;
    for (; end != end_ && is_digit(*end); ++end)
      number = (number * 10) + static_cast<unsigned>(*end - '0');
    const std::string_view digits(at_, end);
    if (digits.empty()) return std::nullopt;
    move_to(end);
    if (digits.size() > always_fits) [[unlikely]]
      return to_number<std::uint64_t>(digits);
    return number;
  }

  [[gnu::always_inline]] std::optional<std::uint64_t> take_number_after(std::string_view phrase) {
    return take(phrase) ? take_number() : std::nullopt;
  }

 private:
  [[nodiscard]] std::size_t left() const { return static_cast<std::size_t>(end_ - at_); }

  /// The line does not end in a space, so a run of them needs no check for its end.
  void move_to(const char* place) {
    if (place != end_) {
      place += *place == ' ' ? 1 : 0;
      while (is_space(*place)) [[unlikely]]
        ++place;
    }
    at_ = place;
  }

  /// Where `phrase` ends in `text`, whatever its spaces there; null if it does not start it.
  [[gnu::noinline]] static const char* loose_end(std::string_view text, std::string_view phrase) {
    const char* at = text.begin();
    for (const char wanted : phrase) {
      if (wanted == ' ') {
        while (at != text.end() && is_space(*at)) ++at;
      } else if (at != text.end() && *at == wanted) {
        ++at;
      } else {
        return nullptr;
      }
    }
    return at;
  }

  const char* at_;
  const char* end_;
};

}  // namespace unknot::parsers
