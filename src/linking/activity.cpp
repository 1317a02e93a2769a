#include "linking/activity.hpp"

#include <algorithm>

#include "linking/appenders.hpp"
#include "linking/assembler.hpp"
#include "linking/bare_logs.hpp"
#include "sql/signature.hpp"

namespace unknot::linking {
namespace {

bool has_event(const AppLog& log, bool (*wanted)(const Event&)) {
  return std::ranges::any_of(log.events, wanted);
}

/// A bare spy.log repeats the statements that MyBatis logs, but without their threads and traces.
void drop_doubled_statements(std::vector<AppLog>& logs) {
  const auto has_only_mybatis = [](const AppLog& log) {
    return !has_event(log, [](const Event& e) {
      return e.logger == Logger::p6spy && !e.thread.empty();
    }) && has_event(log, [](const Event& e) { return e.kind == EventKind::sending; });
  };
  if (std::ranges::none_of(logs, has_only_mybatis)) return;
  for (AppLog& log : logs) {
    std::erase_if(log.events, [](const Event& event) {
      return event.logger == Logger::p6spy && event.thread.empty();
    });
  }
  std::erase_if(logs, [](const AppLog& log) { return log.events.empty(); });
}

/// A consumer's own word stands, unless it deadlocked and committed nothing afterwards.
void settle_outcomes(Activity& activity) {
  std::vector<const AppTransaction*> deciding(activity.deliveries.size());
  for (const AppTransaction& transaction : activity.transactions) {
    if (!transaction.delivery || (!transaction.error && transaction.ending == Ending::unknown))
      continue;
    const AppTransaction*& earlier = deciding[*transaction.delivery];
    const auto repeats_the_work = [&] {
      return std::ranges::any_of(transaction.statements, [&](const AppStatement& statement) {
        return error_fits({.sql = sql::without_values(earlier->statements.back().sql)}, statement);
      });
    };
    if (earlier == nullptr || !earlier->error || repeats_the_work()) earlier = &transaction;
  }
  for (std::size_t i = 0; i < deciding.size(); ++i) {
    Delivery& delivery = activity.deliveries[i];
    const AppTransaction* last = deciding[i];
    if (last == nullptr) continue;
    if (last->error) {
      delivery.outcome = Outcome::deadlocked;
      delivery.outcome_source = last->error->source;
    } else if (delivery.outcome != Outcome::failed) {
      delivery.outcome = last->ending == Ending::commit ? Outcome::succeeded : Outcome::rolled_back;
      delivery.outcome_source = last->end_source;
    }
  }
}

}  // namespace

const std::vector<locking::PlannedStatement>& Activity::planned(std::size_t transaction) const {
  const auto [entry, is_new] = plans.try_emplace(transaction);
  if (is_new) {
    locking::Session own = session;
    if (!own.isolation) own.isolation = transactions[transaction].isolation;
    for (const AppStatement& statement : transactions[transaction].statements) {
      entry->second.push_back(model.plan(statement, own));
    }
  }
  return entry->second;
}

Activity rebuild_activity(InstanceLog log, const locking::LockModel& model,
                          locking::Session session) {
  Activity activity{model, std::move(session), {log.instance}};
  assemble(std::move(log.events), activity);
  return activity;
}

Activity rebuild_activity(std::vector<AppLog> logs, const locking::LockModel& model,
                          locking::Session session) {
  drop_doubled_statements(logs);
  Activity activity{model, std::move(session)};
  for (InstanceLog& log : merge_appenders(join_rotated(std::move(logs)))) {
    activity.instances.push_back(log.instance);
    assemble(std::move(log.events), activity);
  }
  tie_bare_logs(activity);
  settle_outcomes(activity);
  return activity;
}

bool is_last(const AppTransaction& transaction, std::size_t position) {
  const int batch = transaction.statements[position].batch;
  return position + 1 == transaction.statements.size() ||
         (batch != 0 && batch == transaction.statements.back().batch);
}

bool error_fits(const VictimError& error, const AppStatement& statement) {
  return error.sql.empty() || statement.sql.empty() ||
         sql::same_statement(sql::signature_of(error.sql), false, sql::signature_of(statement.sql));
}

}  // namespace unknot::linking
