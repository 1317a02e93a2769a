#include <fmt/core.h>

#include "analysis/cycle/graph.hpp"
#include "analysis/story/parts.hpp"
#include "analysis/story/wording.hpp"
#include "model/text.hpp"

namespace unknot::analysis {
namespace {

/// The line of the record itself, among the many that one lock can list.
Source source_of(const Lock& held, const Lock& wanted) {
  if (wanted.record() == nullptr || held.records.size() < 2) return held.source;
  const auto record = std::ranges::find(held.records, wanted.record()->heap_no, &Record::heap_no);
  return record == held.records.end() ? held.source : record->source;
}

/// What must have taken the lock, where no log shows it.
std::string likely_origin(const Cast& cast, const Side& waiter, const Side& holder,
                          const Lock* blocker, const Schema& schema) {
  const Lock& wanted = *waiter.awaited;
  const bool shared = blocker != nullptr ? blocker->mode == LockMode::shared
                                         : cast.deadlock.pattern == Pattern::lock_upgrade;
  if (wanted.mode == LockMode::auto_inc) return "its insert, which is still running";
  if (wanted.kind == LockKind::table) return "LOCK TABLES, or a statement on that table";
  if (wanted.kind == LockKind::insert_intention) {
    if (cast.deadlock.pattern != Pattern::duplicate_key)
      return "an earlier locking SELECT, UPDATE or DELETE that searched there";
    return holder.statement.upsert
               ? "an upsert that met an existing key"
               : "its insert's duplicate check, on a row that was since deleted or rolled back";
  }
  if (shared && cast.deadlock.pattern == Pattern::duplicate_key)
    return "its insert's duplicate check";
  if (shared && !wanted.on_clustered_index()) {
    return "an INSERT that failed on a duplicate key, a read FOR SHARE or under SERIALIZABLE, or a "
           "foreign-key check";
  }
  if (shared) {
    const Table* child = child_of(schema, wanted.table);
    return child != nullptr
               ? fmt::format("the foreign-key check of a write to {}, or a read FOR SHARE",
                             code(child->name))
               : "a read FOR SHARE or under SERIALIZABLE, a foreign-key check, a failed INSERT or "
                 "INSERT ... SELECT";
  }
  const bool went_through_it =
      cast.deadlock.pattern == Pattern::index_order &&
      (!wanted.on_clustered_index() ||
       (holder.printed != nullptr && holder.printed->operation != "starting index read"));
  if (went_through_it)
    return "its waiting statement, on the way to the other index, or an earlier one";
  if (holder.printed != nullptr && holder.printed->lock_structs &&
      holder.printed->undo_entries == 0) {
    return "a SELECT ... FOR UPDATE or a write that changed nothing, as it has changed no row";
  }
  if (wanted.record() != nullptr && wanted.record()->deleted)
    return "a DELETE, or an UPDATE of that key";
  if (waiter.statement.inserts() && !waiter.statement.from_select)
    return "an earlier INSERT of the same key";
  return "an earlier UPDATE, DELETE or SELECT ... FOR UPDATE";
}

std::optional<Claim> logged_origin(const Side& waiter, const Side& holder, bool hold_is_logged) {
  if (holder.link == nullptr || !holder.link->took_lock) return std::nullopt;
  const std::size_t position = holder.link->took_lock.value_or(0);
  const sql::Statement& earlier = holder.statements[position];
  std::string verb(name_of(earlier.verb));
  if (waiter.row && !earlier.uses(waiter.row->table))
    verb += fmt::format(" into {} (by a foreign-key check)", code(earlier.table()));
  const Source source = holder.link->transaction.statements[position].source;
  if (hold_is_logged)
    return Claim{Basis::inferred,
                 fmt::format("{} took {} with its earlier {}", holder.name, waiter.label, verb),
                 {source}};
  return Claim{Basis::inferred,
               fmt::format("{} holds {}: its earlier {} took it, and it had not committed",
                           holder.name, waiter.label, verb),
               {source}};
}

void add_edge(const Cast& cast, const Edge& edge, const Schema& schema,
              std::vector<Claim>& claims) {
  const Side& waiter = *cast.side(edge.from);
  const Side& holder = *cast.side(edge.to);
  const Lock* blocker = waiter.printed != nullptr && holder.printed != nullptr
                            ? blocking_lock(*waiter.printed, *holder.printed)
                            : nullptr;
  const std::string waits = concat({waiter.name, " waits for ", waiter.label});
  if (waiter.awaited == nullptr) {
    claims.push_back({Basis::inferred,
                      waits + "; InnoDB printed only the last two of the ring",
                      {waiter.link->transaction.statements[waiter.link->blocked].source}});
  } else if (blocker != nullptr && !edge.queued) {
    const std::string how = describe_kind(*blocker) == describe_kind(*waiter.awaited)
                                ? ""
                                : fmt::format(" ({} lock)", describe_kind(*blocker));
    claims.push_back({Basis::logged,
                      concat({waits, "; ", holder.name, " holds ", waiter.label, how}),
                      {waiter.awaited->source, source_of(*blocker, *waiter.awaited)}});
  } else {
    claims.push_back({Basis::logged, waits, {waiter.awaited->source}});
  }
  if (edge.queued) {
    claims.push_back(
        {edge.basis,
         fmt::format("{} is queued behind {}'s request for {}, which is not granted either",
                     waiter.name, holder.name, holder.label),
         {holder.awaited->source}});
  } else if (auto origin = logged_origin(waiter, holder, blocker != nullptr)) {
    claims.push_back(std::move(*origin));
  } else if (waiter.awaited != nullptr) {
    const std::string origin_text = likely_origin(cast, waiter, holder, blocker, schema);
    claims.push_back(
        {Basis::inferred,
         blocker != nullptr
             ? concat({holder.name, " took ", waiter.label, " with ", origin_text})
             : fmt::format("{} holds {}, or there would be no cycle; it took it with {}",
                           holder.name, waiter.label, origin_text)});
  }
}

}  // namespace

const Table* child_of(const Schema& schema, std::string_view parent) {
  for (const Table& table : schema.tables) {
    for (const ForeignKey& key : table.foreign_keys) {
      if (equal_ignoring_case(key.parent, parent)) return &table;
    }
  }
  return nullptr;
}

std::vector<Claim> lock_claims(const Cast& cast, const Schema& schema) {
  std::vector<Claim> claims;
  claims.reserve(4 * cast.sides.size());
  for (const Side& side : cast.sides) {
    const auto edge = std::ranges::find(cast.deadlock.edges, side.number, &Edge::from);
    if (edge != cast.deadlock.edges.end()) {
      add_edge(cast, *edge, schema, claims);
    } else if (side.awaited != nullptr) {
      claims.push_back({Basis::logged,
                        fmt::format("{} waits for {}", side.name, side.label),
                        {side.awaited->source}});
    }
  }
  if (const std::vector<Lock>& outsiders = cast.deadlock.report.outsiders; !outsiders.empty()) {
    const Lock& lock = outsiders.front();
    claims.push_back({Basis::logged,
                      fmt::format("trx {}, which is not printed, also has a lock there ({})",
                                  lock.owner, describe_kind(lock)),
                      {lock.source}});
  }
  return claims;
}

}  // namespace unknot::analysis
