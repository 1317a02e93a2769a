#pragma once

// Asks a server which locks a statement really takes.

#include "lab/private_servers.hpp"
#include "lab/sandbox.hpp"
#include "model/lock_listing.hpp"

namespace unknot::lab {

/// All the locks that a transaction has after one of its statements.
struct LocksHeld {
  std::vector<TakenLock> listed{};  ///< From MySQL 8 on.
  std::string status{};             ///< Before that, and on MariaDB, they are in here.
  std::string error{};              ///< Of the statement.
};

/// It starts a server of its own, since showing locks takes global settings.
class LockProbe {
 public:
  /// MySQL 5.7 lists no lock of a transaction until it writes, so there each writes to this first.
  static constexpr std::string_view own_table = "unknot_probe";

  /// `program` is as for PrivateMysql.
  explicit LockProbe(const std::string& program);

  [[nodiscard]] const ServerVersion& version() const { return version_; }

  /// The tables, triggers and rows of `scenario`. Throws Unrunnable.
  void load(const Scenario& scenario);

  /// Rolls back whatever is open first.
  void begin(Isolation isolation);

  LocksHeld run(const std::string& statement);

 private:
  PrivateMysql server_;
  Sandbox sandbox_;
  std::unique_ptr<Connection> session_;
  ServerVersion version_;
};

}  // namespace unknot::lab
