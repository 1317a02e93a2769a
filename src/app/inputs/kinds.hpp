#pragma once

// What a plan is made from, and how much of it each command takes.

#include "model/analysis.hpp"
#include "planning/planner.hpp"
#include "remedy/building/builder.hpp"
#include "remedy/catalogue.hpp"
#include "workload/census.hpp"

namespace unknot::app {

/// A command that shows parts of a plan has to stay quick, and within its memory.
[[nodiscard]] bool is_too_large_for_parts(std::uint64_t bytes, const workload::Census& census);

/// If it `redacts`, a kind whose values could pass for words is left out, with a warning.
std::vector<workload::Kind> kinds_to_plan(const workload::Census& census, bool redacts,
                                          std::vector<Warning>& warnings);

/// For a command that shows parts of the plan. Null if there are no kinds or too many, as a missing
/// `census` has had. Then `problems` fixes may disagree, and it warns of that. It points into
/// `analysis`.
std::shared_ptr<planning::Planner> planner_for(const std::optional<workload::Census>& census,
                                               const Analysis& analysis,
                                               const remedy::Sources& sources, bool redacts,
                                               std::size_t problems,
                                               std::vector<Warning>& warnings);

}  // namespace unknot::app
