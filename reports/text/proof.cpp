#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/renderers.hpp"
#include "reports/text/page.hpp"
#include "reports/text/parts.hpp"
#include "reports/trials.hpp"

namespace unknot::reports {
namespace {

void add_counter_examples(Page& page, const Variant& variant, bool with_deadlock) {
  if (with_deadlock && variant.trial->deadlocks > 0) {
    page.entry("deadlock", fmt::format("{} still deadlocks in this order:", variant.name));
    add_steps(page, "", variant.trial->counter_example);
    page.gap();
  }
  for (const Fault fault : all_faults) {
    const DataVerdict& verdict = variant.trial->under(fault);
    if (verdict.exact()) continue;
    page.entry("wrong", fmt::format("{}, {}:", variant.name, occasion_of(fault)));
    for (const Miscount& miscount : verdict.miscounts) {
      page.entry("", fmt::format("{} is {}, and should be {}", subject_of(miscount), miscount.found,
                                 miscount.expected));
    }
    add_steps(page, "steps", verdict.counter_example);
    page.gap();
  }
}

void add_untried(Page& page, const Verification& verification) {
  constexpr std::size_t worth_listing = 3;
  TextRow reasons;
  for (const RemedyResult& result : verification.remedies) {
    if (!result.trial)
      reasons.push_back(fmt::format("{}: {}", result.advice.id, result.obstacle.text()));
  }
  if (reasons.size() > worth_listing && verification.passed() && !page.style().verbose)
    reasons = {fmt::format("{} other remedies (-v says why)", reasons.size())};
  std::string_view label = "not tried";
  for (const std::string& reason : reasons) page.entry(std::exchange(label, ""), reason);
  page.gap();
}

void add_trials(Page& page, const Verification& verification) {
  page.grid(remedy_table(verification));
  for (const auto& [id, why] : failures_of(verification))
    page.entry("failed", fmt::format("{}: {}", id, why));
  add_untried(page, verification);
  if (!page.style().verbose) return;
  for (const Variant& variant : variants_of(verification))
    add_counter_examples(page, variant, variant.trial != &*verification.original);
}

void add_recommendation(Page& page, const Verification& verification) {
  const RemedyResult* best = verification.remedy(verification.recommended);
  if (best == nullptr) {
    if (!verification.remedies.empty() && !verification.interrupted)
      page.entry("fix",
                 "none of the remedies tried both ends the fault and keeps the data correct");
    return;
  }
  add_advice(page, best->advice);
  TextRow reach;
  if (!verification.other_histories.empty() && best->fails_on && best->fails_on->empty())
    reach.push_back(fmt::format("with all {} sets of earlier statements that give this report",
                                verification.other_histories.size() + 1));
  if (best->bystanders > 0)
    reach.push_back(fmt::format(
        "against {} in the log, on the same tables",
        counted(best->bystanders, "other kind of transaction", "other kinds of transaction")));
  if (!reach.empty()) page.entry("tried", "also " + listed(reach));
  if (const RemedyResult* whole = verification.remedy(verification.all_or_nothing)) {
    page.entry("or", fmt::format("if a message must stay all-or-nothing: {} [{}]",
                                 whole->advice.summary, whole->advice.id));
  }
}

}  // namespace

void add_steps(Page& page, std::string_view label, const std::vector<RunStep>& steps) {
  std::vector<TextRow> rows;
  rows.reserve(steps.size());
  for (const ToldStep& step : told(steps)) {
    rows.push_back({std::string(std::exchange(label, "")), step.who, step.outcome,
                    page.style().verbose ? step.what : shortened(step.what, 160)});
  }
  page.table(rows);
}

void add_verification(Page& page, const std::string& server, const Verification& verification) {
  const Scenario& scenario = verification.scenario;
  const bool deadlocks = scenario.expectation == Expectation::deadlock;
  page.paragraph(conclusion_on(verification, server));
  page.heading(deadlocks ? fmt::format("{}[{}]", tag_of(verification), name_of(scenario.pattern))
                         : std::string(tag_of(verification)),
               scenario.title);
  TextRow facts;
  if (verification.original) facts = {"on " + server, std::string(name_of(scenario.isolation))};
  if (!scenario.fingerprint.empty()) facts.push_back("fingerprint " + scenario.fingerprint);
  if (verification.occurrences > 1)
    facts.push_back(fmt::format("logged {} times", verification.occurrences));
  page.note(join(facts, ", "));
  page.gap();
  if (verification.original) {
    add_recommendation(page, verification);
    add_trials(page, verification);
  }
  add_steps(page, "replay", verification.reproduction);
  page.gap();
  for (const std::string& assumption : texts_of(scenario.assumptions))
    page.entry("assumed", assumption);
  if (const std::size_t others = verification.other_histories.size(); others > 0)
    page.entry("also", fmt::format("other earlier statements give the same report, in {}; a log of "
                                   "the statements would tell which is true",
                                   counted(others, "more way")));
  page.gap();
  if (verification.original) return;
  for (const std::string& attempt : texts_of(verification.attempts)) page.entry("tried", attempt);
  for (const std::string& lack : texts_of(verification.missing)) page.entry("missing", lack);
}

std::string proof_as_text(const Proof& proof, const Style& style) {
  Page page(style);
  const std::size_t count = proof.verifications.size();
  if (count > 1) page.paragraph(verdict_on(proof));
  for (std::size_t i = 0; i < count; ++i) {
    if (count > 1) page.rule(fmt::format("Case {} of {}", i + 1, count));
    add_verification(page, proof.server, proof.verifications[i]);
  }
  page.gap();
  if (std::ranges::any_of(proof.verifications,
                          [](const Verification& v) { return v.original.has_value(); })) {
    page.paragraph(
        fmt::format("About the table: {}. -v shows each run that went wrong.", remedy_table_key));
    for (const std::string& setting : proof.settings) page.entry("server", setting);
  }
  return page.finish();
}

}  // namespace unknot::reports
