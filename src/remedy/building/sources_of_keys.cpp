// The reads from which the statements of a finding may have their keys.

#include "remedy/building/parts.hpp"
#include "remedy/subject.hpp"
#include "sql/signature.hpp"

namespace unknot::remedy {
namespace {

/// For the first step of `witness`, and for its last.
std::vector<Step> with_their_sources(const Witness& witness, const Scenario& scenario) {
  TransactionSteps steps;
  for (const WitnessStep& step : witness.steps)
    steps.push_back({.text = step.sql, .wording = {.reads_before = step.reads_before}});
  const Subject subject({.tables = scenario.tables,
                         .actors = {{.transactions = {steps}}},
                         .provenance = {.has_a_schema = true}});
  const Example& example = subject.examples()[0];
  std::vector<std::size_t> sources;
  for (const PlannedStep& step : example.steps) {
    for (const Literal& literal : step.is_run ? step.literals : std::vector<Literal>())
      append(sources, subject.sources_of(literal, example));
  }
  std::vector<Step> ends{{.text = steps.front().text}, {.text = steps.back().text}};
  auto next = ends.begin();
  for (std::size_t i = 0; i < example.steps.size(); ++i) {
    if (example.steps[i].is_run) {
      next = ends.begin() + 1;
    } else if (has(sources, i)) {
      next->wording.reads_before.push_back(example.steps[i].step.text);
    }
  }
  return ends;
}

}  // namespace

void add_sources_of_keys(const Finding& finding, Scenario& scenario) {
  for (const Witness& witness : finding.witnesses) {
    const std::vector<Step> ends = with_their_sources(witness, scenario);
    const auto is_alike = [](const Step& a, const Step& b) {
      return sql::signature_of(a.text).digest == sql::signature_of(b.text).digest;
    };
    for (Actor& actor : scenario.actors) {
      const std::span steps =
          std::span(actor.transactions[0]).first(actor.transactions[0].size() - 1);
      if (!std::ranges::equal(steps, ends, is_alike)) continue;
      for (std::size_t i = 0; i < steps.size(); ++i)
        steps[i].wording.reads_before = ends[i].wording.reads_before;
    }
  }
}

}  // namespace unknot::remedy
