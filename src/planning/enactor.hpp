#pragma once

// Whether the application can do what one of lint's findings says: its whole kinds, with values
// that keep their relations.

#include "model/lint.hpp"
#include "planning/planner.hpp"

namespace unknot::planning {

class Enactor {
 public:
  explicit Enactor(const Planner& planner);

  /// Whether the model has the kinds of its witnesses, and none of them ever deadlocks in its
  /// tables.
  [[nodiscard]] bool rules_out(const Finding& finding) const;

  /// Two runs that come to that deadlock in the model.
  std::optional<Scenario> scenario_for(const Finding& finding);

 private:
  /// Nothing if some witness is of no kind that is played.
  [[nodiscard]] std::optional<std::set<std::size_t>> kinds_of(const Finding& finding) const;

  const Planner& planner_;
  std::map<std::string, std::set<std::size_t>> senders_;  ///< By digest.
  std::set<Knot> knots_;
  std::optional<Rehearsal> rehearsal_;
};

}  // namespace unknot::planning
