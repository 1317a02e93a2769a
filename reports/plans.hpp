#pragma once

// What the reports for people say of a plan, in the same words. None of it is escaped.

#include "reports/phrases.hpp"

namespace unknot::reports {

std::string verdict_on(const FixPlan& plan);

/// What the replay showed, or why there is none; empty if there is nothing to prove.
std::string proof_of(const FixPlan& plan);

/// Which deadlocks it ends.
std::string effect_of(const PlanStep& step, const FixPlan& plan);

/// Its changed lines, under the kinds that have them. Kinds with the same lines are shown once.
std::string diff_of(const PlanStep& step, const FixPlan& plan, const Style& style);

/// "two runs of kind 3 can still deadlock in stock: ..."
std::string describe(const Leftover& leftover);

}  // namespace unknot::reports
