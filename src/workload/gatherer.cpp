#include "workload/gatherer.hpp"

#include <map>
#include <ranges>

#include "sql/token.hpp"
#include "workload/batches.hpp"
#include "workload/comments.hpp"

namespace unknot::workload {
namespace {

/// Whether the last statement is like an INSERT just before it that met a duplicate.
bool is_another_try(std::span<const AppStatement> statements) {
  constexpr std::size_t reach = 4;
  const std::string_view last = statements.back().sql;
  const std::string_view start = last.substr(0, last.find(')'));
  return std::ranges::any_of(statements.last(std::min(statements.size(), reach)),
                             [&](const AppStatement& earlier) {
                               return earlier.met_duplicate && earlier.sql.starts_with(start);
                             });
}

}  // namespace

void Gatherer::prepare(std::vector<Event>& events) {
  split_scripts(events);
  for (auto event = events.begin(); event != events.end() && !(has_p6spy_ && logs_commits_);
       ++event) {
    has_p6spy_ |= event->logger == Logger::p6spy && !event->sql.empty();
    logs_commits_ |= event->kind == EventKind::commit;
  }
}

bool Gatherer::is_statement(const Event& event) const {
  return event.kind == EventKind::statement || event.kind == EventKind::batch ||
         (event.kind == EventKind::sending && !has_p6spy_);
}

Gatherer::Placed Gatherer::add_statement(Event& event, const std::string& channel, Micros now) {
  constexpr std::size_t usual_statements = 6;  // Of a transaction that has more than one.
  const bool was_transaction = !is_jdbc(event.logger) && cutter_.in_transaction(channel);
  Placed placed{cutter_.follow(event, channel)};
  auto open = open_.find(channel);
  if (open != open_.end() && placed.cut >= Cut::saves) follow_savepoint(open->second, placed.cut);
  if (placed.cut >= Cut::saves) mark_savepoint(event.sql, channel, placed.cut);
  // p6spy's statements are counted as it shows them, those that steer the session among them.
  if (placed.cut >= Cut::passes && !is_jdbc(event.logger)) return placed;

  if (open != open_.end()) {
    AppTransaction& current = *open->second.transaction;
    const bool commits = placed.cut == Cut::begins || placed.cut == Cut::alone;
    if (commits && was_transaction) {
      current.bounds = Basis::logged;
      current.ending = Ending::commit;
      current.end_time = now;
      current.end_source = event.source;
    }
    if (commits || current.thread != event.thread || current.trace != event.trace) {
      close(channel);
      open = open_.end();
    }
  }
  if (placed.cut == Cut::begins) return placed;

  placed.is_first = open == open_.end();
  if (placed.is_first) open = open_.emplace(channel, Open{begin(event, channel)}).first;
  open->second.last_used = ++statements_;
  placed.transaction = open->second.transaction;
  AppTransaction& transaction = *placed.transaction;
  if (placed.cut == Cut::passes && !placed.is_first) {
    if (const auto level = cutter_.take_isolation(channel)) transaction.isolation = level;
  }
  transaction.start_certain |= placed.cut == Cut::alone;
  transaction.logger = std::max(transaction.logger, event.logger);
  if (transaction.statements.size() == 1) transaction.statements.reserve(usual_statements);
  cutter_.add_settings(transaction.statements.emplace_back(statement_of(event, now)), channel);
  return placed;
}

/// An ORM puts a savepoint around an INSERT that may meet a duplicate, and goes back to it if it
/// does. Few logs have the error itself.
void Gatherer::follow_savepoint(Open& open, Cut cut) {
  std::vector<AppStatement>& statements = open.transaction->statements;
  if (!statements.empty() && open.saved_at == statements.size() - 1)
    statements.back().has_a_savepoint = true;
  if (cut == Cut::undoes && !statements.empty() &&
      equal_ignoring_case(trim(statements.back().sql).substr(0, 6), "insert"))
    statements.back().met_duplicate |=
        open.saved_at == statements.size() - 1 || is_another_try(statements);
  open.saved_at = statements.size() + (is_jdbc(open.transaction->logger) ? 1 : 0);
}

void Gatherer::mark_savepoint(std::string_view command, const std::string& channel, Cut cut) {
  constexpr std::size_t max_depth = 100;
  const std::vector<sql::Token> words = sql::tokenize(command);
  const std::string name = (words.back().is(";") ? words.end()[-2] : words.back()).unquoted();
  AppTransaction* transaction = open_on(channel);
  std::vector<Savepoint>& stack = savepoints_[channel];
  if (words[0].is("savepoint")) {
    if (stack.size() < max_depth)
      stack.push_back({name, transaction != nullptr ? transaction->statements.size() : 0});
    return;
  }
  const auto ended = std::ranges::find(stack, name, &Savepoint::name);
  if (ended == stack.end()) return;
  if (transaction != nullptr) {
    transaction->has_savepoints = true;
    ++releases_;
    for (std::size_t i = ended->first; cut != Cut::undoes && i < transaction->statements.size();
         ++i)
      transaction->statements[i].savepoint = releases_;
  }
  stack.erase(ended, stack.end());
}

std::shared_ptr<AppTransaction> Gatherer::begin(const Event& event, const std::string& channel) {
  auto transaction = std::make_shared<AppTransaction>();
  transaction->logger = event.logger;
  transaction->framework = event.framework;
  transaction->server_thread = event.server_thread;
  transaction->connection = event.connection;
  transaction->thread = event.thread;
  transaction->trace = event.trace;
  transaction->start_certain = is_jdbc(event.logger) ? logs_commits_ && !event.thread.empty()
                                                     : cutter_.in_transaction(channel);
  transaction->isolation = cutter_.take_isolation(channel);
  return transaction;
}

/// Statements that only a disconnection ends each committed by themselves.
void Gatherer::end(const Event& event, const std::string& channel, Micros now) {
  const bool was_transaction =
      event.kind != EventKind::disconnect || cutter_.in_transaction(channel);
  cutter_.end(event, channel);
  AppTransaction* transaction = open_on(channel);
  if (transaction == nullptr) return;
  if (was_transaction) transaction->bounds = Basis::logged;
  if (event.kind != EventKind::deadlock && agree(transaction->thread, event.thread) &&
      agree(transaction->trace, event.trace)) {
    if (event.kind == EventKind::commit) transaction->ending = Ending::commit;
    if (event.kind == EventKind::rollback) transaction->ending = Ending::rollback;
    transaction->end_time = now;
    transaction->end_source = event.source;
  }
  close(channel);
}

void Gatherer::close(const std::string& channel) {
  const auto node = open_.extract(channel);
  if (!savepoints_.empty()) savepoints_.erase(channel);
  if (!node.empty() && on_close_) on_close_(*node.mapped().transaction);
}

void Gatherer::close_oldest(std::size_t count) {
  std::map<std::size_t, std::string> by_age;
  for (const auto& [channel, open] : open_) by_age[open.last_used] = channel;
  for (const std::string& channel : by_age | std::views::values) {
    if (count-- == 0) return;
    open_on(channel)->left_open = true;
    close(channel);
  }
}

void Gatherer::forget() {
  open_.clear();
  savepoints_.clear();
  cutter_ = {};
}

AppTransaction* Gatherer::open_on(const std::string& channel) const {
  const auto open = open_.find(channel);
  return open == open_.end() ? nullptr : open->second.transaction.get();
}

AppStatement statement_of(Event& event, Micros now) {
  const bool sending = event.kind == EventKind::sending;
  return {.sql = std::move(event.sql),
          .start = now - event.elapsed,
          .end = now,
          .end_exact = !sending,
          .returned = !sending,
          .batch = event.kind == EventKind::batch ? 1 : 0,
          .source = event.source,
          .lock_time = event.lock_time,
          .met_duplicate = event.met_duplicate};
}

void complete(AppTransaction& transaction) {
  if (transaction.trace.empty()) transaction.trace = trace_in_comments(transaction.statements);
  resolve_batches(transaction.statements);
}

}  // namespace unknot::workload
