#include "parsers/innodb/ring_joiner.hpp"

#include <algorithm>
#include <utility>

namespace unknot::parsers {
namespace {

/// MySQL 8 shows each transaction's blocking lock; 5.7 shows none for the first.
bool shows_blocking_lock(const Transaction& transaction) {
  return !transaction.holds.empty() || transaction.blocks_from_queue;
}

bool waits_for(const Transaction& waiter, const Transaction& holder) {
  if (!waiter.waits_for) return false;
  const auto in_the_way = [&](const Lock& lock) { return blocks(lock, *waiter.waits_for); };
  return std::ranges::any_of(holder.holds, in_the_way) ||
         (holder.blocks_from_queue && holder.waits_for && in_the_way(*holder.waits_for));
}

}  // namespace

bool RingJoiner::continues(const Report& ring, const Transaction& next) {
  const Transaction& first = ring.transactions.front();
  const Transaction& last = ring.transactions.back();
  const bool closed =
      ring.transactions.size() > 1 && (!shows_blocking_lock(first) || waits_for(last, first));
  const bool seen = std::ranges::any_of(
      ring.transactions, [&](const Transaction& member) { return member.trx_id == next.trx_id; });
  const bool cut_short = !next.waits_for && next.holds.empty();
  return !closed && !seen && (cut_short || waits_for(last, next));
}

std::optional<Report> RingJoiner::add(Report single) {
  if (!ring_ || !continues(*ring_, single.transactions.front())) {
    return std::exchange(ring_, std::move(single));
  }
  ring_->text += single.text;
  std::vector<Transaction>& members = ring_->transactions;
  members.push_back(std::move(single.transactions.front()));
  members.back().number = static_cast<int>(members.size());
  ring_->layout = shows_blocking_lock(members.front()) ? Layout::whole_cycle : Layout::last_hop;
  return std::nullopt;
}

std::optional<Report> RingJoiner::finish() {
  return std::exchange(ring_, std::nullopt);
}

}  // namespace unknot::parsers
