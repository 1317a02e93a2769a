#pragma once

// The planning layer's front door: kinds and logged deadlocks in, one plan out.

#include "model/plan.hpp"
#include "planning/chooser.hpp"
#include "planning/excerpts.hpp"
#include "planning/steps.hpp"

namespace unknot::planning {

/// What a server is to run. Each actor of a scenario is one run, and has the same place in all.
struct Rehearsal {
  std::vector<Scenario> stages{};  ///< They differ in their rows.
  std::vector<Round> rounds{};
};

class Planner {
 public:
  /// It keeps pointers into `analysis`.
  Planner(std::vector<workload::Kind> kinds, const Analysis& analysis, remedy::Sources sources);

  [[nodiscard]] ServerVersion server() const {
    return sources_.server.version.value_or(ServerVersion{});
  }
  [[nodiscard]] const Draft& original() const { return bench_.original(); }
  [[nodiscard]] const std::vector<workload::Kind>& kinds() const { return mix_.kinds(); }
  [[nodiscard]] const std::vector<Crossing>& crossings() const { return bench_.crossings(); }
  [[nodiscard]] const sql::Catalog& catalog() const { return sources_.catalog; }
  const Draft& choose() {
    if (!chosen_) chosen_ = chooser_.choose();
    return *chosen_;
  }

  /// `victims` are runs that a server rolled back.
  std::vector<Draft> alternatives_to(const Draft& draft, const std::vector<std::size_t>& victims);

  [[nodiscard]] bool changes_anything(const Draft& draft) const {
    return draft.totals.edits > 0 || !chooser_.indexes().empty();
  }

  [[nodiscard]] Rehearsal rehearsal_of(const Draft& draft) const;

  /// Where a run of its kind begins.
  [[nodiscard]] Source source_of(std::size_t run) const {
    return mix_.form_of(mix_.runs()[run]).statements[0].example.source;
  }

  /// All but the proof. With `hides_constants` it has none of the logs' values.
  FixPlan write(const Draft& draft, bool hides_constants);

  /// It keeps references into this planner.
  std::unique_ptr<Excerpts> excerpts_of(const Draft& draft);

 private:
  std::vector<Instalment> cut(const Draft& draft, const Wording& wording);
  [[nodiscard]] double share_left_after(const Instalment& last,
                                        const std::vector<Instalment>& all) const;
  void place(const Sighting& sighting, const std::vector<Instalment>& instalments,
             const Draft& draft, FixPlan& plan) const;
  void advise_alone(const Group& group, FixPlan& plan) const;

  remedy::Sources sources_;
  std::vector<Warning> warnings_;
  Mix mix_;
  Measures measures_;
  std::vector<Sighting> sightings_;
  Bench bench_;
  Chooser chooser_;
  std::optional<Draft> chosen_;
};

/// The plan that the model alone gives, for the commands that show parts of it.
remedy::PartOfPlan parts_of_plan(const std::shared_ptr<Planner>& planner);

}  // namespace unknot::planning
