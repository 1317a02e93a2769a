// What a write does to the entries of its rows.

#include "sql/evaluator.hpp"
#include "workload/reasoning/execution.hpp"

namespace unknot::workload {

using locking::Access;
using locking::Action;
using locking::LockRequest;
using locking::Purpose;

namespace {

/// NULL equals nothing. A value that is not known is a new one, such as UUID(), unless it is worked
/// out from rows.
bool may_be_anothers(const sql::Value& value) {
  bool takes_a_column = false;
  if (value.expression) {
    sql::for_each_part(*value.expression, [&](const sql::Expression& part) {
      takes_a_column |= part.is(sql::Expression::Kind::column);
    });
  }
  return takes_a_column || (value.known() && value.kind != sql::Value::Kind::null);
}

}  // namespace

/// The row is changed at once. Its entries follow, index by index.
Execution::FoundRow Execution::come_to(std::size_t access, std::size_t number) {
  const Access& own = access_at(access);
  const Table& table = *own.definition;
  const sql::Row before = sample_.rows(table)[number].cells;
  FoundRow row{number, before, own.action == Action::remove ? sql::Row() : before};
  if (own.action == Action::read) return row;

  current_[own.source] = &before;
  for (auto& [name, value] : row.after) {
    if (!has(own.changed, name)) continue;
    const locking::Comparison* given = locking::equality_on(own.assigned, name);
    value = given == nullptr ? sql::Value()
                             : sql::evaluate(given->values.at(0),
                                             [this](const auto& part) { return look_up(part); });
    if (!value.known())
      value = {.text = concat({"set by ", std::to_string(runner_), " in ",
                               std::to_string(++unknowns_[&table])})};
  }
  current_.erase(own.source);
  sample_.replace(table, number, {row.after.empty() ? before : row.after, row.after.empty()});
  return row;
}

void Execution::keep_up(const LockRequest& request, bool certain) {
  const Access& access = plan_->access_of(request);
  if (request.purpose == Purpose::auto_increment) {
    // A plain INSERT only waits for it.
    const bool is_kept = request.when == locking::When::always;
    take({.space = sample_.space_of(*access.definition),
          .type = {request.mode, request.kind},
          .certain = certain,
          .until = is_kept ? SIZE_MAX : taken_.locks.size() + 1},
         access);
    return;
  }
  Progress& progress = progress_of(request.access);
  for (FoundRow& row : progress.rows) {
    if (!row.undone && !failed_) keep_up(request, row, certain && progress.certain);
  }
}

void Execution::keep_up(const LockRequest& request, FoundRow& row, bool certain) {
  const Access& access = plan_->access_of(request);
  const Table& table = *access.definition;
  const Index* index = table.index(request.index);
  const auto lock_entry = [&](const sql::Row& cells) {
    IndexEntries& entries = sample_.entries_for(table, index, cells);
    const std::size_t position = entries.entry_for(cells).position;
    Acquisition lock = lock_on(entries, position - 1, {request.mode, request.kind}, position);
    lock.certain = certain;
    take(lock, access);
  };
  if (!row.before.empty() && !row.after.empty()) {
    const IndexEntries& entries = sample_.entries_for(table, index, row.before);
    if (&entries == &sample_.entries_for(table, index, row.after) &&
        entries.same_key(entries.key_of(row.before), entries.key_of(row.after)))
      return;
  }
  switch (request.purpose) {
    case Purpose::old_entry: lock_entry(row.before); break;
    case Purpose::duplicate_check:
      if (request.when == locking::When::no_duplicate) {
        if (!row.duplicate) lock_entry(row.after);
      } else if (request.extent == locking::Extent::inside) {
        check_for_duplicate(request, row, certain);
      }
      break;
    case Purpose::row: {
      if (!row.duplicate) break;
      const sql::Row other = sample_.rows(table)[*row.duplicate].cells;
      settle_duplicate(request.access, row);
      lock_entry(other);
      break;
    }
    case Purpose::undone_row:
      if (!row.duplicate || row.added.empty()) break;
      sample_.point(*row.added[0], std::nullopt);
      lock_entry(row.after);
      sample_.point(*row.added[0], row.number);
      // The gap comes as the entry goes, so nobody has added the same one in between.
      forestall(taken_.locks[row.provisional[0]], LockMode::exclusive, access);
      break;
    case Purpose::insertion:
      if (row.duplicate) settle_duplicate(request.access, row);
      if (!row.undone) add_entry(request, row, certain);
      break;
    default: break;
  }
}

/// From here on, no other transaction has the entry of `lock`.
void Execution::forestall(Acquisition lock, LockMode mode, const Access& access) {
  records_.erase({lock.space, lock.entry});
  take({.space = lock.space,
        .type = {mode, LockKind::record},
        .entry = lock.entry,
        .waits = false,
        .certain = lock.certain,
        .forestalls = true},
       access);
}

/// It locks each entry that has the key, until it finds one whose row is there. In a secondary
/// index it goes on to the next entry if there were only others.
void Execution::check_for_duplicate(const LockRequest& request, FoundRow& row, bool certain) {
  const Access& access = plan_->access_of(request);
  const Table& table = *access.definition;
  const Index* index = table.index(request.index);
  IndexEntries& entries = sample_.entries_for(table, index, row.after);
  sql::Row key;
  for (const std::string& name : index->columns())
    key.push_back({lowered(name), sql::lookup_in(row.after)(sql::column(name))});
  if (!std::ranges::all_of(key, may_be_anothers, &sql::Binding::value)) return;
  const bool is_known = std::ranges::all_of(key, &sql::Value::known, &sql::Binding::value);
  certain &= is_known;

  const auto [first, end] = entries.stretch_of(locking::range_of(key));
  bool met_a_deleted_one = false;
  for (std::size_t at = first; at < end && !row.duplicate; ++at) {
    const IndexEntry& entry = *entries.all()[at];
    if (!entry.row && !is_anothers(entry)) continue;
    Acquisition lock = lock_on(entries, at, {request.mode, request.kind}, first + 1);
    lock.certain = certain;
    if (!entry.row) {
      // If it did not have to wait, it has the key first; but no gap.
      lock.until = taken_.locks.size() + 1;
      take(lock, access);
      row.provisional.push_back(taken_.locks.size());
      forestall(lock, request.mode, access);
      continue;
    }
    take(lock, access);
    const StoredRow& other = sample_.rows(table)[*entry.row];
    met_a_deleted_one = true;
    if (is_known && *entry.row != row.number && !other.deleted &&
        entries.same_key(entry.key, entries.key_of(other.cells)))
      row.duplicate = entry.row;
  }
  const bool is_replaced = row.duplicate && plan_->tree().verb == sql::Verb::replace;
  if (!met_a_deleted_one || (row.duplicate && !is_replaced) || index == table.clustered_index())
    return;
  const LockRequest next{
      .mode = request.mode,
      .kind = session_.version.is_mysql_from(80000) ? LockKind::gap : LockKind::next_key};
  lock_end({.access = request.access, .certain = certain}, next, entries, end);
}

/// REPLACE deletes the other row, and goes on. Any other takes its own out again, and then updates
/// the other, passes over it or fails. Either way the lock of the check stays.
void Execution::settle_duplicate(std::size_t access, FoundRow& row) {
  const Access& own = access_at(access);
  const Table& table = *own.definition;
  const auto handling = std::ranges::find_if(plan_->accesses, [&](const Access& other) {
    return other.role == locking::Role::duplicate && other.source == own.source &&
           own.action == Action::insert;
  });
  const std::size_t other = *std::exchange(row.duplicate, std::nullopt);
  if (handling != plan_->accesses.end()) progress_of(access).duplicates.push_back(other);
  if (handling != plan_->accesses.end() && handling->action == Action::remove) {
    sample_.replace(table, other, {sample_.rows(table)[other].cells, true});
    return;
  }
  failed_ = handling == plan_->accesses.end() && !plan_->tree().ignores;
  row.undone = true;
  sample_.replace(table, row.number, {row.cells(), row.before.empty()});
  for (IndexEntry* entry : row.added) sample_.point(*entry, std::nullopt);
  for (const std::size_t position : row.provisional) {
    Acquisition& lock = taken_.locks[position];
    lock.until = taken_.locks.size();
    records_.erase({lock.space, lock.entry});
  }
}

/// An entry that is marked deleted is used again, and that takes no gap.
void Execution::add_entry(const LockRequest& request, FoundRow& row, bool certain) {
  const Access& access = plan_->access_of(request);
  const Table& table = *access.definition;
  IndexEntries& entries = sample_.entries_for(table, table.index(request.index), row.after);
  IndexEntry& entry = entries.entry_for(row.after);
  const bool is_new = !entry.row;
  Acquisition lock =
      lock_on(entries, entry.position - 1, {LockMode::exclusive, LockKind::insert_intention}, 0);
  lock.certain = certain;
  if (is_new) take(lock, access);

  lock.type.kind = LockKind::record;
  lock.waits = !is_new;
  if (is_new) {
    records_.erase({lock.space, lock.entry});
    row.added.push_back(&entry);
    row.provisional.push_back(taken_.locks.size());
    add_once(entry.adders, runner_);
  }
  take(lock, access);
  sample_.point(entry, row.number);
}

}  // namespace unknot::workload
