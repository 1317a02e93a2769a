#pragma once

#include "reading/time_index.hpp"
#include "reading/unique_reports.hpp"

namespace unknot::app {

/// Sets each segment's `offsets`, to a second or two: enough to know which blocks to parse. The
/// matching then measures the clocks for itself.
///
/// The times of a segment's errors vote on them. Where it has none, any zone may be its own. Where
/// that leaves more than `budget` to parse, a few reports are matched on trial under each offset.
void find_offsets(reading::TimeIndex& index, const reading::UniqueReports& reports,
                  std::optional<Micros> max_skew, std::uint64_t budget);

}  // namespace unknot::app
