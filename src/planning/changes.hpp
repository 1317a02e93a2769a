#pragma once

// The edits of one form, written out with a name for each value.

#include "model/plan.hpp"
#include "planning/measures.hpp"

namespace unknot::planning {

/// For one of the runs that are shown. With `hides_constants`, those get names too.
Change change_of(const Mix& mix, std::size_t shown, const Edits& edits, bool hides_constants);

}  // namespace unknot::planning
