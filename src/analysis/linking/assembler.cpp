#include "analysis/linking/assembler.hpp"

#include <tsl/robin_map.h>

#include <deque>
#include <ranges>
#include <utility>

#include "analysis/cutter.hpp"
#include "analysis/linking/batches.hpp"
#include "analysis/linking/comments.hpp"
#include "locking/metadata.hpp"

namespace unknot::analysis {
namespace {

using namespace std::chrono_literals;

template <typename Text>
bool agree(const Text& a, const Text& b) {
  return a.empty() || b.empty() || a == b;
}

constexpr std::size_t usual_statements = 6;  // Of a transaction that has more than one.

struct Thread {
  std::optional<std::size_t> delivery;  ///< The message in hand.
  bool crowded = false;            ///< Several arrived at once, so the thread does not say which.
  bool worked = false;             ///< A statement has run since the message arrived.
  std::deque<std::size_t> recent;  ///< Its last few transactions, the latest first.
  std::optional<std::size_t> in_flight;  ///< The transaction whose last statement has not returned.
  std::optional<std::size_t> apart;      ///< Its latest of `Activity::apart`.
};

/// Who waits for an event's statement to return.
SharedText sender_of(const Event& event) {
  if (!event.thread.empty()) return event.thread;
  return event.trace.empty() && event.logger == Logger::orm ? SharedText(event.connection)
                                                            : event.trace;
}

class Assembler {
 public:
  Assembler(const std::vector<Event>& events, Activity& activity)
      : activity_(activity), instance_(activity.instances.size() - 1) {
    for (const Event& event : events) {
      has_p6spy_ |= event.logger == Logger::p6spy && !event.sql.empty();
      logs_commits_ |= event.kind == EventKind::commit;
      if (has_p6spy_ && logs_commits_) break;
    }
  }

  /// By value, so that it is freed while it is still in the cache.
  void add(Event event) {
    now_ = event.time.value_or(now_);
    Thread& thread = event.thread.empty() ? threads_[sender_of(event)] : threads_[event.thread];
    if (thread.in_flight) {
      AppStatement& statement = activity_.transactions[*thread.in_flight].statements.back();
      statement.end = now_;
      statement.end_exact = event.kind == EventKind::returned && !is_server(event.logger);
      statement.returned = true;
      thread.in_flight.reset();
    }
    if (thread.apart) {
      AppStatement& statement = activity_.apart[*thread.apart].statements[0];
      if (!std::exchange(statement.returned, true)) statement.end = now_;
    }
    switch (event.kind) {
      case EventKind::sending:
        if (!has_p6spy_) thread.in_flight = add_statement(event, thread);
        break;
      case EventKind::statement:
      case EventKind::batch: add_statement(event, thread); break;
      case EventKind::commit:
      case EventKind::rollback:
      case EventKind::end: close(event); break;
      case EventKind::received: receive(event, thread); break;
      case EventKind::consumed:
      case EventKind::failed: acknowledge(event, thread); break;
      case EventKind::deadlock: add_error(event, thread); break;
      case EventKind::timeout: add_timeout(event, thread); break;
      case EventKind::gap:
        threads_.clear();
        open_.clear();
        cutter_ = {};
        break;
      case EventKind::thread_id:
      case EventKind::returned: break;
    }
  }

  void finish() {
    for (const auto& [channel, id] : open_) activity_.transactions[id].left_open = true;
  }

 private:
  std::optional<std::size_t> delivery_for(const Event& event, const Thread& thread) {
    if (thread.delivery && !thread.crowded && !(event.thread.empty() && event.trace.empty())) {
      Delivery& delivery = activity_.deliveries[*thread.delivery];
      if (delivery.trace.empty()) delivery.trace = event.trace;  // It is set inside the listener.
      if (agree(delivery.trace, event.trace)) return thread.delivery;
    }
    return by_trace_[event.trace.hash()];  // The work was handed to another thread.
  }

  /// p6spy logs a rollback to a savepoint like any other.
  [[nodiscard]] std::optional<std::size_t> resumed_by(const Event& event,
                                                      const Thread& thread) const {
    if (event.logger != Logger::p6spy || event.thread.empty() || thread.recent.empty())
      return std::nullopt;
    const AppTransaction& last = activity_.transactions[thread.recent.front()];
    const bool goes_on = last.ending == Ending::rollback && !last.error &&
                         last.connection == event.connection && last.trace == event.trace;
    return goes_on ? std::optional(thread.recent.front()) : std::nullopt;
  }

  [[nodiscard]] bool shows_start(const Event& event) const {
    if (is_jdbc(event.logger)) return logs_commits_ && !event.thread.empty();
    return cutter_.in_transaction(event.channel());
  }

  std::size_t begin(const Event& event, Thread& thread) {
    constexpr std::size_t remembered = 4;
    activity_.transactions.push_back({.instance = instance_,
                                      .logger = event.logger,
                                      .framework = event.framework,
                                      .server_thread = event.server_thread,
                                      .connection = event.connection,
                                      .thread = event.thread,
                                      .trace = event.trace,
                                      .resumes = resumed_by(event, thread),
                                      .start_certain = shows_start(event),
                                      .isolation = cutter_.isolation_on(event.channel(), true),
                                      .delivery = delivery_for(event, thread)});
    thread.recent.push_front(activity_.transactions.size() - 1);
    if (thread.recent.size() > remembered) thread.recent.pop_back();
    return thread.recent.front();
  }

  /// Returns its transaction.
  std::optional<std::size_t> add_statement(Event& event, Thread& thread) {
    thread.worked = true;
    const std::string channel = event.channel();
    const auto found = channel.empty() ? open_.end() : open_.find(channel);
    const AppTransaction* open =
        found == open_.end() ? nullptr : &activity_.transactions[found->second];
    const Cut cut = cutter_.cut(event, open);
    if (cut == Cut::begins) open_.erase(channel);
    if (cut == Cut::begins && locking::changes_schema(event.sql))
      add_apart(event, thread, statement_of(event));
    // After a statement that failed, so does the rollback to its savepoint.
    const bool fails_again = event.logger == Logger::orm && event.sql.empty() && open != nullptr &&
                             cut == Cut::joins && open->statements.back().sql.empty();
    if (cut == Cut::begins || cut == Cut::passes || fails_again) return std::nullopt;
    const bool goes_on =
        cut == Cut::joins && !open->error && open->delivery == delivery_for(event, thread);
    const std::size_t id = goes_on ? found->second : (open_[channel] = begin(event, thread));
    AppTransaction& transaction = activity_.transactions[id];
    if (cut == Cut::alone) {
      transaction.start_certain = true;
      open_.erase(channel);
    }
    transaction.logger = std::max(transaction.logger, event.logger);
    if (transaction.statements.size() == 1) transaction.statements.reserve(usual_statements);
    transaction.statements.push_back(statement_of(event));
    return id;
  }

  /// Takes its SQL.
  AppStatement statement_of(Event& event) const {
    const bool sending = event.kind == EventKind::sending;
    return {.sql = std::move(event.sql),
            .start = now_ - event.elapsed,
            .end = now_,
            .end_exact = !sending,
            .returned = !sending,
            .batch = event.kind == EventKind::batch ? 1 : 0,
            .source = event.source,
            .lock_time = event.lock_time};
  }

  void add_apart(const Event& event, Thread& thread, AppStatement statement) {
    thread.apart = activity_.apart.size();
    activity_.apart.push_back({.instance = instance_,
                               .logger = event.logger,
                               .server_thread = event.server_thread,
                               .thread = event.thread,
                               .trace = event.trace,
                               .statements = {std::move(statement)},
                               .only_error = event.kind == EventKind::timeout,
                               .delivery = delivery_for(event, thread)});
  }

  /// The statement took a second at least. Its transaction may have gone on, or been rolled back.
  void add_timeout(Event& event, Thread& thread) {
    const auto mark = [&](AppTransaction& transaction) {
      for (AppStatement& statement : std::views::reverse(transaction.statements)) {
        if (now_ - statement.end > 5s || !agree(transaction.trace, event.trace)) break;
        if (statement.timed_out ||
            (statement.end - statement.start >= 900ms && error_fits({.sql = event.sql}, statement)))
          return statement.timed_out = true;
      }
      return false;
    };
    for (const std::size_t id : thread.recent) {
      if (mark(activity_.transactions[id])) return;
    }
    if (thread.apart && mark(activity_.apart[*thread.apart])) return;
    AppStatement statement = statement_of(event);
    statement.timed_out = true;
    add_apart(event, thread, std::move(statement));
  }

  void close(const Event& event) {
    const std::string channel = event.channel();
    cutter_.end(channel);
    const auto open = open_.find(channel);
    if (open == open_.end() || open->first.empty()) return;
    AppTransaction& transaction = activity_.transactions[open->second];
    open_.erase(open);
    if (!agree(transaction.thread, event.thread) || !agree(transaction.trace, event.trace)) return;
    if (event.kind != EventKind::end) {
      transaction.ending = event.kind == EventKind::commit ? Ending::commit : Ending::rollback;
    }
    transaction.end_time = now_;
    transaction.end_source = event.source;
  }

  void receive(const Event& event, Thread& thread) {
    if (!event.message) return;
    const Delivery* previous =
        thread.delivery && !thread.worked ? &activity_.deliveries[*thread.delivery] : nullptr;
    const bool at_once = previous != nullptr && now_ - previous->time.value_or(now_) < 20ms;
    if (at_once && previous->message->id == event.message->id) return;  // Logged by two layers.
    thread.crowded = at_once;
    thread.worked = false;
    thread.delivery = activity_.deliveries.size();
    if (!event.trace.empty()) {
      by_trace_[event.trace.hash()] =
          at_once && previous->trace == event.trace ? std::nullopt : thread.delivery;
    }
    activity_.deliveries.push_back({.message = event.message,
                                    .instance = instance_,
                                    .time = event.time,
                                    .thread = event.thread,
                                    .trace = event.trace,
                                    .source = event.source});
  }

  void acknowledge(const Event& event, Thread& thread) {
    if (!thread.delivery || !event.message) return;
    Delivery& delivery = activity_.deliveries[*thread.delivery];
    if (!agree(delivery.message->id, event.message->id)) return;
    delivery.outcome = event.kind == EventKind::consumed ? Outcome::succeeded : Outcome::failed;
    delivery.outcome_source = event.source;
    thread.worked = true;
    // Spring AMQP and Kafka's error handlers may log the exception only after the failure.
    if (event.kind == EventKind::consumed) thread.delivery.reset();
  }

  /// The exception is logged after the rollback, and sometimes after a clean-up transaction.
  AppTransaction* failed_transaction(const Event& event, const VictimError& error,
                                     const Thread& thread) {
    if (event.thread.empty() && event.trace.empty()) return nullptr;
    for (const std::size_t id : thread.recent) {
      AppTransaction& transaction = activity_.transactions[id];
      const Micros age = now_ - transaction.statements.back().end;
      if (!agree(transaction.trace, event.trace) || age > (transaction.error ? 2s : 60s) ||
          (thread.delivery && !thread.crowded && transaction.delivery != thread.delivery)) {
        break;
      }
      if (transaction.ending != Ending::commit && error_fits(error, transaction.statements.back()))
        return &transaction;
    }
    return nullptr;
  }

  /// Some ORMs log only the statements that succeed, and quote the one that fails in its error.
  AppTransaction* add_failed_statement(const Event& event, const VictimError& error,
                                       const Thread& thread) {
    if (!error.sql_from_orm || thread.recent.empty() || sender_of(event).empty()) return nullptr;
    AppTransaction& last = activity_.transactions[thread.recent.front()];
    const auto open = open_.find(event.channel());
    const bool is_open = open != open_.end() && open->second == thread.recent.front();
    const Micros start = last.statements.back().end;
    if (last.logger != Logger::orm || last.error || last.trace != event.trace ||
        now_ - start > 60s || (!is_open && last.ending != Ending::rollback))
      return nullptr;
    last.statements.push_back({.sql = error.sql,
                               .start = start,
                               .end = is_open ? now_ : last.end_time,
                               .end_exact = false,
                               .source = event.source});
    return &last;
  }

  void add_error(const Event& event, Thread& thread) {
    if (!event.error) return;
    if (is_server(event.logger)) cutter_.end(event.channel());
    AppTransaction* transaction = failed_transaction(event, *event.error, thread);
    if (transaction == nullptr) transaction = add_failed_statement(event, *event.error, thread);
    if (transaction == nullptr) {
      transaction = &activity_.transactions[begin(event, thread)];
      transaction->only_error = true;
      transaction->start_certain = false;
      transaction->statements.push_back({.sql = event.error->sql,
                                         .start = now_ - 1s,
                                         .end = now_,
                                         .end_exact = false,
                                         .source = event.source});
    }
    if (!transaction->error && !event.error->sql_from_orm) transaction->quoted = event.error->sql;
    if (std::string& text = transaction->statements.back().sql; text.empty())
      text = event.error->sql;
    // Layers log one exception over again, some of them without its stack.
    if (!transaction->error || transaction->error->frame.empty()) transaction->error = *event.error;
    if (!transaction->delivery && event.message && !event.message->id.empty()) {
      transaction->delivery = activity_.deliveries.size();
      activity_.deliveries.push_back(
          {event.message, instance_, event.time, event.thread, transaction->trace, event.source});
    }
  }

  Activity& activity_;
  std::size_t instance_;
  bool has_p6spy_ = false;
  bool logs_commits_ = false;
  Micros now_{};
  Cutter cutter_;
  std::unordered_map<SharedText, Thread> threads_;
  std::unordered_map<std::string, std::size_t> open_;  ///< By channel.
  tsl::robin_map<std::uint64_t, std::optional<std::size_t>> by_trace_;
};

}  // namespace

void assemble(std::vector<Event> events, Activity& activity) {
  const std::size_t first = activity.transactions.size();
  Assembler assembler(events, activity);
  for (Event& event : events) assembler.add(std::move(event));
  assembler.finish();
  for (AppTransaction& transaction : std::span(activity.transactions).subspan(first)) {
    if (transaction.trace.empty()) transaction.trace = trace_in_comments(transaction.statements);
    resolve_batches(transaction.statements);
    if (transaction.connection.empty()) join_deferred(transaction.statements);
  }
}

}  // namespace unknot::analysis
