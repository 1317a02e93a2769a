#pragma once

#include "reports/formats.hpp"

namespace unknot::reports {

std::string analysis_as_text(const Analysis& analysis, const Style& style);
std::string analysis_as_json(const Analysis& analysis, const Style& style);
std::string proof_as_text(const Proof& proof, const Style& style);
std::string proof_as_json(const Proof& proof, const Style& style);

}  // namespace unknot::reports
