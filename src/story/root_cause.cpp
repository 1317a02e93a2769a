#include <fmt/core.h>

#include "locking/wording.hpp"
#include "model/text.hpp"
#include "story/parts.hpp"

namespace unknot::story {
namespace {

using namespace std::string_view_literals;

/// "T1 locked B, then A; T2 locked A, then B"
std::string orders_of(const Sides& sides) {
  std::string orders;
  for (const Side& side : sides.all) {
    const auto wait =
        std::ranges::find(sides.waits, &side, [](const Wait& other) { return &other.holder; });
    if (wait == sides.waits.end() || side.label.empty()) continue;
    const bool inserted = holds_a_new_row(*wait);
    orders = concat({orders, orders.empty() ? ""sv : "; "sv, side.name,
                     inserted ? " inserted "sv : " locked "sv, wait->waiter.label,
                     inserted ? ", then came to "sv : ", then wanted "sv, side.label});
  }
  return orders;
}

/// The one key by which the statement of `side` names the row that it waits for, if it does.
std::string key_named_by(const Side& side) {
  const auto& accesses = side.statement.plan->accesses;
  const locking::Access* access =
      side.awaited == nullptr && !accesses.empty() ? accesses.data() : side.access();
  if (access == nullptr || !access->is_in_text() || access->action == locking::Action::insert)
    return "";
  const sql::Row key = locking::fixed_columns(access->filter, side.statement.statement);
  if (key.size() != 1 || !side.wanted || access->filter[0].size() != 1) return "";
  const bool is_it = side.wanted->key.empty() || locking::names_row(side.statement, *side.wanted);
  return is_it ? sql::to_sql(key) : "";
}

std::string opposite_order_cause(const Sides& sides) {
  const bool several_tables = sides.tables.size() > 1;
  std::vector<std::string> keys;
  keys.reserve(sides.all.size());
  for (const Side& side : sides.all) {
    std::string key = key_named_by(side);
    if (key.empty() || !side.wanted) break;
    if (several_tables) key += " in " + code(side.wanted->table);
    if (!has(keys, key)) keys.push_back(std::move(key));
  }
  const bool named = keys.size() == sides.all.size();
  const bool pair = sides.all.size() == 2;
  const std::string_view order = pair ? "opposite orders" : "a ring";
  if (!named || !all_have_messages(sides)) {
    return concat({named ? listed(keys) : listed(sides.labels()), " were locked in ", order,
                   ", and each lock is kept until commit: ", orders_of(sides)});
  }
  return fmt::format("{} {} and were locked in {}: {}", listed(keys),
                     pair ? "arrived in both messages" : "each arrived in two of the messages",
                     order, orders_of(sides));
}

std::string labels_where(const Sides& sides, const auto& counts) {
  std::vector<std::string> labels;
  for (const Wait& wait : sides.waits) {
    if (counts(wait)) add_once(labels, wait.waiter.label);
  }
  return listed(labels.empty() ? sides.labels() : labels);
}

bool is_for_a_gap(const Wait& wait) {
  return wait.waiter.wanted && wait.waiter.wanted->is_gap();
}

/// Where no log says which statement locked the gap, and it need not have been a search.
bool may_be_from_a_duplicate(const Wait& wait) {
  return is_for_a_gap(wait) && wait.took_lock == nullptr &&
         std::ranges::any_of(wait.origins.earlier, [](const locking::Origin& origin) {
           return origin.kind == locking::OriginKind::upsert ||
                  origin.kind == locking::OriginKind::duplicate_check;
         });
}

std::string gap_cause(const Sides& sides) {
  const bool by_upserts = std::ranges::all_of(sides.waits, [](const Wait& wait) {
    const locking::LockRequest* own = wait.origins.own.request;
    return own != nullptr && wait.holder.statement.tree().upsert &&
           own->purpose == locking::Purpose::duplicate_check;
  });
  std::string_view how = "a locking search locks the gaps that it passes, even if it finds no row";
  if (by_upserts) {
    how =
        "on MySQL 5.7 before 5.7.26 an upsert locks the gap where its unique key goes, even if the "
        "key is new";
  } else if (std::ranges::any_of(sides.waits, may_be_from_a_duplicate)) {
    how =
        "a gap is locked by a locking search that passes it, even if it finds no row, or by an "
        "insert that meets a duplicate key; the report does not say which it was";
  }
  if (std::ranges::all_of(sides.waits, is_for_a_gap)) {
    return fmt::format(
        "{}. Gap locks do not block each other, so several can hold {}; but an insert there waits "
        "for all the others",
        how, listed(sides.labels()));
  }
  return fmt::format("{}. A new entry in {} waits for that lock. Here {}", how,
                     labels_where(sides, is_for_a_gap), orders_of(sides));
}

std::string duplicate_cause(const Sides& sides) {
  if (all_meet_duplicates(sides) && sides.targets.size() > 1) {
    return "an insert has to lock any row that has its key, and so waits for whoever has written "
           "or locked that row. Here " +
           orders_of(sides);
  }
  const auto gaps = std::ranges::count_if(sides.waits, is_for_a_gap);
  return fmt::format(
      "an insert that meets an existing or uncommitted key keeps a lock there until commit, and "
      "often on a gap beside it. {} lock on {}{} now blocks the other's write",
      sides.deadlock.doubt.empty() ? "Such a" : "Probably such a",
      gaps > 1 && sides.targets.size() > 1 ? "at least one of " : "",
      labels_where(sides, is_for_a_gap));
}

std::string pattern_cause(const Sides& sides) {
  switch (sides.deadlock.pattern) {
    case Pattern::opposite_order: return opposite_order_cause(sides);
    case Pattern::gap_insert: return gap_cause(sides);
    case Pattern::duplicate_key: return duplicate_cause(sides);
    case Pattern::lock_upgrade:
      return fmt::format(
          "{} was first locked shared, which several transactions can do at once. To write it "
          "takes "
          "an exclusive lock, which waits for every other holder and for every earlier request",
          labels_where(sides, [](const Wait& wait) {
            return wait.blocker != nullptr && wait.blocker->mode == LockMode::shared;
          }));
    case Pattern::index_order:
      return "a row is locked in each index that leads to it, one after the other, and they came "
             "by different indexes. Here " +
             orders_of(sides);
    case Pattern::queued_waiter:
      return fmt::format(
          "a request waits even for requests that are only queued. The holder asked for another "
          "lock at {}, and so joined the queue behind the transaction that waits for it",
          labels_where(sides, [](const Wait& wait) { return wait.edge.queued; }));
    case Pattern::auto_inc:
      return "with innodb_autoinc_lock_mode 0 or 1 a bulk insert keeps the table's AUTO-INC lock "
             "until it ends. This one waits for a row whose holder needs that lock for an insert "
             "of its own";
    case Pattern::search_too_deep:
      return "more than 200 transactions were waiting in a chain, which servers before MySQL "
             "8.0.18 treat as a deadlock";
    case Pattern::unknown: break;
  }
  return "it takes the lock that each transaction waits for to name the cause";
}

std::string mechanism_of_wait(const Side& side, Pattern pattern) {
  if (side.request == nullptr) return "";
  if (is_index_merge(side)) return "what is probably an index merge";
  if (side.passes_over_an_index()) return "its scan of " + code(side.awaited->table);
  const bool by_search = side.request->purpose == locking::Purpose::search ||
                         side.request->purpose == locking::Purpose::row;
  // Without the rest of its WHERE, any search looks like a scan.
  if (by_search && side.access()->role == locking::Role::named && !side.statement.tree().whole())
    return "";
  if (side.request->purpose == locking::Purpose::row &&
      side.access()->role == locking::Role::named && side.access()->is_in_text() &&
      pattern != Pattern::index_order)
    return "";
  return locking::mechanism_of(*side.statement.plan, *side.request);
}

/// Only where nothing else can have taken it.
std::string mechanism_of_hold(const Wait& wait) {
  const bool logged = wait.cover.certainty == locking::Certainty::yes;
  const locking::LockRequest* request = logged ? wait.cover.request : nullptr;
  if (request == nullptr || wait.took_lock->plan->access_of(*request).role == locking::Role::named)
    return "";
  return locking::mechanism_of(*wait.took_lock->plan, *request);
}

}  // namespace

Claim root_cause_of(const Sides& sides) {
  const Deadlock& deadlock = sides.deadlock;
  Claim claim{deadlock.pattern == Pattern::unknown ? Basis::unknown : Basis::inferred,
              pattern_cause(sides),
              {deadlock.report.source}};
  for (const Wait& wait : sides.waits) {
    if (const std::string how = mechanism_of_wait(wait.waiter, deadlock.pattern); !how.empty())
      claim.text += fmt::format(". {} needs {} for {}", wait.waiter.name, wait.waiter.label, how);
    if (const std::string how = mechanism_of_hold(wait); !how.empty())
      claim.text += fmt::format(". {} has {} from {}", wait.holder.name, wait.waiter.label, how);
  }
  return claim;
}

}  // namespace unknot::story
