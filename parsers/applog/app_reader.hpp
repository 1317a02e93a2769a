#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/app_log.hpp"
#include "parsers/applog/record_parser.hpp"

namespace unknot::parsers {

struct AppTally {
  std::size_t events = 0;
  std::optional<Micros> first_time{};  ///< Of any record, with or without an event.
  std::size_t records = 0;             ///< With a layout that we know, whatever they say.
  std::optional<Source> first_cut{};   ///< Where a limit was first reached.
  std::optional<Source> first_disorder{};
  std::size_t unread_lines = 0;
  std::size_t unread_sql_lines = 0;  ///< Those of them that look like a statement.
  SavedLine first_unread{};          ///< A statement, if there is one.
};

/// Cuts one program's output into records, and puts their events on one clock.
class AppReader {
 public:
  AppReader(const Rules& rules, std::string_view stream)
      : rules_(rules), parser_(rules), stream_(stream) {}

  /// With `excused`, a line that starts no record is not held against the file.
  void feed(const Line& line, bool excused);
  /// Ends the record in progress, since something else's output follows.
  void flush() {
    if (is_open_) close();
  }

  [[nodiscard]] bool in_record() const { return is_open_; }
  /// The events since the last call.
  std::vector<AppLog> take_logs();

  [[nodiscard]] const AppTally& tally() const { return tally_; }

 private:
  void open(const Line& line);
  void close();
  void count_unread(const LogRecord& record, bool matched);
  void add(ParsedRecord& parsed, std::string_view prefix_time);
  AppLog& log_for(const std::optional<Timestamp>& time, bool dated, bool prefixed, Source source);

  const Rules& rules_;
  RecordParser parser_;
  std::string stream_;
  LogRecord record_;  ///< Used again, to save allocations.
  bool is_open_ = false;
  bool has_layout_ = false;
  std::size_t record_lines_ = 0;
  std::optional<Micros> latest_;
  bool prefixed_ = false;
  Micros days_passed_{};  ///< In a log that has only times of day.
  std::vector<AppLog> logs_;
  std::size_t logs_begun_ = 0;
  AppTally tally_;
};

}  // namespace unknot::parsers
