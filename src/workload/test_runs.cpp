#include "workload/test_runs.hpp"

#include "model/text.hpp"
#include "sql/token.hpp"

namespace unknot::workload {
namespace {

using Statements = std::span<const AppStatement>;

bool starts_with_any(const AppStatement& statement, std::initializer_list<std::string_view> verbs) {
  sql::Tokenizer tokenizer(statement.sql);
  sql::Token token;
  while (tokenizer.next(token) && token.kind == sql::TokenKind::comment) continue;
  return token.is_any(verbs);
}

AppTransaction part_of(const AppTransaction& heading, Statements statements,
                       bool is_a_transaction) {
  AppTransaction part = heading;
  part.statements.assign(statements.begin(), statements.end());
  part.bounds = is_a_transaction ? Basis::logged : Basis::unknown;
  part.ending = Ending::commit;
  return part;
}

/// What stands outside them is sent with autocommit.
std::vector<AppTransaction> by_savepoints(const AppTransaction& heading, Statements rest) {
  std::vector<AppTransaction> parts;
  while (!rest.empty()) {
    const Statements own(rest.begin(), std::ranges::find_if(rest, [&](const AppStatement& next) {
                           return next.savepoint != rest[0].savepoint;
                         }));
    parts.push_back(part_of(heading, own, own[0].savepoint != 0));
    rest = rest.subspan(own.size());
  }
  return parts;
}

/// The fixtures are the rows that it puts in before it locks any.
std::vector<AppTransaction> after_fixtures(const AppTransaction& heading, Statements all) {
  std::size_t end = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (starts_with_any(all[i], {"insert"})) {
      end = i + 1;
    } else if (end > 0 || !starts_with_any(all[i], {"select"})) {
      break;
    }
  }
  if (end == 0 || end == all.size()) return {};
  return {part_of(heading, all.first(end), false), part_of(heading, all.subspan(end), true)};
}

}  // namespace

std::vector<AppTransaction> TestRuns::unwrap(const AppTransaction& transaction) {
  constexpr std::size_t rollbacks_for_a_commit = 4;
  const auto updates = [](const AppStatement& own) { return starts_with_any(own, {"update"}); };
  if (transaction.ending == Ending::commit && commits_ <= rollbacks_)
    commits_ += std::ranges::any_of(transaction.statements, updates) ? 1 : 0;
  if (transaction.ending != Ending::rollback || transaction.error ||
      ++rollbacks_ <= rollbacks_for_a_commit * commits_)
    return {};
  AppTransaction heading = transaction;
  heading.statements.clear();
  return transaction.has_savepoints ? by_savepoints(heading, transaction.statements)
                                    : after_fixtures(heading, transaction.statements);
}

}  // namespace unknot::workload
