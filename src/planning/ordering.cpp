#include "planning/ordering.hpp"

#include <utility>

#include "remedy/steps.hpp"

namespace unknot::planning {
namespace {

using locking::Access;

/// A plain INSERT of a key that is there fails, and so waits for nothing else.
bool may_wait(const Access& access, const remedy::PlannedStep& step) {
  return access.mode && (access.role != locking::Role::duplicate || step.statement.upsert ||
                         step.statement.ignores || step.step.tolerant);
}

/// The rows of one table that one run has locked so far.
struct Holdings {
  std::vector<sql::Row> exclusive{};
  std::vector<sql::Value> last_key{};
  std::size_t searches = 0;
  bool is_disorderly = false;

  /// False if it holds them all already.
  bool add(const Access& access) {
    const Index* primary = access.definition->clustered_index();
    std::vector<sql::Row> keys = primary != nullptr
                                     ? remedy::keys_in(access.filter, primary->columns())
                                     : std::vector<sql::Row>();
    if (!keys.empty() &&
        std::ranges::all_of(keys, [&](const sql::Row& key) { return has(exclusive, key); }))
      return false;
    std::vector<std::vector<sql::Value>> values;
    for (const sql::Row& key : keys) {
      values.emplace_back();
      for (const sql::Binding& cell : key) values.back().push_back(cell.value);
    }
    if (access.is_in_text() && access.role != locking::Role::duplicate)
      std::ranges::sort(values, remedy::has_lower_key);
    is_disorderly |= keys.empty() && (searches > 0 || access.search != locking::Search::unique ||
                                      access.index != primary || access.source > 0);
    for (std::vector<sql::Value>& key : values) {
      is_disorderly |= searches > 0 && (last_key.empty() || !remedy::has_lower_key(last_key, key));
      last_key = std::move(key);
      ++searches;
    }
    searches += keys.empty() ? 1 : 0;
    if (access.mode == LockMode::exclusive) append(exclusive, std::move(keys));
    return true;
  }
};

}  // namespace

Ordering::Ordering(const Mix& mix, const Measures& measures, std::vector<double> weights)
    : mix_(mix), measures_(measures), weights_(std::move(weights)) {
  for (const Table* table : measures.contested()) {
    neighbours_[table];
    for (const Table* parent : measures.parents_of(table)) {
      add_once(neighbours_[table], parent);
      add_once(neighbours_[parent], table);
    }
  }
  for (std::size_t kind = 0; kind < mix.kinds().size(); ++kind) {
    for (const Visit& visit : visits_.emplace_back(visits_of(kind))) {
      visitors_[visit.table].push_back(kind);
      for (const Table* earlier : visit.after) {
        add_once(neighbours_[visit.table], earlier);
        add_once(neighbours_[earlier], visit.table);
      }
    }
  }
}

void Ordering::add_visits(const remedy::Example& run, std::vector<Visit>& visits) const {
  std::map<const Table*, Holdings> holdings;
  Tables held;
  for (const remedy::PlannedStep& step : run.steps) {
    for (const Access& access : step.plan.accesses) {
      const Table* table = access.definition;
      if (!access.locks() || !std::ranges::binary_search(measures_.contested(), table)) continue;
      auto visit = std::ranges::find(visits, table, &Visit::table);
      if (visit == visits.end()) visit = visits.insert(visit, {table});
      if (may_wait(access, step) && holdings[table].add(access)) {
        for (const Table* earlier : held) add_once(visit->after, earlier);
        std::erase(visit->after, table);
        visit->waits = true;
        visit->is_disorderly |= holdings[table].is_disorderly;
      }
      // A new row is of concern to others only once its statement has checked its parents.
      if (access.mode) add_once(held, table);
    }
    if (std::ranges::binary_search(measures_.contested(), step.plan.tree().into.definition))
      add_once(held, step.plan.tree().into.definition);
  }
}

double Ordering::cost_of(const Visit& visit, std::size_t shown) const {
  constexpr double out_of_reach = 5;
  const std::vector<remedy::PlannedStep>& steps = mix_.example(shown).steps;
  const auto first_lock = static_cast<std::size_t>(
      std::ranges::find_if(steps, &remedy::ParsedStep::locks) - steps.begin());
  try {
    const remedy::WantedLock lock = measures_.wanted(shown, *visit.table, Reach::found);
    if (lock.empty()) return out_of_reach;
    const std::size_t edits =
        visit.after.empty() ? 0 : remedy::lock_at(mix_.subject(), {shown, first_lock}, lock).size();
    // A row that is locked anyway costs little more if that is done sooner.
    return static_cast<double>(edits) * (visit.is_disorderly ? 0.4 : 1);
  } catch (const remedy::DoesNotFit&) {
    return out_of_reach;
  }
}

std::vector<Ordering::Visit> Ordering::visits_of(std::size_t kind) const {
  std::vector<Visit> visits;
  for (const std::size_t run : mix_.played(kind)) add_visits(mix_.example(run), visits);
  for (Visit& visit : visits) visit.cost = cost_of(visit, mix_.shown(kind)[0]);
  return visits;
}

Tables Ordering::tables_of(std::size_t kind) const {
  Tables tables;
  for (const Visit& visit : visits_[kind]) tables.push_back(visit.table);
  return tables;
}

bool Ordering::is_late(const Visit& visit, const Order& order) {
  return std::ranges::any_of(
      visit.after, [&](const Table* earlier) { return order.at(earlier) > order.at(visit.table); });
}

bool Ordering::comes_late_to(std::size_t kind, const Table* table, const Order& order) const {
  const auto visit = std::ranges::find(visits_[kind], table, &Visit::table);
  return visit != visits_[kind].end() && is_late(*visit, order);
}

/// All that depends on where `table` stands. A parent is better first, since its lock may stand for
/// those of its children.
double Ordering::cost_around(const Table* table, const Order& order) const {
  constexpr double child_first = 0.3;
  double cost = 0;
  for (const Table* other : neighbours_.at(table)) {
    const bool is_first = order.at(table) < order.at(other);
    const auto [first, second] = is_first ? std::pair(table, other) : std::pair(other, table);
    cost += has(measures_.parents_of(first), second) ? child_first : 0;
  }
  const auto visitors = visitors_.find(table);
  for (const std::size_t kind :
       visitors == visitors_.end() ? std::span<const std::size_t>() : visitors->second) {
    for (const Visit& visit : visits_[kind])
      cost += is_late(visit, order) ? weights_[kind] * visit.cost : 0;
  }
  return cost;
}

/// To the cheapest place among its neighbours. Returns whether that is another.
bool Ordering::move(const Table* table, const Tables& first, Order& order) const {
  std::vector<double> ranks;
  for (const Table* other : neighbours_.at(table)) {
    if (!has(first, other)) ranks.push_back(order.at(other));
  }
  if (ranks.empty()) return false;
  std::ranges::sort(ranks);
  std::pair best(cost_around(table, order) - 1e-9, order.at(table));
  const double old = best.second;
  for (std::size_t i = 0; i <= ranks.size(); ++i) {
    const double low = i == 0 ? ranks[0] - 1.1 : ranks[i - 1];
    const double high = i == ranks.size() ? ranks.back() + 1.1 : ranks[i];
    order[table] = low + ((high - low) * 0.47);
    if (const double cost = cost_around(table, order); cost < best.first)
      best = {cost - 1e-9, order[table]};
  }
  order[table] = best.second;
  return best.second != old;
}

Order Ordering::order_after(const Tables& first) const {
  constexpr int max_passes = 4;
  Order order;
  for (const auto& [table, others] : neighbours_)
    order.emplace(table, static_cast<double>(order.size()));
  for (std::size_t i = 0; i < first.size(); ++i) order[first[i]] = -1e6 + static_cast<double>(i);
  bool has_moved = true;
  for (int pass = 0; pass < max_passes && std::exchange(has_moved, false); ++pass) {
    for (const auto& [table, others] : neighbours_)
      has_moved |= !has(first, table) && move(table, first, order);
  }
  // No two have one place.
  Tables sorted;
  for (const auto& [table, rank] : order) sorted.push_back(table);
  std::ranges::stable_sort(sorted, {}, [&](const Table* table) { return order.at(table); });
  for (std::size_t i = 0; i < sorted.size(); ++i) order[sorted[i]] = static_cast<double>(i);
  return order;
}

/// Rows that are not there yet cannot be locked first.
bool Ordering::sorts_new_rows(std::size_t kind, const Table& table) const {
  return std::ranges::any_of(mix_.shown(kind), [&](std::size_t shown) {
    const auto inserts = [&](const remedy::PlannedStep& step) {
      return step.plan.tree().into.definition == &table;
    };
    return std::ranges::any_of(mix_.example(shown).steps, inserts) &&
           !measures_.sorts(shown, table).empty();
  });
}

void Ordering::comply(std::size_t kind, const Order& order, Choice& choice) const {
  for (const Visit& visit : visits_[kind]) {
    if (sorts_new_rows(kind, *visit.table)) {
      add_once(choice.sorted, visit.table);
    } else if (visit.waits && remedy::has_lockable_rows(visit.table) &&
               (visit.is_disorderly || is_late(visit, order))) {
      choice.locks.try_emplace(visit.table, Reach::found);
    }
  }
}

}  // namespace unknot::planning
