#pragma once

// Where one transaction ends and the next begins, for everyone who reads an application's log.

#include <unordered_map>

#include "model/app_log.hpp"
#include "model/server.hpp"

namespace unknot::analysis {

/// What a statement does to the transaction that is open on its connection.
enum class Cut {
  joins,
  follows,  ///< It is other code's, so that transaction is over, though no line says so.
  begins,   ///< It is a BEGIN or acts as one, and is no work itself.
};

/// Follows the connections of one program. A commit or a rollback is an event of its own kind.
class Cutter {
 public:
  /// `open` has a `thread` and a `trace`; it is null if nothing is open.
  Cut cut(const Event& statement, const auto* open) {
    if (begins(statement)) return Cut::begins;
    const bool same_code =
        open != nullptr && open->thread == statement.thread && open->trace == statement.trace;
    return same_code ? Cut::joins : Cut::follows;
  }

  /// The level on `channel`, if the log has set any. With `ended`, one that was set for a single
  /// transaction is used up.
  std::optional<Isolation> isolation_on(const std::string& channel, bool ended);

 private:
  struct Connection {
    bool autocommit = true;
    std::optional<Isolation> isolation{};
    std::optional<Isolation> next_isolation{};
  };

  bool begins(const Event& statement);

  std::unordered_map<std::string, Connection> connections_;  ///< Those that have set something.
  std::optional<Isolation> last_isolation_;  ///< A pool sets up all its connections alike.
};

}  // namespace unknot::analysis
