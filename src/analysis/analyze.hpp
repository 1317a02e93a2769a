#pragma once

// The analysis layer's front door: reports and events in, explained deadlocks out.

#include <vector>

#include "analysis/filter.hpp"
#include "analysis/linking/instances.hpp"
#include "model/analysis.hpp"
#include "model/schema.hpp"

namespace unknot::analysis {

struct Options {
  Schema schema{};
  ZoneOverride zone_of{};
  std::optional<Micros> max_skew{};  ///< Without one, enough evidence can show any skew.
  Filter filter{};
  bool tell_all = true;  ///< Otherwise only each group's example gets its story.
};

Analysis analyze(std::vector<Report> reports, std::vector<AppLog> logs, const Options& options);

}  // namespace unknot::analysis
