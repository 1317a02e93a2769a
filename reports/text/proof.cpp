#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/phrases.hpp"
#include "reports/renderers.hpp"
#include "reports/text/page.hpp"
#include "reports/text/parts.hpp"

namespace unknot::reports {
namespace {

void add_table(Page& page, const Verification& verification) {
  constexpr std::array labels{"", "before", "after"};
  std::vector<Row> rows = remedy_table(verification);
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i].insert(rows[i].begin(), i < labels.size() ? labels.at(i) : "");
  page.table(rows);
  page.gap();
}

void add_miscounts(Page& page, std::string_view name, const Trial& trial) {
  for (const Fault fault : all_faults) {
    const DataVerdict& verdict = trial.under(fault);
    if (verdict.exact()) continue;
    page.entry("wrong", fmt::format("{}, {}:", name, title_of(fault)));
    for (const Miscount& miscount : verdict.miscounts) {
      page.entry("", fmt::format("{} ({}): {} is {}, not {}", miscount.table, miscount.key(),
                                 miscount.column.empty() ? "the number of rows" : miscount.column,
                                 miscount.found, miscount.expected));
    }
    add_steps(page, "after", verdict.counter_example);
  }
}

void add_details(Page& page, const Verification& verification) {
  Row unfit;
  for (const RemedyResult& result : verification.remedies) {
    if (!result.trial)
      unfit.push_back(fmt::format("{}: {}", result.advice.id, result.obstacle.text()));
    if (!result.trial || !page.style().verbose) continue;
    if (result.trial->deadlocks > 0) {
      page.entry("deadlock", result.advice.id + ":");
      add_steps(page, "", result.trial->counter_example);
    }
    add_miscounts(page, result.advice.id, *result.trial);
    page.gap();
  }
  std::string_view label = "no fit";
  for (const std::string& reason : unfit) page.entry(std::exchange(label, ""), reason);
  page.gap();
}

void add_recommendation(Page& page, const Verification& verification) {
  const RemedyResult* best = verification.remedy(verification.recommended);
  if (best == nullptr) {
    if (!verification.remedies.empty())
      page.entry("fix", "none of the remedies tried both ends the fault and keeps the data exact");
    return;
  }
  add_advice(page, best->advice);
  Row reach;
  if (!verification.other_histories.empty() && best->fails_on && best->fails_on->empty())
    reach.push_back(fmt::format("on all {} histories that gave the report",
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
  std::vector<Row> rows;
  rows.reserve(steps.size());
  for (const RunStep& step : steps) {
    rows.push_back(
        {std::string(std::exchange(label, "")), step.actor, step.result,
         page.style().verbose ? squeezed(step.text) : shortened(squeezed(step.text), 160)});
  }
  page.table(rows);
}

void add_verification(Page& page, const std::string& server, const Verification& verification) {
  const Scenario& scenario = verification.scenario;
  const bool deadlocks = scenario.expectation == Expectation::deadlock;
  page.heading(deadlocks ? fmt::format("{}[{}]", tag_of(verification), name_of(scenario.pattern))
                         : std::string(tag_of(verification)),
               scenario.title);
  Row facts;
  if (verification.original) facts = {"on " + server, std::string(name_of(scenario.isolation))};
  if (!scenario.fingerprint.empty()) facts.push_back("fingerprint " + scenario.fingerprint);
  if (verification.occurrences > 1)
    facts.push_back(fmt::format("logged {} times", verification.occurrences));
  page.note(join(facts, ", "));
  page.gap();
  add_steps(page, "replay", verification.reproduction);
  page.gap();
  for (const std::string& assumption : texts_of(scenario.assumptions))
    page.entry("assumed", assumption);
  if (const std::size_t others = verification.other_histories.size(); others > 0)
    page.entry("also", fmt::format("the same report comes of {}, with other earlier statements; a "
                                   "log of the statements would tell which is true",
                                   counted(others, "more history", "more histories")));
  page.gap();
  if (!verification.original) {
    for (const std::string& attempt : texts_of(verification.attempts)) page.entry("tried", attempt);
    for (const std::string& lack : texts_of(verification.missing)) page.entry("missing", lack);
    page.entry("verdict",
               verification.reproduced || scenario.expectation == Expectation::safe
                   ? "nothing is proved"
                   : "nothing is proved: without the fault, no remedy can be shown to remove it");
    return;
  }
  add_table(page, verification);
  if (page.style().verbose) add_miscounts(page, "as it is", *verification.original);
  add_details(page, verification);
  add_recommendation(page, verification);
}

std::string proof_as_text(const Proof& proof, const Style& style) {
  Page page(style);
  for (const Verification& verification : proof.verifications)
    add_verification(page, proof.server, verification);
  page.gap();
  if (std::ranges::any_of(proof.verifications,
                          [](const Verification& v) { return v.original.has_value(); })) {
    page.entry("key", fmt::format("{}. -v shows counter-examples", remedy_table_key));

    for (const std::string& setting : proof.settings) page.entry("server", setting);
  }
  return page.finish();
}

}  // namespace unknot::reports
