#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/time.hpp"
#include "parsers/applog/rule_search.hpp"
#include "parsers/applog/stencils.hpp"
#include "parsers/line.hpp"

namespace unknot::parsers {

enum class StencilUse : std::uint8_t {
  none,
  may_teach,  ///< It is one line, for which no other reader had a use.
  fits,
};

/// One call of a logger: a line with a prefix, and the lines after it that have none.
struct LogRecord {
  std::string text{};
  Source source{};
  std::optional<RecordFields> fields{};  ///< Of a JSON record.
  Findings findings{};                   ///< Those of its layout, or all if it `fits` a stencil.
  bool has_layout = false;
  StencilUse stencil = StencilUse::none;

  [[nodiscard]] std::string_view time() const {
    return fields ? fields->time : findings.time.in(text);
  }
};

/// Cuts one program's output into records.
class RecordCutter {
 public:
  RecordCutter(const Rules& rules, std::function<void(const LogRecord&)> sink);

  /// With `excused`, a line that starts no record is not held against the file. With `only_ours`,
  /// no other reader is in the middle of anything.
  void feed(const Line& line, bool excused, bool only_ours);

  /// Starts a record with a line that fits a stencil.
  void open(const Line& line, const Findings& findings);

  /// The record in progress, if it is one line and a line that fits a stencil may follow it.
  [[nodiscard]] const LogRecord* plain_record() const {
    return lines_ == 1 && record_.stencil != StencilUse::none ? &record_ : nullptr;
  }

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
  [[nodiscard]] std::optional<Findings> by_layout(std::string_view line) const;
  void open_json(const Line& line, const RecordFields& fields);
  void begin(Source source);
  void extend(std::string_view line);
  void close();
  bool holds_event(std::string_view line);

  const Rules& rules_;
  std::vector<const Regex*> layouts_;
  std::function<void(const LogRecord&)> sink_;
  RuleSearch search_{rules_};
  LogRecord record_;       ///< Used again, to save allocations.
  std::size_t lines_ = 0;  ///< Of `record_`.
  std::size_t records_ = 0;
  std::optional<Micros> first_time_;
};

}  // namespace unknot::parsers
