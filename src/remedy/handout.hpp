#pragma once

#include <string>
#include <vector>

#include "model/verification.hpp"

namespace unknot::remedy {

struct Handout {
  std::string name;
  std::string text;
};

/// What `--emit` writes for one verification: the scenario, a script to follow by hand, and the
/// recommended remedy as a scenario, a migration and a sketch.
std::vector<Handout> handouts_for(const Verification& verification);

}  // namespace unknot::remedy
