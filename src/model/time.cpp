#include "model/time.hpp"

#include <fmt/core.h>

#include <array>

#include "model/bytes.hpp"
#include "model/text.hpp"

namespace unknot {
namespace {

using namespace std::chrono;

std::size_t leading_digits(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::find_if_not(text, [](char c) { return is_digit(c); }) - text.begin());
}

[[gnu::always_inline]] inline std::optional<int> take_digits(std::string_view& text,
                                                             std::size_t least, std::size_t most) {
  int number = 0;
  std::size_t count = 0;
  for (; count < std::min(most, text.size()) && is_digit(text[count]); ++count)
    number = (number * 10) + (text[count] - '0');
  if (count < least) return std::nullopt;
  text.remove_prefix(count);
  return number;
}

inline bool take_one_of(std::string_view& text, std::string_view characters) {
  for (const char c : characters) {
    if (!text.starts_with(c)) continue;
    text.remove_prefix(1);
    return true;
  }
  return false;
}

std::optional<int> take_month_name(std::string_view& text) {
  constexpr std::array names{"jan", "feb", "mar", "apr", "may", "jun",
                             "jul", "aug", "sep", "oct", "nov", "dec"};
  for (std::size_t i = 0; i < names.size() && !text.empty() && is_letter(text[0]); ++i) {
    if (!equal_ignoring_case(text.substr(0, 3), names.at(i))) continue;
    text.remove_prefix(3);
    return static_cast<int>(i) + 1;
  }
  return std::nullopt;
}

std::optional<Micros> take_date(std::string_view& text) {
  const std::size_t width = leading_digits(text.substr(0, sizeof "20250527"));
  const bool packed = width == 6 || width == 8;
  auto first = take_digits(text, 1, packed ? width - 4 : 4);
  if (!first || (!packed && !take_one_of(text, "-/. "))) return std::nullopt;
  const auto named_month = take_month_name(text);
  const auto middle = named_month ? named_month : take_digits(text, 2, 2);
  if (!middle || (!packed && !take_one_of(text, "-/. "))) return std::nullopt;
  auto last = named_month ? take_digits(text, 4, 4) : take_digits(text, 2, 2);
  if (!last) return std::nullopt;
  if (named_month) std::swap(first, last);
  const year_month_day date{year(*first < 100 ? 2000 + *first : *first),
                            month(static_cast<unsigned>(*middle)),
                            day(static_cast<unsigned>(*last))};
  if (!date.ok()) return std::nullopt;
  return sys_days(date).time_since_epoch();
}

std::optional<Micros> take_clock(std::string_view& text) {
  const int hour = take_digits(text, 1, 2).value_or(-1);
  const int minute = take_one_of(text, ":") ? take_digits(text, 2, 2).value_or(-1) : -1;
  const int second = take_one_of(text, ":") ? take_digits(text, 2, 2).value_or(-1) : -1;
  if (std::min({hour, minute, second}) < 0 || hour > 23 || minute > 59 || second > 60)
    return std::nullopt;
  return hours(hour) + minutes(minute) + seconds(second);
}

std::optional<Micros> take_date_and_clock(std::string_view& text) {
  std::string_view rest = text;
  const auto date = take_date(rest);
  if (!date || !take_one_of(rest, "T _")) return std::nullopt;
  take_one_of(rest, " ");  // Old servers pad the hour.
  const auto clock = take_clock(rest);
  if (!clock) return std::nullopt;
  text = rest;
  return *date + *clock;
}

inline void take_fraction(std::string_view& text, Timestamp& time) {
  if (text.size() < 2 || !is_digit(text[1]) || !take_one_of(text, ".,:")) return;
  constexpr std::size_t max_digits = 6;
  static constexpr std::array units{1'000'000, 100'000, 10'000, 1000, 100, 10, 1};
  const std::size_t size = text.size();
  const int fraction = take_digits(text, 1, max_digits).value_or(0);
  time.resolution = Micros(units.at(size - text.size()));
  time.wall += fraction * time.resolution;
  while (!text.empty() && is_digit(text[0])) text.remove_prefix(1);
}

std::optional<Micros> take_zone(std::string_view& text) {
  if (take_one_of(text, "Z")) return Micros{};
  std::string_view rest = text;
  const bool spaced = take_one_of(rest, " ");
  if (spaced && rest.starts_with("UTC")) {
    text = rest.substr(3);
    return Micros{};
  }
  const bool west = rest.starts_with('-');
  if (!take_one_of(rest, "+-")) return std::nullopt;
  const auto hour = take_digits(rest, 2, 2);
  take_one_of(rest, ":");
  const auto minute = take_digits(rest, 2, 2);
  if (!hour || *hour > 14 || (spaced && !minute) || minute.value_or(0) > 59) return std::nullopt;
  text = rest;
  return (hours(*hour) + minutes(minute.value_or(0))) * (west ? -1 : 1);
}

constexpr std::size_t epoch_digits = 13;

bool take_epoch(std::string_view& text, Timestamp& time) {
  const std::string_view digits = text.substr(0, epoch_digits);
  if (!has_only_digits(digits) || (text.size() > epoch_digits && is_digit(text[epoch_digits])))
    return false;
  milliseconds epoch{};
#pragma GCC unroll 13
  for (const char c : digits) epoch = (epoch * 10) + milliseconds(c - '0');
  text.remove_prefix(epoch_digits);
  time.wall = epoch;
  time.zone.emplace();
  time.resolution = milliseconds(1);
  return true;
}

bool take_calendar_time(std::string_view& text, Timestamp& time) {
  const auto whole = take_date_and_clock(text);
  if (!whole) return false;
  time.wall = *whole;
  take_fraction(text, time);
  if (!text.empty()) time.zone = take_zone(text);
  return true;
}

}  // namespace

// These two fill in the caller's value: copying one that was just written takes as long as the
// parsing.
std::optional<Timestamp> take_timestamp(std::string_view& text) {
  std::optional<Timestamp> time(std::in_place);
  if (text.size() < epoch_digits || !is_digit(text[0]) ||
      !(take_epoch(text, *time) || take_calendar_time(text, *time)))
    time.reset();
  return time;
}

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  std::optional<Timestamp> time = take_timestamp(text);
  if (!text.empty()) time.reset();
  return time;
}

std::optional<Timestamp> parse_time_of_day(std::string_view text) {
  const auto whole = take_clock(text);
  if (!whole) return std::nullopt;
  Timestamp time{*whole};
  take_fraction(text, time);
  return text.empty() ? std::optional(time) : std::nullopt;
}

std::optional<Micros> parse_zone(std::string_view text) {
  const auto zone = take_zone(text);
  return text.empty() ? zone : std::nullopt;
}

std::string format_time(Micros wall, int digits, char separator) {
  const days midnight = floor<days>(wall);
  const year_month_day date{sys_days(midnight)};
  const hh_mm_ss clock(wall - midnight);
  std::array<char, 15> rest{};
  auto* at = rest.begin();
  const auto add = [&](char before, std::int64_t number) {  // fmt takes ten times as long.
    *at++ = before;
    *at++ = static_cast<char>('0' + (number / 10));
    *at++ = static_cast<char>('0' + (number % 10));
  };
  add('-', static_cast<unsigned>(date.month()));
  add('-', static_cast<unsigned>(date.day()));
  add(separator, clock.hours().count());
  add(':', clock.minutes().count());
  add(':', clock.seconds().count());
  const std::string year = std::to_string(static_cast<int>(date.year()));
  std::string text = concat({std::string_view("0000").substr(std::min<std::size_t>(year.size(), 4)),
                             year,
                             {rest.begin(), rest.end()}});
  if (digits > 0) {
    text += fmt::format(".{:06}", clock.subseconds().count())
                .substr(0, static_cast<std::size_t>(digits) + 1);
  }
  return text;
}

std::string format_zone(Micros zone) {
  const auto total = duration_cast<minutes>(abs(zone)).count();
  return fmt::format("{}{:02}:{:02}", zone < Micros{} ? '-' : '+', total / 60, total % 60);
}

std::string format_duration(Micros duration) {
  const double in_seconds = std::chrono::duration<double>(duration).count();
  if (abs(duration) < seconds(1)) return fmt::format("{:.0f} ms", in_seconds * 1000);
  if (abs(duration) < minutes(2)) return fmt::format("{:.1f} s", in_seconds);
  if (abs(duration) < hours(2)) return fmt::format("{:.0f} min", in_seconds / 60);
  return fmt::format("{:.1f} h", in_seconds / 3600);
}

Micros nearest_zone(Micros difference) {
  using QuarterHours = duration<std::int64_t, std::ratio<900>>;
  return round<QuarterHours>(difference);
}

}  // namespace unknot
