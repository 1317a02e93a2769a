#pragma once

#include "model/deadlock.hpp"

namespace unknot::analysis {

/// Sets `pattern` and `doubt` from the report, its edges and, where it has them, its links.
void name_pattern(Deadlock& deadlock);

}  // namespace unknot::analysis
