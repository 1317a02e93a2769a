#include "waits/holders.hpp"

#include <ranges>

#include "locking/metadata.hpp"
#include "model/text.hpp"

namespace unknot::waits {
namespace {

using namespace std::chrono_literals;
using locking::Certainty;

constexpr Micros release_slack =
    100ms;  // Between the end of a commit, and that of what it lets go on.
constexpr std::size_t max_examined = 64;

Micros start_of(const AppTransaction* transaction) {
  return transaction->statements[0].start;
}

/// The table on which the two ask for metadata locks that `clash`.
std::optional<std::string> table_between(const std::vector<locking::MetadataLock>& wanted,
                                         std::string_view statement,
                                         const locking::LockModel& model, const auto& clash) {
  for (const locking::MetadataLock& held : locking::metadata_locks_of(statement, model)) {
    for (const locking::MetadataLock& lock : wanted) {
      if (equal_ignoring_case(lock.table, held.table) && clash(lock.mode, held.mode))
        return lock.table;
    }
  }
  return std::nullopt;
}

/// Tenants have tables of the same names.
bool may_share(std::string_view table, const Waiter& waiter, const AppStatement& other) {
  return locking::may_be_one_database(
      database_awaited(waiter, table),
      locking::database_of(table, other.sql, other.database.text()));
}

bool is_enough(const Awaited& wait, Micros released) {
  const Micros shared = std::min(released, wait.to) - wait.from;
  return shared >= (wait.proven ? (wait.to - wait.from) / 2 : long_wait) &&
         (!wait.went_on || released <= wait.to + release_slack);
}

}  // namespace

HolderFinder::HolderFinder(const linking::Activity& activity) : activity_(activity) {
  for (const auto* list : {&activity.transactions, &activity.apart}) {
    for (const AppTransaction& transaction : *list) {
      log_end_ = std::max({log_end_, transaction.end_time, transaction.statements.back().end});
      if (transaction.server_thread != 0)
        by_thread_[transaction.server_thread].push_back(&transaction);
    }
  }
  for (const AppTransaction& transaction : activity.transactions) {
    if (transaction.only_error) continue;
    const std::optional<Micros> release = release_of(transaction);
    if (release.value_or(transaction.statements.back().end) - start_of(&transaction) >=
        long_wait / 2)
      long_lived_.push_back(&transaction);
    if (!release) endless_.push_back(&transaction);
    if (transaction.error || transaction.ending == Ending::rollback)
      failed_.push_back(&transaction);
  }
  std::ranges::stable_sort(long_lived_, {}, start_of);
  std::ranges::stable_sort(endless_, {}, start_of);
}

Micros HolderFinder::end_of(const AppStatement& statement) const {
  return statement.returned ? statement.end : log_end_;
}

std::optional<Micros> HolderFinder::release_of(const AppTransaction& transaction) const {
  if (transaction.end_source.line != 0) return transaction.end_time;
  if (transaction.error) return transaction.statements.back().end;
  // JDBC logs no BEGIN, so there a statement with no commit may have needed none.
  if (transaction.left_open && transaction.start_certain && !is_jdbc(transaction.logger))
    return log_end_ + (2 * release_slack);
  return std::nullopt;
}

const std::vector<const AppTransaction*>& HolderFinder::on_thread(std::uint64_t thread) const {
  static const std::vector<const AppTransaction*> none;
  const auto found = by_thread_.find(thread);
  return found == by_thread_.end() ? none : found->second;
}

const std::vector<HolderFinder::Claim>& HolderFinder::claims_of(const AppTransaction& transaction,
                                                                const Waiter& waiter) {
  const Client& client = waiter.client;
  const auto [entry, is_new] = claims_.try_emplace(
      {&transaction, concat({waiter.schema, ".", client.database, " ", client.statement})});
  if (!is_new) return entry->second;
  const locking::PlannedStatement waiting =
      activity_.model.plan(client.statement, activity_.session, client.statement_cut);
  const locking::WantedLock row =
      waiter.lock ? locking::wanted_by(waiting, *waiter.lock) : locking::wanted_by(waiting);
  const bool wants_a_row =
      waiter.kind == WaitKind::row && !row.table.empty() &&
      std::ranges::all_of(waiting.plan->accesses, [](const locking::Access& access) {
        return access.waiting == sql::Waiting::waits;
      });
  std::vector<locking::MetadataLock> tables =
      locking::metadata_locks_of(client.statement, activity_.model);
  if (tables.empty() && waiter.kind == WaitKind::metadata)
    tables.push_back({waiter.table, locking::MetadataMode::exclusive});
  locking::Session session = activity_.session;
  if (!session.isolation) session.isolation = transaction.isolation;
  for (std::size_t i = 0; i < transaction.statements.size(); ++i) {
    const std::string& text = transaction.statements[i].sql;
    if (wants_a_row) {
      const Certainty certainty = cover_of(activity_.model.plan(text, session), row).certainty;
      if (certainty != Certainty::no && !text.empty())
        entry->second.push_back({i, certainty, WaitKind::row, row.table});
    } else if (const auto table = table_between(tables, text, activity_.model, locking::conflict)) {
      entry->second.push_back({i, Certainty::yes, WaitKind::metadata, *table});
    }
  }
  std::erase_if(entry->second, [&](const Claim& claim) {
    return !may_share(claim.table, waiter, transaction.statements[claim.position]);
  });
  return entry->second;
}

/// A search for one row is slow for no other reason.
bool HolderFinder::waits_itself(const Sent& sent) const {
  const AppStatement& statement = sent.statement();
  if (statement.timed_out || statement.lock_time >= long_wait) return true;
  const auto plan = activity_.model.plan(statement, activity_.session).plan;
  return statement.end_exact && std::ranges::none_of(plan->accesses, [](const auto& access) {
           return access.search == locking::Search::range || access.search == locking::Search::scan;
         });
}

std::optional<Hold> HolderFinder::hold_of(const AppTransaction& transaction, const Awaited& wait) {
  for (const Claim& claim : claims_of(transaction, *wait.waiter)) {
    const Sent taken{&transaction, claim.position};
    const AppStatement& statement = taken.statement();
    if (statement.start > wait.from) break;
    if (claim.certainty < (wait.proven ? Certainty::probably : Certainty::yes)) continue;
    const bool was_running = statement.end > wait.from + release_slack;
    if (was_running && claim.kind == WaitKind::row && waits_itself(taken)) continue;
    const Micros own_end = statement.end_exact ? statement.end : statement.start;
    const Micros released = release_of(transaction).value_or(own_end);
    if (is_enough(wait, released)) return Hold{taken, claim.kind, claim.table, released, true};
  }
  return std::nullopt;
}

/// A transaction that has used the table already does not queue.
std::optional<Hold> HolderFinder::change_ahead_of(const Awaited& wait) const {
  if (activity_.apart.empty()) return std::nullopt;
  const auto wanted = locking::metadata_locks_of(wait.waiter->client.statement, activity_.model);
  for (const AppTransaction& change : activity_.apart) {
    const AppStatement& statement = change.statements[0];
    const auto pending = changes_pending_until_.find(&change);
    Micros until = pending == changes_pending_until_.end() ? statement.start : pending->second;
    if (statement.end_exact) until = statement.end;
    if (&change == wait.own || statement.start > wait.from || !is_enough(wait, until)) continue;
    const auto table =
        table_between(wanted, statement.sql, activity_.model, locking::queues_behind);
    if (table && may_share(*table, *wait.waiter, statement) &&
        (wait.own == nullptr || start_of(wait.own) >= statement.start || wait.proven))
      return Hold{{&change, 0}, WaitKind::metadata, *table, until, true};
  }
  return std::nullopt;
}

std::optional<Hold> HolderFinder::last_taker(const Awaited& wait) {
  constexpr std::ptrdiff_t reach = 1000;
  const auto end = std::ranges::upper_bound(endless_, wait.from, {}, start_of);
  const auto begin = end - std::min(end - endless_.begin(), reach);
  for (const AppTransaction* transaction : std::views::reverse(std::span(begin, end))) {
    if (transaction == wait.own) continue;
    for (const Claim& claim : claims_of(*transaction, *wait.waiter)) {
      const Sent taken{transaction, claim.position};
      if (claim.certainty == Certainty::yes && taken.statement().end <= wait.from)
        return Hold{taken, claim.kind, claim.table, wait.to, false};
    }
  }
  return std::nullopt;
}

/// The first to ask for a lock is the one that gets it.
std::optional<Hold> HolderFinder::find(const Awaited& wait) {
  std::optional<Hold> first;
  std::size_t examined = 0;
  for (const AppTransaction* other : long_lived_) {
    if (start_of(other) > wait.from || examined == max_examined) break;
    if (other == wait.own || release_of(*other).value_or(other->statements.back().end) <= wait.from)
      continue;
    ++examined;
    std::optional<Hold> hold = hold_of(*other, wait);
    if (hold && (!first || hold->taken.start() < first->taken.start())) first = std::move(hold);
  }
  if (first && first->kind == WaitKind::metadata)
    changes_pending_until_[wait.own] = std::min(first->released, wait.to);
  // The definition is locked before any row is.
  if (std::optional<Hold> change = change_ahead_of(wait);
      change && (!first || first->kind == WaitKind::row))
    return change;
  if (first || (!wait.proven && wait.waiter->kind == WaitKind::row)) return first;
  return wait.proven ? last_taker(wait) : std::nullopt;
}

const AppTransaction* HolderFinder::open_on(const WaitEdge& edge, const Awaited* wait) const {
  const AppTransaction* found = nullptr;
  for (const AppTransaction* transaction : on_thread(edge.holder.client.thread_id.value_or(0))) {
    const Micros release =
        release_of(*transaction)
            .value_or(transaction->left_open ? Micros::max()
                                             : end_of(transaction->statements.back()));
    const bool is_dated = activity_.instances[transaction->instance].dated;
    bool fits = transaction->left_open;
    if (wait != nullptr) {
      fits = start_of(transaction) <= wait->from && release > wait->from;
    } else if (edge.holder_began && is_dated && transaction->start_certain) {
      fits = apart_but_for_zone(start_of(transaction), *edge.holder_began) <= 2s &&
             release >= start_of(transaction) + edge.holder.open_for.value_or(Micros{}) - 1s;
    }
    if (fits && (found == nullptr || start_of(found) < start_of(transaction))) found = transaction;
  }
  return found;
}

std::optional<Sent> HolderFinder::taker_in(const AppTransaction& transaction, const Waiter& waiter,
                                           Micros time) {
  const Claim* best = nullptr;
  bool stands_out = false;
  for (const Claim& claim : claims_of(transaction, waiter)) {
    if (transaction.statements[claim.position].start > time) break;
    if (claim.certainty == Certainty::yes) return Sent{&transaction, claim.position};
    if (best != nullptr && claim.certainty < best->certainty) continue;
    stands_out = best == nullptr || claim.certainty > best->certainty;
    best = &claim;
  }
  return stands_out ? std::optional(Sent{&transaction, best->position}) : std::nullopt;
}

std::optional<Sent> HolderFinder::victim_of(const Sent& change) const {
  const auto wanted = locking::metadata_locks_of(change.statement().sql, activity_.model);
  const auto writes = [&](const AppStatement& statement) {
    return table_between(wanted, statement.sql, activity_.model,
                         [](auto /*wanted*/, locking::MetadataMode mode) {
                           return mode == locking::MetadataMode::write;
                         })
        .has_value();
  };
  for (const AppTransaction* transaction : failed_) {
    const AppStatement& last = transaction->statements.back();
    const bool failed_at_once = transaction->error || transaction->end_time - last.start < 1s;
    if (start_of(transaction) > change.start() || last.start < change.start() ||
        last.start > end_of(change.statement()) || !failed_at_once || last.timed_out ||
        !(last.sql.empty() ? transaction->error.has_value() : writes(last)))
      continue;
    const auto earlier =
        std::span(transaction->statements).first(transaction->statements.size() - 1);
    const auto read = std::ranges::find_if(earlier, [&](const AppStatement& statement) {
      return table_between(wanted, statement.sql, activity_.model, locking::conflict).has_value();
    });
    if (read != earlier.end() && read->start <= change.start() &&
        std::ranges::none_of(earlier, writes))
      return Sent{transaction, static_cast<std::size_t>(read - earlier.begin())};
  }
  return std::nullopt;
}

}  // namespace unknot::waits
