#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace unknot {

constexpr bool is_space(char c) {
  return c <= ' ' && (c == ' ' || (c >= '\t' && c <= '\r'));
}
constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c;
}
constexpr bool is_letter(char c) {
  return to_lower(c) >= 'a' && to_lower(c) <= 'z';
}
constexpr bool is_hex(char c) {
  return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'f');
}

constexpr std::string_view trim(std::string_view text) {
  const char* first = text.begin();
  const char* end = text.end();
  while (first != end && is_space(*first)) ++first;
  while (first != end && is_space(end[-1])) --end;
  return {first, end};
}
std::string lowered(std::string_view text);
std::string raised(std::string_view text);
constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i] && to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Whether one of `words` is a whole word of a name in snake case or camel case.
bool has_word(std::string_view name, std::initializer_list<std::string_view> words);

/// Trims, and turns each run of white space into one space. A comment still ends where it did.
std::string squeezed(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// With one allocation.
std::string concat(std::initializer_list<std::string_view> parts);

/// "`msg`"
inline std::string code(std::string_view name) {
  return concat({"`", name, "`"});
}

/// "a", "a and b", "a, b and c".
std::string listed(const std::vector<std::string>& parts);
/// "1 row", "2 rows".
std::string counted(std::size_t count, std::string_view noun, std::string_view plural = {});
/// At most about `limit` bytes, cut between characters and marked with "...".
std::string shortened(std::string_view text, std::size_t limit);

/// `text` as one word of a shell command.
std::string shell_word(std::string_view text);

std::string to_hex(std::string_view bytes);
/// Decodes whole pairs of digits, and stops at the first character that is not one.
std::string from_hex(std::string_view digits);
/// The same, for as many bytes as there is room for. Returns how many they are.
std::size_t from_hex(std::string_view digits, std::span<char> room);

/// The length of the UTF-8 character that starts `text`; 0 if the bytes are not one.
std::size_t utf8_length(std::string_view text);
/// Valid UTF-8 with no control characters.
bool is_readable(std::string_view bytes);

/// FNV-1a. Fingerprints are built on it, so it can never change.
std::uint64_t stable_hash(std::string_view text);

/// That hash as sixteen hex digits.
std::string fingerprint_from(std::string_view description);

/// One hash of two numbers, for tables in memory.
constexpr std::uint64_t mixed(std::uint64_t hash, std::uint64_t more) {
  return more ^ ((hash ^ (hash >> 29U)) * 0x9E3779B97F4A7C15);
}

/// A hash for tables in memory: faster than `stable_hash`, and never stored.
inline std::uint64_t quick_hash(std::string_view text, std::uint64_t seed = 0) {
  return mixed(seed, std::hash<std::string_view>{}(text));
}

template <typename Item>
void append(std::vector<Item>& all, std::type_identity_t<std::vector<Item>> more) {
  if (all.empty()) {
    all = std::move(more);
  } else {
    all.insert(all.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
  }
}

/// The whole of `text` as a number.
template <typename Number>
std::optional<Number> to_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

template <typename Range, typename Item>
bool has(const Range& range, const Item& item) {
  return std::find(std::begin(range), std::end(range), item) != std::end(range);
}

inline bool has_name(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(
      names, [&](const std::string& other) { return equal_ignoring_case(other, name); });
}

template <typename Item>
void add_once(std::vector<Item>& items, const std::type_identity_t<Item>& item) {
  if (!has(items, item)) items.push_back(item);
}

}  // namespace unknot
