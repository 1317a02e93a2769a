#include <ranges>

#include "analysis/lint/lock_order.hpp"

namespace unknot::analysis::lint {
namespace {

constexpr std::size_t max_distance = 8;  // Between the two locks of a pair.
constexpr std::size_t max_recent = 4096;
constexpr std::size_t max_recent_bytes = std::size_t{16} * 1024 * 1024;

std::uint64_t pair_of(const RowAccess& held, const RowAccess& wanted) {
  return (held.row * 0x9E3779B97F4A7C15) ^ wanted.row;
}

std::size_t size_of(const LoggedTransaction& transaction) {
  std::size_t bytes = 0;
  for (const AppStatement& statement : transaction.statements) bytes += statement.bytes();
  return bytes;
}

bool conflict(const RowAccess& a, const RowAccess& b) {
  return a.use() == Use::exclusive || b.use() == Use::exclusive;
}

const RowAccess* first_lock_on(const Footprint& footprint, std::uint64_t row) {
  const auto found = std::ranges::find_if(footprint.accesses(), [&](const RowAccess& access) {
    return access.row == row && access.contends();
  });
  return found == footprint.accesses().end() ? nullptr : &*found;
}

/// Then one of the two would have waited there, before it took anything that the other wants.
bool share_a_lock(std::span<const RowAccess> a, std::span<const RowAccess> b) {
  std::set<std::uint64_t> rows;
  for (const RowAccess& access : a) {
    if (access.use() == Use::exclusive && access.row != 0) rows.insert(access.row);
  }
  return std::ranges::any_of(b, [&](const RowAccess& access) {
    return access.use() == Use::exclusive && rows.contains(access.row);
  });
}

}  // namespace

void RowOrder::add(const Footprint& footprint, LoggedTransaction& transaction, Profiles& profiles) {
  locks_.clear();
  for (const RowAccess& access : footprint.accesses()) {
    if (access.contends() && access.row != 0) locks_.push_back(&access);
  }
  if (locks_.size() < 2) return;
  std::size_t compared = 0;
  for (std::size_t i = 1; i < locks_.size(); ++i) {
    const RowAccess& wanted = *locks_[i];
    for (const RowAccess* held : std::span(locks_).first(i).last(std::min(i, max_distance))) {
      if (held->row == wanted.row ||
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
  recent_bytes_ += size_of(recent_.emplace_back(std::move(transaction)));
  for (; recent_.size() > max_recent || recent_bytes_ > max_recent_bytes; recent_.pop_front())
    recent_bytes_ -= size_of(recent_.front());
}

void RowOrder::compare(const Footprint& footprint, const RowAccess& held, const RowAccess& wanted,
                       const LoggedTransaction& other, Profiles& profiles) {
  other_.read(other, profiles);
  const RowAccess* other_held = first_lock_on(other_, wanted.row);
  const RowAccess* other_wanted = first_lock_on(other_, held.row);
  if (other_held == nullptr || other_wanted == nullptr || other_held > other_wanted ||
      !wanted.waits() || !other_wanted->waits() || !conflict(held, *other_wanted) ||
      !conflict(wanted, *other_held) ||
      share_a_lock({footprint.accesses().data(), &wanted},
                   {other_.accesses().data(), other_wanted})) {
    return;
  }
  Cycle cycle{.tables = {wanted.target->table},
              .witnesses = {edge_witness(other_, *other_held, *other_wanted),
                            edge_witness(footprint, held, wanted)},
              .meetings = {{footprint.path(), other_.path()}},
              .count = 2,
              .transaction = std::max(other.bounds, footprint.transaction().bounds),
              .indirect = !std::ranges::all_of(
                  std::array{&held, &wanted, other_held, other_wanted},
                  [](const RowAccess* lock) { return lock->target->spelled_out; })};
  add_once(cycle.tables, held.target->table);
  for (const Cell& cell : cycle.tables.size() == 1 ? held.key : std::span<const Cell>())
    cycle.key.push_back(cell.column->name);
  found_.emplace(std::minmax(held.target->table_id, wanted.target->table_id), std::move(cycle));
}

std::vector<Cycle> RowOrder::cycles() const {
  const auto all = found_ | std::views::values;
  return {all.begin(), all.end()};
}

}  // namespace unknot::analysis::lint
