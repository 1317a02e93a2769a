// The page of a plan: its replay, its rule as a picture, and its steps to hand out.

#include <fmt/core.h>

#include <map>

#include "model/text.hpp"
#include "reports/html/blocks.hpp"
#include "reports/html/notices.hpp"
#include "reports/plans.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports::html {
namespace {

/// For each table that a step's clause names, the length of the longest chain that is locked
/// before.
std::map<std::string, std::size_t> ranks_of(const std::vector<Clause>& clauses) {
  std::map<std::string, std::size_t> ranks;
  for (const Clause& clause : clauses) {
    if (clause.step > 0) ranks.insert({{clause.table, 0}, {clause.other, 0}});
  }
  ranks.erase("");
  for (std::size_t round = 0; round < ranks.size(); ++round) {
    for (const Clause& clause : clauses) {
      if (clause.table != clause.other && ranks.contains(clause.table) &&
          ranks.contains(clause.other))
        ranks[clause.other] = std::max(ranks[clause.other], ranks[clause.table] + 1);
    }
  }
  return ranks;
}

Html box_for(const std::string& table, const std::vector<Clause>& clauses) {
  TextRow demands;
  for (const Clause& clause : clauses) {
    if (clause.table != table) continue;
    if (clause.type == Clause::Type::owner) add_once(demands, "its row first, as the owner");
    if (clause.type == Clause::Type::ascending) add_once(demands, "rows in ascending order");
    if (clause.type == Clause::Type::exclusive) add_once(demands, "FOR UPDATE from the start");
  }
  return tag("div", tag("code", table) + tag("p.faint", join(demands, "; ")));
}

Html picture_of(const std::vector<Clause>& clauses) {
  std::map<std::size_t, Html> levels;
  for (const auto& [table, rank] : ranks_of(clauses)) levels[rank] += box_for(table, clauses);
  Html items;
  for (const auto& [rank, boxes] : levels) items += tag("li", boxes);
  if (items.empty()) return {};
  return tag("ol.order", items, {{"aria-label", "The order of locks"}});
}

Html rule_of(const FixPlan& plan) {
  Html rules;
  for (const std::string& rule : plan.rules) rules += tag("li", rule + ".");
  return picture_of(plan.clauses) + list_of(rules);
}

Html replay_of(const PlanProof& proof) {
  const std::size_t most =
      std::max({proof.deadlocks_before, proof.deadlocks_after, std::size_t{1}});
  const auto bar = [&](std::string_view label, std::size_t deadlocks) {
    return tag("div.replay",
               tag("b", label) +
                   tag("div", tag("i", {},
                                  {{"style", fmt::format("width:{}%", 100 * deadlocks / most)}})) +
                   tag("span", counted(deadlocks, "deadlock")));
  };
  return bar("Before", proof.deadlocks_before) + bar("After", proof.deadlocks_after) +
         list_of(items_of({fmt::format("Speed: {:.2f} times that of today's code.", proof.speed),
                           proof.same_data ? "Data: the same as today's code leaves."
                                           : "Data: NOT the same as today's code leaves."}));
}

/// All that the one who is given the step has to know.
std::string ticket_for(const PlanStep& step, const FixPlan& plan, const Style& style) {
  TextRow lines{fmt::format("Step {} of {}: {}", &step - plan.steps.data() + 1, plan.steps.size(),
                            step.summary),
                "Ends: " + effect_of(step, plan), "Cost: " + step.cost};
  for (const std::string& note : step.notes) lines.push_back("Note: " + note);
  lines.push_back(diff_of(step, plan, style));
  return join(lines, "\n");
}

Html item_for(const PlanStep& step, const FixPlan& plan, const Style& style) {
  Html facts = tag("li", tag("b", "Ends: ") + effect_of(step, plan) + ".") +
               tag("li", tag("b", "Cost: ") + step.cost + ".");
  for (const std::string& note : step.notes) facts += tag("li", tag("b", "Note: ") + note + ".");
  return tag(
      "li",
      tag("label.copy", Html::trusted(R"(<input type="checkbox"> )") + tag("b", step.summary) + " ",
          {{"data-text", ticket_for(step, plan, style)}, {"data-label", "Copy as a ticket"}}) +
          list_of(facts) + diff_block(diff_of(step, plan, style), ""));
}

std::string page_of(const FixPlan& plan, const Style& style) {
  const bool is_proven = plan.steps.empty() || (plan.proof && plan.proof->doubt.empty());
  Html body = tag(is_proven && plan.unresolved.empty() ? "header.good" : "header.open",
                  tag("h1", verdict_on(plan)) + tag("p", sentence(proof_of(plan))));
  if (style.redacted) body += redaction_banner();
  const auto add = [&](std::string_view title, const Html& content) {
    if (!content.empty()) body += tag("section", tag("h2", title) + content);
  };
  add("Warnings", list_of(warnings_of(plan.warnings, style)));
  add("The rule to keep", rule_of(plan));
  Html steps;
  for (const PlanStep& step : plan.steps) steps += item_for(step, plan, style);
  add("The steps, in this order", steps.empty() ? Html() : tag("ol.tasks", steps));
  if (plan.proof) add("The replay", replay_of(*plan.proof));
  Html leftovers;
  for (const Leftover& leftover : plan.unresolved) leftovers += tag("li", describe(leftover) + ".");
  add("What is left", list_of(leftovers));
  return document("unknot: " + verdict_on(plan), body + footer_of(style));
}

}  // namespace
}  // namespace unknot::reports::html

namespace unknot::reports {

std::string plan_as_html(const FixPlan& plan, const Style& style) {
  return html::page_of(plan, style);
}

}  // namespace unknot::reports
