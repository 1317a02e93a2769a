#include "planning/enactor.hpp"

#include <utility>

#include "model/family.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/signature.hpp"

namespace unknot::planning {
namespace {

bool is_among(const Table* table, const Finding& finding) {
  return table != nullptr && std::ranges::any_of(finding.tables, [&](const std::string& name) {
           return equal_ignoring_case(family_name(name), family_name(table->name));
         });
}

/// No logged value says which row that is, so the model's made-up rows prove nothing about it.
bool has_a_row_by_a_join(const Witness& witness) {
  return std::ranges::any_of(witness.steps, [](const WitnessStep& step) {
    return step.row.empty() && sql::tables_of(sql::parse_statement(step.sql)).size() > 1;
  });
}

}  // namespace

Enactor::Enactor(const Planner& planner) : planner_(planner) {
  const std::vector<workload::Kind>& kinds = planner.kinds();
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    for (const workload::Form& form : kinds[kind].forms) {
      for (const workload::FormStatement& statement : form.statements)
        senders_[sql::signature_of(statement.example.sql).digest].insert(kind);
    }
  }
  for (const Crossing& crossing : planner.crossings())
    knots_.emplace(crossing.waiters.begin(), crossing.waiters.end());
  for (const auto& [knot, count] : planner.original().knots()) knots_.insert(knot);
}

std::optional<std::set<std::size_t>> Enactor::kinds_of(const Finding& finding) const {
  std::set<std::size_t> all;
  for (const Witness& witness : finding.witnesses) {
    std::optional<std::set<std::size_t>> own;
    for (const WitnessStep& step : witness.steps) {
      const auto senders = senders_.find(sql::signature_of(step.sql).digest);
      if (senders == senders_.end()) return std::nullopt;
      if (!own) own = senders->second;
      std::erase_if(*own, [&](std::size_t kind) { return !senders->second.contains(kind); });
    }
    if (!own || own->empty()) return std::nullopt;
    all.merge(*own);
  }
  return all;
}

bool Enactor::rules_out(const Finding& finding) const {
  if (std::ranges::any_of(finding.witnesses, has_a_row_by_a_join)) return false;
  const auto kinds = kinds_of(finding);
  const auto is_it = [&](const Knot& knot) {
    return std::ranges::count_if(
               knot, [&](const Waiter& waiter) { return is_among(waiter.table, finding); }) > 1 &&
           std::ranges::any_of(knot,
                               [&](const Waiter& waiter) { return kinds->contains(waiter.kind); });
  };
  return kinds && std::ranges::none_of(knots_, is_it);
}

std::optional<Scenario> Enactor::scenario_for(const Finding& finding) {
  const std::set<std::size_t> kinds = kinds_of(finding).value_or(std::set<std::size_t>());
  const auto merit = [&](const Crossing& crossing) {
    const auto& [a, b] = crossing.waiters;
    return std::tuple(is_among(a.table, finding) && is_among(b.table, finding),
                      kinds.count(a.kind) + kinds.count(b.kind),
                      (a.table != b.table) == (finding.tables.size() == 2));
  };
  const auto crossing = std::ranges::max_element(planner_.crossings(), {}, merit);
  if (crossing == planner_.crossings().end() || !std::get<0>(merit(*crossing)) ||
      finding.tables.size() > 2 || finding.is_ruled_out)
    return std::nullopt;
  if (!rehearsal_) rehearsal_ = planner_.rehearsal_of(planner_.original());
  Scenario scenario = rehearsal_->stages.at(crossing->duel.stage);
  const std::vector<Actor> all = std::exchange(scenario.actors, {});
  for (std::size_t side = 0; side < 2; ++side) {
    Actor& actor = scenario.actors.emplace_back(all[crossing->duel.runs[side]]);
    actor.name = actor.message_id = side == 0 ? "T1" : "T2";
    scenario.isolation = actor.isolation.value_or(scenario.isolation);
    scenario.schedule.insert(scenario.schedule.end(), crossing->steps.at(side), side);
  }
  append(scenario.schedule, {0, 1});
  scenario.title = finding.summary;
  scenario.fingerprint = finding.fingerprint;
  scenario.provenance.awaited = finding.tables;
  scenario.assumptions = {
      "the logged transactions run at once, with keys that bring them to the same rows"};
  return scenario;
}

}  // namespace unknot::planning
