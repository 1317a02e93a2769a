#include "cycle/graph.hpp"

#include <algorithm>

namespace unknot::cycle {
namespace {

bool covers(const Lock& held, const Lock& wanted) {
  const bool strong_enough = held.mode == wanted.mode || held.mode == LockMode::exclusive;
  const bool wide_enough = held.kind == wanted.kind || (held.kind == LockKind::next_key &&
                                                        wanted.kind != LockKind::insert_intention);
  return strong_enough && wide_enough;
}

/// Then no other can hold it.
bool has_the_record_already(const Transaction& waiter, const Lock& wanted) {
  return !wanted.records.empty() && wanted.kind != LockKind::insert_intention &&
         std::ranges::any_of(waiter.holds, [&](const Lock& own) {
           return own.mode == LockMode::exclusive && !own.records.empty() && blocks(own, wanted);
         });
}

bool may_be_left_out(const Lock& wanted, const Transaction& holder) {
  return holder.holds_abridged && std::ranges::any_of(holder.holds, [&](const Lock& held) {
           return held.space == wanted.space && held.page == wanted.page && must_wait(wanted, held);
         });
}

}  // namespace

bool is_queued(const Report& report, const Transaction& waiter, const Transaction& holder) {
  if (!waiter.waits_for) return false;
  if (!holder.waits_for) return has_the_record_already(waiter, *waiter.waits_for);
  if (!blocks(*holder.waits_for, *waiter.waits_for)) return false;
  if (holder.blocks_from_queue) return true;
  if (blocking_lock(waiter, holder) != nullptr) return false;
  if (holder.row_locks == 1) return true;  // The one that it waits for is the only one it has.
  // Nobody shares a record on which the waiter has an exclusive lock. With only a page to go by,
  // it must also be asking for more than it has, or this is just another row.
  const Lock* own = blocking_lock(holder, waiter);
  if (own != nullptr && own->mode == LockMode::exclusive && own->kind != LockKind::gap) {
    return !waiter.waits_for->records.empty() || !covers(*own, *waiter.waits_for);
  }
  return own != nullptr && report.mariadb && report.layout == Layout::whole_cycle;
}

const Lock* blocking_lock(const Transaction& waiter, const Transaction& holder) {
  if (!waiter.waits_for) return nullptr;  // Pasted reports often stop early.
  const auto blocker = std::ranges::find_if(
      holder.holds, [&](const Lock& held) { return blocks(held, *waiter.waits_for); });
  return blocker == holder.holds.end() ? nullptr : &*blocker;
}

std::optional<LockMode> mode_in_the_way(const Transaction& waiter, const Transaction& holder) {
  if (const Lock* blocker = blocking_lock(waiter, holder)) return blocker->mode;
  // Two can wait for one record only if both already share it.
  const bool shared = same_awaited_target(waiter, holder) && waiter.waits_for &&
                      !waiter.waits_for->records.empty() &&
                      waiter.waits_for->kind != LockKind::insert_intention && holder.waits_for &&
                      holder.waits_for->kind != LockKind::insert_intention;
  return shared ? std::optional(LockMode::shared) : std::nullopt;
}

const Transaction* next_in_ring(const Report& report, const Transaction& transaction) {
  if (report.transactions.size() < 2) return nullptr;
  const bool last = &transaction == &report.transactions.back();
  return report.find(last ? 1 : transaction.number + 1);
}

bool same_awaited_target(const Transaction& a, const Transaction& b) {
  return a.waits_for && b.waits_for && same_target(*a.waits_for, *b.waits_for);
}

std::vector<Edge> build_edges(const Report& report) {
  std::vector<Edge> edges;
  edges.reserve(report.transactions.size());
  for (const Transaction& waiter : report.transactions) {
    const Transaction* holder = next_in_ring(report, waiter);
    if (holder == nullptr || !waiter.waits_for) continue;
    const bool queued = is_queued(report, waiter, *holder);
    const bool shown =
        blocking_lock(waiter, *holder) != nullptr || (queued && holder->blocks_from_queue);
    // MySQL 8 shows the lock that blocks each transaction. If it fits another, the ring was cut.
    const bool ring_cut = !shown && holder->number == 1 && !holder->holds.empty() &&
                          !report.mariadb && report.victim_source.line == 0;
    if (ring_cut && !may_be_left_out(*waiter.waits_for, *holder)) continue;
    edges.push_back(
        {waiter.number, holder->number, shown ? Basis::logged : Basis::inferred, queued});
  }
  return edges;
}

}  // namespace unknot::cycle
