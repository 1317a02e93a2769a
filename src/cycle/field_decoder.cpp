#include "cycle/field_decoder.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <iconv.h>

#include <array>
#include <cstring>
#include <map>

#include "model/text.hpp"
#include "model/time.hpp"

namespace unknot::cycle {
namespace {

using Decoded = std::optional<std::string>;

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = (number << 8U) | static_cast<unsigned char>(byte);
  return number;
}

/// Signed numbers have their top bit flipped, so that they sort as bytes.
std::int64_t signed_big_endian(std::string_view bytes) {
  return static_cast<std::int64_t>(big_endian(bytes) -
                                   (std::uint64_t{1} << ((bytes.size() * 8) - 1)));
}

Decoded decode_integer(std::string_view bytes, const Column& column) {
  constexpr auto widths =
      std::to_array<std::pair<std::string_view, std::size_t>>({{"bigint", 8},
                                                               {"tinyint", 1},
                                                               {"bool", 1},
                                                               {"boolean", 1},
                                                               {"smallint", 2},
                                                               {"mediumint", 3}});
  const auto* const width =
      std::ranges::find(widths, column.type, [](const auto& entry) { return entry.first; });
  if (bytes.size() != (width == widths.end() ? 4 : width->second)) return std::nullopt;
  return column.is_unsigned ? std::to_string(big_endian(bytes))
                            : std::to_string(signed_big_endian(bytes));
}

/// Nine digits take four bytes. The leftover digits lead the whole part and trail the fraction.
Decoded decode_decimal(std::string bytes, const Column& column) {
  constexpr std::array<std::size_t, 10> bytes_for{0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
  const int scale = column.size(1, 0);
  const int whole = column.size(0, 10) - scale;
  if (bytes.empty() || whole < 0 || whole > 65 || scale > 65) return std::nullopt;
  const bool negative = static_cast<unsigned char>(bytes[0]) < 0x80;
  bytes[0] = static_cast<char>(bytes[0] ^ '\x80');
  for (char& byte : bytes) byte = negative ? static_cast<char>(~byte) : byte;

  std::vector<int> groups{whole % 9};
  for (int i = 0; i < (whole / 9) + (scale / 9); ++i) groups.push_back(9);
  groups.push_back(scale % 9);
  std::string digits;
  std::size_t at = 0;
  for (const int count : groups) {
    const std::size_t size = bytes_for.at(static_cast<std::size_t>(count));
    if (at + size > bytes.size()) return std::nullopt;
    if (count > 0) digits += fmt::format("{:0{}}", big_endian(bytes.substr(at, size)), count);
    at += size;
  }
  if (at != bytes.size() || std::ssize(digits) != whole + scale) return std::nullopt;
  const auto point = static_cast<std::size_t>(whole);
  const std::size_t first = std::min(digits.find_first_not_of('0'), point);
  return fmt::format("{}{}{}{}", negative ? "-" : "",
                     first == point ? "0" : digits.substr(first, point - first),
                     scale > 0 ? "." : "", digits.substr(point));
}

template <typename Real>
std::string decode_real(std::string_view bytes) {
  Real number{};
  // The one type that is little-endian.
  std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
  return fmt::format("{}", number);
}

/// Two digits take a byte.
std::size_t fraction_bytes(const Column& column) {
  return static_cast<std::size_t>(column.size(0, 0) + 1) / 2;
}

std::string fraction(std::uint64_t stored, const Column& column) {
  if (column.size(0, 0) == 0) return "";
  return fmt::format(".{:0{}}", stored, fraction_bytes(column) * 2)
      .substr(0, static_cast<std::size_t>(column.size(0, 0)) + 1);
}

Decoded decode_date(std::string_view bytes) {
  if (bytes.size() != 3 || signed_big_endian(bytes) < 0) return std::nullopt;
  const std::int64_t packed = signed_big_endian(bytes);
  return fmt::format("{:04}-{:02}-{:02}", packed / 512, packed / 32 % 16, packed % 32);
}

Decoded decode_datetime(std::string_view bytes, const Column& column) {
  if (bytes.size() == 8 && column.size(0, 0) == 0) {  // Before 5.6: the number YYYYMMDDhhmmss.
    if (signed_big_endian(bytes) < 1000'01'01'00'00'00 ||
        signed_big_endian(bytes) > 9999'12'31'23'59'59)
      return std::nullopt;
    const auto time = parse_timestamp(
        fmt::format("{:08} {:02}:{:02}:{:02}", signed_big_endian(bytes) / 1'000'000,
                    signed_big_endian(bytes) / 10'000 % 100, signed_big_endian(bytes) / 100 % 100,
                    signed_big_endian(bytes) % 100));
    return time ? Decoded(format_time(time->wall)) : std::nullopt;
  }
  if (bytes.size() != 5 + fraction_bytes(column)) return std::nullopt;
  const std::int64_t packed = signed_big_endian(bytes.substr(0, 5));
  if (packed < 0) return std::nullopt;
  const std::int64_t months = packed >> 22;
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}{}", months / 13, months % 13,
                     (packed >> 17) % 32, (packed >> 12) % 32, (packed >> 6) % 64, packed % 64,
                     fraction(big_endian(bytes.substr(5)), column));
}

Decoded decode_timestamp(std::string_view bytes, const Column& column) {
  if (bytes.size() != 4 + fraction_bytes(column)) return std::nullopt;
  const std::chrono::seconds epoch(big_endian(bytes.substr(0, 4)));
  return (epoch.count() == 0 ? "0000-00-00 00:00:00" : format_time(epoch)) +
         fraction(big_endian(bytes.substr(4)), column);
}

/// With its fraction, a time is one signed number.
Decoded decode_time(std::string_view bytes, const Column& column) {
  if (bytes.size() != 3 + fraction_bytes(column) || bytes.size() > 6) return std::nullopt;
  const std::int64_t packed = signed_big_endian(bytes);
  const auto magnitude = static_cast<std::uint64_t>(std::abs(packed));
  const std::size_t shift = fraction_bytes(column) * 8;
  const std::uint64_t clock = magnitude >> shift;
  return fmt::format("{}{:02}:{:02}:{:02}{}", packed < 0 ? "-" : "", clock >> 12U,
                     (clock >> 6U) % 64, clock % 64,
                     fraction(magnitude - (clock << shift), column));
}

Decoded decode_members(std::string_view bytes, const Column& column) {
  const std::uint64_t stored = big_endian(bytes);
  if (column.family == TypeFamily::enumeration) {
    if (stored > column.members.size()) return std::nullopt;
    return stored == 0 ? "" : column.members[stored - 1];
  }
  std::vector<std::string> present;
  for (std::size_t bit = 0; bit < std::min<std::size_t>(column.members.size(), 64); ++bit) {
    if (((stored >> bit) & 1U) != 0) present.push_back(column.members[bit]);
  }
  return join(present, ",");
}

std::string to_utf8(std::string bytes, std::string_view charset) {
  static const std::map<std::string_view, const char*> iconv_names{
      {"latin1", "CP1252"},    {"latin2", "ISO-8859-2"}, {"cp1250", "CP1250"},
      {"cp1251", "CP1251"},    {"koi8r", "KOI8-R"},      {"gbk", "GBK"},
      {"gb2312", "GBK"},       {"gb18030", "GB18030"},   {"big5", "BIG5"},
      {"sjis", "CP932"},       {"cp932", "CP932"},       {"ujis", "EUC-JP"},
      {"euckr", "EUC-KR"},     {"ucs2", "UTF-16BE"},     {"utf16", "UTF-16BE"},
      {"utf16le", "UTF-16LE"}, {"utf32", "UTF-32BE"}};
  const auto name = iconv_names.find(charset);
  if (name == iconv_names.end()) return bytes;
  iconv_t converter = iconv_open("UTF-8", name->second);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return bytes;
  std::string text(bytes.size() * 4, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);  // It stops at a character that was cut.
  iconv_close(converter);
  return text.substr(0, text.size() - out_left);
}

std::string decode_text(std::string_view bytes, const Column& column) {
  std::string text(bytes);
  if (!column.charset.empty()) text = to_utf8(std::move(text), column.charset);
  if (column.type == std::string_view("char")) text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

/// MariaDB reverses the five parts of a UUID of versions 1 to 5, so that they sort by time.
Decoded decode_uuid(std::string bytes) {
  if (bytes.size() != 16) return std::nullopt;
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(bytes[at]); };
  if (byte(6) >= 0x80 && byte(8) > 0 && byte(8) <= 0x80)
    bytes = concat({bytes.substr(12, 4), bytes.substr(10, 2), bytes.substr(8, 2),
                    bytes.substr(6, 2), bytes.substr(0, 6)});
  const std::string digits = to_hex(bytes);
  return fmt::format("{}-{}-{}-{}-{}", digits.substr(0, 8), digits.substr(8, 4),
                     digits.substr(12, 4), digits.substr(16, 4), digits.substr(20));
}

Decoded decode_address(std::string_view bytes, bool version_6) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (bytes.size() != (version_6 ? 16 : 4)) return std::nullopt;
  return inet_ntop(version_6 ? AF_INET6 : AF_INET, bytes.data(), text.data(), text.size());
}

bool is_address(const Column& column) {
  return column.type == "inet6" || column.type == "inet4";
}

}  // namespace

std::optional<std::string> decode_field(std::string_view bytes, const Column& column) {
  if (column.family == TypeFamily::other && column.type == "uuid")
    return decode_uuid(std::string(bytes));
  if (column.family == TypeFamily::other && is_address(column))
    return decode_address(bytes, column.type == "inet6");
  const bool fits_a_number = !bytes.empty() && bytes.size() <= 8;
  switch (column.family) {
    case TypeFamily::integer: return decode_integer(bytes, column);
    case TypeFamily::decimal: return decode_decimal(std::string(bytes), column);
    case TypeFamily::floating:
      if (bytes.size() == sizeof(float)) return decode_real<float>(bytes);
      return bytes.size() == sizeof(double) ? Decoded(decode_real<double>(bytes)) : std::nullopt;
    case TypeFamily::bit:
      return fits_a_number ? Decoded(std::to_string(big_endian(bytes))) : std::nullopt;
    case TypeFamily::date: return decode_date(bytes);
    case TypeFamily::datetime: return decode_datetime(bytes, column);
    case TypeFamily::timestamp: return decode_timestamp(bytes, column);
    case TypeFamily::time: return decode_time(bytes, column);
    case TypeFamily::year:
      if (bytes.size() != 1) return std::nullopt;
      return big_endian(bytes) == 0 ? "0000" : std::to_string(1900 + big_endian(bytes));
    case TypeFamily::enumeration:
    case TypeFamily::set: return fits_a_number ? decode_members(bytes, column) : std::nullopt;
    case TypeFamily::text: return decode_text(bytes, column);
    default: return "0x" + to_hex(bytes);
  }
}

bool is_quoted(const Column& column) {
  if (column.family == TypeFamily::other) return column.type == "uuid" || is_address(column);
  return column.family >= TypeFamily::date && column.family <= TypeFamily::text &&
         column.family != TypeFamily::year;
}

}  // namespace unknot::cycle
