#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/app_log.hpp"
#include "parsers/applog/format.hpp"
#include "parsers/line.hpp"

namespace unknot::parsers {

/// One call of a logger: a line with a prefix, and the lines after it that have none.
struct LogRecord {
  std::string text{};
  RecordFields fields{};  ///< As far as the layout gave them.
  Source source{};
};

struct ParsedRecord {
  std::vector<Event> events{};          ///< Without their times, which need the whole log's clock.
  std::optional<Timestamp> sql_time{};  ///< p6spy's own.
  bool matched = false;                 ///< A rule took it, even if that gave no event.
};

/// Applies the rules to each record.
class RecordParser {
 public:
  explicit RecordParser(const Rules& rules) : rules_(rules) {}

  ParsedRecord parse(const LogRecord& record);

 private:
  [[nodiscard]] Event context_of(const LogRecord& record, std::size_t message_start) const;
  std::optional<Event> to_event(const Rule& rule, const Match& match, Event event);
  std::optional<Event> to_sql_event(const Match& match, Event event);
  [[nodiscard]] std::optional<VictimError> find_error(const LogRecord& record,
                                                      std::size_t from) const;

  const Rules& rules_;
  std::map<std::string, std::string> prepared_;  ///< By thread: MyBatis logs the values later.
};

}  // namespace unknot::parsers
