#include "workload/reasoning/execution.hpp"

#include "sql/evaluator.hpp"

namespace unknot::workload {
namespace {

using locking::Access;
using locking::Action;
using locking::KeyRange;
using locking::KeyRanges;
using locking::LockRequest;
using locking::Purpose;
using locking::Role;
using sql::Row;

constexpr std::size_t max_keys = 1000;

bool is_of_a_search(const LockRequest& request, const Access& access) {
  return request.purpose == Purpose::search ||
         (request.purpose == Purpose::row && access.action != Action::insert);
}

/// The tables from whose rows `range` takes values.
std::vector<int> sources_of(const KeyRange& range) {
  std::vector<int> sources;
  for (const locking::Comparison& comparison : range) {
    for (const sql::Value& value : comparison.values) {
      if (!value.expression) continue;
      sql::for_each_part(*value.expression, [&](const sql::Expression& part) {
        if (part.is(sql::Expression::Kind::column)) add_once(sources, part.source);
      });
    }
  }
  return sources;
}

}  // namespace

void Execution::run(const locking::Plan& plan, std::size_t statement) {
  plan_ = &plan;
  statement_ = statement;
  progress_.assign(plan.accesses.size(), std::nullopt);
  failed_ = false;
  const std::size_t first = taken_.locks.size();
  run_from(0);
  for (Acquisition& lock : std::span(taken_.locks).subspan(first)) {
    if (lock.type.mode == LockMode::auto_inc)
      lock.until = std::min(lock.until, taken_.locks.size());
  }

  if (!taken_.doubt.empty()) return;
  if (!plan.complete())
    taken_.doubt = "a statement's locks are not all known, since " + plan.opaque;
  if (steps_left_ == 0) taken_.doubt = "a transaction comes to too many rows";
  for (const Access& access : plan.accesses) {
    if (access.locks() && access.definition == nullptr)
      taken_.doubt = concat({"table ", access.table, " is not defined"});
  }
}

void Execution::run_from(std::size_t first) {
  const std::vector<LockRequest>& requests = plan_->requests;
  auto boundary = plan_->boundaries.begin();
  std::vector<std::size_t> searched;
  for (std::size_t at = first; at < requests.size() && !failed_ && steps_left_ > 0; ++at) {
    const LockRequest& request = requests[at];
    const Access& access = plan_->access_of(request);
    for (; boundary != plan_->boundaries.end() && boundary->access <= request.access; ++boundary) {
      taken_.boundaries.push_back(taken_.locks.size());
      forget_locks();
    }
    const bool searches = is_of_a_search(request, access);
    if (access.definition == nullptr || request.purpose == Purpose::intention ||
        (searches ? has(searched, request.access)
                  : request.likelihood != locking::Likelihood::expected))
      continue;
    const std::optional<bool> certain = is_sure_to_reach(request.access);
    if (!certain) continue;
    if (!searches) {
      keep_up(request, *certain);
      continue;
    }
    searched.push_back(request.access);
    std::size_t rest = at;
    while (rest < requests.size() && requests[rest].access == request.access &&
           is_of_a_search(requests[rest], access))
      ++rest;
    if (search(request.access, rest, *certain)) return;
  }
}

Execution::Progress Execution::read_without_locks(const Access& access) {
  const Table& table = *access.definition;
  const KeyRanges filter = with_values(access.filter);
  Progress found{.certain = std::ranges::all_of(filter, is_definite)};
  for (std::size_t partition = 0; partition < sample_.partitioning(table).count(); ++partition) {
    const IndexEntries& index = sample_.entries(table, access.index, partition);
    for (const IndexEntry* entry : index.all()) {
      const StoredRow* row = entry->row ? &sample_.rows(table)[*entry->row] : nullptr;
      if (row != nullptr && !row->deleted && may_be_in(row->cells, filter, table) &&
          index.same_key(entry->key, index.key_of(row->cells)))
        found.rows.push_back({*entry->row, row->cells, row->cells});
    }
  }
  if (access.descending) std::ranges::reverse(found.rows);
  found.rows.resize(
      std::min(found.rows.size(), to_number<std::size_t>(access.limit.text).value_or(SIZE_MAX)));
  return found;
}

/// An access that searches has set it. The rows of any other are worked out when first asked for.
Execution::Progress& Execution::progress_of(std::size_t access) {
  if (progress_[access]) return *progress_[access];
  progress_[access].emplace();
  const Access& own = access_at(access);
  if (own.definition == nullptr) return *progress_[access];
  const Table& table = *own.definition;
  Progress found;
  if (own.action == Action::insert) {
    for (const KeyRange& range : with_values(own.filter)) {
      for (Row& cells : locking::rows_of({range}, max_keys)) {
        const std::size_t number = sample_.insert(table, std::move(cells));
        found.rows.push_back({.number = number, .after = sample_.rows(table)[number].cells});
      }
    }
  } else if (own.role == Role::duplicate) {
    const auto insert = std::ranges::find(plan_->accesses, own.source, &Access::source);
    for (const std::size_t number :
         progress_of(static_cast<std::size_t>(insert - plan_->accesses.begin())).duplicates)
      found.rows.push_back(come_to(access, number));
  } else if (!own.locks()) {
    found = read_without_locks(own);
  }
  return *(progress_[access] = std::move(found));
}

std::vector<Row> Execution::rows_found(std::size_t access) {
  std::vector<Row> rows;
  for (const FoundRow& row : progress_of(access).rows) rows.push_back(row.cells());
  return rows;
}

std::optional<bool> Execution::is_sure_to_reach(std::size_t access) {
  const Access& own = access_at(access);
  bool certain = true;
  if (own.cause) {
    const std::optional<bool> outer = is_sure_to_reach(*own.cause);
    if (!outer) return std::nullopt;
    const Progress& cause = progress_of(*own.cause);
    if (std::ranges::all_of(cause.rows, &FoundRow::undone)) return std::nullopt;
    certain = *outer && cause.certain;
  }
  for (const locking::Branching& branch : own.branches) {
    const std::optional<bool> is_taken =
        branch.condition
            ? sql::truth_of(*branch.condition, [this](const auto& name) { return look_up(name); })
            : std::nullopt;
    if (is_taken == false) return std::nullopt;
    certain &= is_taken.has_value();
  }
  return certain;
}

/// Unknown unless the column's table has come to one row.
sql::Value Execution::look_up(const sql::Expression& name) {
  if (!name.is(sql::Expression::Kind::column)) return {};
  if (const auto current = current_.find(name.source); current != current_.end())
    return sql::lookup_in(*current->second)(name);
  // An upsert has two accesses for one table, and its columns mean the row that was there.
  for (std::size_t access = plan_->accesses.size(); access-- > 0;) {
    const Access& candidate = access_at(access);
    if (candidate.source != name.source ||
        (candidate.role == Role::duplicate && !progress_[access]))
      continue;
    if (!progress_[access] && candidate.locks() && candidate.action != Action::insert) return {};
    const Progress& found = progress_of(access);
    if (found.rows.size() == 1 && found.certain) return sql::lookup_in(found.rows[0].cells())(name);
    if (candidate.role != Role::duplicate) break;
  }
  return {};
}

/// A range that takes values from a table is there once for each row that it has come to.
KeyRanges Execution::with_values(const KeyRanges& ranges) {
  KeyRanges all;
  const auto add = [&](KeyRange range) {
    for (locking::Comparison& comparison : range) {
      for (sql::Value& value : comparison.values) {
        const sql::Value found =
            sql::evaluate(value, [this](const auto& name) { return look_up(name); });
        if (found.known()) value = found;
      }
    }
    if (all.size() < max_keys) all.push_back(std::move(range));
  };
  for (const KeyRange& range : ranges) {
    const std::vector<int> sources = sources_of(range);
    const auto several = std::ranges::find_if(plan_->accesses, [&](const Access& access) {
      const auto position = static_cast<std::size_t>(&access - plan_->accesses.data());
      return has(sources, access.source) && (progress_[position] || !access.locks()) &&
             progress_of(position).certain && progress_of(position).rows.size() != 1;
    });
    if (several == plan_->accesses.end()) {
      add(range);
      continue;
    }
    for (const FoundRow& row :
         progress_of(static_cast<std::size_t>(several - plan_->accesses.begin())).rows) {
      current_[several->source] = &row.cells();
      add(range);
    }
    current_.erase(several->source);
  }
  return all;
}

/// From the very rows that are written. A parent is checked if the child's entry changes.
KeyRanges Execution::keys_of_foreign_key(const Access& access) {
  const ForeignKey& key = *access.foreign_key;
  const bool to_parent = access.role == Role::parent_check;
  const std::vector<std::string>& from = to_parent ? key.columns : key.parent_columns;
  const std::vector<std::string>& to = to_parent ? key.parent_columns : key.columns;
  const Table& written = *access_at(*access.cause).definition;
  const IndexEntries& index = sample_.entries(written, written.index_starting_with(from), 0);
  KeyRanges keys;
  for (const FoundRow& row : progress_of(*access.cause).rows) {
    const Row& cells = to_parent ? row.after : row.before;
    if (row.undone || (!row.before.empty() && !row.after.empty() &&
                       index.same_key(index.key_of(row.before), index.key_of(row.after))))
      continue;
    Row sought;
    for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i)
      sought.push_back({lowered(to[i]), sql::lookup_in(cells)(sql::column(from[i]))});
    if (std::ranges::none_of(sought, [](const sql::Binding& cell) {
          return cell.value.kind == sql::Value::Kind::null;
        }))
      add_once(keys, locking::range_of(sought));
  }
  return keys;
}

/// Leaves out what it has already.
void Execution::take(Acquisition lock, const Access& access) {
  steps_left_ -= std::min<std::size_t>(steps_left_, 1);
  lock.waits &= access.waiting == sql::Waiting::waits;
  lock.certain &= access.waiting == sql::Waiting::waits;
  LockKind& kind = lock.type.kind;
  const LockMode mode = lock.type.mode;
  const bool stays = lock.certain && lock.until == SIZE_MAX;
  const bool has_gap = kind == LockKind::gap || kind == LockKind::next_key;
  const std::tuple gap(lock.space, lock.low, lock.high, lock.start, mode);
  const bool needs_gap = has_gap && !gaps_.contains(gap);
  if (kind == LockKind::record || kind == LockKind::next_key) {
    const auto held = records_.find({lock.space, lock.entry});
    if (held != records_.end() &&
        (held->second == LockMode::exclusive || mode == LockMode::shared)) {
      if (!needs_gap) return;
      if (locking::adds_only_the_gap(session_.version)) kind = LockKind::gap;
    } else if (stays) {
      records_[{lock.space, lock.entry}] = mode;
    }
  } else if (has_gap && !needs_gap) {
    return;
  }
  if (needs_gap && stays) gaps_.insert(gap);
  taken_.locks.push_back(lock);
  taken_.origins.push_back({statement_, access.definition});
}

bool Execution::is_anothers(const IndexEntry& entry) const {
  return !entry.row &&
         std::ranges::any_of(entry.adders, [this](std::size_t adder) { return adder != runner_; });
}

}  // namespace unknot::workload
