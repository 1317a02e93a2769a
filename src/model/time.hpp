#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace unknot {

/// A duration, or a reading of some clock as the time since its 1970-01-01 00:00.
using Micros = std::chrono::microseconds;

/// A time as a log printed it.
struct Timestamp {
  Micros wall{};
  std::optional<Micros> zone{};  ///< East of UTC, if printed.
  Micros resolution = std::chrono::seconds(1);

  /// UTC where the zone is known, otherwise the wall clock.
  [[nodiscard]] Micros instant() const { return wall - zone.value_or(Micros{}); }
};

/// A stretch of time; by default, all of it.
struct Span {
  Micros from = Micros::min() / 4;
  Micros to = Micros::max() / 4;

  [[nodiscard]] bool empty() const { return from > to; }
  [[nodiscard]] Span widened(Micros margin) const { return {from - margin, to + margin}; }
  [[nodiscard]] Span within(const Span& other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }
  [[nodiscard]] bool meets(const Span& other) const { return !within(other).empty(); }
};

/// Reads a time from the start of `text` and moves past it. Takes ISO 8601 and its looser
/// relatives ("2025/05/27 9:00:29,104", "25-05-27 10:00:29:104"), the "250527 10:00:29" of old
/// servers, "27 May 2025 10:00:29", and 13 digits of epoch milliseconds.
std::optional<Timestamp> take_timestamp(std::string_view& text);

/// The same, where `text` must hold nothing else.
std::optional<Timestamp> parse_timestamp(std::string_view text);

/// "10:00:29.104", as the time since midnight.
std::optional<Timestamp> parse_time_of_day(std::string_view text);

/// "Z", "+08:00", "+0800" or "+08".
std::optional<Micros> parse_zone(std::string_view text);

/// "2025-05-27 10:00:29", then `digits` of the fraction.
std::string format_time(Micros wall, int digits = 0, char separator = ' ');
/// "+08:00".
std::string format_zone(Micros zone);
/// "17 ms", "2.0 s", "5 min".
std::string format_duration(Micros duration);

/// The zone that is nearest to a difference between two clocks. All zones are quarter hours.
Micros nearest_zone(Micros difference);

}  // namespace unknot
