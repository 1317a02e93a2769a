#pragma once

#include <vector>

#include "linking/instances.hpp"

namespace unknot::linking {

/// One process often writes several files at once: its SQL to one, or its errors to a second as
/// well. This merges such files, and drops the records that stand in both.
std::vector<InstanceLog> merge_appenders(std::vector<InstanceLog> logs);

}  // namespace unknot::linking
