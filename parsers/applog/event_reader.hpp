#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/app_log.hpp"
#include "parsers/applog/record_parser.hpp"

namespace unknot::parsers {

/// The words of error 1020.
constexpr std::string_view snapshot_conflict = "Record has changed since last read";

struct EventTally {
  std::size_t events = 0;
  bool has_an_orm = false;
  std::optional<Micros> first_time{};
  std::optional<Source> first_cut{};  ///< Where a limit was first reached.
  std::optional<Source> first_conflict{};
  std::optional<Source> first_disorder{};
  std::size_t unread_lines = 0;
  std::size_t unread_sql_lines = 0;  ///< Those of them that look like a statement.
  SavedLine first_unread{};          ///< A statement, if there is one.
};

/// Reads the records of one program, and puts their events on one clock.
class EventReader {
 public:
  EventReader(const Rules& rules, Stencils& stencils, std::string_view stream)
      : parser_(rules), stencils_(stencils), stream_(stream) {}

  /// Throws InputError.
  void read(const LogRecord& record);

  /// Its events, which are not kept.
  const std::vector<Event>& peek(const LogRecord& record) { return parser_.parse(record).events; }

  /// The events since the last call. Without `all`, it keeps the last few if their values may
  /// follow.
  std::vector<AppLog> take_logs(bool all);

  [[nodiscard]] const EventTally& tally() const { return tally_; }

 private:
  void count_unread(const LogRecord& record, bool matched);
  bool repeats_an_error(const LogRecord& record, const Event& event);
  void add(ParsedRecord& parsed, std::string_view prefix_time);
  void append_events(std::vector<Event>& events, std::optional<Micros> instant, AppLog& log);
  AppLog& log_for(const std::optional<Timestamp>& time, bool dated, bool prefixed, Source source);

  RecordParser parser_;
  Stencils& stencils_;
  std::string stream_;
  std::optional<Micros> latest_;
  bool prefixed_ = false;
  Micros days_passed_{};  ///< In a log that has only times of day.
  std::vector<AppLog> logs_;
  std::size_t logs_begun_ = 0;
  EventTally tally_;
  Source last_error_;
  std::string last_error_time_;
  std::string last_error_words_;
};

}  // namespace unknot::parsers
