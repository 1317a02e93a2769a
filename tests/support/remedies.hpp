#pragma once

// What the lock model makes of a remedy.

#include "model/advice.hpp"
#include "model/scenario.hpp"

namespace unknot::test {

/// "Not known" is neither, and fails the test.
bool can_deadlock(const Scenario& scenario);

/// "ends it", "leaves it", or why the remedy does not fit or does harm.
std::string effect_of(std::string_view id, const Scenario& scenario);

Advice advice_on(std::string_view id, const Scenario& scenario,
                 Framework framework = Framework::unknown);

}  // namespace unknot::test
