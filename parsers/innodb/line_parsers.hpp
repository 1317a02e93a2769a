#pragma once

// One function for each kind of line in a report. Each returns false if the line is not whole, or
// runs on into something else, and keeps what it could read up to there.

#include <string_view>

#include "model/report.hpp"

namespace unknot::parsers {

/// "TRANSACTION 1309, ACTIVE 0 sec starting index read"
bool read_transaction_line(std::string_view line, Transaction& transaction);
/// "mysql tables in use 1, locked 1"
bool read_tables_line(std::string_view line, Transaction& transaction);
/// "LOCK WAIT 4 lock struct(s), heap size 1136, 7 row lock(s), undo log entries 4"
bool read_counters_line(std::string_view line, Transaction& transaction);
/// "MySQL thread id 8, OS thread handle 1403, query id 74 localhost 127.0.0.1 app updating"
bool read_thread_line(std::string_view line, Transaction& transaction);

enum class LockLine { unreadable, runs_on, whole };

/// "RECORD LOCKS space id 23 ..." or "TABLE LOCK table ...". It is unreadable without its mode and
/// kind.
LockLine read_lock_line(std::string_view line, Lock& lock);
/// "Record lock, heap no 144 PHYSICAL RECORD: n_fields 2; compact format; info bits 0"
bool read_record_line(std::string_view line, Source source, Lock& lock);
/// " 0: len 4; hex 80000001; asc     ;;", of which old servers print several on a line.
bool read_field_line(std::string_view line, Record& record);

}  // namespace unknot::parsers
