#include "model/text.hpp"

#include <fmt/core.h>

#include "model/bytes.hpp"

namespace unknot {
namespace {

bool is_continuation(char c) {
  return (static_cast<unsigned char>(c) & 0xC0U) == 0x80;
}

/// Of one digit, or of a vector of them.
auto hex_value(auto digit) {
  return (digit & 0xF) + ((digit >> 6 & 1) * 9);
}

}  // namespace

std::string lowered(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = to_lower(c);
  return result;
}

std::string raised(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c;
  return result;
}

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  const auto is_capital = [](char c) { return c != to_lower(c); };
  for (std::size_t start = 0, end = 1; start < name.size(); ++end) {
    if (end < name.size() && name[end] != '_' &&
        (!is_capital(name[end]) || is_capital(name[end - 1]) || end == start))
      continue;
    const std::string_view word = name.substr(start, end - start);
    if (std::ranges::any_of(words,
                            [&](std::string_view w) { return equal_ignoring_case(w, word); }))
      return true;
    start = end < name.size() && name[end] == '_' ? end + 1 : end;
  }
  return false;
}

namespace {

/// The length of the string, quoted name or block comment that starts `text`; else 1.
std::size_t length_of_first_piece(std::string_view text) {
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  if (!has(std::string_view("'\"`"), text[0])) return 1;
  std::size_t at = 1;
  while (at < text.size() && text[at] != text[0]) at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

/// Each `--` or `#` comment that more lines follow becomes a `/* */` one.
std::string with_closed_comments(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t mark = text.starts_with("-- ") ? 2 : std::size_t{text.starts_with('#')};
    const std::size_t end = mark > 0 ? text.find('\n') : std::string_view::npos;
    if (end != std::string_view::npos) {
      result +=
          concat({"/* ", replace_all(trim(text.substr(mark, end - mark)), "*/", "* /"), " */ "});
      text.remove_prefix(end + 1);
      continue;
    }
    const std::size_t length = length_of_first_piece(text);
    result += text.substr(0, length);
    text.remove_prefix(length);
  }
  return result;
}

}  // namespace

std::string squeezed(std::string_view text) {
  text = trim(text);
  std::string closed;
  if (contains(text, "\n") && (contains(text, "#") || contains(text, "-- ")))
    text = closed = with_closed_comments(text);
  if (std::ranges::none_of(text, [](char c) { return is_space(c); })) return std::string(text);
  std::string result;
  for (const char c : text) {
    if (!is_space(c)) {
      result += c;
    } else if (result.back() != ' ') {
      result += ' ';
    }
  }
  return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  if (parts.size() == 1) return parts[0];
  std::size_t size = 0;
  for (const std::string& part : parts) size += part.size() + separator.size();
  std::string result;
  result.reserve(size);
  for (const std::string& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

[[gnu::flatten]] std::string concat(std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  std::string result(size, ' ');
  char* end = result.data();
  for (const std::string_view part : parts) end = copy_bytes(end, part);
  return result;
}

std::string listed(const std::vector<std::string>& parts) {
  if (parts.size() < 2) return join(parts, "");
  if (parts.size() == 2) return concat({parts[0], " and ", parts[1]});
  return join({parts.begin(), parts.end() - 1}, ", ") + " and " + parts.back();
}

std::string counted(std::size_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

std::string shortened(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && is_continuation(text[limit])) --limit;
  return std::string(text.substr(0, limit)) + "...";
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return is_letter(c) || is_digit(c) || has(std::string_view("_-./:=@+,"), c);
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return "'" + replace_all(text, "'", R"('\'')") + "'";
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  for (const char c : bytes) {
    result += digits[static_cast<unsigned char>(c) / 16];
    result += digits[static_cast<unsigned char>(c) % 16];
  }
  return result;
}

std::string from_hex(std::string_view digits) {
  std::string bytes(digits.size() / 2, '\0');
  bytes.resize(from_hex(digits, bytes));
  return bytes;
}

std::size_t from_hex(std::string_view digits, std::span<char> room) {
  const std::size_t count = find_byte(digits, 0, [](auto c) {
    return ((c < '0') | (c > '9')) & (((c | ' ') < 'a') | ((c | ' ') > 'f'));
  });
  const std::size_t size = std::min(count / 2, room.size());
  using Pairs [[gnu::vector_size(16)]] = std::uint16_t;
  using Eight [[gnu::vector_size(8)]] = std::uint8_t;
  if (std::endian::native != std::endian::little || size < sizeof(Eight)) {
    for (std::size_t i = 0; i < size; ++i)
      room[i] = static_cast<char>((hex_value(digits[2 * i]) << 4) | hex_value(digits[(2 * i) + 1]));
    return size;
  }
  for (std::size_t done = 0; done < size; done += sizeof(Eight)) {
    const std::size_t at = std::min(done, size - sizeof(Eight));
    const auto pairs = std::bit_cast<Pairs>(load_bytes(digits.data() + (2 * at)));
    const auto eight =
        __builtin_convertvector((hex_value(pairs) << 4) | hex_value(pairs >> 8), Eight);
    std::memcpy(room.data() + at, &eight, sizeof eight);
  }
  return size;
}

std::size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = 2U + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  if (text.size() < length) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool no_character = (lead == 0xED && second > 0x9F) || (lead == 0xF4 && second > 0x8F);
  if (overlong || no_character) return 0;
  return std::ranges::all_of(text.substr(1, length - 1), is_continuation) ? length : 0;
}

bool is_readable(std::string_view bytes) {
  if (!has_unprintable_or<>(bytes)) return true;
  while (!bytes.empty()) {
    const std::size_t length = utf8_length(bytes);
    if (length == 0 || (length == 1 && (bytes.front() < ' ' || bytes.front() == 0x7F)))
      return false;
    bytes.remove_prefix(length);
  }
  return true;
}

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

std::string fingerprint_from(std::string_view description) {
  return fmt::format("{:016x}", stable_hash(description));
}

}  // namespace unknot
