#include <fmt/core.h>

#include <map>

#include "model/text.hpp"
#include "story/parts.hpp"
#include "story/wording.hpp"

namespace unknot::story {
namespace {

std::string table_names(const std::vector<std::string>& tables) {
  if (tables.size() == 1) return code(tables[0]);
  std::vector<std::string> names = tables;
  for (std::string& name : names) name = code(name);
  return listed(names);
}

/// Whether both the lock that is held and the one that is wanted are an UPDATE's own.
bool is_between_updates(const Wait& wait) {
  const auto updates = [](const locking::Access* access) {
    return access != nullptr && access->action == locking::Action::update && access->is_in_text();
  };
  const bool held_for_one = wait.cover.request != nullptr
                                ? updates(&wait.took_lock->plan->access_of(*wait.cover.request))
                                : wait.origins.trace == locking::Trace::changed;
  return held_for_one && (wait.waiter.awaited == nullptr || updates(wait.waiter.access()));
}

std::string opposite_order_headline(const Sides& sides, const std::string& who,
                                    const std::string& tables) {
  const std::string_view verb =
      std::ranges::all_of(sides.waits, is_between_updates) ? "updated" : "locked";
  if (sides.all.size() > 2)
    return fmt::format("{} {} {} rows in orders that form a ring", who, verb, tables);
  if (sides.tables.size() > 1) return fmt::format("{} {} {} in opposite orders", who, verb, tables);
  if (std::ranges::any_of(sides.waits, holds_a_new_row))
    return fmt::format("a search of {} ran into a row that the other had just inserted", tables);
  return concat({who, " ", verb, " the same two ", tables, " rows in opposite orders"});
}

std::string gap_headline(const Sides& sides, const std::string& who) {
  std::vector<std::string> tables;
  for (const Side& side : sides.all) {
    if (side.wanted && side.wanted->is_gap()) add_once(tables, side.wanted->table);
  }
  const bool all_insert = std::ranges::all_of(
      sides.all, [](const Side& side) { return side.wanted && side.wanted->is_gap(); });
  if (!all_insert) {
    return fmt::format("a new entry in {} waits for a gap lock, whose holder waits in turn",
                       table_names(tables));
  }
  return fmt::format("{} locked {} in {}, then inserted there", who,
                     sides.targets.size() == 1 ? "a gap" : "gaps", table_names(tables));
}

std::string headline_of(const Sides& sides) {
  const std::string who = concat(
      {in_words(sides.all.size()), all_have_messages(sides) ? " messages" : " transactions"});
  const std::string tables = table_names(sides.tables);
  switch (sides.deadlock.pattern) {
    case Pattern::opposite_order: return opposite_order_headline(sides, who, tables);
    case Pattern::gap_insert: return gap_headline(sides, who);
    case Pattern::duplicate_key:
      if (all_meet_duplicates(sides))
        return fmt::format("{} each inserted into {} a key that another had locked", who, tables);
      return fmt::format("a duplicate-key check on {} left a lock that blocks an insert", tables);
    case Pattern::lock_upgrade:
      return fmt::format(
          "a transaction with a shared lock on a {} row went on to write it, while another wanted "
          "it too",
          tables);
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

/// "msg: batch_name = 'a'"
std::vector<std::string> keys_locked_by(const locking::PlannedStatement& sent) {
  constexpr std::size_t max_keys = 20;
  std::vector<std::string> keys;
  for (const locking::Access& access : sent.plan->accesses) {
    if (!access.mode || !access.is_in_text() || access.role == locking::Role::duplicate) continue;
    for (sql::Row row : locking::rows_of(access.filter, max_keys)) {
      row = sent.statement.bind(std::move(row));
      std::erase_if(row, [](const sql::Binding& cell) { return !cell.value.known(); });
      if (!row.empty()) keys.push_back(concat({access.table, ": ", sql::to_sql(row)}));
    }
  }
  return keys;
}

std::vector<std::string> shared_keys_of(const Sides& sides) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<int>> lockers;
  for (const Side& side : sides.all) {
    for (const locking::PlannedStatement& statement : side.statements) {
      for (const std::string& key : keys_locked_by(statement)) {
        if (lockers[key].empty()) order.push_back(key);
        add_once(lockers[key], side.number);
      }
    }
  }
  std::erase_if(order, [&](const std::string& key) { return lockers[key].size() < 2; });
  for (std::string& key : order) {
    std::vector<std::string> names;
    for (const int number : lockers[key]) names.push_back(sides.side(number)->name);
    key += fmt::format(" ({})", listed(names));
  }
  return order;
}

}  // namespace

void summarise(const Sides& sides, Story& story) {
  story.headline = headline_of(sides);
  if (!sides.deadlock.doubt.empty()) story.headline.insert(0, "probably ");
  story.shared_keys = shared_keys_of(sides);
}

}  // namespace unknot::story
