#include "lint/guards.hpp"

namespace unknot::lint {
namespace {

/// "t_orders" gives "order".
std::string stem_of(std::string_view name) {
  const std::string in_lower_case = lowered(name);
  std::string_view table = in_lower_case;
  if (table.starts_with("t_")) table.remove_prefix(2);
  if (table.ends_with('s')) table.remove_suffix(1);
  return std::string(table);
}

bool is_only_a_mutex(const Footprint& footprint, const RowAccess& guard) {
  return std::ranges::none_of(footprint.accesses(), [&](const RowAccess& other) {
    return other.table() == guard.table() && other.target->access.action != locking::Action::read;
  });
}

bool looks_like_parent(const RowAccess& guard, const RowAccess& access) {
  const Table* table = access.target->access.definition;
  const bool is_child =
      table != nullptr && std::ranges::any_of(table->foreign_keys, [&](const ForeignKey& key) {
        return equal_ignoring_case(key.parent, guard.target->table);
      });
  const std::string prefix = stem_of(guard.target->table) + "_";
  const std::string& key = guard.key.front().column->name;
  return is_child || stem_of(access.target->table).starts_with(prefix) ||
         has(access.target->where_columns, key == "id" ? prefix + key : key);
}

}  // namespace

bool shares_its_key(const RowAccess& guard, const RowAccess& access) {
  const auto text = [](const Cell& cell) -> const std::string& { return cell.value.text; };
  return std::ranges::find(access.key, text(guard.key.front()), text) != access.key.end() &&
         guard.target->table != advisory_locks;
}

GuardTables guards_before(const Footprint& footprint, const RowAccess& access) {
  GuardTables tables;
  for (const RowAccess* guard : footprint.guards()) {
    if (guard->statement < access.statement && guard->table() != access.table())
      tables.push_back(guard->table());
  }
  return tables;
}

void Guards::learn(const Footprint& footprint) {
  ++transactions_;
  for (const RowAccess* guard : footprint.guards()) {
    for (const RowAccess& access : footprint.accesses()) {
      if (access.statement > guard->statement && access.table() != guard->table() &&
          access.use() != Use::insert)
        learn(footprint, *guard, access);
    }
  }
}

void Guards::learn(const Footprint& footprint, const RowAccess& guard, const RowAccess& access) {
  constexpr std::size_t max_pairs_of_tables = 200'000;
  const std::pair tables(guard.table(), access.table());
  if (evidence_.size() == max_pairs_of_tables && !evidence_.contains(tables)) return;
  Evidence& evidence = evidence_[tables];
  if (evidence.contradicted) return;
  if (evidence.last_transaction == 0) {
    evidence.first_guard = guard.row;
    evidence.is_parent = looks_like_parent(guard, access);
    evidence.is_mutex = is_only_a_mutex(footprint, guard);
    evidence.varies_with_key = evidence.is_parent || shares_its_key(guard, access);
  }
  evidence.one_guard &= guard.row == evidence.first_guard;
  evidence.varies_with_key &=
      evidence.is_parent || access.key.empty() || shares_its_key(guard, access);
  evidence.repeated |= evidence.last_transaction != 0 && evidence.last_transaction != transactions_;
  evidence.last_transaction = transactions_;
  if (access.row == 0) return;
  const std::uint64_t row = access.row ^ guard.table();
  Sighting& last = recent_[row % recent_.size()];
  if (last.row == row && last.transaction != transactions_)
    (last.guard == guard.row ? evidence.agreed : evidence.contradicted) = true;
  last = {row, guard.row, transactions_};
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

}  // namespace unknot::lint
