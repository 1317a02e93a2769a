#include "remedy/steps.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "model/text.hpp"

namespace unknot::remedy {
namespace {

std::string from_clause(const sql::Statement& statement) {
  const sql::TableRef& table = statement.tables.front();
  return sql::readable_name(table.name) +
         (table.alias.empty() ? "" : " " + sql::readable_name(table.alias));
}

}  // namespace

ParsedStep::ParsedStep(Step from)
    : step(std::move(from)),
      statement(step.kind == StepKind::sql ? sql::parse_statement(step.text) : sql::Statement()) {}

bool ParsedStep::keyed() const {
  return statement.tables.size() == 1 && !statement.equalities.empty() &&
         std::ranges::all_of(statement.equalities, [this](const sql::Binding& binding) {
           return binding.value.known() && std::ranges::count(statement.equalities, binding.column,
                                                              &sql::Binding::column) == 1;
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
  return lowered(statement.table()) + ":" + join(parts, ",");
}

bool ParsedStep::mentions(const std::vector<std::string>& variables) const {
  return std::ranges::any_of(sql::tokenize(step.text), [&](const sql::Token& token) {
    return token.kind == sql::TokenKind::variable && has(variables, token.text);
  });
}

Steps parse_unit(const Unit& unit) {
  return {unit.begin(), unit.end()};
}

Unit to_unit(const Steps& steps) {
  Unit unit;
  for (const ParsedStep& parsed : steps) unit.push_back(parsed.step);
  return unit;
}

Steps all_steps(const Scenario& scenario) {
  Steps steps;
  for (const Actor& actor : scenario.actors) {
    for (const Unit& unit : actor.units) {
      for (const Step& step : unit) steps.emplace_back(step);
    }
  }
  return steps;
}

Scenario rewrite_units(Scenario scenario, const std::function<void(Steps&)>& rewrite) {
  for (Actor& actor : scenario.actors) {
    for (Unit& unit : actor.units) {
      Steps steps = parse_unit(unit);
      rewrite(steps);
      unit = to_unit(steps);
    }
  }
  return scenario;
}

std::optional<std::size_t> read_before(const Steps& steps, std::size_t position) {
  for (std::size_t i = position; i-- > 0;) {
    if (steps[i].same_row(steps[position]))
      return steps[i].is(sql::Verb::select) ? std::optional(i) : std::nullopt;
  }
  return std::nullopt;
}

std::vector<sql::Value> values_for(const ParsedStep& step, const std::vector<std::string>& key) {
  const std::vector<sql::Binding> bindings = step.statement.bindings();
  std::vector<sql::Value> values;
  for (const std::string& column : key) {
    if (std::ranges::count(bindings, column, &sql::Binding::column) != 1) return {};
    values.push_back(std::ranges::find(bindings, column, &sql::Binding::column)->value);
  }
  return values;
}

std::vector<std::string> identifying_columns(const Steps& steps) {
  std::vector<std::string> key;
  std::set<std::string> assigned;
  std::map<std::string, std::set<std::string>> values;
  for (const ParsedStep& step : steps) {
    for (const sql::Assignment& assignment : step.statement.assignments)
      assigned.insert(assignment.column);
    for (const sql::Binding& binding : step.statement.equalities) {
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
      return step.statement.locks() && values_for(step, {column}).empty();
    });
  });
  return key;
}

std::string with_column_names(const std::string& insert, const Table& table) {
  const sql::Statement statement = sql::parse_statement(insert);
  if (!statement.columns.empty()) return insert;
  const std::vector<sql::Token> tokens = sql::tokenize(insert);
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const Column& column : table.columns) names.push_back(sql::quote_name(column.name));
  return fmt::format(
      "{}{} INTO {} ({}) {}", statement.verb == sql::Verb::replace ? "REPLACE" : "INSERT",
      statement.ignores ? " IGNORE" : "", sql::readable_name(table.name), join(names, ", "),
      sql::text_of(sql::after(tokens, sql::find_top_level(tokens, {"values", "value", "select"}))));
}

std::string to_sql(const sql::Statement& statement) {
  std::vector<std::string> parts;
  if (statement.verb == sql::Verb::update) {
    for (const sql::Assignment& assignment : statement.assignments) {
      parts.push_back(sql::readable_name(assignment.column) + " = " + assignment.expression);
    }
    return fmt::format("UPDATE {} SET {} WHERE {}", from_clause(statement), join(parts, ", "),
                       statement.where);
  }
  for (const std::string& column : statement.columns) parts.push_back(sql::readable_name(column));
  std::string text =
      fmt::format("SELECT {}{}{} FROM {} WHERE {}", parts.empty() ? "*" : join(parts, ", "),
                  statement.variables.empty() ? "" : " INTO ", join(statement.variables, ", "),
                  from_clause(statement), statement.where);
  if (statement.read_lock == sql::ReadLock::exclusive) text += " FOR UPDATE";
  if (statement.read_lock == sql::ReadLock::shared) text += " LOCK IN SHARE MODE";
  return text;
}

Table* find_table(Scenario& scenario, std::string_view name) {
  const auto found = std::ranges::find_if(
      scenario.tables, [&](const Table& table) { return equal_ignoring_case(table.name, name); });
  return found == scenario.tables.end() ? nullptr : &*found;
}

}  // namespace unknot::remedy
