#include "remedy/writing/listing.hpp"

#include <fmt/core.h>

#include <span>
#include <utility>

#include "sql/binder.hpp"

namespace unknot::remedy {
namespace {

using sql::Expression;
constexpr std::size_t max_rows = 2;
constexpr std::size_t max_items = 4;

std::string stem_for(std::string_view column) {
  std::string stem(column);
  std::erase_if(stem, [](char c) { return !is_letter(c) && !is_digit(c) && c != '_'; });
  return stem.empty() || is_digit(stem[0]) ? "value" : stem;
}

bool is_parameter(const Expression& part) {
  return part.is(Expression::Kind::keyword) && part.name.starts_with(':');
}

/// A named parameter can stand for a list of rows, but `?` only for one value.
void make_positional(Expression& part) {
  if (is_parameter(part)) part.name = "?";
  if (!part.is(sql::Operator::in) || !part.operands[0].is(Expression::Kind::row)) return;
  for (Expression& item : std::span(part.operands).subspan(1)) {
    if (!item.is(Expression::Kind::keyword)) continue;
    item = part.operands[0];
    std::ranges::fill(item.operands, sql::keyword("?"));
  }
}

/// The grammar wants a literal there, or it is no data: a precision, a JSON path, a separator.
bool is_fixed(const Expression& value, const Expression& parent) {
  const std::string& text = value.value.text;
  if (value.value.kind == sql::Value::Kind::number) {
    return has_name({"now", "current_timestamp", "sysdate", "utc_timestamp", "curtime",
                     "current_time", "localtime", "localtimestamp"},
                    parent.name);
  }
  return parent.is(sql::Operator::json_extract) || parent.is(sql::Operator::json_unquote) ||
         (text.size() == 1 && !is_letter(text[0]) && !is_digit(text[0]));
}

std::string in_words(const Step& step, const std::string& condition) {
  const std::string test =
      condition == "ROW_COUNT() > 0" ? "if it changed no row" : "unless " + condition;
  switch (step.kind) {
    case StepKind::require: return test + ": ROLLBACK";
    case StepKind::retry_unless: return test + ": ROLLBACK, and start again";
    case StepKind::skip_if_set: return "Redis: if the marker is set, skip this transaction";
    case StepKind::set: return "Redis: set the marker";
    case StepKind::lock: return "Redis: lock each key, in sorted order, until after the COMMIT";
    default:
      return fmt::format("Redis: EVAL \"{}\" 1 counter amount, and stop if it gives 0",
                         take_script);
  }
}

/// The statements spell the names better than a table that was made up from them.
sql::Catalog given_part_of(const Scenario& scenario) {
  Scenario given{.tables = scenario.tables};
  std::erase_if(given.tables,
                [&](const Table& table) { return has(scenario.provenance.made_up, table.name); });
  return catalog_of(given);
}

}  // namespace

Lister::Lister(const Scenario& scenario)
    : catalog_(given_part_of(scenario)), modelled_(scenario.provenance.modelled) {}

void Lister::name_value(Expression& value, std::string_view column) {
  if (value.is(Expression::Kind::variable)) value = sql::keyword(":" + stem_for(value.name));
  const std::string& text = value.value.text;
  const bool is_a_flag = (text == "0" || text == "1") && (column.empty() || names_a_state(column));
  if (!value.is(Expression::Kind::literal) || value.value.kind == sql::Value::Kind::null ||
      is_a_flag)
    return;
  const std::string stem = stem_for(column);
  std::vector<std::string>& known = values_[stem];
  const std::string canonical(sql::canonical(value.value));
  add_once(known, canonical);
  const auto number = std::ranges::find(known, canonical) - known.begin() + 1;
  value = sql::keyword(number == 1 ? ":" + stem : fmt::format(":{}_{}", stem, number));
}

void Lister::name_operands(Expression& parent) {
  std::vector<Expression>& operands = parent.operands;
  if (parent.is(sql::Operator::in) && operands.size() > max_items + 1)
    operands.erase(operands.begin() + max_items, operands.end() - 1);
  const auto column = std::ranges::find(operands, Expression::Kind::column, &Expression::kind);
  const bool compares = parent.op >= sql::Operator::equal && parent.op <= sql::Operator::like;
  const std::string name = compares && column != operands.end() ? column->name : "";
  const bool adds = parent.is(sql::Operator::plus) || parent.is(sql::Operator::minus);
  for (Expression& operand : operands) {
    for (std::size_t i = 0; compares && operand.is(Expression::Kind::row) &&
                            i < std::min(operand.operands.size(), operands[0].operands.size());
         ++i)
      name_value(operand.operands[i], operands[0].operands[i].name);
    if (!operand.is(Expression::Kind::literal) || !is_fixed(operand, parent))
      name_value(operand, adds && operand.value.text != "1" ? "amount" : name);
  }
}

void Lister::name_values(sql::Statement& statement) {
  statement.rows.resize(std::min(statement.rows.size(), max_rows));
  for (std::vector<Expression>& row : statement.rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      name_value(row[i], i < statement.columns.size() ? statement.columns[i] : "value");
  }
  for (sql::Assignment& assignment : statement.assignments) {
    // How the code computes such a value is not known.
    if (has(modelled_, assignment.column()) && sql::is_relative(assignment)) {
      assignment.value.operands.back() = sql::keyword(":amount");
    } else if (has(modelled_, assignment.column())) {
      assignment.value = sql::keyword(":" + stem_for(assignment.target.name));
    }
    name_value(assignment.value, assignment.target.name);
  }
  sql::rewrite(statement, {.expression = [this](Expression& parent) { name_operands(parent); },
                           .query =
                               [this](sql::Query& query) {
                                 for (sql::SelectItem& item : query.items)
                                   name_value(item.expression, "");
                               }});
}

ListedLine Lister::line_of(const Step& step) {
  ListedLine line{step};
  if (step.kind == StepKind::commit || step.kind == StepKind::rollback) {
    line.named = line.plain = name_of(step.kind);
    return line;
  }
  const bool is_check = step.kind == StepKind::require || step.kind == StepKind::retry_unless;
  sql::Statement tree =
      ParsedStep(is_check ? Step{StepKind::sql, "SELECT " + step.text} : step).statement;
  if (step.kind == StepKind::collect) line.list = stem_for(tree.query.into.at(0));
  tree.query.into.clear();
  tree = sql::bind(std::move(tree), catalog_).tree;
  name_values(tree);
  const auto print = [&] {
    const std::string text = squeezed(sql::to_sql(tree));
    return line.is_sql() ? text : in_words(step, text.substr(text.find(' ') + 1));
  };
  line.named = print();
  sql::rewrite(tree, {.expression = make_positional});
  line.plain = print();
  return line;
}

std::vector<ListedLine> Lister::lines_of(const TransactionSteps& transaction) {
  std::vector<ListedLine> lines;
  bool has_begun = false;
  for (const Step& step : transaction) {
    const bool begins =
        step.kind == StepKind::sql || (step.kind == StepKind::collect && ParsedStep(step).locks());
    if (begins && !std::exchange(has_begun, true))
      lines.push_back({{StepKind::sql, "BEGIN"}, "BEGIN", "BEGIN"});
    // The very same statement again shows nothing new.
    ListedLine line = line_of(step);
    if (std::ranges::find(lines, line.named, &ListedLine::named) == lines.end())
      lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace unknot::remedy
