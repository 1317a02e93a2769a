#pragma once

#include "model/analysis.hpp"

namespace unknot::remedy {

/// Of groups that have their remedies. The plan's come first, since its steps have an order.
std::vector<Problem> problems_of(const Analysis& analysis);

}  // namespace unknot::remedy
