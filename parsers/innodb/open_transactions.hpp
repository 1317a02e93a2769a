#pragma once

#include <utility>

#include "model/snapshot.hpp"

namespace unknot::parsers {

/// Reads the TRANSACTIONS section of each status: who is open, and who waits for which lock. The
/// locks that they hold are there only with innodb_status_output_locks on.
class OpenTransactions {
 public:
  void feed(std::string_view text, Source source);

  /// Ends the section in progress.
  void flush();

  [[nodiscard]] bool is_idle() const { return !snapshot_; }

  std::vector<Snapshot> take() { return std::exchange(snapshots_, {}); }

 private:
  void begin_session(std::string_view line, Source source);
  void end_session();
  bool read_fact(std::string_view line, ShownSession& session);
  void read_lock(std::string_view line, Source source, ShownSession& session);

  std::optional<Timestamp> time_;
  std::optional<Snapshot> snapshot_;
  std::optional<ShownSession> session_;
  Lock* lock_ = nullptr;  ///< Of `session_`: the one whose records follow.
  bool in_statement_ = false;
  std::vector<Snapshot> snapshots_;
};

}  // namespace unknot::parsers
