#pragma once

#include "model/deadlock.hpp"
#include "reports/page.hpp"

namespace unknot::reports {

/// Everything about one deadlock below its headline: keys, cycle, timeline and claims.
void add_deadlock(Page& page, const Deadlock& deadlock);

}  // namespace unknot::reports
