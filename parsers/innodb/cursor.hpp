#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "model/text.hpp"

namespace unknot::parsers {

/// Walks along a line. A space in a phrase matches any run of spaces, or none: pastes vary.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(trim(text)) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool done() const { return rest_.empty(); }

  void skip(std::size_t count) {
    rest_.remove_prefix(std::min(count, rest_.size()));
    while (!rest_.empty() && is_space(rest_.front())) rest_.remove_prefix(1);
  }

  /// Moves past `phrase` if it comes next.
  [[gnu::always_inline]] bool take(std::string_view phrase) {  // So that the phrase is a constant.
    if (rest_.empty() || rest_.front() != phrase.front()) return false;
    if (phrase.size() > 1 && phrase[1] != ' ' && !rest_.substr(1).starts_with(phrase[1]))
      return false;
    if (rest_.size() < phrase.size() ||
        std::memcmp(rest_.data(), phrase.data(), phrase.size()) != 0)
      return take_loosely(phrase);
    skip(phrase.size());
    return true;
  }

  /// Moves past the next `phrase`, and gives the text before it.
  [[gnu::always_inline]] std::optional<std::string_view> take_through(std::string_view phrase) {
    const std::string_view all = rest_;
    for (auto at = all.find(phrase[0]); at != std::string_view::npos;
         at = all.find(phrase[0], at + 1)) {
      rest_ = all.substr(at);
      if (take(phrase)) return trim(all.substr(0, at));
    }
    rest_ = all;
    return std::nullopt;
  }

  template <typename Predicate>
  std::string_view take_while(const Predicate& accept) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, accept));
    skip(taken.size());
    return taken;
  }

  std::string_view take_word() {
    return take_while([](char c) { return !is_space(c); });
  }

  std::optional<std::uint64_t> take_number() {
    constexpr std::size_t always_fits = 19;
    std::uint64_t number = 0;
    std::size_t count = 0;
    for (const char c : rest_) {
      if (!is_digit(c)) break;
      number = (number * 10) + static_cast<unsigned>(c - '0');
      ++count;
    }
    if (count == 0) return std::nullopt;
    const std::string_view digits(rest_.data(), count);
    skip(count);
    return count <= always_fits ? number : to_number<std::uint64_t>(digits);
  }

  [[gnu::always_inline]] std::optional<std::uint64_t> take_number_after(std::string_view phrase) {
    return take(phrase) ? take_number() : std::nullopt;
  }

 private:
  [[gnu::noinline]] bool take_loosely(std::string_view phrase) {
    std::size_t at = 0;
    for (const char wanted : phrase) {
      if (wanted == ' ') {
        while (at < rest_.size() && is_space(rest_[at])) ++at;
      } else if (at < rest_.size() && rest_[at] == wanted) {
        ++at;
      } else {
        return false;
      }
    }
    skip(at);
    return true;
  }

  std::string_view rest_;
};

}  // namespace unknot::parsers
