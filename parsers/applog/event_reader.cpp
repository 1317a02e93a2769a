#include "parsers/applog/event_reader.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::parsers {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_statement_bytes = std::size_t{256} * 1024;
constexpr std::size_t max_logs = 1000;

/// Threads write a little out of order. Any more than this, and another file has been appended.
constexpr Micros max_disorder = 1500ms;

bool is_stack_trace(std::string_view line) {
  static const Regex frame(R"(^(?:\s|$|Caused by|###|; |[\w.$]+(?:Exception|Error|Throwable)\b))");
  return frame.found_in(line);
}

bool looks_like_sql(std::string_view line) {
  static const Regex sql(
      R"((?i)\b(?:update\s+\S+\s+set|insert\s+into|delete\s+from|select\s.{1,200}\sfrom)\s)");
  return sql.found_in(line);
}

}  // namespace

void EventReader::read(const LogRecord& record) {
  try {
    ParsedRecord& parsed = parser_.parse(record);
    count_unread(record, parsed.matched);
    if (!parsed.events.empty()) add(parsed, record.fields.time);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", to_string(record.source), error.what()));
  }
}

std::vector<AppLog> EventReader::take_logs() {
  constexpr std::ptrdiff_t kinds_of_clock = 4;
  std::vector<AppLog> taken;
  for (AppLog& log : logs_) {
    if (log.events.empty()) continue;
    std::vector<Event> events = std::exchange(log.events, {});
    taken.emplace_back(log).events = std::move(events);
    if (&log == &logs_.back()) log.events.reserve(taken.back().events.size());
  }
  if (std::ssize(logs_) > kinds_of_clock) logs_.erase(logs_.begin(), logs_.end() - kinds_of_clock);
  return taken;
}

void EventReader::count_unread(const LogRecord& record, bool matched) {
  if (matched && record.has_layout) return;
  const bool in_exception = matched || contains(record.text, "\tat ");
  Source source = record.source;
  for (const std::string_view line : split(record.text, '\n')) {
    const bool is_prefixed = record.has_layout && source == record.source;
    const bool is_sql = !in_exception && looks_like_sql(line);
    if (is_sql || !(is_prefixed || in_exception || is_stack_trace(line))) {
      if (tally_.unread_lines == 0 || (is_sql && tally_.unread_sql_lines == 0)) {
        tally_.first_unread = {shortened(line, 400), source};
      }
      ++tally_.unread_lines;
      tally_.unread_sql_lines += is_sql ? 1 : 0;
    }
    ++source.line;
  }
}

void EventReader::add(ParsedRecord& parsed, std::string_view prefix_time) {
  std::optional<Timestamp> time = parse_timestamp(prefix_time);
  const std::optional<Timestamp> time_of_day = time ? std::nullopt : parse_time_of_day(prefix_time);
  if (time_of_day) {
    time = time_of_day;
    if (latest_ && time->wall + days_passed_ < *latest_ - 12h) days_passed_ += 24h;
    time->wall += days_passed_;
  }
  const bool prefixed = !parsed.events.front().thread.empty();
  if (!time) time = parsed.sql_time;
  AppLog& log = log_for(time, !time_of_day, prefixed, parsed.events.front().source);

  std::optional<Micros> instant;
  if (time) {
    instant = time->instant();
    if (time->zone && !prefix_time.empty()) log.zone = time->zone;
    // p6spy reads the clock as the statement returns; the logger may get to it later.
    if (const auto& own = parsed.sql_time; own && own->resolution <= 1ms) {
      const Micros zone = nearest_zone(*instant - own->instant());
      if (own->zone && !time->zone && !time_of_day) log.zone = zone;
      instant = own->instant() + zone;
      time->resolution = own->resolution;
    }
    log.resolution = std::max(log.resolution, time->resolution);
  }
  if (!tally_.first_time) tally_.first_time = instant;
  tally_.events += parsed.events.size();
  for (Event& event : parsed.events) {
    event.time = instant;
    if (event.sql.size() > max_statement_bytes) {
      event.sql = event.sql.substr(0, max_statement_bytes);
      if (!tally_.first_cut) tally_.first_cut = event.source;
    }
    log.events.push_back(std::move(event));
  }
}

AppLog& EventReader::log_for(const std::optional<Timestamp>& time, bool dated, bool prefixed,
                             Source source) {
  const bool utc = time && time->zone;
  // p6spy writing to stdout mixes bare lines with the logger's, so each clock has a log of its own.
  const auto same_clock = std::find_if(logs_.rbegin(), logs_.rend(), [&](const AppLog& log) {
    return !time || (log.utc == utc && log.dated == dated);
  });
  const bool went_back = time && latest_ && same_clock == logs_.rbegin() && prefixed == prefixed_ &&
                         time->instant() < *latest_ - max_disorder - time->resolution;
  if (time) latest_ = time->instant();
  prefixed_ = prefixed;
  if (went_back && logs_begun_ >= max_logs && !tally_.first_disorder)
    tally_.first_disorder = source;
  if (same_clock != logs_.rend() && (!went_back || logs_begun_ >= max_logs)) return *same_clock;
  return logs_.emplace_back(AppLog{
      .file = source.file, .stream = stream_, .utc = utc, .dated = dated, .serial = logs_begun_++});
}

}  // namespace unknot::parsers
