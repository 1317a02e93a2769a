#pragma once

#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "model/verification.hpp"
#include "remedy/subject.hpp"

namespace unknot::remedy {

/// Why a remedy cannot be applied to a scenario.
struct DoesNotFit : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Remedy {
  std::string_view id;
  Advice (*describe)(const Subject&);
  Scenario (*apply)(const Scenario&);  ///< Throws DoesNotFit.

  [[nodiscard]] Advice advice(const Subject& subject) const;
};

/// Where two remedies test equally well, the earlier is recommended.
std::span<const Remedy> catalogue();
const Remedy* find_remedy(std::string_view id);

/// The remedies worth trying for a deadlock, the best first. Nothing has been run.
std::vector<Advice> advise(const Deadlock& deadlock);

std::vector<Advice> advise(const Finding& finding);

/// Picks the remedies to recommend from how they did on the server.
void recommend(Verification& verification);

}  // namespace unknot::remedy
