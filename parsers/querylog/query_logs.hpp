#pragma once

// All that a server keeps beside its error log: the slow and general logs, as files and as tables;
// the binary log; performance_schema's history; the rows of pt-deadlock-logger; and the views of
// its sessions.

#include "parsers/querylog/deadlock_logger.hpp"
#include "parsers/querylog/session_views.hpp"
#include "parsers/querylog/text_logs.hpp"

namespace unknot::parsers {

class QueryLogs {
 public:
  explicit QueryLogs(std::string_view stream);
  QueryLogs(const QueryLogs&) = delete;
  QueryLogs& operator=(const QueryLogs&) = delete;

  /// Returns whether the line is of one of them.
  bool feed(std::string_view line, Source source);

  /// Ends the entry in progress.
  void flush();

  /// Whether only the start of an entry would be its own.
  [[nodiscard]] bool is_idle() const {
    return slow_.is_idle() && general_.is_idle() && binlog_.is_idle() && table_.is_idle();
  }

  /// Whether it has met rows that no survey would find by their time or their words.
  [[nodiscard]] bool needs_every_line() const {
    return has_history_ || deadlocks.has_any() || views.has_any();
  }

  /// Whether `line` names the columns of one of their tables.
  [[nodiscard]] static bool is_heading(std::string_view line);

  ServerEvents events;
  DeadlockLogger deadlocks;
  SessionViews views;

 private:
  void add(const ExportedRow& row);

  SlowLog slow_{events};
  GeneralLog general_{events};
  Binlog binlog_{events};
  ExportedTable table_;
  bool has_history_ = false;
};

}  // namespace unknot::parsers
