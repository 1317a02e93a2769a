#include "analysis/cutter.hpp"

#include <utility>

#include "sql/prepared.hpp"

namespace unknot::analysis {

bool Cutter::begins(const Event& statement) {
  constexpr std::size_t max_connections = 20'000;
  const std::optional<sql::Statement> control = sql::command_in(statement.sql);
  if (!control) return false;
  if (!control->autocommit && !control->isolation)
    return control->command == sql::Command::begin || control->command == sql::Command::ddl;
  if (connections_.size() == max_connections) connections_.clear();
  Connection& connection = connections_[statement.channel()];
  if (control->isolation && control->next_transaction_only) {
    connection.next_isolation = control->isolation;
  } else if (control->isolation) {
    last_isolation_ = connection.isolation = control->isolation;
  }
  if (!control->autocommit) return false;
  // Turning it off once more commits nothing.
  return std::exchange(connection.autocommit, *control->autocommit) || *control->autocommit;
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
