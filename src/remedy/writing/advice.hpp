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

/// `fix` is what `remedy` makes of `subject`. The advice holds none of the scenario's values.
Advice write_advice(const Remedy& remedy, const Subject& subject, const Fix& fix,
                    const Application& application);

/// For a remedy that could not be applied.
Advice general_advice(const Remedy& remedy, const Application& application);

}  // namespace unknot::remedy
