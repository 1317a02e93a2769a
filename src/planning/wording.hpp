#pragma once

// A draft in words: what each step does, and the rules that the application is then to keep.

#include "model/plan.hpp"
#include "planning/bench.hpp"

namespace unknot::planning {

/// One thing that a choice has a kind do, where that comes to an edit.
struct Measure {
  std::string_view remedy{};
  const Table* table = nullptr;
  Reach reach = Reach::named;

  [[nodiscard]] bool is_a_lock() const {
    return remedy == "lock_in_order" || remedy == "lock_owner" || remedy == "pessimistic_lock";
  }
  bool operator==(const Measure&) const = default;
};

class Wording {
 public:
  Wording(const Mix& mix, const Measures& measures, const Draft& draft);

  /// The one that says most about it is first.
  [[nodiscard]] const std::vector<Measure>& measures_of(std::size_t kind) const {
    return taken_[kind];
  }

  /// Its remedy, summary, cost and notes.
  [[nodiscard]] PlanStep step_for(const std::vector<std::size_t>& kinds) const;
  [[nodiscard]] PlanStep step_for(const Edits& indexes) const;

  [[nodiscard]] std::vector<std::string> rules() const;
  [[nodiscard]] Leftover leftover_for(const Knot& knot, bool is_a_race) const;

 private:
  [[nodiscard]] Edits edits_for(std::size_t kind, const Choice& part) const;
  [[nodiscard]] std::vector<Measure> locks_in(std::size_t kind) const;
  [[nodiscard]] std::string_view note_on(const Measure& measure) const;
  [[nodiscard]] std::string cost_of(const Measure& measure) const;
  [[nodiscard]] std::vector<Measure> measures_in(std::size_t kind) const;
  [[nodiscard]] bool owns_more(std::size_t kind, const Table* table) const;
  [[nodiscard]] std::string phrase_for(const Measure& measure) const;
  [[nodiscard]] std::string rule_for(const Measure& measure,
                                     const std::vector<std::size_t>& kinds) const;
  [[nodiscard]] std::vector<std::string> orders() const;
  [[nodiscard]] Tables locked_by(std::size_t kind) const;

  const Mix& mix_;
  const Measures& measures_;
  const Draft& draft_;
  std::vector<std::vector<Measure>> taken_;
};

}  // namespace unknot::planning
