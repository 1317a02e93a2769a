#include "workload/reasoning/sample.hpp"

#include <climits>
#include <ranges>
#include <utility>

#include "sql/collation.hpp"
#include "sql/evaluator.hpp"

namespace unknot::workload {
namespace {

using locking::Comparison;
using locking::KeyRange;
using sql::Row;
using sql::Value;

/// What InnoDB orders the rows by where a table has no key.
constexpr const char* hidden_key = "(row id)";

/// A value that is not known, such as NOW(), is the highest.
std::weak_ordering order_of(const Value& a, const Value& b, const Column* column) {
  if (!a.known() && !b.known()) return a.text <=> b.text;
  if (!a.known() || !b.known()) return b.known() <=> a.known();
  return sql::compare(a, b, column).value_or(a.text <=> b.text);
}

Value start_of(Value value, std::size_t characters) {
  if (value.kind != Value::Kind::string || characters == 0) return value;
  std::size_t size = 0;
  for (; characters > 0 && size < value.text.size(); --characters)
    size += std::max<std::size_t>(utf8_length(std::string_view(value.text).substr(size)), 1);
  value.text.resize(size);
  return value;
}

/// Whether `value` is below, within or above what `comparison` lets pass.
std::weak_ordering side_of(const Value& value, const Comparison& comparison, const Column* column,
                           std::size_t prefix) {
  Value bound = start_of(comparison.values.at(0), prefix);
  if (comparison.op == sql::Operator::like) {
    bound.text.resize(std::min(bound.text.size(), bound.text.find_first_of("%_\\")));
    if (lowered(value.text).starts_with(lowered(bound.text))) return std::weak_ordering::equivalent;
    return order_of(value, bound, column);
  }
  const std::weak_ordering order = order_of(value, bound, column);
  if (comparison.is_equality()) return order;
  if (value.kind == Value::Kind::null) return std::weak_ordering::less;
  if (sql::satisfies(order, comparison.op)) return std::weak_ordering::equivalent;
  return comparison.is_lower_bound() ? std::weak_ordering::less : std::weak_ordering::greater;
}

bool may_pass(const Row& row, const Comparison& comparison, const Table& table) {
  const Value* value = value_in(row, comparison.column);
  if (value == nullptr || !value->known()) return !comparison.is_equality();
  return std::ranges::any_of(comparison.values, [&](const Value& bound) {
    return !bound.known() || side_of(*value, {comparison.column, comparison.op, {bound}},
                                     table.column(comparison.column), 0) == 0;
  });
}

}  // namespace

bool may_be_in(const Row& row, const locking::KeyRanges& ranges, const Table& table) {
  return std::ranges::any_of(ranges, [&](const KeyRange& range) {
    return std::ranges::all_of(
        range, [&](const Comparison& comparison) { return may_pass(row, comparison, table); });
  });
}

bool is_definite(const KeyRange& range) {
  return std::ranges::all_of(range, [](const Comparison& comparison) {
    return std::ranges::all_of(comparison.values, &Value::known);
  });
}

IndexEntries::IndexEntries(const Table& table, const Index* index, std::uint64_t space,
                           const ServerVersion& version)
    : space_(space) {
  for (const Index* key : {index, table.clustered_index()}) {
    for (const IndexPart& part :
         key != nullptr ? std::span(key->parts) : std::span<const IndexPart>()) {
      const std::string name = lowered(part.column);
      if (std::ranges::find(parts_, name, &Part::name) != parts_.end()) continue;
      parts_.push_back({name, table.column(name), static_cast<std::size_t>(part.prefix),
                        part.descending && locking::has_descending_indexes(version)});
    }
  }
  if (table.clustered_index() == nullptr) parts_.push_back({hidden_key});
}

std::vector<Value> IndexEntries::key_of(const Row& row) const {
  std::vector<Value> key;
  key.reserve(parts_.size());
  for (const Part& part : parts_) {
    const Value* value = value_in(row, part.name);
    key.push_back(value != nullptr ? start_of(*value, part.prefix) : Value());
  }
  return key;
}

std::weak_ordering IndexEntries::compare(std::span<const Value> a, std::span<const Value> b) const {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const std::weak_ordering order = order_of(a[i], b[i], parts_[i].column);
    if (order != 0) return parts_[i].descending ? 0 <=> order : order;
  }
  return std::weak_ordering::equivalent;
}

bool IndexEntries::same_key(std::span<const Value> a, std::span<const Value> b) const {
  return compare(a, b) == 0;
}

IndexEntry& IndexEntries::entry_for(const Row& row) {
  std::vector<Value> key = key_of(row);
  const auto place = std::ranges::partition_point(
      sorted_, [&](const IndexEntry* entry) { return compare(entry->key, key) < 0; });
  if (place != sorted_.end() && same_key((*place)->key, key)) return **place;
  return **sorted_.insert(place, &store_.emplace_back(IndexEntry{std::move(key)}));
}

std::weak_ordering IndexEntries::place_of(const IndexEntry& entry, const KeyRange& range) const {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    bool is_fixed = false;
    for (const Comparison& comparison : range) {
      if (comparison.column != parts_[i].name || !comparison.values.at(0).known() ||
          comparison.converts)
        continue;
      const std::weak_ordering side =
          side_of(entry.key[i], comparison, parts_[i].column, parts_[i].prefix);
      if (side != 0) return parts_[i].descending ? 0 <=> side : side;
      is_fixed |= comparison.is_equality();
    }
    if (!is_fixed) break;
  }
  return std::weak_ordering::equivalent;
}

std::pair<std::size_t, std::size_t> IndexEntries::stretch_of(const KeyRange& range) const {
  const auto first = std::ranges::partition_point(
      sorted_, [&](const IndexEntry* entry) { return place_of(*entry, range) < 0; });
  const auto end = std::find_if(
      first, sorted_.end(), [&](const IndexEntry* entry) { return place_of(*entry, range) != 0; });
  return {first - sorted_.begin(), end - sorted_.begin()};
}

bool IndexEntries::is_at_a_bound(const IndexEntry& entry, const KeyRange& range, bool first) const {
  const Part& last = parts_.back();
  const auto op =
      first != last.descending ? sql::Operator::greater_or_equal : sql::Operator::less_or_equal;
  return std::ranges::any_of(range, [&](const Comparison& bound) {
    return bound.column == last.name && bound.op == op &&
           sql::same_value(entry.key.back(), bound.values.at(0), last.column);
  });
}

std::pair<std::size_t, std::size_t> IndexEntries::gap_before(std::size_t at) const {
  std::size_t low = at;
  std::size_t high = at;
  while (low > 0 && !sorted_[low - 1]->row) --low;
  while (high < sorted_.size() && !sorted_[high]->row) ++high;
  return {low, high + 1};
}

void IndexEntries::number() {
  for (std::size_t i = 0; i < sorted_.size(); ++i) sorted_[i]->position = i + 1;
}

void IndexEntries::drop_added() {
  std::erase_if(sorted_, [](const IndexEntry* entry) { return !entry->committed_row; });
  while (!store_.empty() && !store_.back().committed_row) store_.pop_back();
}

Sample::Contents& Sample::contents_of(const Table& table) {
  if (const auto known = tables_.find(&table); known != tables_.end()) return known->second;
  return tables_.emplace(&table, Contents{locking::Partitioning(table), ++spaces_}).first->second;
}

std::size_t Sample::insert(const Table& table, Row cells) {
  Contents& contents = contents_of(table);
  add_once(changed_, &contents);
  if (set_aside_ > 0 && !has(numbered_, &contents)) {
    numbered_.push_back(&contents);
    contents.last_number = std::min(contents.committed_number, LLONG_MAX / 2) + set_aside_;
  }
  const std::string serial = std::to_string(++serial_);
  for (auto& [name, value] : cells) {
    const Column* column = table.column(name);
    if (column != nullptr && column->auto_increment) {
      if (!value.known() || value.text == "0")
        value = {Value::Kind::number, std::to_string(contents.last_number + 1)};
      const long long number = to_number<long long>(value.text).value_or(0);
      contents.last_number = std::clamp(number, contents.last_number, LLONG_MAX - 1);
    } else if (!value.known()) {
      value.text = std::string(20 - serial.size(), '0') + serial;  // Later ones are higher.
    }
  }
  if (table.clustered_index() == nullptr)
    cells.push_back({hidden_key, {Value::Kind::number, serial}});
  contents.rows.push_back({std::move(cells)});
  return contents.rows.size() - 1;
}

void Sample::replace(const Table& table, std::size_t number, StoredRow row) {
  Contents& contents = contents_of(table);
  add_once(changed_, &contents);
  contents.undo.emplace_back(number, std::exchange(contents.rows[number], std::move(row)));
}

IndexEntries& Sample::entries(const Table& table, const Index* index, std::size_t partition) {
  Contents& contents = contents_of(table);
  const auto [found, is_new] =
      contents.indexes.try_emplace({index, partition}, table, index, ++spaces_, version_);
  IndexEntries& entries = found->second;
  if (!is_new) return entries;
  std::map<std::size_t, const Row*> as_committed;
  for (const auto& [number, row] : contents.undo) as_committed.emplace(number, &row.cells);
  for (std::size_t number = 0; number < contents.committed_rows; ++number) {
    const auto earlier = as_committed.find(number);
    const Row& cells =
        earlier != as_committed.end() ? *earlier->second : contents.rows[number].cells;
    if (contents.partitioning.of(cells).value_or(0) != partition) continue;
    IndexEntry& entry = entries.entry_for(cells);
    if (!entry.row) entry.row = entry.committed_row = number;
  }
  entries.number();
  return entries;
}

IndexEntries& Sample::entries_for(const Table& table, const Index* index, const Row& row) {
  return entries(table, index, partitioning(table).of(row).value_or(0));
}

void Sample::point(IndexEntry& entry, std::optional<std::size_t> row) {
  entry.row = row;
  pointed_.push_back(&entry);
}

void Sample::commit() {
  committed_serial_ = serial_;
  changed_.clear();
  for (Contents& contents : tables_ | std::views::values) {
    contents.committed_rows = contents.rows.size();
    contents.committed_number = contents.last_number;
    contents.indexes.clear();
  }
}

void Sample::roll_back() {
  for (IndexEntry* entry : std::exchange(pointed_, {})) entry->row = entry->committed_row;
  for (Contents* contents : std::exchange(changed_, {})) {
    for (auto& [number, row] : contents->undo | std::views::reverse)
      contents->rows[number] = std::move(row);
    contents->undo.clear();
    contents->rows.resize(contents->committed_rows);
  }
}

void Sample::rewind() {
  serial_ = committed_serial_;
  set_aside_ = 0;
  for (Contents& contents : tables_ | std::views::values) {
    contents.last_number = contents.committed_number;
    for (IndexEntries& entries : contents.indexes | std::views::values) entries.number();
  }
}

void Sample::number_for(std::size_t runner) {
  constexpr std::size_t share = 1'000'000;
  serial_ = committed_serial_ + ((runner + 1) * share);
  set_aside_ = static_cast<long long>(serial_ - committed_serial_);
  numbered_.clear();
}

void Sample::forget_added() {
  for (Contents& contents : tables_ | std::views::values) {
    for (IndexEntries& entries : contents.indexes | std::views::values) entries.drop_added();
  }
  rewind();
}

}  // namespace unknot::workload
