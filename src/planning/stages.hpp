#pragma once

// Rows on which the runs of a mix find what they look for, and meet each other.

#include "planning/mix.hpp"

namespace unknot::planning {

/// INSERT statements.
using Stage = std::vector<std::string>;

/// One in which the rows are absent that a transaction looks for and then puts in and, if there
/// are any such, one in which they are there.
std::vector<Stage> stages_for(const Mix& mix, int fillers);

}  // namespace unknot::planning
