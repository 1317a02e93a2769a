#pragma once

#include "reading/time_index.hpp"
#include "reading/unique_reports.hpp"

namespace unknot::reading {

constexpr std::size_t max_reports_in_a_batch = 4000;

using BatchHandler = std::function<void(std::vector<Report>, std::vector<AppLog>)>;

/// Gives `handle` the reports, in order and in batches, each with the blocks around it up to
/// `budget`; and then the blocks around the errors that are left. Returns what a limit left out.
/// With `waits`, the times that snapshots show, it reads around those and around each logged wait.
std::vector<Warning> read_in_windows(const TimeIndex& index, const UniqueReports& reports,
                                     const std::optional<std::vector<Span>>& waits,
                                     std::uint64_t budget, const BatchHandler& handle,
                                     const std::function<void(std::size_t done)>& progress);

}  // namespace unknot::reading
