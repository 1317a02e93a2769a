#pragma once

#include <functional>

#include "lab/sandbox.hpp"
#include "model/verification.hpp"

namespace unknot::lab {

/// Has eight consumers handle the scenario's messages over and over, each time under a new id, for
/// about two seconds. `progress` gets the fraction done.
LoadResult run_under_load(const Scenario& scenario, const Sandbox& sandbox,
                          const std::function<void(double)>& progress);

}  // namespace unknot::lab
