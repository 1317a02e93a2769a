#include "reports/html/sections.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/html/blocks.hpp"
#include "reports/html/figures.hpp"
#include "reports/html/members.hpp"
#include "reports/html/proof.hpp"
#include "reports/places.hpp"
#include "reports/waits.hpp"

namespace unknot::reports::html {
namespace {

constexpr std::size_t max_listed = 10;

Html remedies_of(const std::vector<Advice>& remedies, bool tried) {
  if (remedies.empty()) return {};
  Html others;
  for (const Advice& advice : std::span(remedies).subspan(1)) others += advice_on(advice);
  return titled(tried ? "The fix" : "The fix (not yet tested)", advice_on(remedies[0])) +
         folded("Other fixes", others);
}

Html party_of(const Deadlock& deadlock, const Party& party, const Style& style) {
  TextRow facts = identity_of(deadlock, party);
  const Transaction* printed = party.hidden ? nullptr : deadlock.report.find(party.number);
  if (printed != nullptr && !printed->user.empty()) facts[0] += ", " + account_of(*printed);
  Html lines = tag("li", tag("b", fmt::format("T{} ", party.number)) +
                             (deadlock.victim() == party.number ? badge("victim", "bad") : Html()) +
                             facts[0]);
  for (const std::string_view fact : std::span(facts).subspan(1)) {
    const std::size_t id = fact.find(' ') + 1;  // "trace 7f3a"
    lines += tag("li", Html(fact.substr(0, id)) + copyable(fact.substr(id)));
  }
  if (!party.contenders.empty())
    lines += tag("li", badge("ambiguous", "unknown") +
                           counted(party.contenders.size(), "trace may fit", "traces may fit"));
  if (party.link && party.link->deliveries.size() > 1) {
    for (const Delivery& delivery :
         std::span(party.link->deliveries)
             .first(std::min(max_listed, party.link->deliveries.size()))) {
      lines += tag("li.faint",
                   Html(fmt::format("delivered {}: {} ",
                                    delivery.time ? format_time(*delivery.time, 3).substr(11) : "",
                                    name_of(delivery.outcome))) +
                       tag("span.source", cite(delivery.source, style)));
    }
  }
  return list_of(lines) + code_block(shortened(deadlock.statement_of(party), max_statement_shown));
}

Html cycle_of(const Deadlock& deadlock, const Style& style) {
  Html targets;
  for (const Target& target : deadlock.story.targets)
    targets += tag("li", tag("b", target.label + ": ") + sentence(target.description));
  Html parties;
  for (const Party& party : deadlock.parties) parties += party_of(deadlock, party, style);
  return tag("div.beside",
             tag("div", titled("Wait-for graph", wait_for_graph(deadlock) + list_of(targets))) +
                 tag("div", titled("The transactions", parties)));
}

Html tally_of(const Group& group) {
  Html items;
  for (const HotKey& key : group.hottest_keys) {
    if (key.deadlocks > 1)
      items += tag("li", tag("code", key.key) + fmt::format(" ({} times)", key.deadlocks));
  }
  if (const std::string retries = retries_of(group); !retries.empty()) items += tag("li", retries);
  for (const std::string& id :
       std::span(group.never_succeeded).first(std::min(max_listed, group.never_succeeded.size())))
    items += tag("li", badge("no success logged", "unknown") + copyable(id));
  return titled("Hot keys and retries", list_of(items));
}

Html proven_remedy(const Verification& verification) {
  std::vector<Advice> remedies;
  for (const std::string& id : {verification.recommended, verification.all_or_nothing}) {
    if (const RemedyResult* result = verification.remedy(id)) remedies.push_back(result->advice);
  }
  return remedies_of(remedies, true);
}

}  // namespace

Html advice_on(const Advice& advice) {
  const Html code = code_block(advice.code);
  return tag("p", tag("b", sentence(advice.summary)) + " " + badge(advice.id, "good")) +
         tag("p", "Cost: " + advice.cost) +
         (advice.caveat.empty() ? Html() : tag("p", "But: " + advice.caveat)) +
         list_of(items_of(places_of(advice.edits))) + diff_block(diff_of(advice), advice.sql) +
         (advice.diff.empty() || advice.code == advice.sql ? Html()
                                                           : folded("A sketch of the code", code)) +
         (advice.diff.empty() ? code : Html());
}

Html section_on(const ToldProblem& problem) {
  Html tasks;
  for (const auto& [label, advice] : problem.tasks)
    tasks += titled(label == "fix" ? "The fix (not yet tested)" : "The plan's " + label,
                    advice_on(advice));
  return tag("h2", problem.title) + tag("p", sentence(problem.cause) + ".") +
         list_of(items_of(problem.code)) + tasks;
}

Html section_on(const Group& group, const Verification* verification, const std::string& anchor,
                const Style& style) {
  const Deadlock& deadlock = group.example;
  const Story& story = deadlock.story;
  Html causes = claim_item(story.root_cause, style);
  for (const Cause& cause : story.causes) causes += claim_item(cause.claim, style);
  Html claims;
  for (const Claim& claim : story.claims) claims += claim_item(claim, style);
  Html to_capture;
  for (const std::string& wanted : story.to_capture) to_capture += tag("li", wanted);
  return tag("h2", badge(name_of(group.pattern)) + novelty_badge(deadlock.in_baseline) +
                       sentence(story.headline)) +
         tag("p.faint",
             fmt::format("Seen {}; fingerprint {}", how_often(group), group.fingerprint)) +
         tag("p.faint", "This example: " + place_of(deadlock.report)) +
         titled("Cause", list_of(causes)) + cycle_of(deadlock, style) +
         titled("The code", list_of(items_of(places_of(deadlock)))) +
         titled("The locks in the index", index_pictures(deadlock)) +
         titled("Timeline", swimlanes(deadlock, style)) + tally_of(group) +
         (verification != nullptr
              ? proven_remedy(*verification) + proof_of(*verification, anchor)
              : folded("The fixes for this group by itself", remedies_of(group.remedies, false))) +
         titled("Evidence", list_of(claims)) +
         titled("To learn more next time, capture", list_of(to_capture)) +
         folded("The raw report",
                code_block(shortened(deadlock.report.text, 20 * max_statement_shown)));
}

Html section_on(const VictimGroup& group, const Style& style) {
  Html items;
  if (group.at_commit)
    items += claim_item({Basis::inferred, std::string(certification_conflict)}, style);
  return tag("h2", badge("unreported") + novelty_badge(group.in_baseline) + headline_of(group)) +
         code_block(shortened(group.statement, max_statement_shown)) +
         tag("p.faint", group.mapper + " " + group.frame) + list_of(items);
}

Html section_on(const LockWait& wait, const WaitGroup& group, const Style& style) {
  Html claims;
  for (const Claim& claim : wait.claims) claims += claim_item(claim, style);
  Html captures;
  for (const std::string& wanted : wait.to_capture) captures += tag("li", wanted);
  return tag("h2",
             badge(wait.pattern()) + novelty_badge(wait.in_baseline) + sentence(wait.headline)) +
         tag("p.faint",
             fmt::format("Seen {}; fingerprint {}", how_often(group), wait.fingerprint)) +
         titled("Who waits for whom", tree_for(wait, style)) + titled("Evidence", list_of(claims)) +
         titled("To end it (unknot never runs this)", code_block(wait.kill)) +
         remedies_of(wait.remedies, false) +
         titled("To learn more next time, capture", list_of(captures));
}

Html section_on(const Finding& finding, const std::string& anchor, const Style& style) {
  Html claims = claim_item({Basis::inferred, finding.hazard}, style);
  for (const std::string& doubt : finding.doubts)
    claims += claim_item({Basis::unknown, doubt}, style);
  for (const std::string& other : others_of(finding, style))
    claims += claim_item({Basis::inferred, "the same fix ends: " + other}, style);
  Html witnesses;
  for (const Witness& witness : finding.witnesses) {
    witnesses += tag("p", badge("logged", "logged") + tag("b", who(witness)));
    for (const WitnessStep& step : witness.steps) {
      witnesses +=
          tag("p", Html(describe(step) + " ") + tag("span.source", cite(step.source, style))) +
          code_block(shortened(step.sql, max_statement_shown));
    }
  }
  return tag("h2", badge(name_of(finding.rule)) + novelty_badge(finding.in_baseline) +
                       sentence(finding.summary)) +
         tag("p.faint", fmt::format("{}, seen {}; fingerprint {}",
                                    finding.severity == Severity::note ? "A note" : "An error",
                                    counted(finding.count, "time"), finding.fingerprint)) +
         list_of(claims) + titled("The transactions that show it", witnesses) +
         (finding.confirmation ? proof_of(*finding.confirmation, anchor) : Html()) +
         remedies_of(finding.remedies, finding.confirmed());
}

Html section_on(const Verification& verification, const std::string& anchor) {
  return tag("h2", sentence(verification.scenario.title)) + proven_remedy(verification) +
         proof_of(verification, anchor);
}

}  // namespace unknot::reports::html
