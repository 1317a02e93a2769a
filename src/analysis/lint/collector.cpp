#include "analysis/lint/collector.hpp"

#include <span>
#include <utility>

#include "analysis/linking/batches.hpp"
#include "analysis/linking/comments.hpp"
#include "sql/outline.hpp"
#include "sql/prepared.hpp"

namespace unknot::analysis::lint {

void Collector::add(AppLog log) {
  Stream& stream = streams_[log.stream];
  for (const Event& event : log.events) {
    stream.has_p6spy |= event.logger == Logger::p6spy && !event.sql.empty();
    stream.logs_commits |= event.kind == EventKind::commit;
  }
  for (Event& event : log.events) add(stream, event);
}

void Collector::flush() {
  for (auto& [name, stream] : streams_) {
    std::map<std::size_t, std::string> by_age;
    for (const auto& [channel, open] : stream.open) by_age[open.last_used] = channel;
    for (const auto& entry : by_age) close(stream, entry.second, false);
  }
  streams_.clear();
}

void Collector::add(Stream& stream, Event& event) {
  switch (event.kind) {
    case EventKind::sending:
      if (!stream.has_p6spy) add_statement(stream, event);
      break;
    case EventKind::statement:
    case EventKind::batch: add_statement(stream, event); break;
    case EventKind::commit:
    case EventKind::rollback:
    case EventKind::end:
      saw_an_end_ = true;
      stream.cutter.end(event.channel());
      close(stream, event.channel(), true);
      break;
    case EventKind::received:
    case EventKind::consumed:
    case EventKind::failed: change_message(stream, event); break;
    case EventKind::deadlock: close(stream, stream.threads[event.thread].channel, true); break;
    case EventKind::returned:
    case EventKind::timeout:
    case EventKind::thread_id:
    case EventKind::gap: break;
  }
}

void Collector::add_statement(Stream& stream, Event& event) {
  const std::string channel = event.channel();
  auto open = stream.open.find(channel);
  const LoggedTransaction* current =
      open == stream.open.end() ? nullptr : &open->second.transaction;
  const bool was_transaction = !is_jdbc(event.logger) && stream.cutter.in_transaction(channel);
  const Cut cut = stream.cutter.cut(event, current);
  if (cut == Cut::passes || (event.sql.empty() && !is_jdbc(event.logger))) return;
  if (current != nullptr) {
    const bool full = current->statements.size() == max_statements;
    cut_short_ += full && stream.logs_commits ? 1 : 0;
    if (full || cut != Cut::joins) {
      close(stream, channel, was_transaction && cut == Cut::begins);
      open = stream.open.end();
    }
  }
  if (cut == Cut::begins && !is_jdbc(event.logger)) return;
  if (open == stream.open.end())
    open = stream.open.emplace(channel, Open{begin(stream, event, channel)}).first;
  open->second.last_used = ++statements_;
  const Micros end = event.time.value_or(Micros{});
  open_bytes_ += open->second.transaction.statements
                     .emplace_back(AppStatement{.sql = std::move(event.sql),
                                                .start = end - event.elapsed,
                                                .end = end,
                                                .batch = event.kind == EventKind::batch ? 1 : 0,
                                                .source = event.source})
                     .bytes();
  if (open_ > max_open || open_bytes_ > max_open_bytes) close_the_idle();
}

/// Outside a transaction a pool may give each statement another connection. So the plain reads that
/// a trace has just made on one count for what it does on the next.
LoggedTransaction Collector::begin(Stream& stream, const Event& event, const std::string& channel) {
  constexpr std::size_t carried = 8;
  Thread& thread = stream.threads[event.thread];
  LoggedTransaction transaction{event.thread, event.trace};
  transaction.statements.reserve(carried);
  if (!event.thread.empty()) transaction.message_id = thread.message_id;
  if (!stream.logs_commits && !is_server(event.logger) &&
      (!event.trace.empty() || (thread.has_message && !event.thread.empty())))
    transaction.bounds = Basis::inferred;
  const auto previous = stream.open.find(std::exchange(thread.channel, channel));
  if (previous != stream.open.end() && !event.trace.empty() &&
      previous->second.transaction.trace == event.trace) {
    const std::span earlier(previous->second.transaction.statements);
    for (const AppStatement& statement : earlier.last(std::min(earlier.size(), carried))) {
      const sql::Prepared sent(statement.sql);
      if (sent.tree().verb == sql::Verb::select &&
          sql::read_lock_of(sent.tree()) == sql::ReadLock::none)
        open_bytes_ += transaction.statements.emplace_back(statement).bytes();
    }
  }
  ++open_;
  return transaction;
}

void Collector::change_message(Stream& stream, const Event& event) {
  if (event.thread.empty()) return;
  Thread& thread = stream.threads[event.thread];
  const auto open = stream.open.find(thread.channel);
  // A listener may acknowledge before it commits, so only the next message ends what is open.
  const bool received = event.kind == EventKind::received;
  if (received && open != stream.open.end() && open->second.transaction.thread == event.thread)
    close(stream, thread.channel, false);
  thread.has_message = received;
  thread.message_id = received && event.message ? event.message->id : "";
}

void Collector::close(Stream& stream, const std::string& channel, bool ended) {
  auto node = stream.open.extract(channel);
  if (stream.threads.size() > max_open) stream.threads.clear();
  if (node.empty()) return;
  LoggedTransaction& transaction = node.mapped().transaction;
  --open_;
  for (const AppStatement& statement : transaction.statements) open_bytes_ -= statement.bytes();
  if (ended) transaction.bounds = Basis::logged;
  transaction.isolation = stream.cutter.isolation_on(channel, ended);
  if (transaction.trace.empty()) transaction.trace = trace_in_comments(transaction.statements);
  resolve_batches(transaction.statements);
  sink_(std::move(transaction));
}

/// The older half goes. Nearly all are single statements on connections that were given back.
void Collector::close_the_idle() {
  std::map<std::size_t, std::pair<Stream*, std::string>> by_age;
  for (auto& [name, stream] : streams_) {
    for (const auto& [channel, open] : stream.open) by_age[open.last_used] = {&stream, channel};
  }
  for (const auto& [age, place] : by_age) {
    if (open_ <= max_open / 2 && open_bytes_ <= max_open_bytes / 2) return;
    cut_short_ += place.first->open.at(place.second).transaction.statements.size() > 1 ? 1 : 0;
    close(*place.first, place.second, false);
  }
}

}  // namespace unknot::analysis::lint
