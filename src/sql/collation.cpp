#include "sql/collation.hpp"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "model/bytes.hpp"
#include "model/time.hpp"

namespace unknot::sql {
namespace {

std::string bytes_of(const Value& value) {
  if (value.kind != Value::Kind::binary) return value.text;
  return from_hex(value.text.size() % 2 == 0 ? value.text.substr(2) : "0" + value.text.substr(2));
}

std::string folded(const std::string& text, bool keep_accents) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 128; }))
    return lowered(text);
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD |
                                                      (keep_accents ? 0 : UTF8PROC_STRIPMARK));
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                 std::ssize(text), &mapped, options);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, std::free);
  return size < 0 ? text : std::string(mapped, mapped + size);
}

std::string text_key(const Value& value, const Column* column) {
  std::string text = bytes_of(value);
  if (column == nullptr || column->pads) text.erase(text.find_last_not_of(' ') + 1);
  if (column != nullptr && column->case_sensitive) return text;
  return folded(text, column != nullptr && column->accent_sensitive);
}

/// An ENUM is ordered by the position of its members.
std::optional<long double> number_of(const Value& value, const Column* column) {
  if (column != nullptr && column->family == TypeFamily::enumeration &&
      value.kind == Value::Kind::string) {
    const auto member = std::ranges::find_if(column->members, [&](const std::string& name) {
      return text_key({Value::Kind::string, name}, column) == text_key(value, column);
    });
    if (member == column->members.end()) return std::nullopt;
    return member - column->members.begin() + 1;
  }
  if (value.kind == Value::Kind::binary) {
    long double number = 0;
    for (const char byte : bytes_of(value))
      number = (number * 256) + static_cast<unsigned char>(byte);
    return number;
  }
  if (const auto whole = to_number<std::int64_t>(value.text)) return *whole;
  if (value.text.empty() || is_letter(value.text.back())) return std::nullopt;  // "inf", "nan"
  return to_number<long double>(trim(value.text));
}

std::optional<Micros> time_of(const Value& value) {
  const auto time =
      parse_timestamp(value.text.size() == 10 ? value.text + " 00:00:00" : value.text);
  return time ? std::optional(time->wall) : std::nullopt;
}

bool holds_numbers(const Column& column) {
  return column.family <= TypeFamily::bit || column.family == TypeFamily::year ||
         column.family == TypeFamily::enumeration;
}

bool holds_dates(const Column& column) {
  return column.family >= TypeFamily::date && column.family <= TypeFamily::timestamp;
}

bool holds_bytes(const Column* column, const Value& value) {
  return column != nullptr ? column->family == TypeFamily::binary
                           : value.kind == Value::Kind::binary;
}

/// p6spy prints bytes as their hexadecimal digits, in quotes.
bool spells_in_hex(const Value& text, const Value& bytes) {
  return text.kind == Value::Kind::string && bytes.kind == Value::Kind::binary &&
         equal_ignoring_case(text.text, std::string_view(bytes.text).substr(2));
}

std::string collation_key(const Value& value, const Column* column) {
  if (value.kind == Value::Kind::null) return {'\0'};
  if (holds_bytes(column, value)) return bytes_of(value);
  if (column != nullptr && holds_dates(*column)) {
    if (const auto time = time_of(value)) return std::to_string(time->count());
  }
  if (column != nullptr && holds_numbers(*column)) {
    const auto number = number_of(value, column);
    if (number && *number > INT64_MIN && *number < INT64_MAX &&
        *number == static_cast<std::int64_t>(*number))
      return std::to_string(static_cast<std::int64_t>(*number));
    return std::string(canonical(value));
  }
  return value.kind == Value::Kind::number ? std::string(canonical(value))
                                           : text_key(value, column);
}

}  // namespace

std::optional<std::weak_ordering> compare(const Value& a, const Value& b, const Column* column) {
  if (!a.known() || !b.known()) return std::nullopt;
  if (a == b || spells_in_hex(a, b) || spells_in_hex(b, a)) return std::weak_ordering::equivalent;
  if (a.kind == Value::Kind::null || b.kind == Value::Kind::null)
    return (a.kind != Value::Kind::null) <=> (b.kind != Value::Kind::null);
  if (column != nullptr && holds_dates(*column)) {
    const auto x = time_of(a);
    const auto y = time_of(b);
    return x && y ? std::optional<std::weak_ordering>(*x <=> *y) : std::nullopt;
  }
  // Beside a number, even a text column is taken for one.
  if ((column != nullptr && holds_numbers(*column)) || a.kind == Value::Kind::number ||
      b.kind == Value::Kind::number) {
    const auto x = number_of(a, column);
    const auto y = number_of(b, column);
    return x && y ? std::optional(std::weak_order(*x, *y)) : std::nullopt;
  }
  if (holds_bytes(column, a) || holds_bytes(column, b)) return bytes_of(a) <=> bytes_of(b);
  if (has_only_digits(a.text) && has_only_digits(b.text)) return a.text <=> b.text;
  return text_key(a, column) <=> text_key(b, column);
}

std::uint64_t collation_hash(const Value& value, const Column* column, std::uint64_t seed) {
  const std::string& text = value.text;
  // Most keys are whole numbers, which are spelled in only one way.
  const bool plain = !text.empty() && text[0] != '0' && has_only_digits(text) &&
                     (column == nullptr || column->family != TypeFamily::enumeration);
  return plain ? quick_hash(text, seed) : quick_hash(collation_key(value, column), seed);
}

bool sorts_before(const Value& a, const Value& b) {
  if ((a.kind == Value::Kind::number) != (b.kind == Value::Kind::number))
    return a.kind == Value::Kind::number;
  return a.kind == Value::Kind::number ? compare(a, b, nullptr) == std::weak_ordering::less
                                       : a.text < b.text;
}

}  // namespace unknot::sql
