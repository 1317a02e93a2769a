#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/plans.hpp"
#include "reports/renderers.hpp"
#include "reports/text/page.hpp"

namespace unknot::reports {

std::string plan_as_text(const FixPlan& plan, const Style& style) {
  Page page(style);
  page.paragraph(verdict_on(plan));
  if (const std::string proof = proof_of(plan); !proof.empty()) page.paragraph(proof);
  std::string_view label = "rule";
  for (const std::string& rule : plan.rules) page.entry(std::exchange(label, "and"), rule);
  for (const PlanStep& step : plan.steps) {
    page.rule(fmt::format("Step {}", &step - plan.steps.data() + 1));
    page.entry("do", fmt::format("{} [{}]", step.summary, step.remedy));
    page.entry("ends", effect_of(step, plan));
    if (style.verbose && !step.fingerprints.empty()) page.entry("", join(step.fingerprints, ", "));
    page.entry("cost", step.cost);
    for (const std::string& note : step.notes) page.entry("note", note);
    page.diff("change", diff_of(step, plan, style));
  }
  if (!plan.unresolved.empty()) page.rule("What is left");
  for (const Leftover& leftover : plan.unresolved) page.entry("left", describe(leftover));
  return page.finish();
}

}  // namespace unknot::reports
