#include "workload/reasoning/traffic.hpp"

#include <array>
#include <bit>
#include <random>
#include <utility>

#include "model/text.hpp"

namespace unknot::workload {

class Traffic::Round {
 public:
  Round(Traffic& traffic, std::span<const Passage* const> round, std::uint64_t seed,
        unsigned steadiness)
      : traffic_(traffic),
        round_(round),
        steadiness_(steadiness),
        random_(static_cast<std::uint32_t>(seed % 0x7FFFFFFE) + 1) {
    for (std::size_t i = 0; i < std::min(connections, round.size()); ++i) {
      clients_.at(i).place = i;
      moving_ |= bit(i);
    }
  }

  RoundResult play() && {
    // Connections share the server's and the application's processors.
    constexpr double crowding = 0.08;
    while (moving_ != 0) {
      const int count = std::popcount(moving_);
      Set rest = moving_;
      for (auto skipped = random_() % static_cast<unsigned>(count); skipped > 0; --skipped)
        rest &= rest - 1;
      result_.time += (1.0 / count) + crowding;
      advance(first_of(rest));
      wake();
    }
    return std::move(result_);
  }

 private:
  using Set = unsigned;  ///< Of connections.

  struct Client {
    std::size_t place = 0;
    std::size_t trip = 0;
    std::size_t next = 0;  ///< The lock that it is to ask for.
    std::size_t attempts = 0;
    std::size_t ticket = 0;  ///< While it waits: when it began to,
    Set blockers = 0;        ///< and for whom it is sure to wait still.
  };

  static Set bit(std::size_t client) { return 1U << client; }
  static std::size_t first_of(Set set) { return static_cast<std::size_t>(std::countr_zero(set)); }

  [[nodiscard]] const Passage& passage_of(std::size_t client) const {
    return *round_[clients_[client].place];
  }
  [[nodiscard]] const Acquisition& wanted_by(std::size_t client) const {
    return passage_of(client).locks[clients_[client].next];
  }

  [[nodiscard]] Set holders_against(std::size_t client) const {
    const Acquisition& wanted = wanted_by(client);
    const bool inserts = wanted.type.kind == LockKind::insert_intention;
    const std::size_t pile = (2 * clients_[client].next) + (inserts ? 1 : 0);
    Set holders = 0;
    for (const auto [lock, other] : traffic_.piles_[passage_of(client).piles[pile]]) {
      if (other != client && clients_[other].next < lock->until && must_wait(wanted, *lock))
        holders |= bit(other);
    }
    return holders;
  }

  /// Those that hold what it wants, and those that have asked for it earlier.
  [[nodiscard]] Set blockers_of(std::size_t client) const {
    Set blockers = holders_against(client);
    const Acquisition& wanted = wanted_by(client);
    const bool may_pass = traffic_.queueing_ == Queueing::unless_it_blocks &&
                          wanted.type.kind != LockKind::insert_intention;
    for (Set rest = waiting_ & ~bit(client); rest != 0; rest &= rest - 1) {
      const std::size_t other = first_of(rest);
      const bool is_ahead =
          (waiting_ & bit(client)) == 0 || clients_[other].ticket < clients_[client].ticket;
      if (is_ahead && must_wait(wanted, wanted_by(other)) &&
          (!may_pass || (holders_against(other) & bit(client)) == 0))
        blockers |= bit(other);
    }
    return blockers;
  }

  /// Until its round trip is over, it has to wait, or it is overtaken.
  void advance(std::size_t number) {
    Client& client = clients_[number];
    const Passage& passage = passage_of(number);
    const Passage::Trip trip = passage.trips[client.trip];
    if (passage.lets_go) loosen(number);
    for (const std::size_t start = client.next; client.next < trip.end; ++client.next) {
      const Acquisition& lock = passage.locks[client.next];
      // Most of the rows that others may add are not there.
      if (lock.forestalls && traffic_.piles_[passage.piles[2 * client.next]].empty()) {
        stop_waiting(number);
        continue;
      }
      if (client.next > start && random_() % steadiness_ == 0) {
        moving_ |= bit(number);
        return;
      }
      client.blockers = blockers_of(number);
      const bool is_free = client.blockers == 0;
      if (!is_free && lock.waits) return wait(number);
      stop_waiting(number);
      if (!is_free || lock.forestalls || lock.type.kind == LockKind::insert_intention) continue;
      for (const std::uint32_t pile : std::span(passage.piles).subspan(2 * client.next, 2)) {
        if (pile == 0) continue;
        std::vector<Holder>& holders = traffic_.piles_[pile];
        if (holders.empty() || holders.back().connection != number) held_[number].push_back(pile);
        holders.push_back({&lock, static_cast<std::uint8_t>(number)});
      }
      has_freed_ |= lock.until != SIZE_MAX;
    }
    moving_ |= bit(number);
    if (trip.commits) release(number);
    if (++client.trip == passage.trips.size()) take_next(number);
  }

  void take_next(std::size_t number) {
    clients_[number] = {clients_[number].place + connections};
    if (clients_[number].place >= round_.size()) moving_ &= ~bit(number);
  }

  void release(std::size_t number) {
    for (const std::uint32_t pile : held_[number])
      std::erase_if(traffic_.piles_[pile],
                    [&](const Holder& holder) { return holder.connection == number; });
    held_[number].clear();
    loosen(number);
    has_freed_ = true;
  }

  void loosen(std::size_t number) {
    for (Client& other : clients_) other.blockers &= ~bit(number);
  }

  void stop_waiting(std::size_t number) {
    if ((waiting_ & bit(number)) != 0) loosen(number);
    waiting_ &= ~bit(number);
  }

  void wait(std::size_t number) {
    if ((waiting_ & bit(number)) == 0) clients_[number].ticket = ++tickets_;
    waiting_ |= bit(number);
    moving_ &= ~bit(number);
    std::vector<std::size_t> ring;
    if ((clients_[number].blockers & waiting_) == 0) return;
    for (Set seen = 0; (waiting_ & bit(number)) != 0 && leads_to(number, number, seen, ring);
         seen = 0) {
      Jam& jam = result_.jams.emplace_back();
      for (const std::size_t party : ring)
        jam.push_back({clients_[party].place, clients_[party].next});
      // InnoDB rolls back the one that has done least.
      roll_back(*std::ranges::min_element(
          ring, {}, [this](std::size_t party) { return clients_[party].next; }));
      ring.clear();
    }
  }

  bool leads_to(std::size_t from, std::size_t goal, Set& seen,
                std::vector<std::size_t>& ring) const {
    const Set blockers = blockers_of(from) & waiting_;
    if (blockers == 0) return false;
    ring.push_back(from);
    if ((blockers & bit(goal)) != 0) return true;
    seen |= bit(from);
    for (Set rest = blockers; (rest &= ~seen) != 0; rest &= rest - 1) {
      if (leads_to(first_of(rest), goal, seen, ring)) return true;
    }
    ring.pop_back();
    return false;
  }

  void roll_back(std::size_t number) {
    constexpr std::size_t max_attempts = 10;
    release(number);
    waiting_ &= ~bit(number);
    moving_ |= bit(number);
    Client& client = clients_[number];
    client = {.place = client.place, .attempts = client.attempts + 1};
    if (client.attempts == max_attempts) take_next(number);
  }

  /// The waiters go on with their statements, in the order in which they came.
  void wake() {
    while (std::exchange(has_freed_, false)) {
      for (Set rest = waiting_; (rest &= waiting_) != 0;) {
        std::size_t oldest = first_of(rest);
        for (Set others = rest; others != 0; others &= others - 1) {
          if (clients_[first_of(others)].ticket < clients_[oldest].ticket)
            oldest = first_of(others);
        }
        rest &= ~bit(oldest);
        if (clients_[oldest].blockers == 0) advance(oldest);
      }
    }
  }

  Traffic& traffic_;
  std::span<const Passage* const> round_;
  unsigned steadiness_;
  std::minstd_rand random_;
  std::array<Client, connections> clients_{};
  std::array<std::vector<std::uint32_t>, connections>& held_ = traffic_.held_;
  Set moving_ = 0;
  Set waiting_ = 0;
  std::size_t tickets_ = 0;
  bool has_freed_ = false;
  RoundResult result_;
};

void Traffic::admit(Passage& passage) {
  const auto number_of = [this](std::optional<std::uint64_t> pile) {
    if (!pile) return std::uint32_t{0};
    const auto [known, is_new] = numbers_.try_emplace(*pile, piles_.size());
    if (is_new) piles_.emplace_back();
    return known->second;
  };
  for (const Acquisition& lock : passage.locks) {
    passage.piles.push_back(number_of(pile_of_record(lock)));
    passage.piles.push_back(number_of(pile_of_gap(lock)));
    passage.lets_go |= lock.until != SIZE_MAX;
  }
}

RoundResult Traffic::play(std::span<const Passage* const> round, std::uint64_t seed,
                          unsigned steadiness) {
  return Round(*this, round, seed, steadiness).play();
}

}  // namespace unknot::workload
