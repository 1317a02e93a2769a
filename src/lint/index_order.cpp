#include <fmt/core.h>

#include "lint/lock_order.hpp"
#include "workload/reasoning/cycles.hpp"

namespace unknot::lint {
namespace {

using IndexEdge = IndexOrder::Edge;
using IndexStep = IndexOrder::Step;
using enum IndexLock::Kind;

struct Taken {
  const RowAccess* access;
  IndexStep step;
};

bool is(const IndexStep& step, IndexLock::Kind kind) {
  return step.in_index && step.in_index->kind == kind;
}

bool same_index(const IndexStep& a, const IndexStep& b) {
  return a.in_index && b.in_index && a.in_index->index_id == b.in_index->index_id;
}

bool on_rows_of_one_table(const IndexStep& a, const IndexStep& b) {
  return !a.in_index && !b.in_index && a.table == b.table;
}

/// In the order in which InnoDB goes: the entry that is searched, its row, and the row's entries.
std::vector<IndexStep> steps_of(const RowAccess& access) {
  std::vector<IndexStep> steps;
  const auto add_where = [&](bool searching) {
    for (const IndexLock& lock : access.target->index_locks) {
      const bool by_search =
          (lock.kind == search || lock.kind == gaps) && access.use() != Use::insert;
      if (by_search == searching) steps.push_back({access.table(), access.use(), lock});
    }
  };
  add_where(true);
  if (access.contends()) steps.push_back({access.table(), access.use()});
  add_where(false);
  return steps;
}

bool can_wait(const Taken& wanted, std::span<const Taken> before) {
  const IndexStep& step = wanted.step;
  if (wanted.access->target->access.waiting != sql::Waiting::waits || is(step, gaps) ||
      is(step, new_entry) || (wanted.access->fresh && !is(step, search)))
    return false;
  const bool finds_only_its_own =
      is(step, search) && wanted.access->held &&
      (!step.in_index->many_rows ||
       wanted.access->target->access.role == locking::Role::child_check);
  return std::ranges::none_of(before, [&](const Taken& earlier) {
    const IndexStep& own = earlier.step;
    if (!step.in_index) return on_rows_of_one_table(own, step) && own.use >= step.use;
    if (finds_only_its_own) return true;
    // It came to the row by that entry.
    return is(step, old_entry) && is(own, search) && same_index(own, step);
  });
}

/// Whether it searches for many rows of a table in which the transaction has only single ones.
bool widens(const Taken& wanted, std::span<const Taken> before) {
  const TableUse& target = *wanted.access->target;
  const auto finds_many = [](const IndexLock& lock) {
    return lock.kind == search && lock.many_rows;
  };
  return wanted.access->waits() && target.access.is_in_text() &&
         std::ranges::any_of(target.index_locks, finds_many) &&
         std::ranges::all_of(before, [&](const Taken& earlier) {
           return !on_rows_of_one_table(earlier.step, wanted.step) ||
                  (earlier.access->target->access.search == locking::Search::unique &&
                   earlier.access->statement < wanted.access->statement);
         });
}

/// Those of `before` from which an edge goes to `wanted`.
std::vector<const Taken*> held_while_waiting(const Taken& wanted, std::span<const Taken> before) {
  const bool is_new = can_wait(wanted, before);
  const bool is_wider = !wanted.step.in_index && widens(wanted, before);
  std::vector<const Taken*> held;
  for (const Taken& earlier : before) {
    if (!is(earlier.step, insertion) &&
        (on_rows_of_one_table(earlier.step, wanted.step) ? is_wider : is_new))
      held.push_back(&earlier);
  }
  return held;
}

bool widens(const IndexEdge& edge) {
  return on_rows_of_one_table(edge.held, edge.wanted);
}

std::uint64_t identity_of(const IndexStep& step) {
  const IndexLock lock = step.in_index.value_or(IndexLock{});
  std::uint64_t identity = mixed(mixed(step.table, static_cast<unsigned>(step.use)),
                                 mixed(lock.index_id, static_cast<unsigned>(lock.kind)));
  for (const bool trait : {lock.many_rows, lock.goes_on_to_row, lock.passes_new_rows, lock.polls})
    identity = mixed(identity, trait ? 1 : 0);
  return identity;
}

/// On some row of its table, or some entry of its index.
workload::Acquisition acquisition_for(const IndexStep& step) {
  workload::Acquisition lock{.space = step.in_index ? step.in_index->index_id : step.table,
                             .type = lock_for(step.use),
                             .certain = false};
  if (is(step, gaps)) lock.type.kind = LockKind::gap;
  if (is(step, insertion)) lock.type.kind = LockKind::insert_intention;
  return lock;
}

/// Whether two conflicting locks on entries are likely to be on one. Two searches meet at their
/// rows, which is for the other rules; and no two transactions write one entry.
bool can_be_on_one_entry(const IndexStep& wanted, const IndexStep& held) {
  if (!wanted.in_index || is(wanted, insertion)) return true;
  if (is(wanted, old_entry)) return is(held, search);
  if (is(held, new_entry) && wanted.in_index->passes_new_rows) return false;
  return wanted.in_index->many_rows && !is(held, search);
}

std::string_view role_of(const IndexStep& step, bool first) {
  if (is(step, gaps)) return "locks gaps in";
  if (is(step, insertion)) return "then adds an entry to";
  if (is(step, new_entry)) return "adds an entry to";
  if (is(step, old_entry)) return first ? "changes an entry of" : "then changes an entry of";
  if (is(step, search)) return first ? "searches" : "then searches";
  if (step.use == Use::shared) return first ? "share-locks" : "then share-locks";
  return first ? "locks" : "then locks";
}

bool is_excused(const IndexEdge& waiter, const IndexEdge& holder, const Guards& guards) {
  const auto in_common = [&](GuardTables tables) {
    std::erase_if(tables, [&](std::uint64_t guard) { return !has(holder.guards, guard); });
    return tables;
  };
  const IndexStep& wanted = waiter.wanted;
  if (guards.serialise(in_common(waiter.guards), wanted.table)) return true;
  // Gaps lie between different owners' rows, and a search by another key passes others' rows.
  if (is(wanted, insertion)) return false;
  return guards.protect(in_common(is(wanted, search) ? waiter.owners : waiter.guards),
                        wanted.table);
}

/// Whether `a` goes from an entry to its row, and `b` from the row to that entry.
bool cross_at_one_row(const IndexEdge& a, const IndexEdge& b) {
  return is(b.wanted, old_entry) && a.held.table == a.wanted.table && !a.wanted.in_index &&
         a.within_a_statement && a.held.in_index && a.held.in_index->goes_on_to_row;
}

/// For two that wait for each other. `b` is the one that waits inside an index.
bool cross(const IndexEdge& a, const IndexEdge& b) {
  if (widens(a) || widens(b)) return widens(a) && widens(b);
  if (!b.wanted.in_index) return false;
  if (is(b.wanted, old_entry) || is(a.wanted, old_entry)) return cross_at_one_row(a, b);
  // Within one table the keys decide, and gap_insert looks at those.
  return a.held.table != a.wanted.table || (is(a.wanted, search) && is(b.wanted, search) &&
                                            !a.within_a_statement && !b.within_a_statement);
}

std::string hazard_at(const IndexStep& wanted, const std::string& table) {
  const std::string index = wanted.in_index ? wanted.in_index->index : "";
  if (is(wanted, insertion)) {
    return fmt::format(
        "a new entry in index {} of {} waits for the gaps that the other has locked "
        "there, and the other waits in turn",
        index, table);
  }
  if (is(wanted, search)) {
    return fmt::format(
        "a search of index {} of {} runs into an entry that the other has written, and "
        "the other waits in turn",
        index, table);
  }
  return fmt::format(
      "one has the entry in {} and wants its row; the other has the row, and needs "
      "that entry in order to change it",
      index);
}

Cycle cycle_of(const IndexEdge& a, const IndexEdge& b) {
  const std::string& table = a.witness.steps.front().table;
  Cycle cycle{.tables = {table},
              .witnesses = {a.witness, b.witness},
              .meetings = {{a.path, b.path}},
              .transaction = std::max(a.transaction, b.transaction),
              .indirect = true,
              .at_a_gap = is(a.wanted, insertion) || is(b.wanted, insertion),
              .hazard = hazard_at(b.wanted, code(table))};
  if (a.held.table != b.held.table) cycle.tables.push_back(b.witness.steps.front().table);
  if (cycle.tables.size() > 1) return cycle;
  cycle.widens = widens(b);
  if (cycle.widens) {
    cycle.loop = "one row and then many";
    cycle.summary =
        fmt::format("one row of {} is locked, and then a search locks more", code(table));
    cycle.hazard =
        "two transactions each have one of the rows that the search finds, and each search waits "
        "for the other's row";
    return cycle;
  }
  const std::string index = b.wanted.in_index ? b.wanted.in_index->index : "";
  cycle.loop = fmt::format("{} {}", is(b.wanted, search) ? "search" : "index", lowered(index));
  cycle.summary = is(b.wanted, search)
                      ? fmt::format("{} is written, and then searched with a lock through {}",
                                    code(table), index)
                      : fmt::format("{} rows are locked before and after their entries in {}",
                                    code(table), index);
  cycle.polls = is(b.wanted, old_entry) && a.held.in_index && a.held.in_index->polls;
  // Then both have only microseconds in which to meet, which takes workers that poll all the time.
  if (b.within_a_statement && !cycle.polls) cycle.severity = Severity::note;
  return cycle;
}

/// The tables of the earlier guards that are on the key of `wanted`.
GuardTables owners_of(const RowAccess& wanted, const Footprint& footprint) {
  GuardTables owners;
  for (const RowAccess* guard : footprint.guards()) {
    if (guard->statement < wanted.statement && shares_its_key(*guard, wanted))
      owners.push_back(guard->table());
  }
  return owners;
}

}  // namespace

/// Outside a transaction each statement stands by itself.
bool IndexOrder::add(const Footprint& footprint) {
  if (footprint.bounds() != Basis::unknown) return add(footprint, footprint.accesses());
  bool had_room = true;
  for (std::span rest = footprint.accesses(); !rest.empty();) {
    const std::span own(
        rest.begin(), std::ranges::upper_bound(rest, rest[0].statement, {}, &RowAccess::statement));
    if (std::ranges::any_of(own, &RowAccess::contends)) had_room &= add(footprint, own);
    rest = rest.subspan(own.size());
  }
  return had_room;
}

bool IndexOrder::add(const Footprint& footprint, std::span<const RowAccess> accesses) {
  constexpr std::size_t max_targets = 400;
  firsts_.clear();
  std::uint64_t sequence = footprint.bounds() == Basis::unknown ? 1 : 0;
  for (const RowAccess& access : accesses) {
    if (access.use() == Use::read || access.target->access.definition == nullptr ||
        std::ranges::find(firsts_, access.target, &RowAccess::target) != firsts_.end())
      continue;
    if (firsts_.size() == max_targets) return false;
    firsts_.push_back(&access);
    sequence = quick_hash("", sequence ^ access.target->id) + (access.contends() ? 1 : 0) +
               access.target->index_locks.size() * 2;
  }
  if (firsts_.empty()) return true;
  if (edges_.size() >= max_edges && !seen_.contains(sequence)) return false;
  ++counts_[footprint.path()];
  if (seen_.insert(sequence).second) add_edges(footprint);
  return true;
}

void IndexOrder::add_edges(const Footprint& footprint) {
  std::set<std::uint64_t> own;
  std::vector<Taken> taken;
  for (const RowAccess* access : firsts_) {
    for (IndexStep& step : steps_of(*access)) taken.push_back({access, std::move(step)});
  }
  for (const Taken& wanted : taken) {
    const std::span<const Taken> before(taken.data(), &wanted);
    const std::vector<const Taken*> held_meanwhile = held_while_waiting(wanted, before);
    if (held_meanwhile.empty()) continue;
    const GuardTables guards = guards_before(footprint, *wanted.access);
    const GuardTables owners = owners_of(*wanted.access, footprint);
    std::uint64_t of_the_wanted =
        mixed(identity_of(wanted.step),
              mixed(owners.size(), footprint.bounds() == Basis::unknown ? 1 : 0));
    for (const std::uint64_t guard : guards) of_the_wanted = mixed(of_the_wanted, guard);
    for (const Taken* earlier : held_meanwhile) {
      const auto& [access, held] = *earlier;
      const bool is_one_statement = access->statement == wanted.access->statement;
      const std::uint64_t identity =
          mixed(mixed(identity_of(held), of_the_wanted), is_one_statement ? 1 : 0);
      if (!own.insert(identity).second || alike_[identity]++ >= max_paths_of_an_edge) continue;
      edges_.push_back(
          {held, wanted.step, guards, owners, footprint.path(),
           footprint.witness(std::to_array<std::pair<std::string_view, const RowAccess*>>(
               {{role_of(held, true), access}, {role_of(wanted.step, false), wanted.access}})),
           footprint.bounds(), is_one_statement});
    }
  }
}

CycleList IndexOrder::cycles(const Guards& guards) const {
  using workload::Position;
  std::vector<workload::Locker> lockers;
  lockers.reserve(edges_.size());
  for (const IndexEdge& edge : edges_)
    lockers.push_back({{acquisition_for(edge.held), acquisition_for(edge.wanted)}});
  const workload::SearchRules rules{.can_meet = [&](Position waiter, Position holder) {
    const IndexEdge& a = edges_[waiter.locker];
    const IndexEdge& b = edges_[holder.locker];
    return can_be_on_one_entry(a.wanted, b.held) && !is_excused(a, b, guards);
  }};

  std::map<std::pair<std::set<std::string>, std::string>, Cycle> found;
  const auto add = [&](Position second, Position first) {
    const IndexEdge& a = edges_[first.locker];
    const IndexEdge& b = edges_[second.locker];
    if (!cross(a, b)) return;
    Cycle cycle = cycle_of(a, b);
    if (cycle.transaction == Basis::unknown && !cycle.polls) return;
    for (const std::uint64_t path : *cycle.meetings.begin()) cycle.count += counts_.at(path);
    Cycle& known = found[{{cycle.tables.begin(), cycle.tables.end()}, cycle.loop}];
    if (known.tables.empty() || cycle.severity > known.severity) {
      known = std::move(cycle);
    } else if (cycle.severity == known.severity) {
      known.meetings.merge(cycle.meetings);
      known.at_a_gap |= cycle.at_a_gap;
    }
  };
  CycleList list{.is_all = workload::for_each_crossing(lockers, rules, add)};
  for (auto& entry : found) list.found.push_back(std::move(entry.second));
  return list;
}

}  // namespace unknot::lint
