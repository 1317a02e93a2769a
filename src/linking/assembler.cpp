#include "linking/assembler.hpp"

#include <tsl/robin_map.h>

#include <deque>
#include <ranges>
#include <utility>

#include "locking/metadata.hpp"
#include "workload/batches.hpp"
#include "workload/gatherer.hpp"

namespace unknot::linking {
namespace {

using namespace std::chrono_literals;

using workload::agree;
using workload::Cut;

struct Thread {
  std::optional<std::size_t> delivery;  ///< The message in hand.
  bool crowded = false;            ///< Several arrived at once, so the thread does not say which.
  bool worked = false;             ///< A statement has run since the message arrived.
  std::deque<std::size_t> recent;  ///< Its last few transactions, the latest first.
  AppTransaction* in_flight = nullptr;  ///< The transaction whose last statement has not returned.
  std::optional<std::size_t> apart;     ///< Its latest of `Activity::apart`.
};

/// Who waits for an event's statement to return.
SharedText sender_of(const Event& event) {
  if (!event.thread.empty()) return event.thread;
  return event.trace.empty() && event.logger == Logger::orm ? SharedText(event.connection)
                                                            : event.trace;
}

class Assembler {
 public:
  Assembler(std::vector<Event>& events, Activity& activity)
      : activity_(activity), instance_(activity.instances.size() - 1) {
    gatherer_.prepare(events);
  }

  /// By value, so that it is freed while it is still in the cache.
  void add(Event event) {
    now_ = event.time.value_or(now_);
    Thread& thread = event.thread.empty() ? threads_[sender_of(event)] : threads_[event.thread];
    if (thread.in_flight != nullptr) {
      AppStatement& statement = thread.in_flight->statements.back();
      statement.end = now_;
      statement.end_exact = event.kind == EventKind::returned && !is_server(event.logger);
      statement.returned = true;
      thread.in_flight = nullptr;
    }
    if (thread.apart) {
      AppStatement& statement = activity_.apart[*thread.apart].statements[0];
      if (!std::exchange(statement.returned, true)) statement.end = now_;
    }
    switch (event.kind) {
      case EventKind::sending:
        if (gatherer_.is_statement(event)) thread.in_flight = add_statement(event, thread);
        break;
      case EventKind::statement:
      case EventKind::batch: add_statement(event, thread); break;
      case EventKind::commit:
      case EventKind::rollback:
      case EventKind::end:
      case EventKind::disconnect: close(event); break;
      case EventKind::received: receive(event, thread); break;
      case EventKind::consumed:
      case EventKind::failed: acknowledge(event, thread); break;
      case EventKind::deadlock: add_error(event, thread); break;
      case EventKind::timeout: add_timeout(event, thread); break;
      case EventKind::gap:
        threads_.clear();
        gatherer_.forget();
        break;
      case EventKind::thread_id:
      case EventKind::returned: break;
    }
  }

  void finish() {
    gatherer_.close_oldest(SIZE_MAX);
    for (const std::shared_ptr<AppTransaction>& transaction : transactions_) {
      workload::complete(*transaction);
      if (transaction->connection.empty())
        workload::join_deferred(transaction->statements, activity_.model);
      activity_.transactions.push_back(std::move(*transaction));
    }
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
    const AppTransaction& last = *transactions_[thread.recent.front()];
    const bool goes_on = last.ending == Ending::rollback && !last.error &&
                         last.connection == event.connection && last.trace == event.trace;
    return goes_on ? std::optional(activity_.transactions.size() + thread.recent.front())
                   : std::nullopt;
  }

  AppTransaction& begin(std::shared_ptr<AppTransaction> transaction, const Event& event,
                        Thread& thread) {
    constexpr std::size_t remembered = 4;
    transaction->instance = instance_;
    transaction->resumes = resumed_by(event, thread);
    transaction->delivery = delivery_for(event, thread);
    thread.recent.push_front(transactions_.size());
    if (thread.recent.size() > remembered) thread.recent.pop_back();
    return *transactions_.emplace_back(std::move(transaction));
  }

  /// Returns its transaction, if it is part of one.
  AppTransaction* add_statement(Event& event, Thread& thread) {
    thread.worked = true;
    const std::string channel = event.channel();
    if (const AppTransaction* open = gatherer_.open_on(channel)) {
      // After a statement that failed, so does the rollback to its savepoint.
      if (event.logger == Logger::orm && event.sql.empty() && open->statements.back().sql.empty() &&
          open->thread == event.thread && open->trace == event.trace && !channel.empty())
        return nullptr;
      if (channel.empty() || open->error || open->delivery != delivery_for(event, thread))
        gatherer_.close(channel);
    }
    const auto [cut, transaction, is_first] = gatherer_.add_statement(event, channel, now_);
    if (cut == Cut::begins && locking::changes_schema(event.sql))
      add_apart(event, thread, workload::statement_of(event, now_));
    if (is_first) begin(transaction, event, thread);
    if (cut == Cut::alone) gatherer_.close(channel);
    return transaction.get();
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
      if (mark(*transactions_[id])) return;
    }
    if (thread.apart && mark(activity_.apart[*thread.apart])) return;
    AppStatement statement = workload::statement_of(event, now_);
    statement.timed_out = true;
    add_apart(event, thread, std::move(statement));
  }

  /// With nothing to tie it to its statements, it says nothing of them.
  void close(const Event& event) {
    const std::string channel = event.channel();
    if (channel.empty()) gatherer_.close(channel);
    gatherer_.end(event, channel, now_);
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
      AppTransaction& transaction = *transactions_[id];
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
    AppTransaction& last = *transactions_[thread.recent.front()];
    const bool is_open = gatherer_.open_on(event.channel()) == &last;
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
    if (is_server(event.logger)) gatherer_.end(event, event.channel(), now_);
    AppTransaction* transaction = failed_transaction(event, *event.error, thread);
    if (transaction == nullptr) transaction = add_failed_statement(event, *event.error, thread);
    if (transaction == nullptr) {
      transaction = &begin(
          std::make_shared<AppTransaction>(AppTransaction{.logger = event.logger,
                                                          .framework = event.framework,
                                                          .server_thread = event.server_thread,
                                                          .connection = event.connection,
                                                          .thread = event.thread,
                                                          .trace = event.trace,
                                                          .only_error = true}),
          event, thread);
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
  Micros now_{};
  workload::Gatherer gatherer_;
  std::vector<std::shared_ptr<AppTransaction>> transactions_;  ///< In the order of their starts.
  std::unordered_map<SharedText, Thread> threads_;
  tsl::robin_map<std::uint64_t, std::optional<std::size_t>> by_trace_;
};

}  // namespace

void assemble(std::vector<Event> events, Activity& activity) {
  Assembler assembler(events, activity);
  for (Event& event : events) assembler.add(std::move(event));
  assembler.finish();
}

}  // namespace unknot::linking
