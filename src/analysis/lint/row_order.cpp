#include <ranges>

#include "analysis/lint/lock_order.hpp"

namespace unknot::analysis::lint {
namespace {

constexpr std::size_t max_distance = 8;  // Between the two locks of a pair.
constexpr std::size_t max_recent = 4096;
constexpr std::size_t max_recent_bytes = std::size_t{16} * 1024 * 1024;

std::uint64_t pair_of(const Touch& held, const Touch& wanted) {
  return (held.row * 0x9E3779B97F4A7C15) ^ wanted.row;
}

std::size_t size_of(const Episode& episode) {
  std::size_t bytes = 0;
  for (const AppStatement& statement : episode.statements) bytes += statement.bytes();
  return bytes;
}

bool conflict(const Touch& a, const Touch& b) {
  return a.access() == Access::exclusive || b.access() == Access::exclusive;
}

const Touch* first_lock_on(const Footprint& footprint, std::uint64_t row) {
  const auto found = std::ranges::find_if(footprint.touches(), [&](const Touch& touch) {
    return touch.row == row && touch.contends();
  });
  return found == footprint.touches().end() ? nullptr : &*found;
}

/// Then one of the two would have waited there, before it took anything that the other wants.
bool share_a_lock(std::span<const Touch> a, std::span<const Touch> b) {
  std::set<std::uint64_t> rows;
  for (const Touch& touch : a) {
    if (touch.access() == Access::exclusive && touch.row != 0) rows.insert(touch.row);
  }
  return std::ranges::any_of(b, [&](const Touch& touch) {
    return touch.access() == Access::exclusive && rows.contains(touch.row);
  });
}

}  // namespace

void RowOrder::add(const Footprint& footprint, Episode& episode, Shapes& shapes) {
  locks_.clear();
  for (const Touch& touch : footprint.touches()) {
    if (touch.contends() && touch.row != 0) locks_.push_back(&touch);
  }
  if (locks_.size() < 2) return;
  std::size_t compared = 0;
  for (std::size_t i = 1; i < locks_.size(); ++i) {
    const Touch& wanted = *locks_[i];
    for (const Touch* held : std::span(locks_).first(i).last(std::min(i, max_distance))) {
      if (held->row == wanted.row ||
          found_.contains(std::minmax(held->reach->table_id, wanted.reach->table_id)))
        continue;
      const std::uint64_t reverse = pair_of(wanted, *held);
      const Sighting other = sightings_[reverse % sightings_.size()];
      const std::size_t age = episodes_ - other.episode;
      if (other.pair == reverse && age > 0 && age <= recent_.size() && compared++ < max_distance)
        compare(footprint, *held, wanted, recent_[recent_.size() - age], shapes);
      const std::uint64_t pair = pair_of(*held, wanted);
      sightings_[pair % sightings_.size()] = {pair, episodes_};
    }
  }
  ++episodes_;
  recent_bytes_ += size_of(recent_.emplace_back(std::move(episode)));
  for (; recent_.size() > max_recent || recent_bytes_ > max_recent_bytes; recent_.pop_front())
    recent_bytes_ -= size_of(recent_.front());
}

void RowOrder::compare(const Footprint& footprint, const Touch& held, const Touch& wanted,
                       const Episode& other, Shapes& shapes) {
  other_.read(other, shapes);
  const Touch* other_held = first_lock_on(other_, wanted.row);
  const Touch* other_wanted = first_lock_on(other_, held.row);
  if (other_held == nullptr || other_wanted == nullptr || other_held > other_wanted ||
      !conflict(held, *other_wanted) || !conflict(wanted, *other_held) ||
      share_a_lock({footprint.touches().data(), &wanted},
                   {other_.touches().data(), other_wanted})) {
    return;
  }
  Cycle cycle{.tables = {wanted.reach->table},
              .witnesses = {edge_witness(other_, *other_held, *other_wanted),
                            edge_witness(footprint, held, wanted)},
              .meetings = {{footprint.path(), other_.path()}},
              .count = 2,
              .transaction = std::max(other.transaction, footprint.episode().transaction)};
  add_once(cycle.tables, held.reach->table);
  for (const Cell& cell : cycle.tables.size() == 1 ? held.key : std::span<const Cell>())
    cycle.key.push_back(cell.column->name);
  found_.emplace(std::minmax(held.reach->table_id, wanted.reach->table_id), std::move(cycle));
}

std::vector<Cycle> RowOrder::cycles() const {
  const auto all = found_ | std::views::values;
  return {all.begin(), all.end()};
}

}  // namespace unknot::analysis::lint
