#pragma once

// A mix of transactions, on several connections at once or one after another.

#include <functional>

#include "lab/sandbox.hpp"

namespace unknot::lab {

/// Each is some of a scenario's actors, and starts from the scenario's rows.
using Batches = std::vector<std::vector<std::size_t>>;

struct Throughput {
  std::size_t transactions = 0;
  std::vector<std::size_t> victims{};  ///< An actor for each deadlock.
  double seconds = 0;
};

/// A client pauses before each statement, as one across a network does, and a victim starts again.
Throughput replay_at_once(const Scenario& scenario, const Batches& batches, Sandbox& sandbox,
                          const std::function<void(double)>& progress);

/// What one batch did when it was run alone.
struct SerialEffect {
  std::vector<std::size_t> refusals{};  ///< The actors that got an error such as a duplicate key's.
  std::optional<Remark> failure{};      ///< Any other error.
  TableContents contents{};  ///< Sorted, and without the numbers that the server dealt out.
  bool changed_rows = false;
};

std::vector<SerialEffect> replay_in_turn(const Scenario& scenario, const Batches& batches,
                                         Sandbox& sandbox);

}  // namespace unknot::lab
