#pragma once

// What a server showed of its sessions at one moment, and nothing more.

#include <unordered_map>

#include "model/lock.hpp"
#include "model/time.hpp"

namespace unknot {

/// Those that give two of a session's ids come first, so that the others find it by either.
enum class View : std::uint8_t {
  status,
  transactions,
  row_waits,
  metadata_waits,
  threads,
  processlist,
  row_locks,
  metadata_locks,
};

/// Each view has only some of them. The others are 0 or empty.
struct SessionId {
  std::uint64_t thread = 0;        ///< The one that KILL takes.
  std::uint64_t instrumented = 0;  ///< performance_schema's own.
  std::string trx{};
};

struct ListedMetadataLock {
  std::string schema{};
  std::string table{};
  std::string type{};  ///< "SHARED_READ", ...
  bool granted = false;

  bool operator==(const ListedMetadataLock&) const = default;
};

struct ShownSession {
  SessionId id{};
  std::string user{};
  std::string host{};
  std::string database{};  ///< Its default one.
  std::string statement{};
  bool statement_cut = false;
  std::optional<bool> idle{};
  bool in_transaction = false;
  bool prepared = false;  ///< By XA PREPARE, or in the middle of a commit.
  bool waits_for_row = false;
  bool waits_for_metadata = false;
  std::optional<Micros> began{};  ///< Its transaction, on the server's wall clock.
  std::optional<Micros> open_for{};
  std::optional<Micros> wait_began{};
  std::optional<Micros> waited{};
  std::optional<Micros> in_state_for{};
  std::optional<std::uint64_t> rows_locked{};  ///< The one that it waits for is among them.
  std::optional<std::uint64_t> rows_changed{};
  std::optional<Lock> waits_for{};
  std::vector<Lock> holds{};
  std::vector<SessionId> blocked_by{};
  std::vector<ListedMetadataLock> metadata{};
  Source source{};

  [[nodiscard]] bool waits() const { return waits_for_row || waits_for_metadata; }
};

class Snapshot {
 public:
  static constexpr std::size_t max_sessions = 25'000;

  Snapshot(View shown_by, std::optional<Timestamp> taken) : view(shown_by), time(taken) {}

  /// Merges it into the session that has one of its ids, if there is one. A new one past
  /// `max_sessions` is left out.
  void add(ShownSession session);

  [[nodiscard]] const ShownSession* find(const SessionId& id) const;
  [[nodiscard]] const std::vector<ShownSession>& sessions() const { return sessions_; }
  [[nodiscard]] bool has_waits() const;

  View view;
  std::optional<Timestamp> time;
  bool all_sessions = true;      ///< The status leaves some out when it grows too long,
  bool all_locks = true;         ///< and prints only ten locks of each.
  bool all_connections = false;  ///< Those with no transaction too.
  /// Whether one of those is under LOCK TABLES. Only the status tells, and not which it is.
  std::optional<bool> has_lock_tables{};

 private:
  std::vector<ShownSession> sessions_;
  std::unordered_map<std::uint64_t, std::size_t> by_thread_;
  std::unordered_map<std::uint64_t, std::size_t> by_instrumented_;
  std::unordered_map<std::string, std::size_t> by_trx_;
};

}  // namespace unknot
