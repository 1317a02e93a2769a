#include "waits/snapshots.hpp"

#include <map>

#include "cycle/keys.hpp"
#include "locking/metadata.hpp"
#include "model/text.hpp"
#include "workload/comments.hpp"

namespace unknot::waits {
namespace {

using namespace std::chrono_literals;
using Sessions = std::vector<const ShownSession*>;
using RecordAddress = std::tuple<std::uint64_t, std::uint64_t, std::uint32_t>;

constexpr std::size_t max_others = 20;

Snapshot moment_from(const std::map<View, Snapshot*>& parts) {
  Snapshot moment(parts.begin()->first, std::nullopt);
  for (const auto& [view, part] : parts) {
    if (!moment.time) moment.time = part->time;
    for (const ShownSession& session : part->sessions()) moment.add(session);
  }
  const auto is_whole = [&](View view) {
    return parts.contains(view) && parts.at(view)->all_sessions;
  };
  moment.all_sessions = is_whole(View::status) || is_whole(View::transactions) ||
                        is_whole(View::row_locks) || is_whole(View::processlist);
  moment.all_connections = is_whole(View::processlist);
  if (is_whole(View::status)) moment.has_lock_tables = parts.at(View::status)->has_lock_tables;
  return moment;
}

/// The views that one took by hand, one after the other.
std::vector<Snapshot> moments_of(std::vector<Snapshot> snapshots) {
  std::ranges::stable_sort(snapshots, {}, [](const Snapshot& snapshot) {
    return std::tuple(!snapshot.time, snapshot.time.value_or(Timestamp{}).wall);
  });
  std::vector<std::map<View, Snapshot*>> views;
  std::map<View, std::size_t> next_without;
  std::optional<Timestamp> last;
  for (Snapshot& snapshot : snapshots) {
    std::size_t& position = next_without[snapshot.view];
    if (snapshot.time) {
      const bool is_near = last && snapshot.time->wall - last->wall < 30s;
      if (!is_near || views.back().contains(snapshot.view)) views.emplace_back();
      views.back().emplace(snapshot.view, &snapshot);
      last = snapshot.time;
      continue;
    }
    while (position < views.size() && views[position].contains(snapshot.view)) ++position;
    if (position == views.size()) views.emplace_back();
    views[position].emplace(snapshot.view, &snapshot);
  }
  std::vector<Snapshot> moments;
  std::ranges::transform(views, std::back_inserter(moments), moment_from);
  return moments;
}

RecordAddress place_of(const Lock& lock, const Record* record) {
  return {lock.space, lock.page, record == nullptr ? 0 : record->heap_no};
}

RecordAddress awaited_by(const ShownSession& session) {
  return session.waits_for ? place_of(*session.waits_for, session.waits_for->record())
                           : RecordAddress{};
}

Client client_of(const ShownSession& session) {
  return {.thread_id = session.id.thread != 0 ? std::optional(session.id.thread) : std::nullopt,
          .trx_id = session.id.trx,
          .user = session.user,
          .host = session.host,
          .database = session.database,
          .is_detached_xa = session.prepared && session.id.thread == 0,
          .trace = workload::trace_in_comments(session.statement),
          .statement = session.statement,
          .statement_cut = session.statement_cut,
          .source = session.source};
}

/// A lock on a table's definition, which a session has or asks for.
struct TableClaim {
  const ShownSession* session = nullptr;
  locking::MetadataMode mode{};
  bool granted = false;
  std::string database{};
  bool listed = false;  ///< Otherwise it follows from the session's statement.
};

/// Who is in a waiter's way, and how that is known.
struct FoundHolders {
  Sessions holders{};
  Basis basis = Basis::unknown;
  std::string_view reason{};
  bool is_singled_out = true;
};

class Moment {
 public:
  Moment(const Snapshot& snapshot, const locking::LockModel& model)
      : snapshot_(snapshot), model_(model) {
    for (const ShownSession& session : snapshot.sessions()) {
      for (const Lock& lock : session.holds) {
        if (lock.kind == LockKind::table) granted_[{}].emplace_back(&session, &lock);
        for (const Record& record : lock.records)
          granted_[place_of(lock, &record)].emplace_back(&session, &lock);
      }
      add_claims(session);
      if (!session.waits() && session.idle) running_.push_back(&session);
      if (session.waits_for_row) {
        Micros& longest = longest_wait_[awaited_by(session)];
        longest = std::max(longest, waited_by(session).value_or(Micros{}));
      }
    }
    // Those that ask for the strongest lock are the fewest, and the first to look at.
    for (auto& entry : claims_)
      std::ranges::stable_sort(entry.second, std::greater{}, [](const TableClaim& claim) {
        return std::pair(claim.granted, claim.mode);
      });
  }

  void add_edges(std::vector<WaitEdge>& edges) {
    for (const ShownSession& session : snapshot_.sessions()) {
      if (!session.waits()) continue;
      WaitEdge& edge = edges.emplace_back(WaitEdge{.waiter = waiter_of(session)});
      edge.in_snapshot = true;
      edge.clock = "snapshot";
      name_holder(
          edge, session.waits_for_row ? row_holders(session) : table_holders(session, edge.waiter));
    }
  }

 private:
  void add_claims(const ShownSession& session) {
    for (const ListedMetadataLock& lock : session.metadata) {
      if (const auto mode = locking::parse_metadata_mode(lock.type))
        claims_[lowered(lock.table)].push_back({&session, *mode, lock.granted, lock.schema, true});
    }
    const bool is_listed = !std::ranges::all_of(session.metadata, &ListedMetadataLock::granted);
    if (session.waits_for_row || is_listed || session.statement.empty()) return;
    for (const locking::MetadataLock& lock : locking::metadata_locks_of(session.statement, model_))
      claims_[lowered(lock.table)].push_back(
          {&session, lock.mode, !session.waits(),
           locking::database_of(lock.table, session.statement, session.database)});
  }

  [[nodiscard]] std::optional<Micros> age_of(std::optional<Micros> start) const {
    if (!start || !snapshot_.time) return std::nullopt;
    return std::max(snapshot_.time->wall - *start, Micros{});
  }

  [[nodiscard]] std::optional<Micros> waited_by(const ShownSession& session) const {
    if (session.waited) return session.waited;
    return session.wait_began && snapshot_.time ? age_of(session.wait_began) : session.in_state_for;
  }

  [[nodiscard]] std::optional<Micros> open_for(const ShownSession& session) const {
    return session.open_for ? session.open_for : age_of(session.began);
  }

  Waiter waiter_of(const ShownSession& session) {
    Waiter waiter{.client = client_of(session),
                  .kind = session.waits_for_row ? WaitKind::row : WaitKind::metadata,
                  .since = session.wait_began,
                  .waited = waited_by(session)};
    if (waiter.waited && snapshot_.time) waiter.since = snapshot_.time->wall - *waiter.waited;
    if (session.waits_for && !session.waits_for->table.empty()) {
      waiter.lock = decoded(session);
      waiter.schema = waiter.lock->schema.value_or("");
      waiter.table = waiter.lock->table;
    } else if (const auto pending =
                   std::ranges::find(session.metadata, false, &ListedMetadataLock::granted);
               pending != session.metadata.end()) {
      waiter.schema = pending->schema;
      waiter.table = pending->table;
    } else {
      for (const locking::MetadataLock& lock :
           locking::metadata_locks_of(session.statement, model_)) {
        if (waiter.table.empty() || has_a_change_pending(lock.table)) waiter.table = lock.table;
      }
    }
    return waiter;
  }

  bool has_a_change_pending(const std::string& table) {
    const std::vector<TableClaim>& claims = claims_[lowered(table)];
    const auto first = std::ranges::partition_point(claims, &TableClaim::granted);
    return first != claims.end() && first->mode >= locking::MetadataMode::no_write;
  }

  Lock decoded(const ShownSession& session) {
    Lock lock = *session.waits_for;
    if (lock.records.empty() || lock.record()->fields.empty()) return lock;
    const auto [entry, is_new] = records_.try_emplace(awaited_by(session));
    if (is_new) {
      Report report{.transactions = {{.statement = session.statement, .waits_for = lock}}};
      cycle::decode_keys(report, model_.catalog());
      entry->second = report.transactions[0].waits_for.value_or(Lock{}).records;
    }
    lock.records = entry->second;
    return lock;
  }

  /// The views blame those that are ahead in the queue too.
  [[nodiscard]] Sessions listed_holders(const ShownSession& waiter) const {
    Sessions listed;
    for (const SessionId& id : waiter.blocked_by) {
      if (const ShownSession* other = snapshot_.find(id)) listed.push_back(other);
    }
    if (const auto found = granted_.find(awaited_by(waiter));
        listed.empty() && waiter.waits_for && found != granted_.end()) {
      for (const auto& [other, lock] : found->second) {
        if (other != &waiter && blocks(*lock, *waiter.waits_for)) listed.push_back(other);
      }
    }
    const auto distance = [&](const ShownSession* other) {
      return int{other->waits()} + int{other->waits() && awaited_by(*other) == awaited_by(waiter)};
    };
    if (listed.empty()) return listed;
    const int nearest = distance(std::ranges::min(listed, {}, distance));
    std::erase_if(listed, [&](const ShownSession* other) { return distance(other) > nearest; });
    return listed;
  }

  /// Every chain of waits ends at a session that does not wait.
  FoundHolders row_holders(const ShownSession& waiter) {
    if (Sessions listed = listed_holders(waiter); !listed.empty())
      return {std::move(listed), Basis::logged, "the server lists it as holding the lock"};
    const Micros wait = longest_wait_[awaited_by(waiter)];
    const auto [entry, is_new] =
        by_age_.try_emplace(std::chrono::floor<std::chrono::seconds>(wait));
    if (!is_new) return entry->second;
    return entry->second = by_elimination(
               "it is the only transaction that has locks, does not wait, and is old enough; "
               "another waiter may stand between them",
               [&](const ShownSession& other) {
                 const bool has_locks = other.rows_locked != 0U || other.rows_changed != 0U;
                 return other.in_transaction && has_locks &&
                        open_for(other).value_or(wait) + 1s >= entry->first;
               });
  }

  FoundHolders by_elimination(std::string_view reason, const auto& may_hold) const {
    FoundHolders verdict;
    for (const ShownSession* other : running_) {
      if (verdict.holders.size() <= max_others && may_hold(*other))
        verdict.holders.push_back(other);
    }
    if (verdict.holders.size() == 1 && snapshot_.all_sessions)
      verdict = {verdict.holders, Basis::inferred, reason};
    return verdict;
  }

  FoundHolders table_holders(const ShownSession& session, const Waiter& waiter) {
    const std::vector<TableClaim>& claims = claims_[lowered(waiter.table)];
    const locking::MetadataMode wanted = wanted_by(session, waiter.table);
    const Micros wait = waiter.waited.value_or(Micros{});
    const std::string database = database_awaited(waiter, waiter.table);
    FoundHolders verdict{.basis = Basis::inferred,
                         .reason = "it has been using the table for longer"};
    for (const TableClaim& claim : claims) {
      if (claim.session == &session || !locking::may_be_one_database(database, claim.database))
        continue;
      if (!claim.granted) {
        if (!verdict.holders.empty() || !locking::queues_behind(wanted, claim.mode)) break;
        return {{claim.session}, Basis::inferred, "it is ahead in the queue for the table"};
      }
      const bool is_older = claim.session->in_state_for.value_or(Micros{}) >= wait;
      if (!locking::conflict(wanted, claim.mode) || (!claim.listed && !is_older)) continue;
      verdict.holders.push_back(claim.session);
      if (claim.listed)
        verdict = {verdict.holders, Basis::logged, "the server lists it as holding the lock"};
      if (verdict.holders.size() > max_others) break;
    }
    return verdict.holders.empty() ? unlisted_table_holders(wanted, wait) : verdict;
  }

  [[nodiscard]] locking::MetadataMode wanted_by(const ShownSession& session,
                                                std::string_view table) const {
    for (const ListedMetadataLock& lock : session.metadata) {
      if (!lock.granted)
        return locking::parse_metadata_mode(lock.type).value_or(locking::MetadataMode::write);
    }
    for (const locking::MetadataLock& lock :
         locking::metadata_locks_of(session.statement, model_)) {
      if (lock.table == table) return lock.mode;
    }
    return locking::MetadataMode::write;
  }

  /// Whether a session with no transaction may have been holding tables all through `wait`.
  [[nodiscard]] bool may_have_lock_tables(Micros wait) const {
    if (snapshot_.has_lock_tables) return *snapshot_.has_lock_tables;
    return !snapshot_.all_connections ||
           std::ranges::any_of(running_, [&](const ShownSession* other) {
             return !other->in_transaction && other->in_state_for.value_or(wait) + 1s >= wait;
           });
  }

  [[nodiscard]] FoundHolders unlisted_table_holders(locking::MetadataMode wanted,
                                                    Micros wait) const {
    // A read or a write is kept out only by LOCK TABLES, which needs no transaction.
    const bool minds_transactions = locking::conflict(wanted, locking::MetadataMode::write);
    FoundHolders open = by_elimination("it is the only open transaction that is old enough",
                                       [&](const ShownSession& other) {
                                         return minds_transactions && other.in_transaction &&
                                                open_for(other).value_or(wait) + 1s >= wait;
                                       });
    if (snapshot_.has_lock_tables == true) open.basis = Basis::unknown;
    if (may_have_lock_tables(wait)) {
      open.is_singled_out = false;
      open.reason =
          "it is the only open transaction that is old enough, but LOCK TABLES would not show in "
          "these views";
    }
    if (!open.holders.empty()) return open;
    if (!snapshot_.all_connections) return {};
    return by_elimination("it is the only session that does not wait",
                          [](const ShownSession& other) { return other.idle == true; });
  }

  void name_holder(WaitEdge& edge, FoundHolders verdict) const {
    std::ranges::stable_sort(verdict.holders, std::greater{},
                             [this](const ShownSession* session) { return open_for(*session); });
    verdict.holders.erase(std::ranges::unique(verdict.holders).begin(), verdict.holders.end());
    Blocker& holder = edge.holder;
    for (const ShownSession* session : verdict.holders) {
      if (verdict.basis == Basis::unknown || session != verdict.holders[0]) {
        if (holder.others.size() < max_others) holder.others.push_back(client_of(*session));
        continue;
      }
      holder = {.client = client_of(*session),
                .evidence = verdict.basis,
                .reason = std::string(verdict.reason),
                .is_singled_out = verdict.is_singled_out,
                .idle = session->idle,
                .still_open = true,
                .open_for = open_for(*session),
                .rows_locked = session->rows_locked,
                .rows_changed = session->rows_changed};
      if (holder.open_for && snapshot_.time)
        edge.holder_began = snapshot_.time->wall - *holder.open_for;
    }
  }

  const Snapshot& snapshot_;
  const locking::LockModel& model_;
  Sessions running_;
  std::map<RecordAddress, std::vector<std::pair<const ShownSession*, const Lock*>>> granted_;
  std::map<std::string, std::vector<TableClaim>> claims_;  ///< The granted ones first.
  std::map<RecordAddress, Micros> longest_wait_;
  std::map<RecordAddress, std::vector<Record>> records_;
  std::map<Micros, FoundHolders> by_age_;
};

/// The later sighting has the longer wait, but may have lost sight of the holder.
void drop_repeats(std::vector<WaitEdge>& edges) {
  std::map<std::tuple<std::uint64_t, std::string, std::string>, std::size_t> latest;
  std::vector<WaitEdge> kept;
  for (WaitEdge& edge : edges) {
    const Client& client = edge.waiter.client;
    const auto [entry, is_new] = latest.try_emplace(
        {client.thread_id.value_or(0), client.trx_id, client.statement}, kept.size());
    const bool is_named = client.thread_id || !client.trx_id.empty();
    const Micros since = edge.waiter.since.value_or(Micros{});
    if (is_new || !is_named || abs(since - kept[entry->second].waiter.since.value_or(since)) > 2s) {
      entry->second = kept.size();
      kept.push_back(std::move(edge));
      continue;
    }
    WaitEdge& earlier = kept[entry->second];
    if (edge.holder.evidence > earlier.holder.evidence) edge.holder = std::move(earlier.holder);
    earlier = std::move(edge);
  }
  edges = std::move(kept);
}

}  // namespace

std::vector<WaitEdge> waits_in(std::vector<Snapshot> snapshots, const locking::LockModel& model) {
  std::vector<WaitEdge> edges;
  if (std::ranges::none_of(snapshots, &Snapshot::has_waits)) return edges;
  for (const Snapshot& moment : moments_of(std::move(snapshots)))
    Moment(moment, model).add_edges(edges);
  drop_repeats(edges);
  return edges;
}

}  // namespace unknot::waits
