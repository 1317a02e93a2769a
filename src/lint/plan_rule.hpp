#pragma once

// The rule of a plan: found from the transactions as they are planned, and then kept by lint.

#include <map>

#include "lint/footprint.hpp"
#include "model/plan.hpp"

namespace unknot::lint {

/// Holds transactions to some clauses.
class RuleKeeper {
 public:
  explicit RuleKeeper(const std::vector<Clause>& clauses);

  void add(const Footprint& footprint);

  [[nodiscard]] std::vector<Finding> findings(const FixPlan& plan) const;
  [[nodiscard]] std::vector<StepProgress> progress(const FixPlan& plan,
                                                   const sql::Catalog& catalog) const;

  using Name = std::tuple<Clause::Type, std::string, std::string>;

 private:
  struct Tally {
    Clause clause{};
    std::size_t kept = 0;
    std::size_t broken = 0;
    std::vector<Witness> witnesses{};
  };

  std::map<Name, Tally> tallies_;
  std::vector<Clause> owners_;
};

/// Some runs of one kind.
struct PlannedKind {
  std::vector<AppTransaction> before{};
  std::vector<AppTransaction> after{};
  std::size_t step = 0;  ///< That changes it, from 1.
  bool locks_an_owner = false;
};

/// Only those that every planned transaction keeps, so a plan that is done passes its own check.
std::vector<Clause> clauses_of(const std::vector<PlannedKind>& kinds,
                               const locking::LockModel& model);

}  // namespace unknot::lint
