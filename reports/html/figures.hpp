#pragma once

#include "reports/formats.hpp"
#include "reports/html/markup.hpp"

namespace unknot::reports::html {

/// One group, over time.
struct Series {
  std::string label{};
  std::string anchor{};  ///< Of its section.
  Histogram over_time{};
  bool is_wait = false;
};

/// Empty unless there are two times to compare.
Html chart_of(const std::vector<Series>& all_series);

/// Each index in which a gap is locked and somebody waits, with its keys in order.
Html index_pictures(const Deadlock& deadlock);

/// As SVG, with the victim and the inferred edges marked.
Html wait_for_graph(const Deadlock& deadlock);

/// A lane for each party: to scale where the times are known, and then statement by statement.
Html swimlanes(const Deadlock& deadlock, const Style& style);

}  // namespace unknot::reports::html
