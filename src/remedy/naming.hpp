#pragma once

// The user's names, for the sentences about a change.

#include "remedy/steps.hpp"

namespace unknot::remedy {

/// Quoted if it has to be, and on one line.
std::string name_in_sql(std::string_view name);

/// "batch_name" or "(user_id, day)", spelled as in the scenario's tables.
std::string key_name(const std::vector<std::string>& columns, const Scenario& scenario);

/// The steps of `after` that `before` does not have.
Steps new_steps(const Scenario& before, const Scenario& after);

/// "orders and stock": the main tables of those steps.
std::string changed_tables(const Scenario& before, const Scenario& after);

}  // namespace unknot::remedy
