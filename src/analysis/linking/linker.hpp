#pragma once

#include <vector>

#include "model/analysis.hpp"

namespace unknot::analysis {

/// Ties each deadlock of `analysis` to the application's logs: fills in the parties' links, adds
/// the hidden ones, and lists the clocks and the victims that have no report.
void link_to_application(Analysis& analysis, std::vector<AppLog> logs,
                         std::optional<Micros> max_skew);

}  // namespace unknot::analysis
