#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/time.hpp"
#include "parsers/applog/rule_search.hpp"
#include "parsers/line.hpp"

namespace unknot::parsers {

/// One call of a logger: a line with a prefix, and the lines after it that have none.
struct LogRecord {
  std::string text{};
  RecordFields fields{};  ///< As far as the layout gave them.
  Source source{};
  bool has_layout = false;
  std::size_t after_time = 0;  ///< Where the part of its prefix starts that other records share.
};

/// Cuts one program's output into records.
class RecordCutter {
 public:
  /// The sink may take what it wants from the record.
  RecordCutter(const Rules& rules, std::function<void(LogRecord&)> sink);

  /// With `excused`, a line that starts no record is not held against the file.
  void feed(const Line& line, bool excused);

  /// Ends the record in progress, since something else's output follows.
  void flush() {
    if (in_record()) close();
  }

  [[nodiscard]] bool in_record() const { return lines_ > 0; }

  /// How many had a layout that we know, whatever they say.
  [[nodiscard]] std::size_t records() const { return records_; }

  /// Of any record, with or without an event.
  [[nodiscard]] std::optional<Micros> first_time() const { return first_time_; }

 private:
  bool open_by_layout(const Line& line);
  void open(const Line& line);
  void close();
  bool holds_event(std::string_view line);

  const Rules& rules_;
  std::vector<const Regex*> layouts_;
  std::function<void(LogRecord&)> sink_;
  std::optional<RuleSearch> search_;  ///< Few logs need it.
  LogRecord record_;                  ///< Used again, to save allocations.
  std::size_t lines_ = 0;             ///< Of `record_`.
  std::size_t records_ = 0;
  std::optional<Micros> first_time_;
};

}  // namespace unknot::parsers
