#pragma once

#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "model/verification.hpp"

namespace unknot::remedy {

/// Why a remedy cannot be applied to a scenario.
struct DoesNotFit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A remedy as it applies to one scenario. What is printed, run and emitted all comes from this.
struct Change {
  Scenario scenario{};
  std::string summary{};  ///< In the user's names.
  Standing standing = Standing::possible;
  std::vector<std::string> notes{};  ///< What the code around the SQL has to do.
  std::string key{};                 ///< By which that code sorts or groups its items.
  bool serialises_by_key = false;    ///< So work on different keys can still meet.
};

struct Remedy {
  std::string_view id;
  Change (*make)(const Scenario&);
  std::string_view title;
  std::string_view summary;  ///< For when there are no statements to go by.
  std::string_view cost;
  std::string_view extends{};  ///< Where that one is advised, this one need not be.

  /// Checks its preconditions, and throws DoesNotFit.
  [[nodiscard]] Change apply(const Scenario& scenario) const;
};

/// Of two remedies that stand equally well, the earlier is chosen.
std::span<const Remedy> catalogue();
const Remedy* find_remedy(std::string_view id);

}  // namespace unknot::remedy
