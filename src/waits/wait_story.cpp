#include "waits/wait_story.hpp"

#include <fmt/core.h>

#include "cycle/fingerprint.hpp"
#include "locking/coverage.hpp"
#include "locking/metadata.hpp"
#include "model/text.hpp"
#include "story/wording.hpp"

namespace unknot::waits {
namespace {

std::string name_of(const Client& client) {
  if (client.thread_id) return fmt::format("thread {}", *client.thread_id);
  if (!client.trace.empty()) return "trace " + client.trace;
  return client.trx_id.empty() ? "a transaction with no trace" : "transaction " + client.trx_id;
}

/// By the record's dump, or else by what the statement asks for.
std::string target_of(const Waiter& waiter, const locking::LockModel& model) {
  if (waiter.kind == WaitKind::metadata) return "";
  if (const auto& lock = waiter.lock;
      lock && (lock->key() != nullptr || lock->on_supremum() || lock->kind == LockKind::table))
    return story::describe_target(*lock);
  const locking::WantedLock wanted = locking::wanted_by(
      model.plan(waiter.client.statement, model.session(), waiter.client.statement_cut));
  if (wanted.hints.empty()) return waiter.lock ? story::describe_target(*waiter.lock) : "";
  return locking::to_sql({locking::range_of(wanted.hints)}, model.catalog().table(wanted.table));
}

std::string headline_of(const LockWait& wait) {
  const Blocker& blocker = wait.blocker;
  const std::string table = wait.first().table.empty() ? "a table" : code(wait.first().table);
  const std::string name = name_of(blocker.client);
  if (wait.deadlock)
    return fmt::format("{} read {} and then wrote to it, while a change of that table waited", name,
                       table);
  const std::string waiters = counted(wait.waiters.size(), "session");
  const std::string lock =
      (wait.first().kind == WaitKind::row ? "a row lock on " : "the metadata lock of ") + table;
  if (blocker.evidence == Basis::unknown)
    return fmt::format("{} waited for {}; the blocker is unknown", waiters, lock);
  return fmt::format("{}{} blocked {} with {}", name,
                     blocker.idle == true ? ", idle in its transaction," : "", waiters, lock);
}

void add_claims_on_unknown(LockWait& wait) {
  const std::vector<Client>& others = wait.blocker.others;
  wait.claims.push_back({Basis::unknown, "who held the lock: no input shows it"});
  std::vector<std::string> names;
  std::vector<Source> sources;
  for (const Client& other : others) {
    names.push_back(name_of(other));
    if (sources.size() < 3) sources.push_back(other.source);
  }
  if (!names.empty())
    wait.claims.push_back({Basis::inferred, "it may have been " + join(names, " or "), sources});
  wait.to_capture.emplace_back(
      wait.first().kind == WaitKind::row
          ? "during the next wait: unknot analyze --host HOST, or SELECT * FROM "
            "sys.innodb_lock_waits"
          : "during the next wait: unknot analyze --host HOST, or SELECT * FROM "
            "sys.schema_table_lock_waits");
  wait.to_capture.emplace_back(
      "or every client's statements: the slow log with long_query_time = 0");
}

void add_claims_on_blocker(LockWait& wait) {
  const Blocker& blocker = wait.blocker;
  wait.claims.push_back({blocker.evidence,
                         fmt::format("{} is the {}: {}", name_of(blocker.client),
                                     wait.deadlock ? "victim" : "root blocker", blocker.reason),
                         {blocker.client.source}});
  for (const Client& other : blocker.others)
    wait.claims.push_back(
        {blocker.evidence, name_of(other) + " holds the lock too", {other.source}});
  if (!blocker.took_lock.empty()) {
    wait.claims.push_back({Basis::inferred,
                           "it took the lock with: " + shortened(squeezed(blocker.took_lock), 300),
                           {blocker.took_lock_source}});
    return;
  }
  wait.claims.push_back({Basis::unknown, "which of its statements took the lock"});
  wait.to_capture.emplace_back(
      "the blocker's earlier statements: performance_schema.events_statements_history while it is "
      "connected, the general log, or the slow log with long_query_time = 0");
}

void add_claims_on_xa(LockWait& wait) {
  std::vector<Client> clients = wait.blocker.others;
  clients.insert(clients.begin(), wait.blocker.client);
  const auto found = std::ranges::find_if(clients, &Client::is_detached_xa);
  if (found == clients.end()) return;
  wait.claims.push_back(
      {Basis::logged,
       name_of(*found) +
           " is a prepared XA transaction with no session, so KILL cannot end it. XA RECOVER lists "
           "it; its transaction manager decides between XA COMMIT and XA ROLLBACK",
       {found->source}});
}

void add_mechanism(LockWait& wait) {
  if (wait.deadlock) {
    wait.claims.push_back(
        {Basis::inferred,
         "the change waited for that transaction to end, and the write then had to queue behind "
         "the change. The server ends such a cycle with error 1213. It is not InnoDB's, so no "
         "setting makes InnoDB report it",
         {wait.first().client.source}});
  } else if (wait.first().kind == WaitKind::metadata && wait.waiters.size() > 1 &&
             wait.waiters[1].behind == 0U) {
    wait.claims.push_back(
        {Basis::inferred,
         name_of(wait.first().client) +
             " changes the table, and is not the root: it waits too, and every later statement on "
             "the table queues behind it",
         {wait.first().client.source}});
  }
}

}  // namespace

std::string fingerprint_of(const LockWait& wait, const Naming& naming) {
  const Blocker& blocker = wait.blocker;
  if (wait.deadlock) return cycle::fingerprint_of_statement(blocker.client.statement, naming);
  const std::string& statement =
      blocker.took_lock.empty() ? wait.first().client.statement : blocker.took_lock;
  return fingerprint_from(concat({wait.pattern(), " ", naming.table(wait.first().table), " ",
                                  cycle::fingerprint_of_statement(statement, naming)}));
}

void tell_story(LockWait& wait, const locking::LockModel& model) {
  for (Waiter& waiter : wait.waiters) waiter.target = target_of(waiter, model);
  wait.headline = headline_of(wait);
  if (wait.blocker.evidence == Basis::unknown) {
    add_claims_on_unknown(wait);
  } else {
    add_claims_on_blocker(wait);
  }
  add_claims_on_xa(wait);
  add_mechanism(wait);
  const bool is_sure = wait.blocker.is_singled_out || !wait.blocker.took_lock.empty();
  if (!wait.blocker.still_open || !wait.blocker.client.thread_id || !is_sure) return;
  wait.kill = fmt::format("KILL {};", *wait.blocker.client.thread_id);
  for (const Client& other : wait.blocker.others) {
    if (other.thread_id) wait.kill += fmt::format(" KILL {};", *other.thread_id);
  }
}

}  // namespace unknot::waits
