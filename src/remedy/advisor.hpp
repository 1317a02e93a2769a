#pragma once

// Advice from the lock model alone. Nothing is run.

#include "remedy/building/builder.hpp"
#include "remedy/catalogue.hpp"

namespace unknot::remedy {

/// Fills in the remedies of each group, the best first. With a `plan`, that is its part.
void advise(Analysis& analysis, const Sources& sources, const PartOfPlan& plan = {});

std::vector<Advice> advise(const Finding& finding, const Sources& sources, Framework framework,
                           const PartOfPlan& plan = {});

/// The best is first, and `retry` is last.
std::vector<Advice> advise(const Group& group, const Sources& sources, const PartOfPlan& plan = {});

}  // namespace unknot::remedy
