#include "parsers/signs.hpp"

#include <array>
#include <cstring>

#include "io/needles.hpp"
#include "model/text.hpp"
#include "parsers/applog/format.hpp"

namespace unknot::parsers {
namespace {

using namespace std::string_view_literals;

const io::Needles& error_words() {
  static const io::Needles needles = [] {
    std::vector<std::string> words = error_hints();
    append(words, {"ER_LOCK_DEADLOCK", "ActiveRecord::Deadlocked",
                   "DeadlockLoserDataAccessException", "Exception\\DeadlockException"});
    return io::Needles(std::move(words));
  }();
  return needles;
}

/// The number alone may be an order's, and "code 1213" a voucher's.
bool has_error_code(std::string_view text) {
  static const Regex surely(
      R"((?i)\b(?:errno|err(?:or)?(?:[ _]?(?:code|number))?)\W{1,5}1213\b(?!\.\d| ?ms)|\b1213\W{1,4}40001\b|\b40001\W{1,4}(?:serialization failure: )?1213\b|Error\W{1,3}\(1213, )");
  static const Regex maybe(R"((?i)(?:code|number)\W{1,5}1213\b)");
  static const Regex database(R"((?i)sql|mariadb|deadlock|\b40001\b)");
  constexpr std::size_t reach = 80;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const void* found = memmem(text.data() + at, text.size() - at, "1213", 4);
    if (found == nullptr) break;
    at = static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
    if (at == 0 || is_hex(text[at - 1])) continue;
    const std::string_view near = text.substr(at - std::min(at, reach), 2 * reach);
    if (surely.found_in(near) || (maybe.found_in(near) && database.found_in(near))) return true;
  }
  return false;
}

constexpr std::array magic_numbers{
    "\x1f\x8b\x08"sv, "\x28\xb5\x2f\xfd"sv,   "\xfd\x37zXZ"sv,     "1AY&SY"sv,
    "PK\x03\x04"sv,   "7z\xbc\xaf\x27\x1c"sv, "\x04\x22\x4d\x18"sv};

/// Not after a quote, where it is a value of a logged statement.
bool has_packed_data(std::string_view text) {
  return std::ranges::any_of(magic_numbers, [&](std::string_view magic) {
    const std::size_t at = text.find(magic);
    return at != std::string_view::npos && (at == 0 || text[at - 1] != '\'');
  });
}

bool has_wide_word(std::string_view text) {
  std::string narrow(text);
  std::erase(narrow, '\0');
  return (contains(text, "a\0d\0l\0o\0c\0k"sv) || contains(text, "A\0D\0L\0O\0C\0K"sv) ||
          (contains(text, "1\0002\0001\0003"sv) && has_error_code(narrow)));
}

}  // namespace

bool tells_of_a_victim(std::string_view text) {
  return error_words().found_in(text) || has_error_code(text);
}

bool starts_another_file(std::string_view line) {
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))
    return line.size() < 4 || line[2] == '\0' || line[3] == '\0';
  if (line.starts_with("BZh") && line.size() > 4) line.remove_prefix(4);
  return std::ranges::any_of(magic_numbers,
                             [&](std::string_view magic) { return line.starts_with(magic); });
}

std::optional<Sign::Kind> sign_in(std::string_view text, bool binary) {
  static const io::Needles headings(
      {"LATEST DETECTED DEADLOCK", "Transactions deadlock detected", "WE ROLL BACK TRANSACTION"});
  if (binary && has_packed_data(text)) return Sign::Kind::packed;
  if (binary && has_wide_word(text)) return Sign::Kind::wide_text;
  if (tells_of_a_victim(text)) return Sign::Kind::error;
  return headings.found_in(text) ? std::optional(Sign::Kind::report) : std::nullopt;
}

}  // namespace unknot::parsers
