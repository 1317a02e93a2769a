#pragma once

// What the page says about one group, finding or scenario.

#include "reports/formats.hpp"
#include "reports/html/markup.hpp"

namespace unknot::reports::html {

/// With the remedy-by-fault table, if there is a `verification`.
Html section_on(const Group& group, const Verification* verification, const Style& style);
Html section_on(const VictimGroup& group, const Style& style);
Html section_on(const LockWait& wait, const WaitGroup& group, const Style& style);
Html section_on(const Finding& finding, const Style& style);
Html section_on(const Verification& verification);

/// `kind` is a class of the style sheet, or empty.
Html badge(std::string_view text, std::string_view kind = {});
Html novelty_badge(std::optional<bool> in_baseline);

}  // namespace unknot::reports::html
