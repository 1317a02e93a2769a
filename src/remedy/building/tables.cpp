#include <fmt/core.h>

#include "remedy/building/parts.hpp"
#include "sql/confine.hpp"

namespace unknot::remedy {
namespace {

void add_triggers(const Schema& schema, const std::vector<std::string>& fired, Scenario& scenario) {
  std::vector<std::string> names;
  names.reserve(scenario.tables.size());
  for (const Table& table : scenario.tables) names.push_back(table.name);
  for (const Trigger& trigger : schema.triggers) {
    if (!has(fired, trigger.name)) continue;
    try {
      sql::confine(trigger, names);
      scenario.triggers.push_back(trigger);
    } catch (const sql::Refused& refusal) {
      scenario.assumptions.push_back(
          fmt::format("trigger {} is left out, since {}", trigger.name, refusal.what()));
    }
  }
}

}  // namespace

void add_tables(const Schema& schema, const Schema& given, const std::string& database,
                Scenario& scenario) {
  std::vector<std::string> fired;
  for (const ParsedStep& step : all_steps(scenario)) {
    for (const locking::Access& used :
         locking::plan_locks(step.statement, schema, {.database = database}).accesses) {
      add_once(fired, used.trigger);
      if (used.definition != nullptr && find_table(scenario, used.definition->name) == nullptr)
        scenario.tables.push_back(*used.definition);
    }
  }
  // A trigger that only sets the new row comes to no table.
  for (const Trigger& trigger : schema.triggers) {
    if (trigger.before && find_table(scenario, trigger.table) != nullptr)
      add_once(fired, trigger.name);
  }
  std::ranges::sort(scenario.tables, {}, &Table::name);
  for (Table& table : scenario.tables) {
    std::erase_if(table.foreign_keys, [&](const ForeignKey& key) {
      return find_table(scenario, key.parent) == nullptr;
    });
    if (given.table(table.name, table.schema) == nullptr) {
      scenario.provenance.made_up.push_back(table.name);
      scenario.assumptions.push_back(fmt::format(
          "table {} is made up to fit the statements; --schema gives the real one", table.name));
    } else if (table.partitioned && table.partitioning.empty()) {
      scenario.assumptions.push_back(
          fmt::format("{} is created without its partitions", table.name));
    }
  }
  add_triggers(schema, fired, scenario);
}

void add_tables(const Schema& given, Scenario& scenario) {
  add_tables(completed_schema(given, {}, all_steps(scenario), scenario.pattern), given, "",
             scenario);
}

}  // namespace unknot::remedy
