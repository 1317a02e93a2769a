#include "remedy/wait_advice.hpp"

#include <fmt/core.h>

#include "locking/metadata.hpp"
#include "model/text.hpp"
#include "sql/token.hpp"

namespace unknot::remedy {
namespace {

Advice with_sql(Advice advice, const std::string& text) {
  advice.sql = advice.code = text;
  advice.language = "sql";
  return advice;
}

Advice end_idle_transaction(const LockWait& wait) {
  const std::uint64_t changed = wait.blocker.rows_changed.value_or(0);
  return {
      .id = "end_idle_transaction",
      .title = "end the idle transaction",
      .summary = "have the blocker's application commit or roll back, or else end its connection",
      .cost = fmt::format("KILL rolls back {}, and its application gets an error",
                          changed > 0 ? "its " + counted(changed, "change") : "all of its work"),
      .caveat = wait.blocker.evidence == Basis::logged
                    ? ""
                    : "the blocker is inferred, so check it before you end it"};
}

Advice move_slow_call() {
  return {
      .id = "move_slow_call",
      .title = "take the slow call out of the transaction",
      .summary = "take the slow call out of the blocker's transaction, or take the lock after it",
      .cost = "the call and the writes no longer succeed or fail together"};
}

Advice work_in_chunks() {
  return {.id = "work_in_chunks",
          .title = "commit the work in chunks",
          .summary = "do the blocker's work a few hundred rows at a time, and commit after each",
          .cost = "the work is no longer all-or-nothing, and has to be able to resume"};
}

Advice short_lock_wait_timeout(const LockWait& wait) {
  Advice advice{.id = "short_lock_wait_timeout",
                .title = "give the ALTER a short timeout",
                .summary = "let the change of the table give up after a second, and try it again",
                .cost = "the change may need several tries"};
  const Client& change = wait.first().client;
  if (wait.deadlock) {
    advice.caveat = "this deadlock can still happen within that second, so keep a retry";
  } else if (wait.blocker.still_open && change.thread_id &&
             locking::changes_schema(change.statement)) {
    advice.summary = fmt::format("free the queue with KILL QUERY {}; then {}", *change.thread_id,
                                 advice.summary);
  }
  return with_sql(std::move(advice), "SET SESSION lock_wait_timeout = 1;");
}

/// A statement that reads the whole table locks the whole table.
std::optional<Advice> add_index(const locking::Plan& plan) {
  for (const locking::Access& access : plan.accesses) {
    if (!access.mode || access.definition == nullptr || access.search != locking::Search::scan ||
        access.filter.size() != 1)
      continue;
    locking::KeyRange conditions = access.filter[0];
    std::ranges::stable_partition(conditions, &locking::Comparison::is_equality);
    std::vector<std::string> columns;
    for (const locking::Comparison& condition : conditions) {
      const Column* column = access.definition->column(condition.column);
      if (column == nullptr || condition.converts) continue;
      add_once(columns, sql::quote_name(column->name));
      if (!condition.is_equality()) break;
    }
    if (columns.empty()) continue;
    return with_sql({.id = "add_index",
                     .title = "add an index",
                     .summary = fmt::format("index {}, so that only the rows that match are locked",
                                            code(access.definition->name)),
                     .cost = "one more index to build, and to keep up on each write"},
                    fmt::format("ALTER TABLE {} ADD INDEX ({});",
                                sql::quote_name(access.definition->name), join(columns, ", ")));
  }
  return std::nullopt;
}

}  // namespace

std::vector<Advice> advise(const LockWait& wait, const locking::LockModel& model) {
  constexpr std::uint64_t many_rows = 1000;
  const Blocker& blocker = wait.blocker;
  const std::string& statement =
      blocker.took_lock.empty() ? blocker.client.statement : blocker.took_lock;
  const bool is_known = blocker.evidence != Basis::unknown && !wait.deadlock;
  const bool is_on_rows = wait.first().kind == WaitKind::row;
  std::vector<Advice> all;
  if (blocker.idle == true && !wait.kill.empty()) all.push_back(end_idle_transaction(wait));
  for (const std::string& text : {statement, wait.first().client.statement}) {
    std::optional<Advice> index = add_index(*model.plan(text, model.session()).plan);
    if (is_on_rows && index && std::ranges::find(all, index->id, &Advice::id) == all.end())
      all.push_back(std::move(*index));
  }
  if (locking::changes_schema(wait.first().client.statement) || locking::changes_schema(statement))
    all.push_back(short_lock_wait_timeout(wait));
  if (!is_known || locking::changes_schema(statement)) return all;
  if (blocker.idle != false) all.push_back(move_slow_call());
  if (is_on_rows && (blocker.idle == false || blocker.rows_locked >= many_rows))
    all.push_back(work_in_chunks());
  return all;
}

}  // namespace unknot::remedy
