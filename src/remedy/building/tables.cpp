#include <fmt/core.h>

#include "model/text.hpp"
#include "remedy/building/parts.hpp"
#include "sql/ddl.hpp"

namespace unknot::remedy {
namespace {

Column column_for(const std::string& name, const sql::Value& value) {
  constexpr int longest_key = 191;
  if (value.kind == sql::Value::Kind::binary)
    return sql::make_column(name, "varbinary", {longest_key});
  if (value.kind != sql::Value::Kind::number) {
    return std::ssize(value.text) > longest_key ? sql::make_column(name, "text")
                                                : sql::make_column(name, "varchar", {longest_key});
  }
  return to_number<long long>(value.text) ? sql::make_column(name, "bigint")
                                          : sql::make_column(name, "decimal", {40, 10});
}

/// Unless `all`, only those whose values show their type.
void add_columns(const ParsedStep& step, bool all, Table& table) {
  const sql::Statement& statement = step.statement;
  const auto add = [&](const std::string& name, const sql::Value& value) {
    if (table.column(name) == nullptr) table.columns.push_back(column_for(name, value));
  };
  const sql::Value number{sql::Value::Kind::number, "0"};
  for (const sql::Binding& binding : step.bindings()) {
    if (binding.column.empty())
      throw Missing(fmt::format("an INSERT into {} does not name its columns", table.name));
    add(binding.column, binding.value);
  }
  for (const sql::Assignment& assignment : statement.assignments) {
    const sql::Value amount = sql::increment_of(assignment).value_or(assignment.value.value);
    add(assignment.column(),
        amount.known() || !assignment.value.is(sql::Operator::plus) ? amount : number);
  }
  if (!all) return;
  for (const std::string& name : step.where_columns) add(name, {});
  for (const std::string& name : statement.columns) add(name, {});
  for (const std::string& name : sql::selected_columns_of(statement))
    add(name, statement.query.into.empty() ? sql::Value{} : number);
}

Index index_on(std::string name, const std::vector<std::string>& columns, bool unique) {
  Index index{.name = std::move(name), .unique = unique};
  for (const std::string& column : columns) index.parts.push_back({column});
  return index;
}

/// The columns of the awaited index: those that the dump and the statements agree on, or else those
/// of a search.
std::vector<std::string> columns_of_index(const Lock& lock,
                                          const std::vector<const ParsedStep*>& statements) {
  std::vector<std::string> columns;
  if (const Key* key = lock.key()) {
    for (const sql::Binding& binding : locking::row_of(key->parts))
      columns.push_back(binding.column);
    if (columns.size() == key->parts.size()) return columns;
  }
  for (const ParsedStep* statement : statements) {
    if (!statement->where_columns.empty()) return statement->where_columns;
  }
  throw Missing(fmt::format("nothing says which columns index {} has", lock.index.value_or("")));
}

Table made_up_table(const std::string& name, const Report& report, const Steps& steps,
                    Pattern pattern) {
  Table table{.name = name};
  std::vector<const ParsedStep*> statements;
  for (const ParsedStep& step : steps) {
    if (equal_ignoring_case(step.table, name)) statements.push_back(&step);
  }
  std::ranges::stable_partition(
      statements, [](const ParsedStep* statement) { return statement->statement.writes(); });
  for (const bool all : {false, true}) {
    for (const ParsedStep* statement : statements) add_columns(*statement, all, table);
  }
  for (const Transaction& transaction : report.transactions) {
    const std::optional<Lock>& lock = transaction.waits_for;
    if (!lock || !lock->index || !equal_ignoring_case(lock->table, name) ||
        lock->index == "GEN_CLUST_INDEX" || table.index(*lock->index) != nullptr) {
      continue;
    }
    table.indexes.push_back(
        index_on(*lock->index, columns_of_index(*lock, statements),
                 lock->index == "PRIMARY" || pattern == Pattern::duplicate_key));
  }
  for (const ParsedStep* statement : statements) {
    if (table.indexes.empty() && !statement->where_columns.empty())
      table.indexes.push_back(index_on("searched", statement->where_columns, false));
  }
  if (table.columns.empty()) throw Missing(fmt::format("nothing says which columns {} has", name));
  if (table.index("PRIMARY") == nullptr) {
    table.columns.push_back(sql::make_column("made_up_id", "bigint"));
    table.columns.back().auto_increment = true;
    table.indexes.push_back(index_on("PRIMARY", {"made_up_id"}, true));
  }
  return table;
}

}  // namespace

void add_tables(const Report& report, const Schema& schema, Scenario& scenario) {
  const Steps steps = all_steps(scenario);
  const std::string database = report.database();
  const auto add = [&](const Table& table) {
    if (find_table(scenario, table.name) != nullptr) return;
    scenario.tables.push_back(table);
    if (table.partitioned)
      scenario.assumptions.push_back(
          fmt::format("{} is created without its partitions", table.name));
  };
  for (const ParsedStep& step : steps) {
    const locking::Plan plan = locking::plan_locks(step.statement, schema, {.database = database});
    for (const locking::Access& used : plan.accesses) {
      if (used.definition != nullptr) {
        add(*used.definition);
      } else if (used.is_in_text() && find_table(scenario, used.table) == nullptr) {
        add(made_up_table(used.table, report, steps, scenario.pattern));
        scenario.assumptions.push_back(fmt::format(
            "table {} is made up to fit the statements; --schema gives the real one", used.table));
      }
    }
  }
  for (Table& table : scenario.tables) {
    std::erase_if(table.foreign_keys, [&](const ForeignKey& key) {
      return find_table(scenario, key.parent) == nullptr;
    });
  }
}

}  // namespace unknot::remedy
