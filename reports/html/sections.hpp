#pragma once

// What the page says about one group, finding or scenario.

#include "reports/formats.hpp"
#include "reports/html/markup.hpp"
#include "reports/problems.hpp"

namespace unknot::reports::html {

Html advice_on(const Advice& advice);
Html section_on(const ToldProblem& problem);

// The ids of a section's parts start with its `anchor`.

/// With the remedy-by-fault table, if there is a `verification`.
Html section_on(const Group& group, const Verification* verification, const std::string& anchor,
                const Style& style);
Html section_on(const VictimGroup& group, const Style& style);
Html section_on(const LockWait& wait, const WaitGroup& group, const Style& style);
Html section_on(const Finding& finding, const std::string& anchor, const Style& style);
Html section_on(const Verification& verification, const std::string& anchor);

}  // namespace unknot::reports::html
