// A search, entry by entry.

#include "sql/evaluator.hpp"
#include "workload/reasoning/execution.hpp"

namespace unknot::workload {

using locking::Access;
using locking::Extent;
using locking::KeyRange;
using locking::KeyRanges;
using locking::LockRequest;
using locking::Purpose;
using locking::Role;
using locking::When;

namespace {

/// One for each combination of the values of its equalities.
KeyRanges one_by_one(const KeyRanges& ranges) {
  constexpr std::size_t most = 1000;
  KeyRanges all;
  for (const KeyRange& range : ranges) {
    for (const sql::Row& row : locking::rows_of({range}, most)) {
      KeyRange& single = all.emplace_back(locking::range_of(row));
      std::ranges::copy_if(range, std::back_inserter(single),
                           std::not_fn(&locking::Comparison::is_equality));
    }
  }
  return all;
}

}  // namespace

const LockRequest* Execution::Walk::find(Purpose purpose, Extent extent, bool absent) const {
  const auto found = std::ranges::find_if(requests, [&](const LockRequest* request) {
    return request->purpose == purpose && request->extent == extent &&
           (request->when == When::absent) == absent;
  });
  return found == requests.end() ? nullptr : *found;
}

/// The requests of the path that `access` takes.
Execution::Requests Execution::path_of(std::size_t access) const {
  const Table& table = *access_at(access).definition;
  Requests expected;
  Requests likely;
  for (const LockRequest& request : plan_->requests) {
    if (request.access != access || request.reordered ||
        (request.purpose != Purpose::search && request.purpose != Purpose::row))
      continue;
    if (request.likelihood == locking::Likelihood::expected) expected.push_back(&request);
    if (request.likelihood != locking::Likelihood::remote &&
        request.path != locking::clustered_name(table) &&
        has(likely_indexes_, lowered(concat({table.name, ".", request.path}))))
      likely.push_back(&request);
  }
  return likely.empty() ? expected : likely;
}

bool Execution::search(std::size_t access, std::size_t rest, bool certain) {
  const Access& own = access_at(access);
  const Requests path = path_of(access);
  if (path.empty()) return false;
  const std::size_t limit = to_number<std::size_t>(own.limit.text).value_or(SIZE_MAX);
  Walk walk{.access = access,
            .filter = own.by_foreign_key() ? keys_of_foreign_key(own) : with_values(own.filter),
            .rows_left = own.limited ? limit : SIZE_MAX};
  // A foreign key's check is content with one row.
  if (own.role == Role::child_check) walk.rows_left = 1;
  const bool is_known = certain && std::ranges::all_of(walk.filter, is_definite);
  if (own.drives && is_known) walk.rest = rest;

  for (auto first = path.begin(); first != path.end();) {
    const auto end = std::find_if(first, path.end(), [&](const LockRequest* request) {
      return request->path != (*first)->path;
    });
    walk.certain = certain;
    const std::vector<Stretch> stretches = stretches_of({first, end}, walk);
    for (IndexEntries* index : partitions_for(walk, own.definition->index((*first)->index)))
      walk_stretches(walk, *index, stretches);
    first = end;
  }

  const bool finds_too_few = walk.matched.size() < walk.filter.size();
  if (own.role == Role::parent_check) failed_ |= is_known && finds_too_few;
  if (own.role == Role::child_check) failed_ |= is_known && !walk.matched.empty();
  if (walk.rest) return true;
  Progress found{.certain = is_known && walk.matched.size() <= limit};
  walk.matched.resize(std::min(walk.matched.size(), limit));
  for (const std::size_t number : walk.matched) found.rows.push_back(come_to(access, number));
  progress_[access] = std::move(found);
  return false;
}

/// A search goes through each partition that its filter does not rule out.
std::vector<IndexEntries*> Execution::partitions_for(Walk& walk, const Index* index) {
  const Table& table = *access_at(walk.access).definition;
  const locking::Partitioning& partitioning = sample_.partitioning(table);
  std::set<std::size_t> partitions;
  bool needs_all = false;
  for (const sql::Row& row :
       table.partitioned ? locking::rows_of(walk.filter, 1000) : std::vector<sql::Row>(1)) {
    const std::optional<std::size_t> partition = partitioning.of(row);
    needs_all |= !partition;
    partitions.insert(partition.value_or(0));
  }
  for (std::size_t i = 0; needs_all && i < partitioning.count(); ++i) partitions.insert(i);
  if (table.partitioned && partitioning.count() == 1 && session_.locks_gaps() &&
      taken_.doubt.empty())
    taken_.doubt = concat({"the partitions of ", table.name, " are not followed"});
  std::vector<IndexEntries*> all;
  for (const std::size_t partition : partitions)
    all.push_back(&sample_.entries(table, index, partition));
  return all;
}

/// One search may look up some keys and walk a range of others, with other requests for each.
std::vector<Execution::Stretch> Execution::stretches_of(const Requests& path, const Walk& walk) {
  std::vector<Stretch> stretches;
  std::vector<KeyRanges> done;
  for (const LockRequest* request : path) {
    if (request->purpose != Purpose::search || request->extent != Extent::inside ||
        has(done, request->keys))
      continue;
    const KeyRanges& keys = done.emplace_back(request->keys);
    const bool is_for_all = access_at(walk.access).by_foreign_key();
    Requests own = path;
    std::ranges::stable_partition(own,
                                  [&](const LockRequest* other) { return other->keys == keys; });
    std::erase_if(own, [&](const LockRequest* other) {
      return other->purpose == Purpose::search && other->search != request->search;
    });
    for (KeyRange& range : one_by_one(is_for_all ? walk.filter : with_values(keys)))
      stretches.push_back({std::move(range), own});
    if (is_for_all) break;
  }
  return stretches;
}

/// In the order of the index, however the statement lists them.
void Execution::walk_stretches(Walk& walk, IndexEntries& index,
                               const std::vector<Stretch>& stretches) {
  std::multimap<std::pair<std::size_t, std::size_t>, const Stretch*> in_order;
  for (const Stretch& stretch : stretches)
    in_order.emplace(index.stretch_of(stretch.range), &stretch);
  std::vector<const Stretch*> sorted;
  for (const auto& entry : in_order) sorted.push_back(entry.second);
  if (access_at(walk.access).descending) std::ranges::reverse(sorted);
  for (const Stretch* stretch : sorted) {
    walk.requests = stretch->requests;
    walk_range(walk, index, stretch->range);
  }
}

void Execution::walk_range(Walk& walk, IndexEntries& index, const KeyRange& range) {
  const LockRequest* inside = walk.find(Purpose::search, Extent::inside);
  if (inside == nullptr || walk.rows_left == 0 || failed_) return;
  const bool was_certain = walk.certain;
  walk.certain &= is_definite(range);
  const auto [first, end] = index.stretch_of(range);

  const LockRequest* past_end = nullptr;
  const LockRequest* before_start = nullptr;
  for (const LockRequest* request : walk.requests) {
    if (request->extent != Extent::above && request->extent != Extent::below) continue;
    (request->backwards && request->kind != LockKind::gap ? before_start : past_end) = request;
  }
  if (inside->backwards && past_end != nullptr)
    lock_end(walk, *std::exchange(past_end, nullptr), index, end);
  const IndexEntry* last = walk_entries(walk, index, range, *inside);

  if (walk.rows_left > 0 && !failed_) {
    const LockRequest* absent = walk.find(Purpose::search, Extent::inside, true);
    if (absent != nullptr && (last == nullptr || !walk.certain))
      lock_end(walk, *absent, index, end);
    if (past_end != nullptr && (past_end->when != When::end_absent || last == nullptr ||
                                !index.is_at_a_bound(*last, range, false)))
      lock_end(walk, *past_end, index, end);
    if (const std::size_t below = index.gap_before(first).first;
        before_start != nullptr && below > 0)
      lock_end(walk, *before_start, index, below - 1);
  }
  walk.certain = was_certain;
}

const IndexEntry* Execution::walk_entries(Walk& walk, IndexEntries& index, const KeyRange& range,
                                          const LockRequest& inside) {
  const Table& table = *access_at(walk.access).definition;
  const auto [first, end] = index.stretch_of(range);
  // A copy, since the work for each row may add entries.
  const auto stretch = index.all().subspan(first, end - first);
  std::vector<const IndexEntry*> entries(stretch.begin(), stretch.end());
  if (inside.backwards) std::ranges::reverse(entries);

  const LockRequest* at_first = walk.find(Purpose::search, Extent::first);
  const IndexEntry* last = nullptr;
  for (const IndexEntry* entry : entries) {
    if (walk.rows_left == 0 || failed_ || steps_left_ == 0) break;
    const bool is_first = at_first != nullptr && index.is_at_a_bound(*entry, range, true);
    const LockType type{inside.mode, is_first ? at_first->kind : inside.kind};
    if (is_anothers(*entry)) pass_anothers(walk, index, *entry, type, first + 1);
    if (!entry->row ||
        (!walk.certain && !may_be_in(sample_.rows(table)[*entry->row].cells, {range}, table)))
      continue;
    visit_entry(walk, index, *entry, type, first + 1);
    last = entry;
  }
  return last;
}

/// The entry at which a search sees that it is done, or the gap before that.
void Execution::lock_end(const Walk& walk, const LockRequest& request, IndexEntries& index,
                         std::size_t at) {
  const std::size_t start = at + 1;
  const LockType type{request.mode, request.kind};
  for (; at < index.all().size() && !index.all()[at]->row; ++at) {
    if (request.kind != LockKind::gap && is_anothers(*index.all()[at]))
      pass_anothers(walk, index, *index.all()[at], type, start);
  }
  Acquisition lock = lock_on(index, at, type, start);
  if (request.when == When::in_passing) {
    if (at == index.all().size() || access_at(walk.access).semi_consistent) return;
    lock.until = taken_.locks.size() + 1;
  }
  if (at == index.all().size()) lock.type.kind = LockKind::gap;
  lock.certain = walk.certain;
  take(lock, access_at(walk.access));
}

/// READ COMMITTED gives a row back if it does not match.
void Execution::visit_entry(Walk& walk, IndexEntries& index, const IndexEntry& entry, LockType type,
                            std::size_t start) {
  const Access& access = access_at(walk.access);
  const Table& table = *access.definition;
  const std::size_t number = *entry.row;
  const StoredRow row = sample_.rows(table)[number];
  const bool is_live = !row.deleted && index.same_key(entry.key, index.key_of(row.cells));
  const bool matches = is_live && is_wanted(walk, row.cells);
  if (!matches && access.semi_consistent) return;

  const LockRequest* behind = is_live ? walk.find(Purpose::row, Extent::inside) : nullptr;
  Acquisition lock = lock_on(index, entry.position - 1, type, start);
  lock.certain = walk.certain;
  if (!matches && !session_.locks_gaps())
    lock.until = taken_.locks.size() + (behind != nullptr ? 2 : 1);
  take(lock, access);
  if (behind != nullptr) {
    IndexEntries& rows = sample_.entries_for(table, table.clustered_index(), row.cells);
    Acquisition on_row =
        lock_on(rows, rows.entry_for(row.cells).position - 1, {behind->mode, LockKind::record}, 0);
    on_row.certain = lock.certain;
    on_row.until = lock.until == SIZE_MAX ? SIZE_MAX : taken_.locks.size() + 1;
    take(on_row, access);
  }
  if (!matches || has(walk.matched, number)) return;

  walk.matched.push_back(number);
  --walk.rows_left;
  if (!walk.rest) return;
  std::fill(progress_.begin() + static_cast<std::ptrdiff_t>(walk.access), progress_.end(),
            std::nullopt);
  progress_[walk.access] = {.rows = {come_to(walk.access, number)}};
  run_from(*walk.rest);
}

/// It waits if the other has added its entry by then. If it has not, a lock on the gap keeps it
/// from doing so, which is as good as a lock on the entry.
void Execution::pass_anothers(const Walk& walk, IndexEntries& index, const IndexEntry& entry,
                              LockType type, std::size_t start) {
  const Access& access = access_at(walk.access);
  if (access.semi_consistent) return;
  Acquisition lock = lock_on(index, entry.position - 1, type, start);
  lock.certain = walk.certain;
  lock.forestalls = true;
  if (!session_.locks_gaps()) lock.until = taken_.locks.size() + 1;
  take(lock, access);
}

bool Execution::is_wanted(const Walk& walk, const sql::Row& row) {
  const Access& access = access_at(walk.access);
  if (!may_be_in(row, walk.filter, *access.definition)) return false;
  return !access.where || sql::truth_of(*access.where, [&](const sql::Expression& name) {
                            return name.source == access.source ? sql::lookup_in(row)(name)
                                                                : look_up(name);
                          }).value_or(true);
}

/// On `index.all()[at]`, or the gap before it. `start` is the first position that its search wants.
Acquisition Execution::lock_on(const IndexEntries& index, std::size_t at, LockType type,
                               std::size_t start) {
  at = std::min(at, index.all().size());  // Before they are numbered, positions mean nothing.
  const auto [low, high] = index.gap_before(at);
  const std::size_t entry = at + 1;
  return {.space = index.space(),
          .type = type,
          .entry = entry,
          .low = low,
          .high = type.kind == LockKind::next_key ? entry : high,
          .start = std::max(start, low + 1)};
}

}  // namespace unknot::workload
