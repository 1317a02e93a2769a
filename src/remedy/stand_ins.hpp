#pragma once

// With no schema, the parent of `WHERE cart_id = 5` is not known. A fix may want to lock it even
// so.

#include "model/scenario.hpp"

namespace unknot::remedy {

/// With a table of ids for each such column, named after it: `cart`.
Scenario with_stand_ins(Scenario scenario);

/// Without those that no step uses.
void drop_idle_stand_ins(Scenario& scenario);

}  // namespace unknot::remedy
