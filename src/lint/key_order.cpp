#include <fmt/core.h>

#include "lint/findings.hpp"
#include "lint/lock_order.hpp"
#include "model/bytes.hpp"

namespace unknot::lint {
namespace {

using Compare = std::weak_ordering (*)(const Cell&, const Cell&);

std::weak_ordering naturally(const Cell& a, const Cell& b) {
  return compare_naturally(a.value.text, b.value.text);
}

std::weak_ordering by_bytes(const Cell& a, const Cell& b) {
  return a.value.text <=> b.value.text;
}

std::weak_ordering by_collation(const Cell& a, const Cell& b) {
  return std::lexicographical_compare_three_way(
      a.value.text.begin(), a.value.text.end(), b.value.text.begin(), b.value.text.end(),
      [](char x, char y) {
        return static_cast<unsigned char>(to_lower(x)) <=> static_cast<unsigned char>(to_lower(y));
      });
}

/// UUID.compareTo takes the first half for a signed number.
std::weak_ordering as_java_uuids(const Cell& a, const Cell& b) {
  const auto rank = [](const Cell& cell) {
    return std::pair(cell.value.text.size() == 36 && cell.value.text[0] < '8',
                     std::string_view(cell.value.text));
  };
  return rank(a) <=> rank(b);
}

struct SortOrder {
  Compare compare;
  bool descending = false;
  bool last_column_first = false;
  bool only_text = false;  ///< Otherwise too many pairs of numbers would fit it by chance.
};

constexpr auto orders = std::to_array<SortOrder>({
    {.compare = naturally},
    {.compare = naturally, .descending = true},
    {.compare = naturally, .last_column_first = true},
    {.compare = by_bytes},
    {.compare = by_bytes, .descending = true, .only_text = true},
    {.compare = by_bytes, .last_column_first = true, .only_text = true},
    {.compare = by_collation, .only_text = true},
    {.compare = as_java_uuids, .only_text = true},
});

bool keeps(const SortOrder& order, const RowAccess& a, const RowAccess& b) {
  const std::size_t size = std::min(a.key.size(), b.key.size());
  for (std::size_t i = 0; i < size; ++i) {
    const Cell& cell = a.key[order.last_column_first ? size - 1 - i : i];
    const auto other =
        std::ranges::find(b.key, cell.column->hash, [](const Cell& c) { return c.column->hash; });
    if (other == b.key.end() || other->hash == cell.hash) continue;
    if (order.only_text && cell.value.kind == sql::Value::Kind::number) return false;
    const std::weak_ordering result = order.compare(cell, *other);
    if (result != 0) return (result > 0) == order.descending;
  }
  return true;
}

/// Most keys are one number, and those that follow each other have as many digits.
std::optional<bool> rises_in_any_order(const RowAccess& a, const RowAccess& b) {
  constexpr std::size_t uuid_size = 36;
  if (a.key.size() != 1 || a.key_kind != b.key_kind || b.key.size() != 1 ||
      a.key[0].hash == b.key[0].hash)
    return std::nullopt;
  const std::string& x = a.key[0].value.text;
  const std::string& y = b.key[0].value.text;
  const bool alike =
      x.size() == y.size() && x.size() < uuid_size && has_only_digits(x) && has_only_digits(y);
  return alike ? std::optional(x < y) : std::nullopt;
}

/// Those of `candidates` in which `b` may follow `a`.
std::uint8_t orders_kept(std::uint8_t candidates, const RowAccess& a, const RowAccess& b) {
  unsigned kept = 0;
  if (const std::optional<bool> rises = rises_in_any_order(a, b)) {
    const bool is_text = a.key[0].value.kind != sql::Value::Kind::number;
    for (std::size_t i = 0; i < orders.size(); ++i)
      kept |= orders[i].descending != *rises && (is_text || !orders[i].only_text) ? 1U << i : 0;
    return static_cast<std::uint8_t>(kept & candidates);
  }
  for (std::size_t i = 0; i < orders.size(); ++i) {
    if ((candidates >> i & 1U) != 0 && keeps(orders.at(i), a, b)) kept |= 1U << i;
  }
  return static_cast<std::uint8_t>(kept);
}

/// The last few keys.
Witness loop_witness(const Footprint& footprint, std::span<const RowAccess* const> keys) {
  constexpr std::size_t shown = 5;
  constexpr std::array roles{"locks", "then locks", "inserts into", "then inserts into"};
  std::vector<std::pair<std::string_view, const RowAccess*>> steps;
  for (const RowAccess* key : keys.last(std::min(shown, keys.size())))
    steps.emplace_back(roles.at((key->claims ? 2 : 0) + (steps.empty() ? 0 : 1)), key);
  return footprint.witness(steps);
}

}  // namespace

bool KeyOrder::add(const Footprint& footprint) {
  sorted_.clear();
  for (const std::span<const RowAccess> some : {footprint.accesses(), footprint.claims()}) {
    for (const RowAccess& access : some) {
      if (access.contends() && access.row != 0 && !access.target->may_be_new)
        sorted_.push_back(&access);
    }
  }
  const auto place = [](const RowAccess* access) { return std::pair(access->statement, access); };
  std::ranges::sort(sorted_, {},
                    [&](const RowAccess* access) { return std::pair(access->row, place(access)); });
  sorted_.erase(std::ranges::unique(sorted_, {}, &RowAccess::row).begin(), sorted_.end());
  std::ranges::sort(sorted_, {}, [&](const RowAccess* access) {
    return std::tuple(access->key_kind, access->target->shard_id, place(access));
  });
  for (std::span rest(sorted_); !rest.empty();) {
    const std::uint64_t kind = rest.front()->key_kind;
    const std::span keys(rest.begin(), std::ranges::find_if(rest, [&](const RowAccess* access) {
                           return access->key_kind != kind ||
                                  access->target->shard_id != rest.front()->target->shard_id;
                         }));
    rest = rest.subspan(keys.size());
    if (std::ranges::none_of(keys.subspan(1), &RowAccess::waits)) continue;
    if (loops_.size() >= max_loops && !loops_.contains({kind, sql::Verb::other})) return false;
    for (const sql::Verb verb : {keys[0]->profile->tree().verb, sql::Verb::other}) {
      Loop& loop = loops_[{kind, verb}];
      if (loop.cycle.count == 0 && verb != sql::Verb::other)
        loop.cycle.loop = fmt::format("{} {}", name_of(verb), keys[0]->target->fingerprint_key);
      add(loop, footprint, keys);
    }
  }
  return true;
}

void KeyOrder::add(Loop& loop, const Footprint& footprint, std::span<const RowAccess* const> keys) {
  constexpr std::size_t max_paths = 64;
  Cycle& cycle = loop.cycle;
  const GuardTables guards = guards_before(footprint, *keys[1]);
  if (cycle.count++ == 0) {
    cycle.tables = {keys[0]->target->table};
    for (const Cell& cell : keys[0]->key) cycle.key.push_back(cell.column->spelling());
    if (keys[0]->claims) {
      cycle.on_new_rows = true;
      cycle.summary = fmt::format("new rows of {} are put in by {} in no fixed order",
                                  code(cycle.tables[0]), key_name(cycle.key));
      cycle.hazard =
          "an INSERT waits for another of the same key; two transactions that find two keys "
          "missing, and take them in opposite orders, each wait for the other";
    }
    loop.table = keys[0]->table();
    loop.guards = guards;
    loop.first_row = keys.front()->row;
    loop.last_row = keys.back()->row;
    loop.example = loop_witness(footprint, keys.first(2));
  }
  std::erase_if(loop.guards, [&](std::uint64_t guard) { return !has(guards, guard); });
  if (keys.front()->row != loop.first_row || keys.front()->use() != Use::exclusive)
    loop.first_row = 0;
  if (keys.back()->row != loop.last_row) loop.last_row = 0;
  loop.leads |= std::ranges::none_of(footprint.before(*keys[0]), [&](const RowAccess& earlier) {
    return earlier.table() == loop.table && earlier.contends();
  });
  loop.exclusive |=
      keys[0]->claims || std::ranges::any_of(footprint.accesses(), [&](const RowAccess& access) {
        return access.use() == Use::exclusive && access.key_kind == keys[0]->key_kind;
      });
  if (cycle.count < max_paths * max_paths && cycle.meetings.size() < max_paths)
    cycle.meetings.insert({footprint.path()});

  std::size_t telling = 0;  // The last key that ruled out an order.
  for (std::size_t i = 1; i < keys.size(); ++i) {
    const Orders kept = orders_kept(loop.orders | loop.orders_but_last, *keys[i - 1], *keys[i]);
    if ((loop.orders & kept) != loop.orders) telling = i;
    loop.orders &= kept;
    if (i + 1 < keys.size()) loop.orders_but_last &= kept;
  }
  if (telling == 0) return;
  cycle.transaction = std::max(cycle.transaction, footprint.bounds());
  if (cycle.witnesses.size() == max_witnesses) cycle.witnesses.erase(cycle.witnesses.begin() + 1);
  cycle.witnesses.push_back(loop_witness(footprint, keys.first(telling + 1)));
}

std::vector<Cycle> KeyOrder::cycles(const Guards& guards) const {
  std::vector<Cycle> found;
  const auto is_a_hazard = [&](const Loop& loop) {
    // A row that all lock first is a mutex, and one that all lock last is a total.
    const bool fixed_end =
        loop.cycle.count > 1 &&
        (loop.first_row != 0 || (loop.last_row != 0 && loop.orders_but_last != 0));
    return loop.orders == 0 && loop.exclusive && !fixed_end &&
           !guards.protect(loop.guards, loop.table);
  };
  std::uint64_t explained = 0;  // Loops that are each sorted may still be sorted differently.
  for (const auto& [name, loop] : loops_) {
    const bool of_all_verbs = name.second == sql::Verb::other;
    if (!is_a_hazard(loops_.at({name.first, sql::Verb::other})) || !is_a_hazard(loop) ||
        (of_all_verbs && explained == name.first))
      continue;
    found.push_back(loop.cycle);
    explained = name.first;
  }
  append(found, by_different_keys(guards));
  return found;
}

/// Each may be well sorted, but one key's order is not the other's.
std::vector<Cycle> KeyOrder::by_different_keys(const Guards& guards) const {
  std::map<std::uint64_t, std::vector<const Loop*>> by_table;
  for (const auto& [name, loop] : loops_) {
    if (name.second == sql::Verb::other && loop.leads && loop.orders != 0 &&
        !guards.protect(loop.guards, loop.table))
      by_table[loop.table].push_back(&loop);
  }
  std::vector<Cycle> found;
  for (auto& [table, loops] : by_table) {
    std::ranges::sort(
        loops, {}, [](const Loop* loop) { return std::pair(!loop->exclusive, loop->cycle.key); });
    const Loop& first = *loops[0];
    const auto other = std::ranges::find_if(loops, [&](const Loop* loop) {
      return std::ranges::find_first_of(loop->cycle.key, first.cycle.key) == loop->cycle.key.end();
    });
    if (!first.exclusive || other == loops.end()) continue;
    const Cycle& second = (*other)->cycle;
    found.push_back(
        {.tables = first.cycle.tables,
         .key = first.cycle.key,
         .loop = "by different keys",
         .witnesses = {first.example, (*other)->example},
         .meetings = {{*first.cycle.meetings.begin()->begin(), *second.meetings.begin()->begin()}},
         .count = first.cycle.count + second.count,
         .indirect = true,
         .summary = fmt::format("{} rows are locked in the order of {}, and elsewhere of {}",
                                code(first.cycle.tables[0]), key_name(first.cycle.key),
                                key_name(second.key)),
         .hazard =
             "two rows that sort one way by one key and the other way by the other are locked in "
             "opposite orders"});
  }
  return found;
}

}  // namespace unknot::lint
