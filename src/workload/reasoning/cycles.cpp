#include "workload/reasoning/cycles.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "model/text.hpp"

namespace unknot::workload {
namespace {

/// Finds the locks that can be in each other's way, without comparing every pair.
class Conflicts {
 public:
  explicit Conflicts(std::span<const Locker> lockers) : lockers_(lockers) {
    for (Position at; at.locker < lockers.size(); ++at.locker) {
      for (at.lock = 0; at.lock < lockers[at.locker].locks.size(); ++at.lock) {
        const Acquisition& lock = lock_at(at);
        if (lock.type.kind == LockKind::insert_intention) continue;  // It is in nobody's way.
        for (const auto pile : {pile_of_record(lock), pile_of_gap(lock)}) {
          if (pile) piles_[*pile].push_back(at);
        }
      }
    }
  }

  [[nodiscard]] const Acquisition& lock_at(Position at) const {
    return lockers_[at.locker].locks[at.lock];
  }

  [[nodiscard]] bool run_at_once(std::size_t a, std::size_t b) const {
    return !lockers_[a].runner || lockers_[a].runner != lockers_[b].runner;
  }

  /// In order, and whether or not they are held by then.
  [[nodiscard]] std::vector<Position> blockers_of(Position waiter, std::size_t& effort) const {
    const Acquisition& wanted = lock_at(waiter);
    const auto pile = piles_.find(pile_of_record(wanted).value_or(pile_of_gap(wanted).value_or(0)));
    std::vector<Position> blockers;
    if (pile == piles_.end() || wanted.type.kind == LockKind::gap) return blockers;
    effort -= std::min(effort, pile->second.size());
    for (const Position other : pile->second) {
      if (run_at_once(waiter.locker, other.locker) && must_wait(wanted, lock_at(other)))
        blockers.push_back(other);
    }
    return blockers;
  }

 private:
  std::span<const Locker> lockers_;
  std::unordered_map<std::uint64_t, std::vector<Position>> piles_;
};

/// Whether the locker of `place` has its lock number `lock` while it is there.
bool holds_at(const Locker& locker, std::size_t lock, std::size_t place) {
  return lock < place && place < locker.locks[lock].until;
}

class RingSearch {
 public:
  RingSearch(std::span<const Locker> lockers, const SearchRules& rules, bool only_certain)
      : lockers_(lockers), rules_(rules), only_certain_(only_certain), conflicts_(lockers) {}

  /// Empty if there is none, or if the effort is used up.
  std::vector<Position> shortest_ring() {
    list_places();
    if (try_length(2)) return ring_;
    const std::size_t longest = most_at_once();
    if (longest == 2) return {};
    drop_dead_ends();
    for (std::size_t length = 3; length <= longest && has_effort(); length = next_length_) {
      next_length_ = SIZE_MAX;
      if (try_length(length)) return ring_;
    }
    return {};
  }

  void for_each_crossing(const std::function<void(Position, Position)>& visit) {
    for (Position a; a.locker < lockers_.size(); ++a.locker) {
      for (a.lock = 1; a.lock < lockers_[a.locker].locks.size() && has_effort(); ++a.lock) {
        if (!can_wait_at(a)) continue;
        for (const Position held : conflicts_.blockers_of(a, effort_)) {
          for (Position b{held.locker, held.lock + 1}; b.lock < lockers_[b.locker].locks.size();
               ++b.lock) {
            effort_ -= std::min(effort_, b.lock / 16);  // Long transactions cost more to compare.
            if (effort_ > 0 && can_wait_at(b) && is_held_up(b, a) && is_held_up(a, b) &&
                fit_together(a, b))
              visit(a, b);
          }
        }
      }
    }
  }

  [[nodiscard]] bool has_effort() const { return effort_ > 0; }

 private:
  /// A position at which its locker may have to wait.
  struct Place {
    Position at{};
    std::vector<Position> blockers{};
    std::size_t distance = 0;  ///< The fewest waits that lead from it to the start of the ring.
  };

  [[nodiscard]] const Acquisition& lock_at(Position at) const { return conflicts_.lock_at(at); }
  [[nodiscard]] bool counts(Position at) const { return !only_certain_ || lock_at(at).certain; }
  [[nodiscard]] bool can_wait_at(Position at) const { return lock_at(at).waits && counts(at); }
  [[nodiscard]] bool may_meet(Position waiter, Position holder) const {
    return !rules_.can_meet || rules_.can_meet(waiter, holder);
  }

  void list_places() {
    places_.resize(lockers_.size());
    for (Position at; at.locker < lockers_.size(); ++at.locker) {
      for (at.lock = 0; at.lock < lockers_[at.locker].locks.size() && has_effort(); ++at.lock) {
        if (!can_wait_at(at)) continue;
        Place place{at, conflicts_.blockers_of(at, effort_)};
        std::erase_if(place.blockers, [this](Position other) { return !counts(other); });
        if (!place.blockers.empty()) places_[at.locker].push_back(std::move(place));
      }
    }
  }

  [[nodiscard]] std::size_t most_at_once() const {
    std::vector<std::size_t> runners;
    std::size_t free = 0;
    for (const Locker& locker : lockers_) {
      if (locker.runner) add_once(runners, *locker.runner);
      free += locker.runner ? 0 : 1;
    }
    return std::max<std::size_t>(runners.size() + free, 2);
  }

  /// Takes out those whose blockers never wait again. Where there is no cycle that leaves little.
  void drop_dead_ends() {
    const auto leads_on = [this](Position blocker) {
      const std::vector<Place>& later = places_[blocker.locker];
      return !later.empty() &&
             later.back().at.lock >= blocker.lock + (rules_.queueing == Queueing::never ? 1 : 0);
    };
    for (bool dropped = true; dropped && has_effort();) {
      dropped = false;
      for (std::vector<Place>& own : places_) {
        effort_ -= std::min(effort_, own.size());
        dropped |= std::erase_if(own, [&](const Place& place) {
                     return std::ranges::none_of(place.blockers, leads_on);
                   }) > 0;
      }
    }
    waiters_.resize(lockers_.size());
    for (std::vector<Place>& own : places_) {
      for (Place& place : own) {
        for (const Position blocker : place.blockers)
          waiters_[blocker.locker].emplace(blocker.lock, &place);
      }
    }
  }

  /// Breadth first, and backwards from `start`. It goes by the conflicts alone, so no ring is
  /// shorter.
  void measure_distances_to(const Place& start) {
    for (std::vector<Place>& own : places_) {
      effort_ -= std::min(effort_, own.size());
      for (Place& place : own) place.distance = SIZE_MAX;
    }
    std::vector<std::size_t> locks_done(lockers_.size());
    std::vector<std::pair<Position, std::size_t>> queue{{start.at, 0}};
    for (std::size_t i = 0; i < queue.size(); ++i) {
      const auto [at, distance] = queue[i];
      const auto& waiters = waiters_[at.locker];
      for (auto waiter = waiters.lower_bound(locks_done[at.locker]);
           waiter != waiters.end() && waiter->first <= at.lock; ++waiter) {
        effort_ -= std::min<std::size_t>(effort_, 1);
        if (waiter->second->distance != SIZE_MAX) continue;
        waiter->second->distance = distance + 1;
        queue.emplace_back(waiter->second->at, distance + 1);
      }
      locks_done[at.locker] = std::max(locks_done[at.locker], at.lock + 1);
    }
  }

  bool try_length(std::size_t length) {
    for (const std::vector<Place>& own : places_) {
      for (const Place& start : own) {
        if (!has_effort()) return false;
        if (length > 2) measure_distances_to(start);
        ring_ = {start.at};
        if (closes(start, length)) return true;
      }
    }
    return false;
  }

  /// The first edge is to a lock that is held: not all can be behind each other in a queue.
  bool closes(const Place& last, std::size_t length) {
    if (ring_.size() == length) return waits_for(last, ring_.front(), true);
    std::optional<std::size_t> tried;
    for (const Position blocker : last.blockers) {
      if (std::exchange(tried, blocker.locker) == blocker.locker || !is_free(blocker.locker))
        continue;
      for (const Place& next : places_[blocker.locker]) {
        if (effort_ == 0) return false;
        --effort_;
        if (next.at.lock < blocker.lock || next.distance == SIZE_MAX ||
            !waits_for(last, next.at, ring_.size() > 1) || !fits_the_ring(next.at))
          continue;
        const std::size_t at_least = ring_.size() + next.distance;
        if (at_least > length || ring_.size() + 1 == length)
          next_length_ = std::min(next_length_, std::max(at_least, length + 1));
        if (at_least > length) continue;
        ring_.push_back(next.at);
        if (closes(next, length)) return true;
        ring_.pop_back();
      }
    }
    return false;
  }

  [[nodiscard]] bool is_free(std::size_t locker) const {
    return std::ranges::all_of(
        ring_, [&](Position at) { return conflicts_.run_at_once(at.locker, locker); });
  }

  [[nodiscard]] bool waits_for(const Place& waiter, Position other, bool may_queue) const {
    bool is_behind = false;
    for (const Position blocker :
         std::ranges::equal_range(waiter.blockers, other.locker, {}, &Position::locker)) {
      if (holds_at(lockers_[other.locker], blocker.lock, other.lock))
        return may_meet(waiter.at, other);
      is_behind |= blocker == other;
    }
    if (!is_behind || !may_queue || rules_.queueing == Queueing::never) return false;
    return rules_.queueing == Queueing::always ||
           lock_at(waiter.at).type.kind == LockKind::insert_intention ||
           !is_held_up(other, waiter.at);
  }

  [[nodiscard]] bool is_held_up(Position waiter, Position holder) const {
    const Locker& other = lockers_[holder.locker];
    for (std::size_t lock = 0; lock < holder.lock; ++lock) {
      if (holds_at(other, lock, holder.lock) && must_wait(lock_at(waiter), other.locks[lock]))
        return may_meet(waiter, holder);
    }
    return false;
  }

  bool fits_the_ring(Position next) {
    return std::ranges::all_of(ring_, [&](Position at) {
      return fit_together(at, next) && !holds_for_now(at, next) && !holds_for_now(next, at);
    });
  }

  /// Whether `a` has a lock that it is about to give back, and that `b` would have too.
  [[nodiscard]] bool holds_for_now(Position a, Position b) const {
    constexpr std::size_t of_one_row = 32;
    const Locker& other = lockers_[b.locker];
    for (std::size_t lock = a.lock - std::min(a.lock, of_one_row); lock < a.lock; ++lock) {
      const Acquisition& own = lock_at({a.locker, lock});
      if (own.until == SIZE_MAX || own.until <= a.lock || !own.certain) continue;
      for (std::size_t held = 0; held < b.lock; ++held) {
        const Acquisition& theirs = other.locks[held];
        if (theirs.certain && holds_at(other, held, b.lock) && must_wait(own, theirs) &&
            must_wait(theirs, own))
          return true;
      }
    }
    return false;
  }

  /// Whether both can have got so far, which they cannot if they would hold one record.
  bool fit_together(Position a, Position b) {
    const std::vector<Acquisition>& own = lockers_[a.locker].locks;
    const auto excludes = [](const Acquisition& lock) {
      return lock.certain && lock.until == SIZE_MAX && lock.type.kind != LockKind::insert_intention;
    };
    if (std::ranges::none_of(std::span(own).first(a.lock), excludes)) return true;
    // For each position of `a`, the first lock of `b` that cannot be had meanwhile.
    const auto [known, is_new] = reaches_.try_emplace({a.locker, b.locker});
    std::vector<std::size_t>& reach = known->second;
    if (is_new) reach.push_back(SIZE_MAX);
    while (reach.size() <= a.lock) {
      const Position held{a.locker, reach.size() - 1};
      reach.push_back(reach.back());
      if (!excludes(own[held.lock])) continue;
      for (const Position other : conflicts_.blockers_of(held, effort_)) {
        if (other.locker == b.locker && excludes(lock_at(other)))
          reach.back() = std::min(reach.back(), other.lock);
      }
    }
    return b.lock <= reach[a.lock];
  }

  std::span<const Locker> lockers_;
  const SearchRules& rules_;
  bool only_certain_;
  Conflicts conflicts_;
  std::size_t effort_ = rules_.effort;
  std::vector<std::vector<Place>> places_;  ///< By locker.
  std::vector<std::multimap<std::size_t, Place*>>
      waiters_;  ///< By locker, and by its lock in their way.
  std::map<std::pair<std::size_t, std::size_t>, std::vector<std::size_t>> reaches_;
  std::vector<Position> ring_;
  std::size_t next_length_ = SIZE_MAX;  ///< The least that a ring which is not yet tried can have.
};

}  // namespace

/// A new entry of the inserter's own cuts the other's gap in two, and only the part in which that
/// searched is locked.
bool must_wait(const Acquisition& wanted, const Acquisition& other) {
  if (wanted.space != other.space || !must_wait(wanted.type, other.type)) return false;
  if (wanted.type.kind != LockKind::insert_intention)
    return wanted.entry == other.entry &&
           !(other.forestalls && (wanted.waits || wanted.forestalls));
  return other.low < wanted.entry && wanted.entry < other.high && wanted.low < other.start &&
         other.start <= wanted.high;
}

std::optional<std::uint64_t> pile_of_record(const Acquisition& lock) {
  if (lock.type.kind == LockKind::gap || lock.type.kind == LockKind::insert_intention)
    return std::nullopt;
  return mixed(lock.space, lock.entry);
}

std::optional<std::uint64_t> pile_of_gap(const Acquisition& lock) {
  if (lock.type.kind == LockKind::record || lock.type.kind == LockKind::table) return std::nullopt;
  return mixed(lock.space, 0);
}

Verdict find_cycle(std::span<const Locker> lockers, const SearchRules& rules) {
  RingSearch possible(lockers, rules, false);
  std::vector<Position> ring = possible.shortest_ring();
  if (ring.empty()) return {possible.has_effort() ? Answer::none : Answer::not_known};

  const bool is_all_certain = std::ranges::all_of(lockers, [](const Locker& locker) {
    return std::ranges::all_of(locker.locks, &Acquisition::certain);
  });
  if (is_all_certain) return {Answer::cycle, std::move(ring)};
  std::vector<Position> sure = RingSearch(lockers, rules, true).shortest_ring();
  if (sure.empty()) return {Answer::not_known, std::move(ring)};
  return {Answer::cycle, std::move(sure)};
}

bool for_each_crossing(std::span<const Locker> lockers, const SearchRules& rules,
                       const std::function<void(Position, Position)>& visit) {
  RingSearch search(lockers, rules, false);
  search.for_each_crossing(visit);
  return search.has_effort();
}

}  // namespace unknot::workload
