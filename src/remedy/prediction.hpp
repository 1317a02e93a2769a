#pragma once

// What the lock model says of a scenario, before anything is run.

#include "locking/simulation.hpp"
#include "remedy/steps.hpp"

namespace unknot::remedy {

/// A step's tree with its names resolved, and its plan. Both point into a Prediction.
struct PlannedStep {
  sql::Statement tree;
  locking::Plan plan;

  /// The item of its own FROM clause that `access` is to; null for any other access.
  [[nodiscard]] const sql::TableRef* source_of(const locking::Access& access) const;
};

class Prediction {
 public:
  explicit Prediction(const Scenario& scenario);
  Prediction(const Prediction&) = delete;
  Prediction& operator=(const Prediction&) = delete;

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] PlannedStep plan(const ParsedStep& step) const;

  /// Whether more than one actor locks or inserts rows of `table`.
  [[nodiscard]] bool is_contested(const Table* table) const;

  struct Cycle {
    std::vector<const Table*> awaited{};
    std::vector<const Table*> reached{};  ///< All that the waiting statements lock.
  };
  /// One that `actors` can come to, on the scenario's rows.
  [[nodiscard]] std::optional<Cycle> cycle_of(const std::vector<Actor>& actors) const;

 private:
  [[nodiscard]] const locking::Simulation& simulation() const;
  [[nodiscard]] locking::Program program_of(const TransactionSteps& transaction) const;

  const Scenario& scenario_;
  Schema schema_;
  locking::Session session_;
  mutable std::optional<locking::Simulation> simulation_;
  mutable std::optional<std::vector<const Table*>> contested_;
};

inline bool can_deadlock(const Scenario& scenario) {
  return Prediction(scenario).cycle_of(scenario.actors).has_value();
}

}  // namespace unknot::remedy
