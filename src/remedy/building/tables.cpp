#include <fmt/core.h>

#include "remedy/building/parts.hpp"
#include "remedy/trees.hpp"
#include "sql/confine.hpp"
#include "workload/relations.hpp"

namespace unknot::remedy {
namespace {

/// Those that may be run. One that calls a routine which may not is left out with it.
void add_programs(std::vector<const sql::Program*> programs, Scenario& scenario) {
  const auto is_refused = [&](const sql::Program* program) {
    sql::Confines confines = sql::confines_of(scenario);
    for (const sql::Program* other : programs) {
      if (other->routine != nullptr) confines.routines.push_back(other->name());
    }
    try {
      program->trigger != nullptr ? sql::confine(*program->trigger, confines)
                                  : sql::confine(*program->routine, confines);
      return false;
    } catch (const sql::Refused& refusal) {
      scenario.assumptions.push_back(fmt::format("{} {} is left out, since {}", program->kind(),
                                                 program->name(), refusal.what()));
      return true;
    }
  };
  for (auto refused = programs.begin();
       (refused = std::ranges::find_if(programs, is_refused)) != programs.end();)
    programs.erase(refused);
  for (const sql::Program* program : programs) {
    if (program->trigger != nullptr) scenario.triggers.push_back(*program->trigger);
    if (program->routine != nullptr) scenario.routines.push_back(*program->routine);
  }
}

/// The tables and routines of all its branches, since a server wants them all to exist.
void add_what_it_names(const sql::Program& program, std::vector<const sql::Program*>& programs,
                       const std::function<void(const Table*)>& add_table) {
  sql::BodyStep body = program.body;
  sql::rewrite_statements(body, [&](const sql::Statement& statement) {
    sql::walk(statement,
              {.expression =
                   [&](const sql::Expression& part) {
                     if (part.routine != nullptr) add_once(programs, part.routine);
                   },
               .table = [&](const sql::TableRef& table) { add_table(table.definition); }});
  });
}

/// The parents of the tables in which the transactions wait, since a fix may lock those.
std::vector<const Table*> owners_in(const Scenario& scenario, const sql::Catalog& catalog,
                                    const std::string& database) {
  std::vector<const Table*> owners;
  for (const std::string& name : scenario.provenance.awaited) {
    const Table* table = catalog.table(name, database);
    for (const Column& column :
         table != nullptr ? std::span(table->columns) : std::span<const Column>())
      owners.push_back(workload::parent_by(*table, column.name, catalog));
    if (table != nullptr) owners.push_back(nodes_of(*table, catalog));
  }
  return owners;
}

}  // namespace

void add_tables(const sql::Catalog& catalog, const sql::Catalog& given, const std::string& database,
                Scenario& scenario) {
  const auto add_table = [&](const Table* table) {
    if (table != nullptr && find_table(scenario, table->name) == nullptr)
      scenario.tables.push_back(*table);
  };
  std::vector<const sql::Program*> programs;
  for (const ParsedStep& step : all_steps(scenario)) {
    const locking::Plan plan = locking::plan_locks(step.statement, catalog, {.database = database});
    for (const locking::Access& used : plan.accesses) add_table(used.definition);
    for (const sql::Program* program : plan.programs) add_once(programs, program);
  }
  for (const Table* owner : owners_in(scenario, catalog, database)) add_table(owner);
  for (std::size_t i = 0; i < programs.size(); ++i)
    add_what_it_names(*programs[i], programs, add_table);
  scenario.provenance.has_a_schema = !given.empty();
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
  add_programs(std::move(programs), scenario);
}

void add_tables(const sql::Catalog& given, Scenario& scenario) {
  add_tables(completed_schema(given, {}, all_steps(scenario), scenario.pattern), given, "",
             scenario);
}

}  // namespace unknot::remedy
