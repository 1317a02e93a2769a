#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/workers.hpp"
#include "model/verification.hpp"

namespace unknot::lab {

/// One way to run a scenario's messages. A message that fails is delivered again, after the others.
struct RunPlan {
  struct Failure {
    std::size_t slot;
    std::size_t after_steps;
    bool crash;  ///< Only for the trace: a failure after a commit is a crash.
  };

  std::vector<std::size_t> slots{};  ///< The actor in each; a duplicate is listed twice.
  std::vector<std::size_t>
      schedule{};  ///< Slots that take a step each. One that cannot is passed over.
  /// After that, these slots take turns. Any others then run one at a time, in order.
  std::vector<std::size_t> in_turn{};
  std::optional<Failure> failure{};
  std::optional<std::size_t> gate{};  ///< That of the scenario's which is closed from the start,
  std::size_t gate_opens = 0;         ///< until so much of `schedule` has run.
  bool only_schedule = false;         ///< All is rolled back after it, or after a deadlock.
};

struct Run {
  bool deadlocked = false;
  std::string status{};  ///< The server's, just after the first deadlock that it found.
  std::vector<RunStep> steps{};
  std::size_t steps_to_deadlock = 0;
  std::vector<std::size_t> schedule{};      ///< The slot that took each of those,
  std::optional<std::size_t> gate_opens{};  ///< and where among them the gate opened.
  bool committed = false;

  [[nodiscard]] std::vector<RunStep> until_deadlock() const {
    return {steps.begin(), steps.begin() + static_cast<std::ptrdiff_t>(steps_to_deadlock)};
  }
};

/// Runs `plan` until every message is done. The sandbox must have been reset.
Run run_plan(const RunPlan& plan, const Scenario& scenario, Sandbox& sandbox, Workers& workers);

}  // namespace unknot::lab
