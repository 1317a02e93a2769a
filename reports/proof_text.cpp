#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "reports/page.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

using Row = std::vector<std::string>;

constexpr std::array fault_titles{"no fault", "mid-message", "crash", "duplicate"};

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

/// Over and under stand apart, since a net sum can cancel.
std::string cell_for(const DataVerdict& verdict) {
  if (verdict.exact()) return "exact";
  double over = 0;
  double under = 0;
  for (const Miscount& miscount : verdict.miscounts)
    (miscount.excess > 0 ? over : under) += std::abs(miscount.excess);
  Row parts;
  if (over > 0) parts.push_back(fmt::format("{:g} over", over));
  if (under > 0) parts.push_back(fmt::format("{:g} under", under));
  return parts.empty() ? "wrong" : join(parts, ", ");
}

Row row_for(std::string label, std::string name, const Trial& trial) {
  Row row{
      std::move(label), std::move(name),
      fmt::format("{} of {}{}", trial.deadlocks, trial.interleavings, trial.exhaustive ? "" : "+")};
  for (const Fault fault : all_faults) row.push_back(cell_for(trial.under(fault)));
  if (trial.load) {
    row.push_back(fmt::format("{:.0f}", trial.load->per_second));
    row.push_back(std::to_string(trial.load->retries));
  }
  return row;
}

void add_table(Page& page, const Verification& verification, const Trial& original) {
  std::vector<Row> rows{{"", "", "deadlocks"}};
  rows[0].insert(rows[0].end(), fault_titles.begin(), fault_titles.end());
  if (original.load) rows[0].insert(rows[0].end(), {"msg/s", "retries"});
  rows.push_back(row_for("before", "as it is", original));
  std::string label = "after";
  for (const RemedyResult& result : verification.remedies) {
    if (result.trial)
      rows.push_back(row_for(std::exchange(label, ""), result.advice.id, *result.trial));
  }
  page.table(rows);
  page.gap();
}

void add_miscounts(Page& page, std::string_view name, const Trial& trial) {
  for (const Fault fault : all_faults) {
    const DataVerdict& verdict = trial.under(fault);
    if (verdict.exact()) continue;
    page.entry("wrong",
               fmt::format("{}, {}:", name, fault_titles.at(static_cast<std::size_t>(fault))));
    for (const Miscount& miscount : verdict.miscounts) {
      page.entry("", fmt::format("{} ({}): {} is {}, not {}", miscount.table, miscount.key,
                                 miscount.column.empty() ? "the number of rows" : miscount.column,
                                 miscount.found, miscount.expected));
    }
    add_steps(page, "after", verdict.counter_example);
  }
}

void add_details(Page& page, const Verification& verification) {
  Row unfit;
  for (const RemedyResult& result : verification.remedies) {
    if (!result.trial) unfit.push_back(fmt::format("{}: {}", result.advice.id, result.obstacle));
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
  if (const RemedyResult* whole = verification.remedy(verification.all_or_nothing)) {
    page.entry("or", fmt::format("if a message must stay all-or-nothing: {} [{}]",
                                 whole->advice.summary, whole->advice.id));
  }
}

std::string_view tag_of(const Verification& verification) {
  if (verification.scenario.expectation == Expectation::safe) {
    if (!verification.original) return "not proved";
    return verification.passed() ? "safe" : "not safe";
  }
  return verification.reproduced ? "reproduced" : "not reproduced";
}

void add_verification(Page& page, const Proof& proof, const Verification& verification) {
  const Scenario& scenario = verification.scenario;
  const bool deadlocks = scenario.expectation == Expectation::deadlock;
  page.heading(deadlocks ? fmt::format("{}[{}]", tag_of(verification), name_of(scenario.pattern))
                         : std::string(tag_of(verification)),
               scenario.title);
  Row facts;
  if (verification.original)
    facts = {"on " + proof.server, std::string(name_of(scenario.isolation))};
  if (!scenario.fingerprint.empty()) facts.push_back("fingerprint " + scenario.fingerprint);
  if (verification.occurrences > 1)
    facts.push_back(fmt::format("logged {} times", verification.occurrences));
  page.note(join(facts, ", "));
  page.gap();
  add_steps(page, "replay", verification.reproduction);
  page.gap();
  for (const std::string& assumption : scenario.assumptions) page.entry("assumed", assumption);
  page.gap();
  if (!verification.original) {
    for (const std::string& attempt : verification.attempts) page.entry("tried", attempt);
    for (const std::string& lack : verification.missing) page.entry("missing", lack);
    page.entry("verdict",
               verification.reproduced || scenario.expectation == Expectation::safe
                   ? "nothing is proved"
                   : "nothing is proved: without the fault, no remedy can be shown to remove it");
    return;
  }
  add_table(page, verification, *verification.original);
  if (page.style().verbose) add_miscounts(page, "as it is", *verification.original);
  add_details(page, verification);
  add_recommendation(page, verification);
}

}  // namespace

std::string proof_as_text(const Proof& proof, const Style& style) {
  Page page(style, {});
  for (const Verification& verification : proof.verifications)
    add_verification(page, proof, verification);
  page.gap();
  if (std::ranges::any_of(proof.verifications,
                          [](const Verification& v) { return v.original.has_value(); })) {
    page.entry("key",
               "deadlocks: in how many interleavings (+: not all were run). The rest compare the "
               "data with a serial run, after a failure mid-message, a crash after a commit, or "
               "one message at two consumers; a failed message comes again with a new delivery id. "
               "-v shows counter-examples");
    for (const std::string& setting : proof.settings) page.entry("server", setting);
  }
  return page.finish();
}

}  // namespace unknot::reports
