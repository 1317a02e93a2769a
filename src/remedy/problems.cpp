#include "remedy/problems.hpp"

#include <map>
#include <utility>

#include "model/text.hpp"

namespace unknot::remedy {
namespace {

/// The step after which the model has the group no more.
std::optional<std::size_t> step_that_ends(const Group& group, const FixPlan& plan) {
  const auto step = std::ranges::find_if(plan.steps, [&](const PlanStep& one) {
    return one.share_left && has(one.fingerprints, group.fingerprint);
  });
  if (step == plan.steps.end() || !group.remedies.front().is_planned) return std::nullopt;
  return step - plan.steps.begin();
}

}  // namespace

std::vector<Problem> problems_of(const Analysis& analysis) {
  std::map<std::size_t, Problem> by_step;
  std::map<std::string_view, Problem> by_change;
  for (std::size_t i = 0; i < analysis.groups.size(); ++i) {
    const Group& group = analysis.groups[i];
    const std::optional<std::size_t> step = step_that_ends(group, analysis.plan);
    Problem& problem = step ? by_step[*step] : by_change[group.remedies.front().summary];
    problem.groups.push_back(i);
    problem.count += group.count;
  }
  std::vector<Problem> problems;
  std::size_t next_step = 0;
  for (auto& [step, problem] : by_step) {
    // A step that ends no logged deadlock by itself prepares for a later one.
    for (; next_step <= step; ++next_step) problem.steps.push_back(next_step);
    problems.push_back(std::move(problem));
  }
  for (auto& [summary, problem] : by_change) problems.push_back(std::move(problem));
  std::ranges::sort(std::span(problems).subspan(by_step.size()), {}, [&](const Problem& problem) {
    return std::tuple(!analysis.is_new(problem), analysis.first_remedy_of(problem).id == "retry",
                      SIZE_MAX - problem.count, problem.groups.front());
  });
  return problems;
}

}  // namespace unknot::remedy
