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
  Micros max_skew = std::chrono::minutes(2);
  Filter filter{};
  bool tell_all = true;  ///< Otherwise only each group's example gets its story.
};

Analysis analyze(std::vector<Report> reports, std::vector<AppLog> logs, const Options& options);

}  // namespace unknot::analysis
