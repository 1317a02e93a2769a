#include <fmt/core.h>

#include <map>

#include "analysis/story/parts.hpp"
#include "analysis/story/wording.hpp"
#include "model/text.hpp"

namespace unknot::analysis {
namespace {

bool all_have_messages(const Cast& cast) {
  return std::ranges::all_of(
      cast.sides, [](const Side& side) { return side.link != nullptr && side.link->message; });
}

std::string table_names(const Cast& cast) {
  std::vector<std::string> names = cast.tables();
  for (std::string& name : names) name = code(name);
  return listed(names);
}

std::string headline_of(const Cast& cast) {
  const std::size_t count = cast.sides.size();
  const std::string who =
      in_words(count) + (all_have_messages(cast) ? " messages" : " transactions");
  const std::string tables = table_names(cast);
  const bool all_update = std::ranges::all_of(
      cast.sides, [](const Side& s) { return s.statement.verb == sql::Verb::update; });
  const std::string_view verb = all_update ? "updated" : "locked";
  switch (cast.deadlock.pattern) {
    case Pattern::opposite_order:
      if (count > 2)
        return fmt::format("{} {} {} rows in orders that form a ring", who, verb, tables);
      if (cast.tables().size() > 1)
        return fmt::format("{} {} {} in opposite orders", who, verb, tables);
      return fmt::format("{} {} the same two {} rows in opposite orders", who, verb, tables);
    case Pattern::gap_insert:
      return fmt::format("{} locked a gap in {} by searching it, then inserted there", who, tables);
    case Pattern::duplicate_key:
      return fmt::format("a duplicate-key check on {} left a lock that blocks an insert", tables);
    case Pattern::lock_upgrade:
      return fmt::format(
          "a shared lock on a {} row was raised to exclusive while another wanted it", tables);
    case Pattern::index_order:
      return fmt::format("{} reached {} rows through different indexes", who, tables);
    case Pattern::queued_waiter:
      return fmt::format("a transaction queued on {} behind the very waiter that it blocks",
                         tables);
    case Pattern::auto_inc:
      return fmt::format("an insert waits for a row while it has the AUTO-INC lock, on {}", tables);
    case Pattern::search_too_deep:
      return "InnoDB gave up on a long chain of waiters; there may have been no cycle";
    case Pattern::unknown: break;
  }
  return tables.empty()
             ? "the report does not show what was locked"
             : fmt::format("a deadlock on {}; the report shows too little to name its cause",
                           tables);
}

std::string place_of(const Cast& cast) {
  std::vector<std::string> tables;
  std::vector<std::string> indexes;
  std::vector<std::string> kinds;
  for (const Side& side : cast.sides) {
    if (side.awaited == nullptr) continue;
    const Lock& lock = *side.awaited;
    add_once(tables, lock.schema ? concat({*lock.schema, ".", lock.table}) : lock.table);
    if (lock.index) add_once(indexes, *lock.index);
    add_once(kinds, describe_kind(lock));
  }
  std::vector<std::string> parts;
  parts.reserve(4);
  if (const auto& time = cast.deadlock.report.time) {
    parts.push_back(format_time(time->wall));
    if (time->zone)
      parts.back() += " " + (time->zone == Micros{} ? "UTC" : format_zone(*time->zone));
  }
  if (!tables.empty()) parts.push_back(listed(tables));
  if (!indexes.empty())
    parts.push_back((indexes.size() > 1 ? "indexes " : "index ") + listed(indexes));
  if (!kinds.empty()) parts.push_back(listed(kinds) + " locks");
  return join(parts, ", ");
}

std::vector<std::string> shared_keys_of(const Cast& cast) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<int>> lockers;
  for (const Side& side : cast.sides) {
    for (const sql::Statement& statement : side.statements) {
      if (!statement.locks() || statement.equalities.empty() || statement.bindings().empty())
        continue;
      const std::string key =
          fmt::format("{}: {}", statement.table(), sql::to_sql(statement.equalities));
      add_once(order, key);
      add_once(lockers[key], side.number);
    }
  }
  std::erase_if(order, [&](const std::string& key) { return lockers[key].size() < 2; });
  for (std::string& key : order) {
    std::vector<std::string> names;
    for (const int number : lockers[key]) names.push_back(cast.side(number)->name);
    key += fmt::format(" ({})", listed(names));
  }
  return order;
}

/// "T1 locked B, then A; T2 locked A, then B"
std::string orders_of(const Cast& cast) {
  std::vector<std::string> orders;
  for (const Side& side : cast.sides) {
    const auto edge = std::ranges::find(cast.deadlock.edges, side.number, &Edge::to);
    if (edge == cast.deadlock.edges.end() || side.label.empty()) continue;
    orders.push_back(
        concat({side.name, " locked ", cast.side(edge->from)->label, ", then ", side.label}));
  }
  return join(orders, "; ");
}

std::string opposite_order_cause(const Cast& cast) {
  std::vector<std::string> keys;
  for (const Side& side : cast.sides) {
    const bool named =
        side.statement.equalities.size() == 1 && side.statement.equalities[0].value.known();
    keys.push_back(named ? sql::to_sql(side.statement.equalities) : side.label);
  }
  const bool pair = cast.sides.size() == 2;
  const std::string_view order = pair ? "opposite orders" : "a ring";
  if (!all_have_messages(cast)) {
    return fmt::format("{} were locked in {}, and each lock is kept until commit: {}", listed(keys),
                       order, orders_of(cast));
  }
  return fmt::format("{} {} and were locked in {}: {}", listed(keys),
                     pair ? "arrived in both messages" : "each arrived in two of the messages",
                     order, orders_of(cast));
}

std::string cause_of(const Cast& cast) {
  const std::string what = listed(cast.labels());
  switch (cast.deadlock.pattern) {
    case Pattern::opposite_order: return opposite_order_cause(cast);
    case Pattern::gap_insert:
      return fmt::format(
          "a locking search locks the gaps that it passes, even if it finds no row. Gap locks do "
          "not block each other, so several can hold {}; but an insert there waits for all the "
          "others",
          what);
    case Pattern::duplicate_key:
      return fmt::format(
          "an insert that meets an existing or uncommitted key keeps a lock on it, and on the gap "
          "below, until commit. Such a lock on {} now blocks the other's write",
          what);
    case Pattern::lock_upgrade:
      return fmt::format(
          "{} was first locked shared, which others can do too, and then written, which has to "
          "wait for all of them",
          what);
    case Pattern::index_order:
      return fmt::format(
          "a search by a secondary index locks the entry and then the row; a change to the row "
          "locks the row and then its entries. Here {}",
          orders_of(cast));
    case Pattern::queued_waiter:
      return fmt::format(
          "a request waits even for requests that are only queued. The holder asked for a wider "
          "lock on {} than it had, and so joined the queue behind the transaction that waits for "
          "it",
          what);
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

}  // namespace

void summarise(const Cast& cast, Story& story) {
  story.headline = (cast.deadlock.doubt.empty() ? "" : "probably ") + headline_of(cast);
  story.place = place_of(cast);
  story.shared_keys = shared_keys_of(cast);
  story.root_cause = {cast.deadlock.pattern == Pattern::unknown ? Basis::unknown : Basis::inferred,
                      cause_of(cast),
                      {cast.deadlock.report.source}};
}

}  // namespace unknot::analysis
