#pragma once

#include <vector>

#include "app/console.hpp"
#include "lab/lab.hpp"
#include "remedy/building/builder.hpp"
#include "remedy/writing/advice.hpp"

namespace unknot::app {

/// One thing to prove: a group of logged deadlocks, a finding, or a scenario file.
struct Case {
  remedy::Candidates candidates{};
  remedy::Application application{};
  std::vector<const remedy::Remedy*> remedies{};
  const Deadlock* logged = nullptr;
  std::size_t occurrences = 0;
  std::optional<ServerVersion> server{};  ///< On which it happened, or is to be tried.
  remedy::Sources sources{};              ///< For the one that is logged.
  remedy::PartOfPlan plan{};  ///< Its part takes the place of the remedy of the same name.
};

/// Reproduces each case, and then tries its remedies on it. Servers start only if there is
/// something to run on them, and are gone when this returns.
Proof prove_all(const std::vector<Case>& cases, lab::LabOptions lab_options, bool with_load);

}  // namespace unknot::app
