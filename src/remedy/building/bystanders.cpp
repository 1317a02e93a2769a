// Another logged transaction, set against one of a scenario's.

#include "remedy/building/parts.hpp"

namespace unknot::remedy {

Scenario pair_with(Scenario scenario, std::size_t actor, const Scenario& bystander) {
  Actor other = bystander.actors.at(0);
  other.name = other.message_id = "other";
  scenario.actors = {scenario.actors.at(actor), std::move(other)};
  scenario.schedule.clear();
  scenario.gates.clear();
  scenario.gate_opens.reset();
  for (const Table& table : bystander.tables) {
    if (find_table(scenario, table.name) == nullptr) scenario.tables.push_back(table);
  }
  for (const Trigger& trigger : bystander.triggers) {
    if (std::ranges::find(scenario.triggers, trigger.name, &Trigger::name) ==
        scenario.triggers.end())
      scenario.triggers.push_back(trigger);
  }
  for (const Routine& routine : bystander.routines) {
    if (std::ranges::find(scenario.routines, routine.name, &Routine::name) ==
        scenario.routines.end())
      scenario.routines.push_back(routine);
  }
  for (const std::string& text : bystander.rows) {
    sql::Statement insert = sql::parse_statement(text);
    insert.ignores = insert.verb == sql::Verb::insert;
    scenario.rows.push_back(sql::to_sql(insert));
  }
  return scenario;
}

}  // namespace unknot::remedy
