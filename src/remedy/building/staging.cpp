#include "remedy/building/staging.hpp"

#include <fmt/core.h>

#include "remedy/building/parts.hpp"

namespace unknot::remedy {
namespace {

void add_actor(const Party& own, const History& history, Scenario& scenario) {
  const std::string name = fmt::format("T{}", own.number);
  const bool has_id = own.link && own.link->message && !own.link->message->id.empty();
  TransactionSteps transaction = history.statements;
  transaction.push_back(
      {.kind = StepKind::commit, .wording = {.reads_before = history.last_reads}});
  scenario.actors.push_back({name, has_id ? own.link->message->id : name, {transaction}});
  append(scenario.assumptions, history.assumptions);
  if (history.is_unfinished) scenario.provenance.unfinished.push_back(name);
}

void schedule(const Combination& combination, const Staging& staging, Scenario& scenario) {
  std::vector<std::pair<std::pair<Micros, std::size_t>, std::size_t>> turns;
  for (std::size_t party = 0; party < combination.histories.size(); ++party) {
    const History& history = *combination.histories[party];
    for (std::size_t i = 0; i < history.waiting + (staging.waits.empty() ? 1 : 0); ++i)
      turns.emplace_back(history.sent.empty() ? std::pair(Micros::min(), i) : history.sent[i],
                         party);
  }
  std::ranges::sort(turns);
  const std::size_t third = scenario.actors.size();
  if (combination.third) scenario.schedule.push_back(third);
  for (const auto& turn : turns) scenario.schedule.push_back(turn.second);
  append(scenario.schedule, staging.waits);
  if (const std::optional<Third>& other = combination.third) {
    scenario.schedule.insert(
        other->is_awaited ? scenario.schedule.end() : scenario.schedule.begin(), third);
    scenario.actors.push_back(
        {"T0",
         "T0",
         {{{.text = other->statement, .wording = {Evidence::assumed}}, {other->ending}}}});
    scenario.assumptions.push_back(
        fmt::format("a transaction that is not printed, T0, {}", other->what));
  }
  if (staging.gate.empty()) return;
  scenario.gates = {staging.gate};
  scenario.gate_opens = scenario.schedule.size() - (staging.opens_early ? staging.waits.size() : 0);
  scenario.assumptions.emplace_back(
      "the statements ran at the same moment; here a third session, the gate, holds one up "
      "halfway");
}

}  // namespace

void let_takers_meet_duplicates(const Combination& combination, Scenario& scenario) {
  for (std::size_t party = 0; party < combination.histories.size(); ++party) {
    const History& history = *combination.histories[party];
    if (!history.took_lock || history.sent.empty()) continue;
    Step& step = scenario.actors[party].transactions[0][*history.took_lock];
    const sql::Statement insert = sql::parse_statement(step.text);
    if (step.tolerant || insert.verb != sql::Verb::insert || insert.upsert || insert.ignores)
      continue;
    step.tolerant = true;
    scenario.assumptions.push_back(fmt::format(
        "{}'s INSERT may have met a duplicate, and the code went on", scenario.actors[party].name));
  }
}

void leave_out_other_locks(const Combination& combination, Scenario& scenario) {
  for (std::size_t party = 0; party < combination.histories.size(); ++party) {
    const History& history = *combination.histories[party];
    for (std::size_t i = 0; i < history.waiting && history.has_other_statements(); ++i) {
      Step& step = scenario.actors[party].transactions[0][i];
      if (i == history.took_lock || step.kind != StepKind::sql || !ParsedStep(step).locks())
        continue;
      step.wording.is_left_out = true;
      add_once(scenario.assumptions,
               "left out of the replay: earlier statements that take none of the awaited locks, "
               "since on made-up rows they get in its way. A fix has to hold with them too");
    }
  }
}

void stage(const std::vector<Party>& parties, const Combination& combination,
           const Staging& staging, Scenario& scenario) {
  for (std::size_t party = 0; party < combination.histories.size(); ++party)
    add_actor(parties[party], *combination.histories[party], scenario);
  schedule(combination, staging, scenario);
}

}  // namespace unknot::remedy
