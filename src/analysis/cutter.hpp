#pragma once

// Where one transaction ends and the next begins, for everyone who reads a log of statements.

#include <unordered_map>

#include "model/app_log.hpp"
#include "model/server.hpp"

namespace unknot::analysis {

/// What a statement does to the transaction that is open on its connection.
enum class Cut {
  joins,
  follows,  ///< It is other code's, so that transaction is over, though no line says so.
  begins,   ///< It is a BEGIN or acts as one, and is no work itself.
  alone,    ///< Autocommit makes it a transaction of its own.
  passes,   ///< It is a SET, a SAVEPOINT or the like, and changes nothing here.
};

/// Follows the connections of one program. A commit or a rollback is an event of its own kind.
class Cutter {
 public:
  /// `open` has a `thread` and a `trace`; it is null if nothing is open.
  Cut cut(const Event& statement, const auto* open) {
    if (const std::optional<Cut> by_itself = follow(statement)) return *by_itself;
    const bool same_code =
        open != nullptr && open->thread == statement.thread && open->trace == statement.trace;
    return same_code ? Cut::joins : Cut::follows;
  }

  /// Tells it of a commit, a rollback or a deadlock.
  void end(const std::string& channel);

  /// Whether the log has shown that what is open on `channel` is a transaction.
  [[nodiscard]] bool in_transaction(const std::string& channel) const;

  /// The level on `channel`, if the log has set any. With `ended`, one that was set for a single
  /// transaction is used up.
  std::optional<Isolation> isolation_on(const std::string& channel, bool ended);

 private:
  struct Connection {
    std::optional<bool> autocommit{};
    bool begun = false;
    std::optional<Isolation> isolation{};
    std::optional<Isolation> next_isolation{};
  };

  /// Nothing for a statement that is part of whatever is open.
  std::optional<Cut> follow(const Event& statement);
  [[nodiscard]] bool is_alone(const Event& statement) const;

  std::unordered_map<std::string, Connection> connections_;  ///< Those that have set something.
  std::optional<Isolation> last_isolation_;  ///< A pool sets up all its connections alike.
  bool orm_logs_begins_ = false;
};

}  // namespace unknot::analysis
