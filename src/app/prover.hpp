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

struct ProofOptions {
  bool tries_all = false;  ///< Otherwise it stops at the best remedy that holds.
  bool with_load = false;
};

/// Reproduces each case, and then tries its remedies on it. Servers start only if there is
/// something to run on them, and are gone when this returns. After an interrupt it returns what is
/// known so far, if anything is, and the caller is to check for one once it has written that.
Proof prove_all(const std::vector<Case>& cases, lab::LabOptions lab_options,
                const ProofOptions& options);

}  // namespace unknot::app
