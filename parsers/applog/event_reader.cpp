#include "parsers/applog/event_reader.hpp"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "parsers/applog/sql_text.hpp"

namespace unknot::parsers {
namespace {

using namespace std::chrono_literals;

constexpr std::ptrdiff_t max_events_before_values = 64;
constexpr std::size_t max_logs = 1000;

/// Threads write a little out of order. Any more than this, and another file has been appended.
constexpr Micros max_disorder = 1500ms;

bool is_stack_trace(std::string_view line) {
  static const Regex frame(
      R"(^(?:\s|$|Caused by|Traceback |The above exception |During handling of |# Logfile created |###|; |\S+\.rb:\d+:in |[\w-]+ \([\w.]+\) \S+\.rb:|[\w.$]+(?:Exception|Error|Throwable)\b))");
  return frame.found_in(line);
}

bool looks_like_sql(std::string_view line) {
  static const Regex sql(
      R"((?i)\b(?:update\s+\S+\s+set|insert\s+into|delete\s+from|select\s.{1,200}\sfrom)\s)");
  // Rails' cache answered the one, and TypeORM has logged the other before.
  return sql.found_in(line) && !contains(line, "  CACHE ") && !contains(line, "query failed: ");
}

std::span<Event> last_few(std::vector<Event>& events) {
  return {events.end() - std::min(std::ssize(events), max_events_before_values), events.end()};
}

/// Returns whether the statement that `event` has the values for was found.
bool complete_earlier(std::vector<Event>& events, const std::string& prepared, Event& event) {
  for (Event& earlier : std::views::reverse(last_few(events))) {
    if (earlier.sql == prepared && earlier.channel().empty() && !event.channel().empty()) {
      events.erase(events.begin() + (&earlier - events.data()));  // This one has its thread.
      return false;
    }
  }
  for (Event& earlier : std::views::reverse(last_few(events))) {
    if (earlier.thread != event.thread || earlier.trace != event.trace) continue;
    if (earlier.kind != EventKind::sending || earlier.sql != prepared) return false;
    earlier.sql = event.sql.substr(0, max_statement_bytes);
    return true;
  }
  return false;
}

void add_news(std::vector<Event>& events, const Event& owner) {
  for (Event& earlier : std::views::reverse(last_few(events))) {
    if (earlier.thread != owner.thread || earlier.trace != owner.trace) continue;
    if (!earlier.site) earlier.site = owner.site;
    earlier.met_duplicate |= owner.met_duplicate && !owner.channel().empty() &&
                             equal_ignoring_case(trim(earlier.sql).substr(0, 6), "insert");
    return;
  }
}

}  // namespace

void EventReader::read(const LogRecord& record) {
  try {
    ParsedRecord& parsed = parser_.parse(record);
    const std::size_t unread = tally_.unread_lines;
    if (record.stencil != StencilUse::fits) count_unread(record, parsed.matched);
    const bool is_a_conflict = record.stencil != StencilUse::fits && parsed.events.empty() &&
                               contains(record.text, snapshot_conflict);
    if (is_a_conflict && !tally_.first_conflict) tally_.first_conflict = record.source;
    if (parsed.lesson && !is_a_conflict && tally_.unread_lines == unread)
      stencils_.learn(record.text, *parsed.lesson);
    if (parsed.news_of_the_last && !logs_.empty())
      add_news(logs_.back().events, *parsed.news_of_the_last);
    if (!parsed.events.empty() && !repeats_an_error(record, parsed.events.front()))
      add(parsed, record.time());
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", to_string(record.source), error.what()));
  }
}

/// A library prints an error, and its caller prints it again in other words. With no thread or
/// trace to go by, that is a line that follows at once, in the same second.
bool EventReader::repeats_an_error(const LogRecord& record, const Event& event) {
  if (!event.error || !event.thread.empty() || !event.trace.empty()) return false;
  std::string words = record.text.substr(0, record.text.find("Deadlock found"));
  std::string time(record.time().substr(0, std::string_view("2025-03-04 10:15:02").size()));
  std::erase_if(words, std::not_fn(is_letter));
  std::erase_if(time, std::not_fn(is_digit));
  const bool follows = record.source.line <= last_error_.line + 1 && !time.empty() &&
                       time == last_error_time_ && words != last_error_words_ &&
                       event.error->frame.empty() && event.error->sql.empty();
  last_error_ = record.source;
  last_error_.line += static_cast<std::size_t>(std::ranges::count(record.text, '\n'));
  last_error_time_ = std::move(time);
  last_error_words_ = std::move(words);
  return follows;
}

std::vector<AppLog> EventReader::take_logs(bool all) {
  constexpr std::ptrdiff_t kinds_of_clock = 4;
  std::vector<AppLog> taken;
  for (AppLog& log : logs_) {
    if (log.events.empty()) continue;
    std::vector<Event> events = std::exchange(log.events, {});
    const std::span last = all || &log != &logs_.back() ? std::span<Event>() : last_few(events);
    const auto kept = std::ranges::find_if(last, [](const Event& event) {
      return event.logger == Logger::orm && event.kind == EventKind::sending &&
             contains(event.sql, "?");
    });
    AppLog part = log;
    if (&log == &logs_.back()) log.events.reserve(events.size());
    std::move(kept, last.end(), std::back_inserter(log.events));
    events.resize(events.size() - log.events.size());
    part.events = std::move(events);
    if (!part.events.empty()) taken.push_back(std::move(part));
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
  const std::optional<Timestamp> own = parse_timestamp(parsed.sql_time);
  if (!time) time = own;
  AppLog& log = log_for(time, !time_of_day, prefixed, parsed.events.front().source);

  std::optional<Micros> instant;
  if (time) {
    instant = time->instant();
    if (time->zone && !prefix_time.empty()) log.zone = time->zone;
    if (own && own->resolution <= 1ms) {
      // p6spy reads the clock as the statement returns; the logger may get to it later.
      const Micros zone = nearest_zone(*instant - own->instant());
      if (own->zone && !time->zone && !time_of_day) log.zone = zone;
      instant = own->instant() + zone;
      time->resolution = own->resolution;
    }
    log.resolution = std::max(log.resolution, time->resolution);
  }
  if (!tally_.first_time) tally_.first_time = instant;
  if (!parsed.completes.empty() &&
      complete_earlier(log.events, parsed.completes, parsed.events.front()))
    return;
  append_events(parsed.events, instant, log);
}

void EventReader::append_events(std::vector<Event>& events, std::optional<Micros> instant,
                                AppLog& log) {
  tally_.events += events.size();
  for (Event& event : events) {
    tally_.has_an_orm |= event.logger == Logger::orm;
    if (instant) event.time = *instant;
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
