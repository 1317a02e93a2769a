#pragma once

#include "reading/time_index.hpp"
#include "reading/unique_reports.hpp"

namespace unknot::reading {

struct Windows {
  std::uint64_t budget = 0;  ///< The weight of the blocks in one batch.
  std::size_t reports_in_a_batch = 4000;
  /// If lock waits are wanted: the times at which snapshots show some.
  std::optional<std::vector<Span>> waits{};

  /// Of several batches, three are in memory at once. So one by itself can be larger, and a log
  /// that is matched whole is matched best.
  [[nodiscard]] bool fits_whole(const TimeIndex& index) const {
    return index.weight() <= 2 * budget;
  }
};

/// It may change the reports. Their memory then serves for the next.
using BatchHandler = std::function<void(std::span<Report>, std::vector<AppLog>)>;

/// Gives `handle` the reports, in order and in batches, each with the blocks around it; and then
/// the blocks around the waits, and around the errors that are left. If all the blocks fit in one
/// batch, each window is all of them. Returns what a limit left out.
std::vector<Warning> read_in_windows(const TimeIndex& index, const UniqueReports& reports,
                                     const Windows& windows, const BatchHandler& handle,
                                     const std::function<void(std::size_t done)>& progress);

}  // namespace unknot::reading
