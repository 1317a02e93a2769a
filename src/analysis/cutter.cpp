#include "analysis/cutter.hpp"

#include <utility>

#include "sql/prepared.hpp"

namespace unknot::analysis {

std::optional<Cut> Cutter::follow(const Event& statement) {
  constexpr std::size_t max_connections = 20'000;
  const std::optional<sql::Statement> control =
      statement.sql.empty() ? std::nullopt : sql::command_in(statement.sql);
  if (!control || control->command == sql::Command::opaque ||
      control->command == sql::Command::none)
    return is_alone(statement) ? std::optional(Cut::alone) : std::nullopt;
  const bool commits =
      control->command == sql::Command::begin || control->command == sql::Command::ddl;
  const std::optional<Cut> otherwise =
      is_jdbc(statement.logger) ? std::nullopt : std::optional(Cut::passes);
  if (!commits && !control->autocommit && !control->isolation) return otherwise;

  if (connections_.size() == max_connections) connections_.clear();
  Connection& connection = connections_[statement.channel()];
  if (control->isolation && control->next_transaction_only) {
    connection.next_isolation = control->isolation;
  } else if (control->isolation) {
    connection.isolation = control->isolation;
    if (!is_server(statement.logger)) last_isolation_ = control->isolation;
  }
  if (control->autocommit) {
    // Turning it off once more commits nothing.
    if (std::exchange(connection.autocommit, control->autocommit) == false && !*control->autocommit)
      return otherwise;
  } else if (!commits) {
    return otherwise;
  }
  connection.begun = control->command == sql::Command::begin;
  if (connection.begun && !connection.autocommit) connection.autocommit = true;
  orm_logs_begins_ |= connection.begun && statement.logger == Logger::orm;
  return Cut::begins;
}

/// A window on a log may open in the middle of a transaction, so it takes a line that says more.
bool Cutter::is_alone(const Event& statement) const {
  if (is_jdbc(statement.logger) || is_binlog(statement.logger)) return false;
  const auto found = connections_.find(statement.channel());
  if (found != connections_.end()) return found->second.autocommit == true && !found->second.begun;
  return orm_logs_begins_ && statement.connection.empty();
}

void Cutter::end(const std::string& channel) {
  if (connections_.empty()) return;
  if (const auto found = connections_.find(channel); found != connections_.end())
    found->second.begun = false;
}

bool Cutter::in_transaction(const std::string& channel) const {
  const auto found = connections_.find(channel);
  return found != connections_.end() && (found->second.begun || found->second.autocommit == false);
}

std::optional<Isolation> Cutter::isolation_on(const std::string& channel, bool ended) {
  const auto found = connections_.empty() ? connections_.end() : connections_.find(channel);
  if (found == connections_.end()) return last_isolation_;
  if (const auto once = found->second.next_isolation) {
    if (ended) found->second.next_isolation.reset();
    return once;
  }
  return found->second.isolation ? found->second.isolation : last_isolation_;
}

}  // namespace unknot::analysis
