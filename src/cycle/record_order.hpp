#pragma once

#include "model/report.hpp"

namespace unknot::cycle {

/// Sets the `rank` of each dumped record. It goes by the real bytes, so it comes before redaction.
void rank_records(Report& report);

}  // namespace unknot::cycle
