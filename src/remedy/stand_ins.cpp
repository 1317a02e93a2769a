#include "remedy/stand_ins.hpp"

#include <map>

#include "remedy/steps.hpp"
#include "remedy/trees.hpp"
#include "sql/ddl.hpp"
#include "workload/relations.hpp"

namespace unknot::remedy {
namespace {

/// It leads an index, and is no key of its own table.
bool may_scope(const Table& table, const std::string& column, const sql::Catalog& catalog) {
  return !is_a_tree(table) && table.index_starting_with({column}) != nullptr &&
         table.unique_key_within({column}) == nullptr &&
         workload::parent_by(table, column, catalog) == nullptr;
}

}  // namespace

Scenario with_stand_ins(Scenario scenario) {
  if (scenario.provenance.has_a_schema) return scenario;
  const sql::Catalog catalog = catalog_of(scenario);
  std::map<std::string, std::vector<sql::Row>> keys;
  for (const ParsedStep& step : all_steps(scenario)) {
    const Table* table = step.locks() ? catalog.table(step.table) : nullptr;
    for (const auto& [column, value] : table != nullptr ? step.equalities : sql::Row()) {
      const std::string name = workload::stem_of_reference(column);
      if (!name.empty() && catalog.table(name) == nullptr &&
          value.kind == sql::Value::Kind::number && may_scope(*table, column, catalog))
        add_once(keys[name], {{"id", value}});
    }
  }
  for (const auto& [name, rows] : keys) {
    Column id = sql::make_column("id", "decimal", {30});
    id.nullable = false;
    scenario.tables.push_back(
        {.name = name, .columns = {id}, .indexes = {{"PRIMARY", {{"id"}}, true}}});
    scenario.rows.push_back(sql::to_sql(insert_of(name, rows)));
    scenario.provenance.stand_ins.push_back(name);
  }
  return scenario;
}

void drop_idle_stand_ins(Scenario& scenario) {
  std::erase_if(scenario.provenance.stand_ins, [&](const std::string& name) {
    if (std::ranges::any_of(all_steps(scenario),
                            [&](const ParsedStep& step) { return step.uses(name); }))
      return false;
    std::erase_if(scenario.tables, [&](const Table& table) { return table.name == name; });
    std::erase_if(scenario.rows, [&](const std::string& insert) {
      return insert.starts_with(concat({"INSERT INTO ", sql::readable_name(name), " "}));
    });
    return true;
  });
}

}  // namespace unknot::remedy
