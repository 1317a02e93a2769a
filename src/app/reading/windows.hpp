#pragma once

#include "analysis/analyze.hpp"
#include "analysis/cycle/repeats.hpp"
#include "app/reading/atlas.hpp"

namespace unknot::app {

constexpr std::size_t max_reports_in_a_batch = 4000;

/// Gives `analyzer` the reports, in order and in batches, each with the pages around it up to
/// `budget`; and then the pages around the errors that are left. Returns what a limit left out.
/// With `waits`, the times that snapshots show, it reads around those and around each logged wait.
std::vector<Warning> analyze_in_windows(const Atlas& atlas, const analysis::UniqueReports& reports,
                                        const std::optional<std::vector<Span>>& waits,
                                        std::uint64_t budget, analysis::Analyzer& analyzer,
                                        const std::function<void(std::size_t done)>& progress);

}  // namespace unknot::app
