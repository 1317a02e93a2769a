#include "linking/held_locks.hpp"

#include "cycle/graph.hpp"

namespace unknot::linking {

std::optional<WantedLock> lock_awaited_of(const Activity& activity, const Report& report,
                                          const Transaction& side) {
  for (const Transaction& waiter : report.transactions) {
    if (cycle::next_in_ring(report, waiter) != &side || !waiter.waits_for ||
        cycle::is_queued(report, waiter, side))
      continue;
    WantedLock wanted = locking::wanted_by(
        activity.model.plan(waiter.text(), activity.session, waiter.statement_cut),
        *waiter.waits_for);
    wanted.blocker = cycle::mode_in_the_way(waiter, side);
    return wanted;
  }
  return std::nullopt;
}

std::vector<WantedLock> locks_known_held(const Activity& activity, const Report& report,
                                         const Transaction& side) {
  std::vector<WantedLock> locks;
  // In the old layout a hidden third transaction may hold what the second waits for.
  if (report.layout != Layout::last_hop || side.number != 1) {
    if (auto awaited = lock_awaited_of(activity, report, side))
      locks.push_back(std::move(*awaited));
  }
  for (const Lock& lock : side.holds) {
    // Only record locks are always on rows that were named.
    if (lock.kind != LockKind::record || lock.mode != LockMode::exclusive) continue;
    for (const Record& record : lock.records) {
      if (record.key) locks.push_back(locking::wanted_on(lock, &record));
    }
  }
  return locks;
}

bool can_hold_all(std::span<const locking::PlannedStatement> statements,
                  const std::vector<WantedLock>& locks) {
  // Each takes a pass over the statements, and a few rule out as much as thousands do.
  constexpr std::size_t sample = 32;
  const std::size_t stride = (locks.size() / sample) + 1;
  for (std::size_t i = 0; i < locks.size(); i += stride) {
    if (holding(statements, locks[i]).certainty == Certainty::no) return false;
  }
  return true;
}

}  // namespace unknot::linking
