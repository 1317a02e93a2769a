#pragma once

#include "model/plan.hpp"

namespace unknot::parsers {

/// The steps and the clauses of a plan in JSON. Throws InputError.
FixPlan read_plan(std::string_view text, std::string_view name);

}  // namespace unknot::parsers
