#pragma once

// The lines that fill a log of reports, exactly as today's servers print them. Each function moves
// past one and gives what `line_parsers` would, but sooner. If the line is in any way
// unusual, or has a name that is new, it returns false and changes nothing.

#include "model/report.hpp"
#include "parsers/innodb/line_kind.hpp"
#include "parsers/innodb/scanner.hpp"

namespace unknot::parsers {

/// Gives its kind and number.
bool take_heading(Scanner& lines, ClassifiedLine& heading);

/// The status's title and the time below it, but for the rule above them.
bool take_title(Scanner& lines, std::optional<Timestamp>& time);
bool take_rule(Scanner& lines);

bool take_transaction_line(Scanner& lines, Transaction& transaction);
bool take_tables_line(Scanner& lines, Transaction& transaction);
bool take_counters_line(Scanner& lines, Transaction& transaction);
bool take_thread_line(Scanner& lines, Transaction& transaction);

/// It may fill in part of `lock` before it fails.
bool take_lock_line(Scanner& lines, Lock& lock);

/// Only a record that comes after those that `lock` has, and only a record's next field.
bool take_record_line(Scanner& lines, Source source, Lock& lock);
bool take_field_line(Scanner& lines, Record& record);

}  // namespace unknot::parsers
