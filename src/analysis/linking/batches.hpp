#pragma once

#include <vector>

#include "model/activity.hpp"

namespace unknot::analysis {

/// p6spy logs each addBatch, when nothing is sent, and then the executeBatch as a repeat of the
/// last entry with all of the time. This drops that repeat and gives its times to the entries.
void resolve_batches(std::vector<AppStatement>& statements);

}  // namespace unknot::analysis
