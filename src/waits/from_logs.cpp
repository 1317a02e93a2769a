#include "waits/from_logs.hpp"

#include <set>

#include "locking/metadata.hpp"
#include "model/text.hpp"
#include "waits/holders.hpp"
#include "waits/pairing.hpp"

namespace unknot::waits {
namespace {

using namespace std::chrono_literals;

/// The changes of the schema come first.
std::vector<Sent> slow_statements_of(const linking::Activity& activity) {
  std::vector<Sent> slow;
  for (const AppTransaction& transaction : activity.apart) slow.push_back({&transaction, 0});
  for (const AppTransaction& transaction : activity.transactions) {
    if (transaction.error || is_binlog(transaction.logger) ||
        !activity.instances[transaction.instance].timed)
      continue;
    for (std::size_t i = 0; i < transaction.statements.size(); ++i) {
      const AppStatement& statement = transaction.statements[i];
      // The entries of a batch share their times, so the first stands for them all.
      const bool repeats =
          i > 0 && statement.batch != 0 && transaction.statements[i - 1].batch == statement.batch;
      if (statement.timed_out || (!repeats && (statement.end - statement.start >= long_wait ||
                                               (!statement.returned && transaction.left_open))))
        slow.push_back({&transaction, i});
    }
  }
  return slow;
}

/// Whether the most of a stretch passed between two of its statements.
std::optional<bool> is_idle(const AppTransaction& transaction, Micros from, Micros to) {
  const auto& statements = transaction.statements;
  const Micros middle = from + ((to - from) / 2);
  const auto next = std::ranges::upper_bound(statements, middle, {}, &AppStatement::start);
  if (next == statements.begin() || !std::prev(next)->end_exact) return std::nullopt;
  const Micros pause_ends = next == statements.end() ? to : std::min(next->start, to);
  return pause_ends - std::max(std::prev(next)->end, from) >= (to - from) / 2;
}

class LogReading {
 public:
  LogReading(const linking::Activity& activity, std::vector<WaitEdge>& edges,
             std::vector<Sent> slow)
      : activity_(activity), edges_(edges), slow_(std::move(slow)), holders_(activity) {}

  void run() {
    std::map<Sent, std::size_t> known;
    std::set<std::size_t> found;
    for (const Pair& pair : pair_waiters(activity_, holders_, edges_, slow_)) {
      known.emplace(pair.sent, pair.edge);
      found.insert(pair.edge);
      if (!pair.sure) edges_[pair.edge].waiter.client.thread_id.reset();
    }
    const std::size_t earlier = edges_.size();
    for (const Sent& sent : slow_) {
      const auto edge = known.extract(sent);
      edge.empty() ? add_new(sent) : add_to(edges_[edge.mapped()], sent);
    }
    for (const auto& [sent, edge] : known) add_to(edges_[edge], sent);
    for (std::size_t i = 0; i < earlier; ++i) {
      if (!found.contains(i)) find_named_holder(edges_[i], nullptr);
    }
  }

 private:
  [[nodiscard]] std::optional<Micros> wall_time(const Sent& sent) const {
    const linking::Instance& instance = activity_.instances[sent.transaction->instance];
    if (!instance.timed || !instance.dated) return std::nullopt;
    return sent.start() + (instance.utc ? instance.zone.value_or(Micros{}) : Micros{});
  }

  void identify(Client& client, const AppTransaction& transaction) const {
    if (!client.thread_id && transaction.server_thread != 0)
      client.thread_id = transaction.server_thread;
    if (!transaction.trace.empty()) client.trace = transaction.trace;
    if (transaction.delivery)
      client.message_id = activity_.deliveries[*transaction.delivery].message->id;
  }

  void add_new(const Sent& sent) {
    const AppStatement& statement = sent.statement();
    WaitEdge edge{.waiter = {.client = {.source = statement.source}}};
    if (locking::changes_schema(statement.sql)) edge.waiter.kind = WaitKind::metadata;
    add_to(edge, sent);
    const bool is_proven = statement.timed_out || statement.lock_time >= long_wait;
    if (!is_proven && edge.holder.evidence == Basis::unknown) return;
    if (edge.waiter.table.empty()) {
      const auto tables = locking::metadata_locks_of(statement.sql, activity_.model);
      if (!tables.empty()) edge.waiter.table = tables[0].table;
      if (!tables.empty() && !activity_.model.plan(statement, activity_.session).plan->locks())
        edge.waiter.kind = WaitKind::metadata;
    }
    edges_.push_back(std::move(edge));
  }

  Awaited describe_waiter(WaitEdge& edge, const Sent& sent) const {
    const AppStatement& statement = sent.statement();
    const AppTransaction& own = *sent.transaction;
    Waiter& waiter = edge.waiter;
    identify(waiter.client, own);
    if (waiter.client.database.empty()) waiter.client.database = statement.database.text();
    if (!statement.sql.empty() &&
        (waiter.client.statement.empty() || waiter.client.statement_cut)) {
      waiter.client.statement = statement.sql;
      waiter.client.statement_cut = false;
    }
    add_once(edge.logs, statement.source.file);
    add_once(edge.lines, statement.source);
    if (!edge.exact && wall_time(sent) && !(own.only_error && waiter.since)) {
      waiter.since = wall_time(sent);
      edge.exact = !own.only_error;
      edge.clock = statement.source.file;
    }
    const bool may_have_failed =
        statement.timed_out || !statement.returned ||
        (linking::is_last(own, sent.position) && own.ending != Ending::commit &&
         (statement.end_exact || own.ending == Ending::rollback));
    if (statement.timed_out) waiter.timed_out = true;
    if (!waiter.timed_out && own.ending == Ending::commit && statement.end_exact)
      waiter.timed_out = false;
    if (statement.end_exact && !own.only_error) waiter.waited = statement.end - statement.start;
    if (statement.lock_time >= long_wait) waiter.waited = statement.lock_time;
    Awaited wait{&waiter,
                 statement.start,
                 holders_.end_of(statement),
                 &own,
                 statement.timed_out || statement.lock_time >= long_wait || edge.in_snapshot,
                 !may_have_failed && !edge.in_snapshot};
    if (own.only_error) wait.from = wait.to - 1s;  // No timeout is shorter.
    return wait;
  }

  void add_to(WaitEdge& edge, const Sent& sent) {
    const Awaited wait = describe_waiter(edge, sent);
    const bool is_a_change = locking::changes_schema(sent.statement().sql);
    if (const auto read = is_a_change ? holders_.victim_of(sent) : std::nullopt)
      return name_victim(edge, *read, wait);
    const std::optional<Hold> hold = holders_.find(wait);
    if (edge.holder.evidence != Basis::unknown) {
      find_named_holder(edge, &wait);
      if (hold && edge.holder.took_lock.empty() && began_as_shown(edge, hold->taken))
        describe_holder(edge, hold->taken, &wait);
    } else if (hold && !hold->taken.transaction->error) {
      name_holder(edge, *hold, wait);
    }
    // A log of arrivals shows only that the wait was over by the connection's next statement.
    if (hold && hold->sure && !sent.statement().end_exact && !sent.transaction->only_error)
      edge.waiter.waited = std::max(edge.waiter.waited.value_or(Micros{}),
                                    std::min(hold->released, wait.to) - wait.from);
  }

  [[nodiscard]] static bool began_as_shown(const WaitEdge& edge, const Sent& taken) {
    return taken.transaction->server_thread == 0 && edge.holder_began &&
           apart_but_for_zone(taken.transaction->statements[0].start, *edge.holder_began) <= 2s;
  }

  void name_holder(WaitEdge& edge, const Hold& hold, const Awaited& wait) {
    Blocker& holder = edge.holder;
    if (!hold.sure) {
      if (!holder.others.empty()) return;
      Client& other = holder.others.emplace_back(
          Client{.statement = hold.taken.statement().sql, .source = hold.taken.statement().source});
      return identify(other, *hold.taken.transaction);
    }
    holder = {.evidence = Basis::inferred,
              .reason = "the log shows that it had taken the lock, and had not yet let go",
              .still_open = edge.in_snapshot};
    if (!edge.in_snapshot) edge.waiter.kind = hold.kind;
    if (edge.waiter.table.empty()) edge.waiter.table = hold.table;
    describe_holder(edge, hold.taken, &wait);
  }

  void name_victim(WaitEdge& edge, const Sent& read, const Awaited& wait) {
    const AppTransaction& victim = *read.transaction;
    const AppStatement& last = victim.statements.back();
    edge.deadlock = true;
    edge.waiter.waited = last.start - wait.from;
    if (edge.waiter.table.empty())
      edge.waiter.table =
          locking::metadata_locks_of(edge.waiter.client.statement, activity_.model).at(0).table;
    if (edge.holder.evidence == Basis::unknown)
      edge.holder = {.evidence = Basis::inferred,
                     .reason = "the log shows that it had read the table"};
    describe_holder(edge, read, nullptr);
    edge.holder.idle = false;
    edge.holder.still_open = false;
    if (!last.sql.empty() || edge.holder.client.statement.empty()) {
      edge.holder.client.statement = last.sql;
      edge.holder.client.source = last.source;
    }
    if (victim.error) add_once(edge.errors, victim.error->source);
  }

  /// By its thread in a server's log; in an application's, by the statement that took the lock.
  void find_named_holder(WaitEdge& edge, const Awaited* wait) {
    if (edge.holder.evidence == Basis::unknown) return;
    if (const AppTransaction* open = holders_.open_on(edge, wait)) {
      identify(edge.holder.client, *open);
      edge.holder.still_open &= open->end_source.line == 0;
      if (const auto taken =
              holders_.taker_in(*open, edge.waiter, wait != nullptr ? wait->to : Micros::max()))
        describe_holder(edge, *taken, wait);
    } else if (edge.took_lock_at && edge.holder.client.trace.empty()) {
      const auto [entry, is_new] = twins_.try_emplace({*edge.took_lock_at, edge.holder.took_lock});
      if (is_new)
        entry->second = logged_again(activity_, edge.holder.took_lock, *edge.took_lock_at);
      if (entry->second != nullptr) identify(edge.holder.client, *entry->second);
    }
  }

  void describe_holder(WaitEdge& edge, const Sent& taken, const Awaited* wait) const {
    const AppTransaction& transaction = *taken.transaction;
    Blocker& holder = edge.holder;
    identify(holder.client, transaction);
    holder.still_open &= transaction.end_source.line == 0;
    if (holder.took_lock.empty()) {
      holder.took_lock = taken.statement().sql;
      holder.took_lock_source = taken.statement().source;
      edge.took_lock_at = wall_time(taken);
    }
    if (holder.client.source.line == 0) holder.client.source = taken.statement().source;
    const Micros release = holders_.release_of(transaction).value_or(taken.statement().end);
    if (!holder.open_for || transaction.end_source.line != 0)
      holder.open_for = release - transaction.statements[0].start;
    if (!holder.idle && wait != nullptr)
      holder.idle = is_idle(transaction, wait->from, std::min(release, wait->to));
  }

  const linking::Activity& activity_;
  std::vector<WaitEdge>& edges_;
  std::vector<Sent> slow_;
  HolderFinder holders_;
  std::map<std::pair<Micros, std::string>, const AppTransaction*> twins_;
};

}  // namespace

void add_logged_waits(const linking::Activity& activity, std::vector<WaitEdge>& edges) {
  if (!activity.transactions.empty() && is_binlog(activity.transactions[0].logger)) return;
  std::vector<Sent> slow = slow_statements_of(activity);
  if (!slow.empty() || !edges.empty()) LogReading(activity, edges, std::move(slow)).run();
}

}  // namespace unknot::waits
