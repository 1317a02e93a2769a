#pragma once

#include "reports/formats.hpp"
#include "reports/html/markup.hpp"

namespace unknot::reports::html {

Html over_time(const Histogram& histogram);

/// As SVG, with the victim and the inferred edges marked.
Html wait_for_graph(const Deadlock& deadlock);

/// A lane for each party: to scale where the times are known, and then statement by statement.
Html swimlanes(const Deadlock& deadlock, const Style& style);

}  // namespace unknot::reports::html
