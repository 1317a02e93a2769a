#pragma once

// Proves a plan: replays the mix on a server, as it is and as planned.

#include "app/console.hpp"
#include "lab/lab.hpp"
#include "planning/planner.hpp"

namespace unknot::app {

struct ProvenDraft {
  planning::Draft draft;
  PlanProof proof{};
  std::vector<Warning> warnings{};
  std::vector<Source> victims{};  ///< Where the kinds begin that a server still rolled back.
};

/// If deadlocks remain, it has the planner try again, and returns the best draft that it has run.
ProvenDraft prove(planning::Planner& planner, planning::Draft draft, lab::Lab& lab);

}  // namespace unknot::app
