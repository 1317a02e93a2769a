#include "workload/census.hpp"

namespace unknot::workload {

void Census::count(const AppTransaction& transaction) {
  if (transaction.framework != Framework::unknown) framework_ = transaction.framework;
  if (transaction.bounds != Basis::unknown || transaction.statements.size() == 1)
    return count_whole(transaction);
  AppTransaction alone = transaction;
  for (const AppStatement& statement : transaction.statements) {
    alone.statements = {statement};
    count_whole(alone);
  }
}

void Census::count_whole(const AppTransaction& transaction) {
  saw_a_transaction_ |= transaction.bounds != Basis::unknown;
  const locking::Session session = model_.session({transaction.isolation});
  std::vector<locking::PlannedStatement> planned;
  for (const AppStatement& sent : transaction.statements) {
    planned.push_back(model_.plan(sent, session));
    if (!transaction.message_id.empty())
      sent_for_messages_.insert(planned.back().statement.shared()->shape);
  }
  const bool is_of_a_server = is_server(transaction.logger) && !is_binlog(transaction.logger);
  (is_of_a_server ? of_servers_ : of_applications_).add(transaction, planned);
}

/// A server's log has the same statements as an application's, and knows better where a
/// transaction ends.
std::vector<Kind> Census::kinds() const {
  std::vector<Kind> kinds = of_servers_.kinds();
  if (kinds.empty()) return of_applications_.kinds();
  for (Kind& kind : kinds) {
    kind.framework = framework_;
    kind.handles_messages = std::ranges::any_of(kind.forms[0].statements, [this](const auto& own) {
      return sent_for_messages_.contains(model_.prepare(own.example.sql).shared()->shape);
    });
  }
  return kinds;
}

}  // namespace unknot::workload
