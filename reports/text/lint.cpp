#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/phrases.hpp"
#include "reports/places.hpp"
#include "reports/renderers.hpp"
#include "reports/text/parts.hpp"

namespace unknot::reports {
namespace {

void add_witness(Page& page, const Witness& witness) {
  constexpr std::size_t statement_bytes = 200;
  page.entry("logged", who(witness));
  const WitnessStep* previous = nullptr;
  for (const WitnessStep& step : witness.steps) {
    page.entry("", describe(step), {step.source});
    // The turns of a loop differ only in the key.
    const bool is_a_turn = previous != nullptr && previous->table == step.table &&
                           previous->database == step.database && previous->row != step.row &&
                           !step.row.empty() && !previous->row.empty();
    const std::string text = squeezed(step.sql);
    if (page.style().verbose || !is_a_turn)
      page.entry("", "> " + (page.style().verbose ? text : shortened(text, statement_bytes)));
    previous = &step;
  }
  page.gap();
}

void add_confirmation(Page& page, const Finding& finding) {
  if (!finding.confirmation) return;
  page.entry("server", confirmation_of(finding));
  if (!finding.confirmed()) return;
  add_steps(page, "replay", finding.confirmation->reproduction);
  for (const std::string& assumption : texts_of(finding.confirmation->scenario.assumptions))
    page.entry("assumed", assumption);
}

void add_next_steps(Page& page, const Lint& lint) {
  std::string_view label = "next";
  const auto is_untried = [](const Finding& finding) {
    return finding.fails() && !finding.confirmation && finding.rule != LintRule::broken_rule;
  };
  if (std::ranges::any_of(lint.findings, is_untried)) {
    TextRow words{"unknot lint --confirm"};
    for (const std::string& argument : page.style().arguments)
      words.push_back(shell_word(argument));
    page.command(std::exchange(label, ""), words);
  }
  for (const LintRule rule : all_lint_rules) {
    if (std::ranges::find(lint.findings, rule, &Finding::rule) != lint.findings.end())
      page.command(std::exchange(label, ""), {"unknot explain", std::string(name_of(rule))});
  }
}

}  // namespace

void add_finding(Page& page, const Finding& finding) {
  page.heading(fmt::format("{}[{}]", name_of(finding.severity), name_of(finding.rule)),
               finding.summary);
  TextRow facts{finding.count == 1 ? "seen once" : fmt::format("seen {} times", finding.count),
                "fingerprint " + finding.fingerprint};
  if (finding.in_baseline) facts.emplace_back(novelty_of(finding.in_baseline));
  page.note(join(facts, "; "));
  page.gap();
  // A note is not to crowd out the errors.
  const bool is_brief = finding.severity == Severity::note && !page.style().verbose;
  for (const Witness& witness :
       std::span(finding.witnesses).first(is_brief ? 1 : finding.witnesses.size()))
    add_witness(page, witness);
  page.entry("inferred", finding.hazard);
  for (const std::string& doubt : finding.doubts) page.entry("unknown", doubt);
  std::string_view label = "same fix";
  for (const std::string& other : others_of(finding, page.style()))
    page.entry(std::exchange(label, ""), other);
  page.gap();
  add_confirmation(page, finding);
  page.gap();
  if (finding.fails() || page.style().verbose) {
    add_remedies(page, finding.remedies);
  } else if (!finding.remedies.empty()) {
    page.entry("fix", fmt::format("{} [{}]", finding.remedies[0].summary, finding.remedies[0].id));
  }
}

std::string lint_as_text(const Lint& lint, const Style& style) {
  Page page(style);
  for (const Finding& finding : lint.findings) add_finding(page, finding);
  for (std::size_t i = 0; i < lint.steps.size(); ++i) {
    page.entry(fmt::format("step {}", i + 1),
               fmt::format("{}: {}", replace_all(lint.steps[i].state_name(), "_", " "),
                           lint.steps[i].summary));
  }
  page.gap();
  page.paragraph(verdict_on(lint));
  add_next_steps(page, lint);
  return page.finish();
}

}  // namespace unknot::reports
