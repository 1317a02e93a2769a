#include "model/app_log.hpp"

#include <utility>

#include "model/text.hpp"

namespace unknot {
namespace {

/// "123, -28" gives two bytes.
std::string from_decimal_bytes(std::string_view list) {
  std::string bytes;
  bytes.reserve(list.size() / 3);
  int number = 0;
  int sign = 1;
  for (const char c : list) {
    if (is_digit(c)) {
      number = ((number * 10) + (c - '0')) & 0xFF;
    } else if (c == ',') {
      bytes += static_cast<char>(std::exchange(number, 0) * std::exchange(sign, 1));
    } else if (c == '-') {
      sign = -1;
    }
  }
  bytes += static_cast<char>(number * sign);
  return bytes;
}

/// Words long enough to be an order number or the like.
void add_words(std::string_view text, std::vector<std::string>& words) {
  constexpr std::size_t max_words = 256;
  constexpr std::size_t shortest = 4;
  const auto is_part = [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '@' || c == '-';
  };
  while (!text.empty() && words.size() < max_words) {
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_part));
    if (word.size() >= shortest && std::ranges::any_of(word, is_digit)) words.emplace_back(word);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
}

}  // namespace

std::string Event::channel() const {
  return connection.empty() ? (thread.empty() ? trace : thread).text() : concat({"#", connection});
}

std::vector<std::string> Message::values() const {
  std::vector<std::string> words;
  add_words(contents, words);
  add_words(from_decimal_bytes(body_bytes), words);
  return words;
}

}  // namespace unknot
