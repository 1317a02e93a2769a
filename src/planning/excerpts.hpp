#pragma once

// The part of a plan that concerns a few transactions, as a remedy for them.

#include "planning/wording.hpp"

namespace unknot::planning {

class Excerpts {
 public:
  /// `steps` has the number of the step in which each kind changes.
  Excerpts(const Mix& mix, const Measures& measures, Draft draft, Edits indexes,
           std::vector<std::size_t> steps);

  /// Nothing if the plan leaves them all as they are. It is of use as long as this is.
  [[nodiscard]] std::optional<remedy::PlanPart> part_for(const remedy::Subject& subject) const;

 private:
  [[nodiscard]] std::string name_for(std::size_t kind) const;
  [[nodiscard]] std::size_t model_of(std::size_t kind) const;
  [[nodiscard]] std::optional<std::size_t> kind_of(const remedy::Example& example) const;
  [[nodiscard]] std::vector<std::size_t> changed_kinds(const remedy::Subject& subject) const;
  [[nodiscard]] Edits indexes_for(const remedy::Subject& subject) const;
  [[nodiscard]] remedy::Subject bound_to_the_mix(const remedy::Subject& subject) const;
  [[nodiscard]] std::shared_ptr<const remedy::Subject> whole(const remedy::Subject& subject) const;
  [[nodiscard]] bool leaves_some(const remedy::Subject& subject) const;
  [[nodiscard]] remedy::Fix fix_for(const remedy::Subject& subject) const;
  [[nodiscard]] std::string place_of(const std::vector<std::size_t>& kinds, bool has_indexes) const;

  const Mix& mix_;
  const Measures& measures_;
  Draft draft_;
  Edits indexes_;
  std::vector<std::size_t> steps_;
  Wording wording_{mix_, measures_, draft_};
  std::vector<Knot> knots_left_;
  std::vector<std::set<std::string>> marks_;  ///< By kind: those of its statements.
};

}  // namespace unknot::planning
