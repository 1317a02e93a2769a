#include "reports/ci/results.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/phrases.hpp"
#include "reports/places.hpp"
#include "reports/text/parts.hpp"

namespace unknot::reports {
namespace {

std::string as_text(const Style& style, const auto& add) {
  const Style plain{.verbose = style.verbose, .inputs = style.inputs};
  Page page(plain);
  add(page);
  return page.finish();
}

std::string best_of(const std::vector<Advice>& remedies) {
  return remedies.empty() ? "" : fmt::format("{} ({})", remedies[0].summary, remedies[0].id);
}

/// A line of the checkout goes before all lines of logs, so that the result shows in a pull
/// request.
void add_code(const CallSite& site, const std::string& text, std::vector<Claim>& places) {
  if (const std::optional<Source> line = checkout_line_of(site))
    places.push_back(
        {site.basis, text + (site.basis == Basis::logged ? "" : " (inferred)"), {*line}});
}

void lead_with(std::vector<Claim> code, Result& result) {
  result.is_in_code = !code.empty();
  result.places.insert(result.places.begin(), code.begin(), code.end());
}

Result result_of(const Group& group, const Style& style) {
  const Deadlock& deadlock = group.example;
  Result result{.rule = std::string(name_of(group.pattern)),
                .title = deadlock.story.headline,
                .fingerprint = group.fingerprint,
                .in_baseline = deadlock.in_baseline,
                .count = group.count,
                .fix = best_of(group.remedies),
                .details = as_text(style, [&](Page& page) { add_group(page, group); }),
                .places = {{Basis::logged, "the report", {deadlock.report.source}}}};
  std::vector<Claim> code;
  for (const Party& party : deadlock.parties) {
    if (!party.code) continue;
    add_code(party.code->waits, fmt::format("T{} waits here", party.number), code);
    add_code(party.code->took_lock, fmt::format("T{} took its lock here", party.number), code);
  }
  lead_with(std::move(code), result);
  for (const Party& party : deadlock.parties) {
    if (!party.link) continue;
    const AppTransaction& transaction = party.link->transaction;
    result.places.push_back(
        {Basis::inferred,
         fmt::format("T{} waits: {}", party.number, who(transaction.trace.text(), "")),
         {transaction.statements[party.link->blocked].source}});
  }
  return result;
}

}  // namespace

Results results_of(const Analysis& analysis, const Style& style) {
  Results results{"analyze",
                  verdict_on(analysis),
                  analysis.incomplete && !analysis.found_any(),
                  {},
                  analysis.warnings};
  for (const Group& group : analysis.groups) results.all.push_back(result_of(group, style));
  for (const VictimGroup& group : analysis.unreported_victims) {
    results.all.push_back(
        {.rule = "unreported_victim",
         .title = "deadlock victims with no InnoDB report: " + shortened(group.statement, 200),
         .fingerprint = group.fingerprint,
         .in_baseline = group.in_baseline,
         .count = group.victims.size(),
         .details = as_text(style, [&](Page& page) { add_victim_group(page, group); }),
         .places = {{Basis::logged, "the error", {group.victims.front().source}}}});
  }
  for (const WaitGroup& group : analysis.wait_groups) {
    const LockWait& wait = analysis.lock_waits[group.example];
    results.all.push_back(
        {.rule = std::string(wait.pattern()),
         .title = wait.headline,
         .fingerprint = wait.fingerprint,
         .severity = wait.deadlock || style.with_waits ? Severity::error : Severity::note,
         .in_baseline = wait.in_baseline,
         .count = group.count,
         .fix = best_of(wait.remedies),
         .details = as_text(style, [&](Page& page) { add_lock_wait(page, wait, &group); }),
         .places = {{Basis::logged, "the waiter", {wait.first().client.source}}}});
  }
  return results;
}

Results results_of(const Lint& lint, const Style& style) {
  Results results{.command = "lint", .verdict = verdict_on(lint), .warnings = lint.warnings};
  for (const Finding& finding : lint.findings) {
    Result& result = results.all.emplace_back(
        Result{std::string(name_of(finding.rule)), finding.summary, finding.fingerprint,
               finding.severity, finding.in_baseline, finding.count, best_of(finding.remedies),
               as_text(style, [&](Page& page) { add_finding(page, finding); })});
    std::vector<Claim> code;
    for (const Witness& witness : finding.witnesses) {
      for (const WitnessStep& step : witness.steps) {
        result.places.push_back({Basis::logged, describe(step), {step.source}});
        add_code(step.code, step.role + " " + step.table, code);
      }
    }
    lead_with(std::move(code), result);
  }
  return results;
}

Results results_of(const Proof& proof, const Style& style) {
  Results results{
      .command = "verify", .verdict = verdict_on(proof), .warnings = proof.analysis.warnings};
  for (const Verification& verification : proof.verifications) {
    results.all.push_back({.rule = "proof",
                           .title = verification.scenario.title,
                           .fingerprint = verification.scenario.fingerprint,
                           .severity = verification.passed() ? Severity::note : Severity::error,
                           .details = as_text(style, [&](Page& page) {
                             add_verification(page, proof.server, verification);
                           })});
  }
  return results;
}

}  // namespace unknot::reports
