#include "remedy/steps.hpp"

#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "model/text.hpp"
#include "sql/collation.hpp"

namespace unknot::remedy {
ParsedStep::ParsedStep(Step from)
    : step(std::move(from)),
      statement(step.kind <= StepKind::collect ? sql::parse_statement(step.text)
                                               : sql::Statement()) {}

bool ParsedStep::locks() const {
  bool calls = statement.command == sql::Command::call;
  sql::walk(statement, {.expression = [&](const sql::Expression& part) {
              calls |= part.is(sql::Expression::Kind::call) && !sql::is_built_in(part);
            }});
  return calls || statement.writes() || sql::read_lock_of(statement) != sql::ReadLock::none;
}

bool ParsedStep::keyed() const {
  return on_one_table() && !equalities.empty() &&
         std::ranges::all_of(equalities, [this](const sql::Binding& binding) {
           return binding.value.known() &&
                  std::ranges::count(equalities, binding.column, &sql::Binding::column) == 1;
         });
}

bool ParsedStep::same_row(const ParsedStep& other) const {
  return keyed() && other.keyed() && row_name() == other.row_name();
}

std::string ParsedStep::row_name() const {
  if (!keyed()) return "";
  std::vector<std::string> parts;

  for (const std::string& column : identifying_columns({*this}))
    parts.push_back(concat({column, "=", canonical(values_for(*this, {column}).at(0))}));
  std::ranges::sort(parts);
  return lowered(table) + ":" + join(parts, ",");
}

bool ParsedStep::mentions(const std::vector<std::string>& variables) const {
  return std::ranges::any_of(sql::tokenize(step.text), [&](const sql::Token& token) {
    return token.kind == sql::TokenKind::variable && has(variables, token.text);
  });
}

bool ParsedStep::mentions_a_variable() const {
  const std::vector<sql::Token> tokens = sql::tokenize(step.text);
  return std::ranges::find(tokens, sql::TokenKind::variable, &sql::Token::kind) != tokens.end();
}

Steps parse_steps(const TransactionSteps& transaction) {
  return {transaction.begin(), transaction.end()};
}

Steps all_steps(const Scenario& scenario) {
  Steps steps;
  for (const Actor& actor : scenario.actors) {
    for (const TransactionSteps& transaction : actor.transactions) {
      for (const Step& step : transaction) steps.emplace_back(step);
    }
  }
  return steps;
}

std::vector<sql::Value> values_for(const ParsedStep& step, const std::vector<std::string>& key) {
  const sql::Row bindings = step.bindings();
  std::vector<sql::Value> values;
  for (const std::string& column : key) {
    if (std::ranges::count(bindings, column, &sql::Binding::column) != 1) return {};
    values.push_back(std::ranges::find(bindings, column, &sql::Binding::column)->value);
  }
  return values;
}

bool has_lower_key(const std::vector<sql::Value>& a, const std::vector<sql::Value>& b) {
  return std::ranges::lexicographical_compare(a, b, sql::sorts_before);
}

std::vector<std::string> identifying_columns(const Steps& steps) {
  std::vector<std::string> key;
  std::set<std::string> assigned;
  std::map<std::string, std::set<std::string>> values;
  for (const ParsedStep& step : steps) {
    for (const sql::Assignment& assignment : step.statement.assignments)
      assigned.insert(assignment.column());
    for (const sql::Binding& binding : step.equalities) {
      add_once(key, binding.column);
      values[binding.column].emplace(canonical(binding.value));
    }
  }
  const auto drop = [&](const auto& is_noise) {
    if (!std::ranges::all_of(key, is_noise)) std::erase_if(key, is_noise);
  };
  drop([&](const std::string& column) { return assigned.contains(column); });
  drop([&](const std::string& column) {
    return values[column] == std::set<std::string>{"0"} ||
           values[column] == std::set<std::string>{"NULL"};
  });
  return key;
}

std::vector<std::string> common_key(const Scenario& scenario) {
  const Steps steps = all_steps(scenario);
  std::vector<std::string> key = identifying_columns(steps);
  std::erase_if(key, [&](const std::string& column) {
    return std::ranges::any_of(steps, [&](const ParsedStep& step) {
      return step.locks() && values_for(step, {column}).empty();
    });
  });
  return key;
}

sql::Statement select_of(std::string_view table, const sql::Row& row, sql::ReadLock lock) {
  return read_of(
      {.query = {.from = {{.name = std::string(table)}}, .where = sql::condition_for(row)}}, lock);
}

sql::Statement read_of(const sql::Statement& statement, sql::ReadLock lock) {
  sql::Statement read{.verb = sql::Verb::select,
                      .query = {.with = statement.query.with,
                                .items = {{{.kind = sql::Expression::Kind::star}}},
                                .from = statement.query.from,
                                .where = statement.query.where}};
  if (statement.query.limit && !sql::aggregates(statement.query)) {
    read.query.order_by = statement.query.order_by;
    read.query.limit = statement.query.limit;
  }
  set_lock(read, lock);
  return read;
}

sql::Statement keys_of(const sql::Statement& statement, const sql::TableRef& source) {
  sql::Statement read = read_of(statement);
  sql::rewrite(read, {.query = [](sql::Query& query) { query.locking.clear(); }});
  read.query.items.clear();
  for (const std::string& name : source.definition->clustered_index()->columns()) {
    read.query.items.push_back({sql::column(name)});
    if (sql::flattened(read.query.from).size() > 1)
      read.query.items.back().expression.qualifier = source.label();
  }
  return read;
}

sql::Expression tuple_of(const sql::Row& row) {
  sql::Expression tuple{.kind = sql::Expression::Kind::row};
  for (const sql::Binding& cell : row) tuple.operands.push_back(sql::literal(cell.value));
  return row.size() == 1 ? tuple.operands[0] : tuple;
}

sql::Expression key_among(const Table& table, const std::vector<sql::Row>& keys,
                          const std::string& list, const std::string& qualifier) {
  if (keys.size() == 1 && list.empty()) return sql::condition_for(keys[0]).value();
  sql::Expression columns{.kind = sql::Expression::Kind::row};
  for (const std::string& name : table.clustered_index()->columns())
    columns.operands.emplace_back(sql::column(name)).qualifier = qualifier;
  std::vector operands{columns.operands.size() == 1 ? columns.operands[0] : columns};
  std::ranges::transform(keys, std::back_inserter(operands), tuple_of);
  if (!list.empty()) operands.push_back(sql::variable(list));
  return sql::operation(sql::Operator::in, std::move(operands));
}

std::string list_variable(const Table& table) {
  const bool is_plain = table.name.size() <= 50 && std::ranges::all_of(table.name, [](char c) {
                          return is_letter(c) || is_digit(c) || c == '_';
                        });
  return concat({"@", is_plain ? table.name : "t" + fingerprint_from(table.name), "_keys"});
}

void set_lock(sql::Statement& select, sql::ReadLock lock) {
  select.query.locking.clear();
  if (lock != sql::ReadLock::none) select.query.locking.push_back({lock});
}

void select_column(sql::Statement& select, const std::string& column, const std::string& variable) {
  sql::Query& query = select.query;
  if (query.into.size() != query.items.size()) query.items.clear();
  query.items.push_back({sql::column(column)});
  if (!variable.empty()) query.into.push_back(variable);
}

sql::Statement insert_of(std::string_view table, const std::vector<sql::Row>& rows) {
  sql::Statement insert{.verb = sql::Verb::insert, .into = {.name = std::string(table)}};
  for (const sql::Binding& cell : rows.at(0)) insert.columns.push_back(cell.column);
  for (const sql::Row& row : rows) {
    std::vector<sql::Expression>& cells = insert.rows.emplace_back();
    for (const sql::Binding& cell : row) cells.push_back(sql::literal(cell.value));
  }
  return insert;
}

std::string with_column_names(const std::string& insert, const Table& table) {
  sql::Statement statement = sql::parse_statement(insert);
  if (!statement.columns.empty() || !statement.whole()) return insert;
  for (const Column& column : table.columns) {
    if (!column.invisible) statement.columns.push_back(column.name);
  }
  return sql::to_sql(statement);
}

sql::Catalog catalog_of(const Scenario& scenario) {
  Schema schema{
      .tables = scenario.tables, .triggers = scenario.triggers, .routines = scenario.routines};
  for (Table& table : schema.tables) table.schema.clear();
  for (Trigger& trigger : schema.triggers) trigger.schema.clear();
  for (Routine& routine : schema.routines) routine.schema.clear();
  return sql::Catalog(std::move(schema));
}

Table* find_table(Scenario& scenario, std::string_view name) {
  const auto found = std::ranges::find_if(
      scenario.tables, [&](const Table& table) { return equal_ignoring_case(table.name, name); });
  return found == scenario.tables.end() ? nullptr : &*found;
}

}  // namespace unknot::remedy
