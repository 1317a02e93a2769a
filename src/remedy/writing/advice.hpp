#pragma once

// A change, written out for the people who are to make it.

#include "remedy/catalogue.hpp"

namespace unknot::remedy {

/// What the logs show of the application.
struct Application {
  Framework framework = Framework::unknown;
  std::string broker{};
};

Application application_of(const Deadlock& deadlock);

/// `change` is what `remedy` makes of `before`. The advice holds none of the scenario's values.
Advice write_advice(const Remedy& remedy, const Scenario& before, const Change& change,
                    const Application& application);

/// For a remedy that could not be applied.
Advice general_advice(const Remedy& remedy, const Application& application);

/// The statements that give `before` the tables, columns and indexes of `after`, each with its `;`.
std::vector<std::string> migration(const Scenario& before, const Scenario& after);

}  // namespace unknot::remedy
