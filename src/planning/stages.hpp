#pragma once

// Rows on which the runs of a mix find what they look for, and meet each other.

#include "planning/mix.hpp"

namespace unknot::planning {

/// INSERT statements.
using Stage = std::vector<std::string>;

/// Up to three. They differ in which of the rows are there that transactions put in.
std::vector<Stage> stages_for(const Mix& mix, int fillers);

}  // namespace unknot::planning
