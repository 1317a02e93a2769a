#pragma once

#include <optional>
#include <string_view>

#include "model/time.hpp"

namespace unknot::parsers {

enum class LineKind {
  blank,  ///< Or a rule of dashes, or the dots that stand for something left out.
  status_start,
  status_end,
  other_section,  ///< The title of a part of the status that is not the deadlock.
  status_opener,  ///< LATEST DETECTED DEADLOCK
  log_opener,     ///< Transactions deadlock detected, ...
  too_deep,
  time,
  transaction_heading,
  holds_heading,
  waiting_heading,
  conflicting_heading,
  galera_heading,
  victim,
  transaction,
  tables,
  counters,
  thread,
  remark,  ///< A line of a transaction that tells us nothing.
  lock,
  record,
  field,
  log_message,  ///< Some other entry of the server's error log.
  dated_text,   ///< Starts with a time, but is not the server's.
  text,
};

constexpr std::uint64_t max_heading_number = 10'000;

struct ClassifiedLine {
  LineKind kind = LineKind::text;
  std::string_view body{};  ///< Without the error log's prefix; for a heading, what follows it.
  std::optional<Timestamp> time{};
  bool logged = false;  ///< It had the error log's prefix.
  int number = 0;       ///< The (2) of a heading.

  /// A heading, or a line of a transaction or a lock, with no time before it. No other output has
  /// those.
  [[nodiscard]] bool is_only_in_reports() const {
    return !time && kind >= LineKind::transaction_heading && kind <= LineKind::field;
  }
};

/// Goes by how the line starts; whether the rest is whole is for the other parsers to say.
ClassifiedLine classify(std::string_view line);

/// Whether `text` has, anywhere in it, a phrase that opens a report.
bool mentions_report(std::string_view text);

/// Whether it has any of InnoDB's phrases.
bool mentions_innodb(std::string_view text);

}  // namespace unknot::parsers
