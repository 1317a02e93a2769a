#include "analysis/lint/guards.hpp"

namespace unknot::analysis::lint {
namespace {

/// "t_orders" gives "order".
std::string stem_of(std::string_view table) {
  if (table.starts_with("t_")) table.remove_prefix(2);
  if (table.ends_with('s')) table.remove_suffix(1);
  return std::string(table);
}

bool is_only_a_mutex(const Footprint& footprint, const Touch& guard) {
  return std::ranges::none_of(footprint.touches(), [&](const Touch& other) {
    return other.table() == guard.table() && !other.is(sql::Verb::select) &&
           !other.reach->by_foreign_key;
  });
}

bool shares_its_key(const Touch& guard, const Touch& touch) {
  return std::ranges::find(touch.key, guard.key.front().value, &Cell::value) != touch.key.end() &&
         guard.reach->table != advisory_locks;
}

bool looks_like_parent(const Touch& guard, const Touch& touch) {
  const Table* table = touch.reach->definition;
  const bool is_child =
      table != nullptr && std::ranges::any_of(table->foreign_keys, [&](const ForeignKey& key) {
        return equal_ignoring_case(key.parent, guard.reach->table);
      });
  const std::string prefix = stem_of(guard.reach->table) + "_";
  const std::string& key = guard.key.front().column->name;
  return is_child || stem_of(touch.reach->table).starts_with(prefix) ||
         (!touch.reach->by_foreign_key &&
          has(touch.shape->statement.where_columns, key == "id" ? prefix + key : key));
}

}  // namespace

GuardTables guards_before(const Footprint& footprint, const Touch& touch) {
  GuardTables tables;
  for (const Touch* guard : footprint.guards()) {
    if (guard->statement < touch.statement && guard->table() != touch.table())
      tables.push_back(guard->table());
  }
  return tables;
}

void Guards::learn(const Footprint& footprint) {
  ++episodes_;
  for (const Touch* guard : footprint.guards()) {
    for (const Touch& touch : footprint.touches()) {
      if (touch.statement > guard->statement && touch.table() != guard->table() &&
          touch.access() != Access::insert)
        learn(footprint, *guard, touch);
    }
  }
}

void Guards::learn(const Footprint& footprint, const Touch& guard, const Touch& touch) {
  constexpr std::size_t max_pairs_of_tables = 200'000;
  const std::pair tables(guard.table(), touch.table());
  if (evidence_.size() == max_pairs_of_tables && !evidence_.contains(tables)) return;
  Evidence& evidence = evidence_[tables];
  if (evidence.contradicted) return;
  if (evidence.last_episode == 0) {
    evidence.first_guard = guard.row;
    evidence.is_parent = looks_like_parent(guard, touch);
    evidence.is_mutex = is_only_a_mutex(footprint, guard);
    evidence.varies_with_key = evidence.is_parent || shares_its_key(guard, touch);
  }
  evidence.one_guard &= guard.row == evidence.first_guard;
  evidence.varies_with_key &=
      evidence.is_parent || touch.key.empty() || shares_its_key(guard, touch);
  evidence.repeated |= evidence.last_episode != 0 && evidence.last_episode != episodes_;
  evidence.last_episode = episodes_;
  if (touch.row == 0) return;
  const std::uint64_t row = touch.row ^ guard.table();
  Sighting& last = recent_[row % recent_.size()];
  if (last.row == row && last.episode != episodes_)
    (last.guard == guard.row ? evidence.agreed : evidence.contradicted) = true;
  last = {row, guard.row, episodes_};
}

bool Guards::protect(const GuardTables& guards, std::uint64_t table) const {
  return std::ranges::any_of(guards, [&](std::uint64_t guard) {
    const auto found = evidence_.find({guard, table});
    if (found == evidence_.end() || found->second.contradicted) return false;
    const Evidence& evidence = found->second;
    return evidence.agreed || evidence.is_parent || evidence.is_mutex ||
           (evidence.one_guard && evidence.repeated);
  });
}

bool Guards::serialise(const GuardTables& guards, std::uint64_t table) const {
  return std::ranges::any_of(guards, [&](std::uint64_t guard) {
    const auto found = evidence_.find({guard, table});
    return found != evidence_.end() && found->second.one_guard && !found->second.varies_with_key &&
           (found->second.repeated || found->second.is_mutex);
  });
}

}  // namespace unknot::analysis::lint
