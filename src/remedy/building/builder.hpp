#pragma once

#include <string>
#include <vector>

#include "model/lint.hpp"

namespace unknot::remedy {

struct Sources {
  Schema schema{};
  std::vector<std::string> rows{};  ///< The user's INSERT statements.
  ServerFacts server{};
};

struct Candidates {
  std::vector<Scenario> scenarios{};   ///< To be tried in order.
  std::vector<std::string> missing{};  ///< What would make more, or better ones, possible.
};

/// Scenarios that may reproduce `deadlock`: from the application's own statements where every side
/// is linked, and otherwise from what the report implies.
Candidates build_scenarios(const Deadlock& deadlock, const Sources& sources);

/// The witnesses of `finding`, made to run at once and on the same rows.
Candidates build_scenarios(const Finding& finding, const Sources& sources);

/// One transaction of `statements`, with the tables that they come to and rows for their keys.
/// Throws InputError if there is too little to go by.
Scenario build_scenario(const std::vector<std::string>& statements, const Sources& sources);

/// The INSERT statements of a dump; everything else in it is passed over.
std::vector<std::string> inserts_in(std::string_view dump);

}  // namespace unknot::remedy
