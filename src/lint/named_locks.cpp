#include "lint/named_locks.hpp"

#include "model/text.hpp"
#include "sql/token.hpp"

namespace unknot::lint {
namespace {

bool may_name_a_lock(const AppStatement& statement) {
  return contains(statement.sql, "_LOCK") || contains(statement.sql, "_lock");
}

}  // namespace

void NamedLocks::follow(const AppStatement& statement, std::vector<Held>& held) {
  const std::vector<sql::Token> tokens = sql::tokenize(statement.sql);
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (!tokens[i + 1].is("(")) continue;
    const std::string name(tokens[i + 2].text);
    if (tokens[i].is("release_all_locks")) held.clear();
    if (tokens[i].is_any({"get_lock", "release_lock"}))
      std::erase_if(held, [&](const Held& lock) { return lock.name == name; });
    if (tokens[i].is("get_lock")) held.push_back({name, statement});
  }
}

void NamedLocks::carry_into(AppTransaction& transaction) {
  // One that is kept longer is of a whole process or a test run, and keeps no transactions apart.
  constexpr std::size_t max_uses = 20;
  constexpr std::size_t max_sessions = 20'000;
  std::vector<AppStatement>& statements = transaction.statements;
  if (by_session_.empty() && std::ranges::none_of(statements, may_name_a_lock)) return;
  if (by_session_.size() == max_sessions) by_session_.clear();
  const std::string session =
      concat({std::to_string(transaction.server_thread), " ", transaction.connection});
  std::vector<Held>& held = by_session_[session];
  std::erase_if(held, [](const Held& lock) { return lock.uses == max_uses; });
  std::vector<AppStatement> earlier;
  for (Held& lock : held) {
    earlier.push_back(lock.statement);
    ++lock.uses;
  }
  for (const AppStatement& statement : statements) {
    if (may_name_a_lock(statement)) follow(statement, held);
  }
  if (held.empty()) by_session_.erase(session);
  if (transaction.bounds != Basis::unknown)
    statements.insert(statements.begin(), earlier.begin(), earlier.end());
}

}  // namespace unknot::lint
