#include "reports/html/sections.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "reports/html/figures.hpp"
#include "reports/waits.hpp"

namespace unknot::reports::html {
namespace {

constexpr std::size_t statement_bytes = 3100;
constexpr std::size_t max_listed = 10;

Html titled(std::string_view title, const Html& content) {
  return content.empty() ? Html() : tag("h3", title) + content;
}

Html folded(std::string_view title, const Html& content) {
  return content.empty() ? Html() : tag("details", tag("summary", title) + content);
}

Html code_block(std::string_view code) {
  return code.empty() ? Html() : tag("pre", code);
}

Html list_of(const Html& items) {
  return items.empty() ? Html() : tag("ul", items);
}

Html claim_item(const Claim& claim, const Style& style) {
  return tag("li", badge(name_of(claim.basis), name_of(claim.basis)) + sentence(claim.text) + " " +
                       tag("span.source", cite(claim.sources, style)));
}

Html advice_on(const Advice& advice) {
  return tag("p", badge(advice.id, "good") + tag("b", advice.summary)) +
         tag("p", "Cost: " + advice.cost) +
         (advice.caveat.empty() ? Html() : tag("p", "But: " + advice.caveat)) +
         code_block(advice.diff) +
         folded("The SQL to paste", code_block(advice.sql == advice.code ? "" : advice.sql)) +
         code_block(advice.code);
}

Html remedies_of(const std::vector<Advice>& remedies, bool tried) {
  if (remedies.empty()) return {};
  Html others;
  for (const Advice& advice : std::span(remedies).subspan(1)) others += advice_on(advice);
  return titled(tried ? "Remedy" : "Remedy (not yet tried)", advice_on(remedies[0])) +
         folded("Other remedies", others);
}

Html party_of(const Deadlock& deadlock, const Party& party, const Style& style) {
  Row facts = identity_of(deadlock, party);
  const Transaction* printed = party.hidden ? nullptr : deadlock.report.find(party.number);
  if (printed != nullptr && !printed->user.empty()) facts[0] += ", " + account_of(*printed);
  Html lines = tag("li", tag("b", fmt::format("T{} ", party.number)) +
                             (deadlock.victim() == party.number ? badge("victim", "bad") : Html()) +
                             facts[0]);
  for (const std::string& fact : std::span(facts).subspan(1)) lines += tag("li", tag("code", fact));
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
  return list_of(lines) + code_block(shortened(deadlock.statement_of(party), statement_bytes));
}

Html cycle_of(const Deadlock& deadlock, const Style& style) {
  Html targets;
  for (const Target& target : deadlock.story.targets)
    targets += tag("li", tag("b", target.label + ": ") + sentence(target.description));
  Html parties;
  for (const Party& party : deadlock.parties) parties += party_of(deadlock, party, style);
  return tag("div.beside",
             tag("div", titled("Wait-for graph", wait_for_graph(deadlock) + list_of(targets))) +
                 tag("div", titled("Transactions, traces and messages", parties)));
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
    items += tag("li", badge("never seen to succeed", "unknown") + tag("code", id));
  return titled("Hot keys and retries", list_of(items));
}

Html remedy_by_fault(const Verification& verification) {
  Html rows;
  for (const Row& row : remedy_table(verification)) {
    Html cells;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const bool good = row[i] == "exact" || row[i].starts_with("0 of");
      const std::string_view judged = good ? "td.good" : "td.bad";
      const std::string_view name = i == 0 || i > all_faults.size() + 1 ? "td" : judged;
      cells += tag(rows.empty() ? "th" : name, row[i]);
    }
    rows += tag(!row[0].empty() && row[0] == verification.recommended ? "tr.best" : "tr", cells);
  }
  if (rows.empty()) return {};
  return tag("div.scroll", tag("table.figures", rows)) + tag("p.faint", remedy_table_key);
}

Html proof_of(const Verification& verification) {
  Html notes;
  const auto add = [&](std::string_view label, const std::vector<std::string>& texts) {
    for (const std::string& text : texts)
      notes += tag("li", badge(label, "inferred") + sentence(text));
  };
  add("assumed", texts_of(verification.scenario.assumptions));
  add("tried", texts_of(verification.attempts));
  add("missing", texts_of(verification.missing));
  Html steps;
  for (const RunStep& step : verification.reproduction)
    steps += tag("tr", tag("td.number", step.actor) + tag("td.number", step.result) +
                           tag("td", tag("code", shortened(step.text, statement_bytes))));
  Html unfit;
  for (const RemedyResult& result : verification.remedies) {
    if (!result.trial) unfit += tag("li", badge(result.advice.id) + result.obstacle.text());
  }
  return titled(fmt::format("On a test schema: {}", tag_of(verification)),
                remedy_by_fault(verification) + list_of(notes)) +
         folded("The replay", steps.empty() ? Html() : tag("table", steps)) +
         folded("Remedies that do not fit", list_of(unfit));
}

Html proven_remedy(const Verification& verification) {
  std::vector<Advice> remedies;
  for (const std::string& id : {verification.recommended, verification.all_or_nothing}) {
    if (const RemedyResult* result = verification.remedy(id)) remedies.push_back(result->advice);
  }
  return remedies_of(remedies, true);
}

}  // namespace

Html badge(std::string_view text, std::string_view kind) {
  return tag(kind.empty() ? "span.badge" : fmt::format("span.badge.{}", kind), text) + " ";
}

Html novelty_badge(std::optional<bool> in_baseline) {
  return in_baseline ? badge(novelty_of(in_baseline), *in_baseline ? "good" : "bad") : Html();
}

Html section_on(const Group& group, const Verification* verification, const Style& style) {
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
         tag("p.faint", "This example: " + story.place) + titled("Cause", list_of(causes)) +
         cycle_of(deadlock, style) + titled("Timeline", swimlanes(deadlock, style)) +
         tally_of(group) +
         (verification != nullptr ? proof_of(*verification) + proven_remedy(*verification)
                                  : remedies_of(group.remedies, false)) +
         titled("Evidence", list_of(claims)) + titled("Worth capturing", list_of(to_capture)) +
         folded("The raw report",
                code_block(shortened(deadlock.report.text, 20 * statement_bytes)));
}

Html section_on(const VictimGroup& group, const Style& style) {
  Html items;
  if (group.at_commit)
    items += claim_item({Basis::inferred, std::string(certification_conflict)}, style);
  for (const UnreportedVictim& victim :
       std::span(group.victims).first(std::min(max_listed, group.victims.size()))) {
    items += claim_item(
        {Basis::logged,
         fmt::format("{} {} got the error", victim.time ? format_time(*victim.time, 3) : "",
                     who(victim.trace, victim.message_id)),
         {victim.source}},
        style);
    for (const Contender& other : victim.other_side)
      items += claim_item({Basis::inferred,
                           "the other side may have been " + who(other.trace, other.message_id),
                           {other.source}},
                          style);
    if (victim.retry) items += claim_item(victim.retry->claim_about("its"), style);
  }
  if (group.victims.size() > max_listed)
    items += tag("li.faint", fmt::format("and {} more", group.victims.size() - max_listed));
  return tag("h2", badge("unreported") + novelty_badge(group.in_baseline) + headline_of(group)) +
         code_block(shortened(group.statement, statement_bytes)) +
         tag("p.faint", group.mapper + " " + group.frame) + list_of(items);
}

Html section_on(const LockWait& wait, const WaitGroup& group, const Style& style) {
  Html tree;
  for (const Branch& branch : tree_of(wait, style)) {
    Html item = tag("p", tag("b", branch.who) + " " + branch.state + " " +
                             tag("span.source", cite(branch.source, style))) +
                code_block(shortened(branch.statement, statement_bytes));
    for (std::size_t level = 0; level < branch.depth; ++level) item = tag("div.behind", item);
    tree += item;
  }
  Html claims;
  for (const Claim& claim : wait.claims) claims += claim_item(claim, style);
  Html captures;
  for (const std::string& wanted : wait.to_capture) captures += tag("li", wanted);
  return tag("h2",
             badge(wait.pattern()) + novelty_badge(wait.in_baseline) + sentence(wait.headline)) +
         tag("p.faint",
             fmt::format("Seen {}; fingerprint {}", how_often(group), wait.fingerprint)) +
         titled("Who waits for whom", tree) + titled("Evidence", list_of(claims)) +
         titled("To end it (unknot never runs this)", code_block(wait.kill)) +
         remedies_of(wait.remedies, false) + titled("Worth capturing", list_of(captures));
}

Html section_on(const Finding& finding, const Style& style) {
  Html claims = claim_item({Basis::inferred, finding.hazard}, style);
  for (const std::string& doubt : finding.doubts)
    claims += claim_item({Basis::unknown, doubt}, style);
  Html witnesses;
  for (const Witness& witness : finding.witnesses) {
    witnesses += tag("p", badge("logged", "logged") +
                              tag("b", who(witness.trace, witness.message_id, witness.thread)));
    for (const WitnessStep& step : witness.steps) {
      witnesses +=
          tag("p", Html(describe(step) + " ") + tag("span.source", cite(step.source, style))) +
          code_block(shortened(step.sql, statement_bytes));
    }
  }
  return tag("h2", badge(name_of(finding.rule)) + novelty_badge(finding.in_baseline) +
                       sentence(finding.summary)) +
         tag("p.faint", fmt::format("{}, seen {}; fingerprint {}",
                                    finding.severity == Severity::note ? "A note" : "An error",
                                    counted(finding.count, "time"), finding.fingerprint)) +
         list_of(claims) + titled("Witnesses", witnesses) +
         (finding.confirmation ? proof_of(*finding.confirmation) : Html()) +
         remedies_of(finding.remedies, finding.confirmed());
}

Html section_on(const Verification& verification) {
  return tag("h2", sentence(verification.scenario.title)) + proof_of(verification) +
         proven_remedy(verification);
}

}  // namespace unknot::reports::html
