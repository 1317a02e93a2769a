#include "locking/origins.hpp"

#include <fmt/core.h>

#include "sql/parser.hpp"

namespace unknot::locking {
namespace {

using enum OriginKind;

/// Old servers print the id in hexadecimal.
std::optional<bool> is_writer(const Transaction& transaction, const Writer& writer) {
  const std::string id = transaction.trx_id.value_or("");
  if (id.empty() || !std::ranges::all_of(id, is_hex)) return std::nullopt;
  return id == std::to_string(writer.trx_id) ||
         equal_ignoring_case(id, fmt::format("{:x}", writer.trx_id));
}

Trace trace_of(const Holder& holder, const Lock& awaited) {
  const Transaction& transaction = holder.transaction;
  if (transaction.lock_structs && transaction.undo_entries == 0) return Trace::changed_no_row;
  if (awaited.kind == LockKind::insert_intention) return Trace::none;
  const Record* record = awaited.record();
  const auto writer = record != nullptr ? record->writer() : std::nullopt;
  if (const auto wrote = writer ? is_writer(transaction, *writer) : std::nullopt) {
    if (!*wrote) return Trace::unchanged;
    if (record->deleted) return Trace::deleted;
    return writer->inserted ? Trace::inserted : Trace::changed;
  }
  // It has this lock and the one that it waits for. Any other write would have locked the row too.
  const bool only_implicit = transaction.row_locks == 2 && transaction.undo_entries > 0 &&
                             !awaited.on_clustered_index() && transaction.waits_for &&
                             transaction.waits_for->kind != LockKind::table &&
                             holder.lock != nullptr && holder.lock->kind == LockKind::record &&
                             holder.lock->mode == LockMode::exclusive;
  return only_implicit ? Trace::inserted : Trace::none;
}

/// Lists the kinds that fit a lock on one index.
class OriginFinder {
 public:
  OriginFinder(const Lock& awaited, const Lock* held, const Catalog& catalog)
      : awaited_(awaited),
        fits_a_duplicate_(fits_a_duplicate(awaited, held, catalog)),
        catalog_(catalog),
        table_(catalog.table(awaited.table, awaited.schema.value_or(""))),
        index_(table_ != nullptr ? table_->index(awaited.index.value_or("")) : nullptr) {}

  void add_exclusive(Trace trace, bool may_be_implicit) {
    switch (trace) {
      case Trace::inserted: add({insert, upsert}); break;
      case Trace::changed: add({update, upsert, exclusive_read}); break;
      case Trace::deleted: add({remove, update, exclusive_read}); break;
      case Trace::unchanged:
      case Trace::changed_no_row: add({exclusive_read, idle_write}); break;
      case Trace::none:
        add({update, remove, exclusive_read});
        if (may_be_implicit && !is_deleted()) add({insert});
        if (may_be_implicit || fits_a_duplicate_) add({upsert});
    }
    if (trace == Trace::unchanged || trace == Trace::changed_no_row) return;
    if (trace != Trace::inserted && !is_gap()) add_parents(true);
    add_triggers();
  }

  /// An INSERT that has waited for a row which was then rolled back is left with the gap.
  void add_shared(bool has_written, bool is_inserting) {
    if (has_written && !is_gap()) add_children();
    if (fits_a_duplicate_ &&
        (!is_gap() || !awaited_.on_clustered_index() || has_written || is_inserting))
      add({duplicate_check});
    add({shared_read, source});
    if (has_written) add_parents(false);
  }

  std::vector<Origin> found{};

 private:
  void add(std::initializer_list<OriginKind> kinds) {
    for (const OriginKind kind : kinds) {
      const auto is_it = [&](const Origin& origin) {
        return origin.kind == kind && origin.name.empty();
      };
      if (std::ranges::none_of(found, is_it)) found.emplace_back().kind = kind;
    }
  }

  [[nodiscard]] bool is_gap() const { return awaited_.kind == LockKind::insert_intention; }
  [[nodiscard]] bool is_deleted() const {
    return awaited_.record() != nullptr && awaited_.record()->deleted;
  }

  void add_children() {
    if (table_ == nullptr) add({parent_check});
    if (table_ == nullptr) return;
    for (const auto& [child, key] : catalog_.references_to(*table_)) {
      if (table_->index_starting_with(key->parent_columns) == index_)
        add_once(found, {parent_check, child->name});
    }
  }

  /// A cascade locks the entry of its foreign key shared, and the rest of the row exclusively.
  void add_parents(bool exclusive) {
    if (table_ == nullptr) return;
    for (const ForeignKey& key : table_->foreign_keys) {
      const bool cascades =
          key.on_delete != ReferenceAction::restrict || key.on_update != ReferenceAction::restrict;
      if (exclusive ? cascades : table_->index_starting_with(key.columns) == index_)
        add_once(found, {cascades ? cascade : child_check, key.parent});
    }
  }

  void add_triggers() {
    for (const Trigger& defined : catalog_.schema().triggers) {
      if (writes_here(defined)) add_once(found, {trigger, defined.name});
    }
  }

  [[nodiscard]] bool writes_here(const Trigger& defined) const {
    const Table* table = catalog_.table(defined.table, defined.schema);
    if (table == nullptr) return false;
    return std::ranges::any_of(catalog_.triggers_of(*table), [&](const sql::Program* program) {
      return program != nullptr && program->trigger == &defined &&
             sql::may_write_to(*program, awaited_.table);
    });
  }

  const Lock& awaited_;
  bool fits_a_duplicate_;
  const Catalog& catalog_;
  const Table* table_;
  const Index* index_;
};

/// Whether the one row that it has written is that of its waiting statement.
bool has_written_nothing_before(const Holder& holder) {
  const Transaction& transaction = holder.transaction;
  if (transaction.undo_entries != 1 || !transaction.waits_for ||
      transaction.waits_for->on_clustered_index())
    return false;
  const LockRequest* awaited = holder.awaited;
  return awaited != nullptr &&
         (awaited->purpose == Purpose::insertion || awaited->purpose == Purpose::old_entry ||
          awaited->purpose == Purpose::duplicate_check);
}

/// Whether the waiting statement can have done to the row what the report shows.
bool leaves(const Holder& holder, const LockRequest& request, Trace trace) {
  const Access& access = holder.statement.plan->access_of(request);
  if (trace == Trace::inserted) return request.purpose == Purpose::new_entry;
  if (request.implicit() && trace != Trace::none && trace != Trace::changed &&
      trace != Trace::deleted)
    return false;
  const bool wrote = trace == Trace::changed || trace == Trace::deleted;
  return !wrote || (access.action != Action::read && request.purpose != Purpose::new_entry);
}

}  // namespace

bool fits_a_duplicate(const Lock& awaited, const Lock* held, const Catalog& catalog) {
  const Table* table = catalog.table(awaited.table, awaited.schema.value_or(""));
  const Index* index = table != nullptr ? table->index(awaited.index.value_or("")) : nullptr;
  const bool is_clustered =
      index != nullptr ? index == table->clustered_index() : awaited.on_clustered_index();
  if (!is_clustered)  // There the check locks the gap too.
    return (index == nullptr || index->unique) &&
           (held == nullptr || held->kind != LockKind::record);
  if (awaited.kind != LockKind::insert_intention || table == nullptr ||
      (held != nullptr && held->mode == LockMode::shared))
    return true;
  // The new row is in the clustered index before another refuses it.
  return std::ranges::count_if(table->indexes, &Index::unique) > 1;
}

Origins origins_of(const Holder& holder, const Lock& awaited, const WantedLock& wanted,
                   const Catalog& catalog) {
  Origins origins{cover_so_far(holder.statement, holder.transaction, holder.awaited, wanted)};
  if (wanted.kind == LockKind::table) {
    if (wanted.mode != LockMode::auto_inc) origins.earlier = {{table_lock}};
    return origins;
  }
  origins.trace = trace_of(holder, awaited);
  if (origins.own.request != nullptr && !leaves(holder, *origins.own.request, origins.trace))
    origins.own = {};
  const bool wrote = origins.trace >= Trace::inserted && origins.trace <= Trace::deleted;
  const bool only_own_write = has_written_nothing_before(holder);
  if (only_own_write && wrote && origins.own.request != nullptr) {
    origins.own.certainty = Certainty::yes;
    if (origins.trace == Trace::inserted) return origins;
  }
  OriginFinder finder(awaited, holder.lock, catalog);
  finder.found.reserve(12);
  const bool may_be_implicit =
      !wanted.is_gap() && (holder.lock == nullptr || holder.lock->kind == LockKind::record);
  if (wanted.blocker != LockMode::shared)
    finder.add_exclusive(only_own_write ? Trace::changed_no_row : origins.trace, may_be_implicit);
  if (wanted.blocker != LockMode::exclusive && !wrote &&
      (wanted.mode == LockMode::exclusive || wanted.is_gap()))
    finder.add_shared(origins.trace != Trace::changed_no_row,
                      equal_ignoring_case(holder.statement.tree().into.name, awaited.table));
  origins.earlier = std::move(finder.found);
  return origins;
}

}  // namespace unknot::locking
