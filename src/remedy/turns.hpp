#pragma once

// Whether a transaction is a loop whose turns could commit one by one.

#include "remedy/steps.hpp"

namespace unknot::remedy {

/// Whether one transaction both adds to a column and takes from it, as a transfer does.
bool moves_an_amount(const Steps& steps);

/// Whether the evidence shows that of every transaction. Until it does, each is all-or-nothing.
bool has_independent_turns(const Scenario& scenario);

}  // namespace unknot::remedy
