#pragma once

// Advice from the lock model alone. Nothing is run.

#include "remedy/building/builder.hpp"

namespace unknot::remedy {

/// Fills in the remedies of each group, the best first.
void advise(Analysis& analysis, const Sources& sources);

std::vector<Advice> advise(const Finding& finding, const Sources& sources, Framework framework);

/// The best is first, and `retry` is last.
std::vector<Advice> advise(const Group& group, const Sources& sources);

}  // namespace unknot::remedy
