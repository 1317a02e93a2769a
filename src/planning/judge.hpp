#pragma once

// What the lock model makes of a mix in which each kind has one version.

#include <deque>

#include "planning/measures.hpp"
#include "planning/stages.hpp"

namespace unknot::planning {

/// A kind, as some choice leaves it.
struct Version {
  double edits = 0;
  Isolation level = Isolation::repeatable_read;
  std::vector<TransactionSteps> steps{};                   ///< Of each run.
  std::vector<std::vector<workload::Passage>> passages{};  ///< By stage, and then by run.
};

/// One for each kind.
using Lineup = std::vector<const Version*>;

/// Runs that are played at once.
struct Round {
  std::vector<std::size_t> runs{};
  std::size_t stage = 0;
  bool is_a_duel = false;  ///< Two that can deadlock, in all sorts of interleavings.
};

/// A kind that waits in a table.
struct Waiter {
  std::size_t kind = 0;
  const Table* table = nullptr;

  auto operator<=>(const Waiter&) const = default;
};

/// The parties of one deadlock, sorted.
using Knot = std::vector<Waiter>;

/// Two runs that the reasoner brings to a deadlock.
struct Crossing {
  Round duel{};
  std::array<Waiter, 2> waiters{};
  std::array<std::size_t, 2> steps{};  ///< At which they wait.

  [[nodiscard]] std::pair<std::size_t, std::size_t> kinds() const {
    return {waiters[0].kind, waiters[1].kind};
  }
};

struct Outcome {
  std::vector<Knot> knots{};
  double time = 0;
  double weight = 0;  ///< Of all its knots.
};

class Judge {
 public:
  /// `indexes` are added to the schema.
  Judge(const Mix& mix, const Measures& measures, const std::vector<Stage>& stages,
        const Edits& indexes);

  /// Null if the choice does not fit the kind. Choices that come to the same edits give the same.
  const Version* version_of(std::size_t kind, const Choice& choice, const Order& order);

  Outcome play(const Round& round, std::uint64_t seed, const Lineup& lineup);

  /// One for each two kinds, and the tables in which they wait.
  std::vector<Crossing> crossings(const Lineup& lineup);

  /// The transactions that it has played so far.
  [[nodiscard]] std::size_t effort() const { return effort_; }

 private:
  using Trip = workload::Simulation::Trip;

  workload::Passage passage_of(std::size_t run, const TransactionSteps& steps, Isolation level,
                               std::size_t stage);
  [[nodiscard]] const workload::Passage& passage_in(const Lineup& lineup, std::size_t run,
                                                    std::size_t stage) const;
  void age(const Step& lookup, std::size_t run, remedy::Lists& lists) const;
  void rehearse(std::size_t kind);
  const Version* make_version(std::size_t kind, const Choice& choice, const Order& order);

  const Mix& mix_;
  const Measures& measures_;
  std::deque<workload::Simulation> stages_;
  workload::Queueing queueing_;
  workload::Traffic traffic_;
  std::map<std::pair<std::string, Isolation>, Trip> trips_;
  std::map<std::tuple<std::size_t, Choice, Tables>, const Version*> by_choice_;
  std::map<std::pair<std::size_t, std::uint64_t>, Version> versions_;  ///< By kind and text.
  std::size_t effort_ = 0;
};

}  // namespace unknot::planning
