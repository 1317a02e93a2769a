#include "workload/collector.hpp"

#include <ranges>
#include <utility>

#include "sql/outline.hpp"
#include "workload/row_images.hpp"

namespace unknot::workload {

void Collector::add(AppLog log) {
  name_row_images(log, model_.catalog());
  const auto hand_over = [this](AppTransaction& transaction) { this->hand_over(transaction); };
  Output& output = outputs_.try_emplace(log.stream, Output{Gatherer(hand_over)}).first->second;
  output.gatherer.prepare(log.events);
  for (Event& event : log.events) add(output, event);
}

void Collector::flush() {
  for (Output& output : outputs_ | std::views::values) output.gatherer.close_oldest(SIZE_MAX);
  outputs_.clear();
}

void Collector::add(Output& output, Event& event) {
  if (output.threads.size() > max_open) output.threads.clear();
  switch (event.kind) {
    case EventKind::commit:
    case EventKind::rollback:
    case EventKind::end:
    case EventKind::disconnect:
      saw_an_end_ = true;
      output.gatherer.end(event, event.channel(), event.time.value_or(Micros{}));
      break;
    case EventKind::received:
    case EventKind::consumed:
    case EventKind::failed: change_message(output, event); break;
    case EventKind::deadlock:
      output.gatherer.end(event, output.threads[event.thread].channel, {});
      break;
    default:
      if (output.gatherer.is_statement(event)) add_statement(output, event);
  }
}

void Collector::add_statement(Output& output, Event& event) {
  if (event.sql.empty() && !is_jdbc(event.logger)) return;
  const std::string channel = event.channel();
  const auto [cut, transaction, is_first] =
      output.gatherer.add_statement(event, channel, event.time.value_or(Micros{}));
  if (!transaction) return;
  open_bytes_ += transaction->statements.back().bytes();
  if (is_first) begin(output, *transaction, channel);
  const bool is_full = transaction->statements.size() == max_statements;
  cut_short_ += is_full && output.gatherer.logs_commits() ? 1 : 0;
  if (is_full || cut == Cut::alone) output.gatherer.close(channel);
  if (open_ > max_open || open_bytes_ > max_open_bytes) close_the_idle();
}

/// Outside a transaction a pool may give each statement another connection. So the plain reads that
/// a trace has just made on one count for what it does on the next.
void Collector::begin(Output& output, AppTransaction& transaction, const std::string& channel) {
  constexpr std::size_t carried = 8;
  ++open_;
  Worker& thread = output.threads[transaction.thread];
  if (!transaction.thread.empty()) transaction.message_id = thread.message_id;
  if (!output.gatherer.logs_commits() && !is_server(transaction.logger) &&
      (!transaction.trace.empty() || (thread.has_message && !transaction.thread.empty())))
    transaction.bounds = Basis::inferred;

  const AppTransaction* previous = output.gatherer.open_on(std::exchange(thread.channel, channel));
  if (previous == nullptr || previous == &transaction || transaction.trace.empty() ||
      previous->trace != transaction.trace)
    return;
  const std::span earlier(previous->statements);
  for (const AppStatement& statement : earlier.last(std::min(earlier.size(), carried))) {
    const sql::Prepared sent = model_.prepare(statement.sql);
    if (sent.tree().verb != sql::Verb::select ||
        sql::read_lock_of(sent.tree()) != sql::ReadLock::none)
      continue;
    open_bytes_ +=
        transaction.statements.insert(transaction.statements.end() - 1, statement)->bytes();
  }
}

void Collector::change_message(Output& output, const Event& event) {
  if (event.thread.empty()) return;
  Worker& thread = output.threads[event.thread];
  const AppTransaction* open = output.gatherer.open_on(thread.channel);
  // A listener may acknowledge before it commits, so only the next message ends what is open.
  const bool received = event.kind == EventKind::received;
  if (received && open != nullptr && open->thread == event.thread)
    output.gatherer.close(thread.channel);
  thread.has_message = received;
  thread.message_id = received && event.message ? event.message->id : "";
}

void Collector::hand_over(AppTransaction& transaction) {
  --open_;
  for (const AppStatement& statement : transaction.statements) open_bytes_ -= statement.bytes();
  cut_short_ += is_short_of_room_ && transaction.statements.size() > 1 ? 1 : 0;
  complete(transaction);
  std::vector<AppTransaction> parts = tests_.unwrap(transaction);
  if (parts.empty()) return sink_(std::move(transaction));
  for (AppTransaction& part : parts) sink_(std::move(part));
}

/// The older half goes. Nearly all are single statements on connections that were given back.
void Collector::close_the_idle() {
  is_short_of_room_ = true;
  while (open_ > max_open / 2 || open_bytes_ > max_open_bytes / 2) {
    for (Output& output : outputs_ | std::views::values)
      output.gatherer.close_oldest((output.gatherer.open_count() + 1) / 2);
  }
  is_short_of_room_ = false;
}

}  // namespace unknot::workload
