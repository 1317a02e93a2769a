#include "sql/statement.hpp"

#include <utility>

#include "model/text.hpp"

namespace unknot::sql {
namespace {

bool ends_table_list(const Token& token) {
  return token.kind == TokenKind::word &&
         token.is_any({"where", "set", "values", "value", "select", "group", "order", "limit",
                       "having", "for", "lock", "union", "window", "into", "duplicate"});
}

bool can_be_alias(const Token& token) {
  return token.is_name() && !ends_table_list(token) &&
         !token.is_any({"join", "straight_join", "inner", "left", "right", "cross", "natural", "on",
                        "using", "use", "force", "ignore", "partition", "from"});
}

TableRef table_at(Tokens tokens) {
  TableRef table{.name = tokens.front().unquoted()};
  tokens = tokens.subspan(1);
  if (tokens.size() >= 2 && tokens[0].is(".") && tokens[1].is_name()) {
    table.schema = std::exchange(table.name, tokens[1].unquoted());
    tokens = tokens.subspan(2);
  }
  if (!tokens.empty() && tokens.front().is("as")) tokens = tokens.subspan(1);
  if (!tokens.empty() && can_be_alias(tokens.front())) table.alias = tokens.front().unquoted();
  return table;
}

/// `tokens` start at the verb.
std::vector<TableRef> find_tables(Tokens tokens) {
  std::vector<TableRef> tables;
  std::vector<bool> in_table_list{tokens.front().is("update")};  // One per open parenthesis.
  bool expected = tokens.front().is_any({"update", "insert", "replace"});
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (expected && token.is_any({"low_priority", "high_priority", "delayed", "ignore", "into"})) {
      continue;
    }
    if (expected && can_be_alias(token) && !token.is("dual")) {
      tables.push_back(table_at(tokens.subspan(at)));
    }
    if (token.is("(")) in_table_list.push_back(false);
    if (token.is(")") && in_table_list.size() > 1) in_table_list.pop_back();
    if (token.is("from")) in_table_list.back() = true;
    if (ends_table_list(token)) in_table_list.back() = false;
    expected =
        token.is_any({"from", "join", "straight_join"}) || (token.is(",") && in_table_list.back());
  }
  return tables;
}

/// Takes `col`, `t.col` or `db.t.col`, and gives `col`.
std::optional<std::string> take_column(Tokens& tokens) {
  Tokens rest = tokens;
  while (rest.size() > 2 && rest[0].is_name() && rest[1].is(".")) rest = rest.subspan(2);
  if (rest.empty() || !rest[0].is_name() || (rest.size() > 1 && rest[1].is("(")))
    return std::nullopt;
  tokens = rest.subspan(1);
  return lowered(rest[0].unquoted());
}

/// False if `condition` is anything but `col = value`, `col IS NULL` or `col IN (values)`.
bool read_equality(Tokens condition, std::vector<Binding>& equalities) {
  const auto column = take_column(condition);
  if (!column || condition.size() < 2) return false;
  std::vector<Tokens> operands;
  if (condition[0].is_any({"=", "<=>", "is"})) operands = {condition.subspan(1)};
  if (condition[0].is("in")) operands = split_top_level(enclosed(condition.subspan(1)), ",");
  const auto is_literal = [](Tokens operand) { return take_value(operand) && operand.empty(); };
  if (operands.empty() || !std::ranges::all_of(operands, is_literal)) return false;
  for (const Tokens operand : operands) equalities.push_back({*column, value_of(operand)});
  return true;
}

bool read_conjunction(Tokens tokens, std::vector<Binding>& equalities, int depth) {
  if (depth > max_nesting || find_top_level(tokens, {"or", "||", "xor"}) < tokens.size())
    return false;
  bool only_equalities = true;
  for (const Tokens condition : split_top_level(tokens, "and")) {
    const Tokens inner = enclosed(condition);
    const bool grouped = !inner.empty() && inner.size() + 2 >= condition.size();
    only_equalities &= grouped ? read_conjunction(inner, equalities, depth + 1)
                               : read_equality(condition, equalities);
  }
  return only_equalities;
}

void read_where(Tokens tokens, Statement& statement) {
  tokens = after(tokens, find_top_level(tokens, {"where"}) + 1);
  tokens = tokens.first(
      find_top_level(tokens, {"group", "order", "limit", "having", "for", "lock", "union", "on"}));
  if (tokens.empty()) return;
  statement.where = text_of(tokens);
  statement.only_equalities = read_conjunction(tokens, statement.equalities, 0);
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const bool compared = tokens[at + 1].is_any(
        {"=", "<=>", "<", ">", "<=", ">=", "<>", "!=", "in", "is", "like", "between", "not"});
    if (compared && tokens[at].is_name() && !tokens[at].is_any({"not", "is", "and", "or"})) {
      add_once(statement.where_columns, lowered(tokens[at].unquoted()));
    }
  }
}

std::optional<Assignment> read_assignment(Tokens tokens) {
  const auto column = take_column(tokens);
  if (!column || tokens.empty() || !tokens.front().is("=")) return std::nullopt;
  Tokens expression = tokens.subspan(1);
  const Value literal = value_of(expression);
  const std::string written(text_of(expression));
  if (take_column(expression) != column || expression.empty() ||
      !expression[0].is_any({"+", "-"})) {
    return Assignment{*column, literal, false, written};
  }
  Value step = value_of(expression.subspan(1));
  if (expression[0].is("-") && step.kind == Value::Kind::number) {
    step.text = step.text.starts_with('-') ? step.text.substr(1) : "-" + step.text;
  }
  return Assignment{*column, step, true, written};
}

std::vector<Assignment> read_assignments(Tokens tokens) {
  std::vector<Assignment> assignments;
  tokens = tokens.first(find_top_level(tokens, {"where", "order", "limit", "on"}));
  for (const Tokens part : split_top_level(tokens, ",")) {
    if (auto assignment = read_assignment(part)) assignments.push_back(std::move(*assignment));
  }
  return assignments;
}

std::vector<std::string> read_column_list(Tokens tokens) {
  std::vector<std::string> columns;
  for (Tokens part : split_top_level(tokens, ",")) {
    if (auto column = take_column(part)) columns.push_back(std::move(*column));
  }
  return columns;
}

void read_insert(Tokens tokens, Statement& statement) {
  const std::size_t body = find_top_level(tokens, {"values", "value", "select", "set"});
  const Tokens head = tokens.first(body);
  statement.ignores = find_top_level(head, {"ignore"}) < head.size();
  statement.columns = read_column_list(enclosed(after(head, find_top_level(head, {"("}))));
  const std::size_t duplicate = find_top_level(tokens, {"duplicate"});
  statement.upsert = statement.verb == Verb::replace || duplicate < tokens.size();
  statement.assignments = read_assignments(after(tokens, duplicate + 3));
  if (body == tokens.size()) return;
  statement.from_select = tokens[body].is("select");
  const Tokens rest = tokens.subspan(body + 1);
  if (tokens[body].is("set")) {
    statement.rows.emplace_back();
    for (const Assignment& assignment : read_assignments(rest)) {
      statement.columns.push_back(assignment.column);
      statement.rows.back().push_back(assignment.value);
    }
  } else if (!statement.from_select) {
    for (const Tokens row : split_top_level(rest.first(find_top_level(rest, {"on", "as"})), ",")) {
      statement.rows.emplace_back();
      for (const Tokens cell : split_top_level(enclosed(row), ",")) {
        statement.rows.back().push_back(value_of(cell));
      }
    }
  }
}

void read_select(Tokens tokens, Statement& statement) {
  statement.columns =
      read_column_list(after(tokens.first(find_top_level(tokens, {"from", "into"})), 1));
  for (const Token& token : after(tokens, find_top_level(tokens, {"into"}) + 1)) {
    if (token.kind != TokenKind::variable && !token.is(",")) break;
    if (!token.is(",")) statement.variables.emplace_back(token.text);
  }
}

ReadLock find_read_lock(Tokens tokens) {
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    if (tokens[at].is("for") && tokens[at + 1].is("update")) return ReadLock::exclusive;
    if (tokens[at].is_any({"for", "in"}) && tokens[at + 1].is("share")) return ReadLock::shared;
  }
  return ReadLock::none;
}

Verb verb_of(const Token& token) {
  using enum Verb;
  for (const Verb verb : {select, insert, replace, update, remove}) {
    if (token.is(name_of(verb))) return verb;
  }
  return other;
}

}  // namespace

std::string_view name_of(Verb verb) {
  switch (verb) {
    case Verb::select: return "SELECT";
    case Verb::insert: return "INSERT";
    case Verb::replace: return "REPLACE";
    case Verb::update: return "UPDATE";
    case Verb::remove: return "DELETE";
    case Verb::other: break;
  }
  return "SQL";
}

bool Statement::uses(std::string_view table_name) const {
  return std::ranges::any_of(
      tables, [&](const TableRef& used) { return equal_ignoring_case(used.name, table_name); });
}

std::vector<Binding> Statement::bindings() const {
  std::vector<Binding> all = equalities;
  for (const std::vector<Value>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      all.push_back({i < columns.size() ? columns[i] : "", row[i]});
    }
  }
  std::erase_if(all, [](const Binding& binding) { return !binding.value.known(); });
  return all;
}

Statement parse_statement(std::string_view text) {
  const std::vector<Token> all = tokenize(text);
  Tokens tokens = all;
  if (!tokens.empty() && tokens.back().is(";")) tokens = tokens.first(tokens.size() - 1);
  if (!tokens.empty() && tokens.front().is("with")) {
    tokens = after(tokens, find_top_level(tokens, {"select", "update", "delete"}));
  }
  Statement statement;
  if (tokens.empty()) return statement;
  statement.verb = verb_of(tokens.front());
  if (statement.verb == Verb::other) return statement;
  statement.tables = find_tables(tokens);
  statement.read_lock = find_read_lock(tokens);
  read_where(tokens, statement);
  if (statement.inserts()) {
    read_insert(tokens, statement);
  } else if (statement.verb == Verb::update) {
    statement.assignments = read_assignments(after(tokens, find_top_level(tokens, {"set"}) + 1));
  } else if (statement.verb == Verb::select) {
    read_select(tokens, statement);
  }
  return statement;
}

std::string to_sql(const std::vector<Binding>& bindings) {
  std::vector<std::string> conditions;
  conditions.reserve(bindings.size());
  for (const auto& [column, value] : bindings) {
    conditions.push_back(readable_name(column) +
                         (value.kind == Value::Kind::null ? " IS " : " = ") + to_sql(value));
  }
  return join(conditions, " AND ");
}

}  // namespace unknot::sql
