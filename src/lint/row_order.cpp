#include <ranges>

#include "lint/lock_order.hpp"
#include "workload/reasoning/cycles.hpp"

namespace unknot::lint {
namespace {

constexpr std::size_t max_distance = 8;  // Between the two locks of a pair.
constexpr std::size_t max_recent = 4096;
constexpr std::size_t max_recent_bytes = std::size_t{16} * 1024 * 1024;

std::uint64_t pair_of(const RowAccess& held, const RowAccess& wanted) {
  return (held.row * 0x9E3779B97F4A7C15) ^ wanted.row;
}

std::size_t size_of(const AppTransaction& transaction) {
  std::size_t bytes = 0;
  for (const AppStatement& statement : transaction.statements) bytes += statement.bytes();
  return bytes;
}

const RowAccess* first_lock_on(const Footprint& footprint, std::uint64_t row) {
  const auto found = std::ranges::find_if(footprint.accesses(), [&](const RowAccess& access) {
    return access.row == row && access.contends();
  });
  return found == footprint.accesses().end() ? nullptr : &*found;
}

/// Its locks on rows up to `wanted`, for which alone it may wait.
workload::Locker locker_for(const Footprint& footprint, const RowAccess& wanted,
                            std::size_t runner) {
  workload::Locker locker{.runner = runner};
  for (const RowAccess& access : std::span(footprint.accesses().data(), &wanted + 1)) {
    if (access.row != 0 && (access.use() == Use::shared || access.use() == Use::exclusive))
      locker.locks.push_back({.space = access.row,
                              .type = access.lock(),
                              .waits = &access == &wanted && wanted.waits()});
  }
  return locker;
}

}  // namespace

void RowOrder::add(const Footprint& footprint, AppTransaction& transaction, Profiles& profiles) {
  locks_.clear();
  for (const RowAccess& access : footprint.accesses()) {
    if (access.contends() && access.row != 0) locks_.push_back(&access);
  }
  if (locks_.size() < 2) return;
  std::size_t compared = 0;
  for (std::size_t i = 1; i < locks_.size(); ++i) {
    const RowAccess& wanted = *locks_[i];
    for (const RowAccess* held : std::span(locks_).first(i).last(std::min(i, max_distance))) {
      if (held->row == wanted.row || rules_out(*held, wanted) ||
          found_.contains(std::minmax(held->target->table_id, wanted.target->table_id)))
        continue;
      const std::uint64_t reverse = pair_of(wanted, *held);
      const Sighting other = sightings_[reverse % sightings_.size()];
      const std::size_t age = transactions_ - other.transaction;
      if (other.pair == reverse && age > 0 && age <= recent_.size() && compared++ < max_distance)
        compare(footprint, *held, wanted, recent_[recent_.size() - age], profiles);
      const std::uint64_t pair = pair_of(*held, wanted);
      sightings_[pair % sightings_.size()] = {pair, transactions_};
    }
  }
  ++transactions_;
  recent_bytes_ +=
      size_of(recent_.emplace_back(Recent{std::move(transaction), footprint.path()}).transaction);
  for (; recent_.size() > max_recent || recent_bytes_ > max_recent_bytes; recent_.pop_front())
    recent_bytes_ -= size_of(recent_.front().transaction);
}

void RowOrder::compare(const Footprint& footprint, const RowAccess& held, const RowAccess& wanted,
                       const Recent& other, Profiles& profiles) {
  other_.read(other.transaction, profiles);
  const RowAccess* other_held = first_lock_on(other_, wanted.row);
  const RowAccess* other_wanted = first_lock_on(other_, held.row);
  if (other_held == nullptr || other_wanted == nullptr || other_held > other_wanted) return;
  const std::string_view own = footprint.database_of(*wanted.target, wanted.statement);
  const std::string_view others = other_.database_of(*other_held->target, other_held->statement);
  if (!own.empty() && !others.empty() && !equal_ignoring_case(own, others)) return;
  const std::array lockers{locker_for(footprint, wanted, 0), locker_for(other_, *other_wanted, 1)};
  if (workload::find_cycle(lockers, {}).witness.empty()) return;
  Cycle cycle{.tables = {wanted.target->table},
              .witnesses = {edge_witness(other_, *other_held, *other_wanted),
                            edge_witness(footprint, held, wanted)},
              .meetings = {{footprint.path(), other.path}},
              .count = 2,
              .transaction = std::max(other_.bounds(), footprint.bounds()),
              .indirect = !std::ranges::all_of(
                  std::array{&held, &wanted, other_held, other_wanted},
                  [](const RowAccess* lock) { return lock->target->spelled_out; })};
  add_once(cycle.tables, held.target->table);
  for (const Cell& cell : cycle.tables.size() == 1 ? held.key : std::span<const Cell>())
    cycle.key.push_back(cell.column->spelling());
  found_.emplace(std::minmax(held.target->table_id, wanted.target->table_id), std::move(cycle));
}

std::vector<Cycle> RowOrder::cycles() const {
  const auto all = found_ | std::views::values;
  return {all.begin(), all.end()};
}

}  // namespace unknot::lint
