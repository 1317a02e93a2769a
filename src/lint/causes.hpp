#pragma once

#include "model/lint.hpp"

namespace unknot::lint {

/// Makes one finding of those that the same edit of the plan ends. Errors come first, and among
/// them the likeliest to happen.
std::vector<Finding> by_cause(std::vector<Finding> findings);

}  // namespace unknot::lint
