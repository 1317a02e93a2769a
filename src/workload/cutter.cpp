#include "workload/cutter.hpp"

#include <utility>

#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/prepared.hpp"

namespace unknot::workload {
namespace {

using sql::Command;

/// Empty unless it is several statements, of which some steer the session.
std::vector<Event> parts_of(const Event& event) {
  if (!contains(event.sql, ";")) return {};
  std::vector<Event> parts;
  bool steers = false;
  for (const std::string_view text : sql::split_statements(event.sql)) {
    const std::optional<sql::Statement> command = sql::command_in(text);
    // The rest may be the body of what it creates or runs.
    if (command && (command->command == Command::opaque ||
                    (command->command == Command::ddl && contains(lowered(text), "begin"))))
      return {};
    steers |= command && !sql::is_work(*command);
    Event& part = parts.emplace_back(event);
    part.sql = text;
    part.kind = event.kind == EventKind::sending ? event.kind : EventKind::statement;
    if (command && command->command == Command::commit) part.kind = EventKind::commit;
    if (command && command->command == Command::rollback) part.kind = EventKind::rollback;
    // The server stops at the one that fails, and a log does not say which that was.
    part.met_duplicate = false;
  }
  return steers && parts.size() > 1 ? parts : std::vector<Event>();
}

}  // namespace

Cut Cutter::follow(const Event& statement, const std::string& channel) {
  const std::optional<sql::Statement> control =
      statement.sql.empty() ? std::nullopt : sql::command_in(statement.sql);
  if (control && commits(*control, channel)) {
    SessionState& session = state_of(channel);
    session.has_table_locks = control->locks_tables.value_or(session.has_table_locks &&
                                                             control->command != Command::begin);
    session.begun = control->command == Command::begin;
    if (session.begun && !session.autocommit) session.autocommit = true;
    orm_logs_begins_ |= session.begun && statement.logger == Logger::orm;
    return sql::is_work(*control) ? Cut::alone : Cut::begins;
  }
  if (control && apply_settings(*control, statement.logger, channel)) return Cut::begins;
  if (control && control->command == Command::savepoint)
    return control->undoes ? Cut::undoes : Cut::saves;
  if (control && !sql::is_work(*control)) return Cut::passes;
  return is_alone(statement, channel) ? Cut::alone : Cut::work;
}

bool Cutter::commits(const sql::Statement& control, const std::string& channel) const {
  const SessionState* session = find(channel);
  return control.command == Command::begin || control.command == Command::ddl ||
         (control.locks_tables == false && session != nullptr && session->has_table_locks);
}

/// A server commits when autocommit goes from off to on. When it goes off, what came before was no
/// transaction.
bool Cutter::apply_settings(const sql::Statement& set, Logger logger, const std::string& channel) {
  if (!set.autocommit && !set.restores_autocommit && !set.isolation && !set.ansi_quotes &&
      !set.always_chains && set.database.empty())
    return false;
  SessionState& session = state_of(channel);
  if (!set.database.empty()) session.database = set.database;
  session.always_chains = set.always_chains.value_or(session.always_chains);
  session.ansi_quotes = set.ansi_quotes.value_or(session.ansi_quotes);
  if (set.isolation)
    (set.next_transaction_only ? session.next_isolation : session.isolation) = set.isolation;
  if (set.isolation && !set.next_transaction_only && !is_server(logger))
    last_isolation_ = set.isolation;
  if (!set.autocommit && !set.restores_autocommit) return false;
  const bool is_on = set.autocommit.value_or(session.earlier_autocommit);
  const bool was_off = std::exchange(session.autocommit, is_on) == false;
  session.earlier_autocommit = !was_off;
  if (was_off && is_on) session.begun = false;
  return was_off ? is_on : !session.begun;
}

const Cutter::SessionState* Cutter::find(const std::string& channel) const {
  const auto found = sessions_.empty() ? sessions_.end() : sessions_.find(channel);
  return found == sessions_.end() ? nullptr : &found->second;
}

Cutter::SessionState& Cutter::state_of(const std::string& channel) {
  constexpr std::size_t max_connections = 20'000;
  if (sessions_.size() == max_connections) sessions_.clear();
  return sessions_[channel];
}

/// A window on a log may open in the middle of a transaction, so it takes a line that says more.
bool Cutter::is_alone(const Event& statement, const std::string& channel) const {
  if (is_jdbc(statement.logger) || is_binlog(statement.logger)) return false;
  if (const SessionState* session = find(channel))
    return session->autocommit == true && !session->begun;
  return orm_logs_begins_ && statement.connection.empty();
}

void Cutter::end(const Event& event, const std::string& channel) {
  if (event.kind == EventKind::disconnect) sessions_.erase(channel);
  const SessionState* session = find(channel);
  const bool is_asked_for = event.kind == EventKind::commit || event.kind == EventKind::rollback;
  bool chains = is_asked_for && session != nullptr && session->always_chains;
  if (contains(lowered(event.sql), "chain"))
    chains = sql::parse_statement(event.sql).chains.value_or(chains);
  if (chains || session != nullptr) state_of(channel).begun = chains;
}

bool Cutter::in_transaction(const std::string& channel) const {
  const SessionState* session = find(channel);
  return session != nullptr && (session->begun || session->autocommit == false);
}

void Cutter::add_settings(AppStatement& statement, const std::string& channel) const {
  const SessionState* session = find(channel);
  if (session == nullptr) return;
  statement.ansi_quotes = session->ansi_quotes;
  statement.database = session->database;
}

std::optional<Isolation> Cutter::take_isolation(const std::string& channel) {
  if (find(channel) == nullptr) return last_isolation_;
  SessionState& session = state_of(channel);
  if (session.next_isolation) return std::exchange(session.next_isolation, std::nullopt);
  return session.isolation ? session.isolation : last_isolation_;
}

void split_scripts(std::vector<Event>& events) {
  const auto is_a_script = [](const Event& event) { return !parts_of(event).empty(); };
  if (std::ranges::none_of(events, is_a_script)) return;
  for (Event& event : std::exchange(events, {})) {
    std::vector<Event> parts = parts_of(event);
    if (parts.empty()) parts.push_back(std::move(event));
    append(events, std::move(parts));
  }
}

}  // namespace unknot::workload
