#pragma once

// Where one transaction ends and the next begins, as the server has it.

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/app_log.hpp"
#include "model/server.hpp"
#include "sql/tree.hpp"

namespace unknot::workload {

/// What a statement does to the transaction that is open on its connection.
enum class Cut {
  work,    ///< It is part of that, or the first of the next.
  begins,  ///< It is a BEGIN or commits like one, and is no work itself.
  alone,   ///< It is a transaction of its own, by autocommit or since it commits.
  passes,  ///< It is a SET or the like, and changes nothing here.
  saves,   ///< A SAVEPOINT, or its release.
  undoes,  ///< A rollback to one, which keeps the locks.
};

/// Follows the settings of one program's connections.
class Cutter {
 public:
  Cut follow(const Event& statement, const std::string& channel);

  /// A commit, a rollback, a deadlock or a disconnection.
  void end(const Event& event, const std::string& channel);

  /// Whether the log has shown that what is open on `channel` is a transaction.
  [[nodiscard]] bool in_transaction(const std::string& channel) const;

  /// Those of its session that say what its names mean.
  void add_settings(AppStatement& statement, const std::string& channel) const;

  /// The level of the transaction that starts now, if the log has set any.
  std::optional<Isolation> take_isolation(const std::string& channel);

 private:
  struct SessionState {
    std::optional<bool> autocommit{};
    bool earlier_autocommit = true;  ///< What a script will have saved in a variable.
    bool begun = false;
    bool always_chains = false;
    bool has_table_locks = false;
    SharedText database{};
    bool ansi_quotes = false;
    std::optional<Isolation> isolation{};
    std::optional<Isolation> next_isolation{};
  };

  [[nodiscard]] const SessionState* find(const std::string& channel) const;
  SessionState& state_of(const std::string& channel);
  [[nodiscard]] bool is_alone(const Event& statement, const std::string& channel) const;
  [[nodiscard]] bool commits(const sql::Statement& control, const std::string& channel) const;
  /// Returns whether that commits.
  bool apply_settings(const sql::Statement& set, Logger logger, const std::string& channel);

  std::unordered_map<std::string, SessionState> sessions_;  ///< Those that have set something.
  std::optional<Isolation> last_isolation_;  ///< A pool sets up all its connections alike.
  bool orm_logs_begins_ = false;
};

/// A client may send several statements as one string. Where one of them steers the session, each
/// becomes an event of its own.
void split_scripts(std::vector<Event>& events);

}  // namespace unknot::workload
