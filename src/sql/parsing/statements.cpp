#include "sql/parsing/grammar.hpp"

namespace unknot::sql {
namespace {

using Kind = Expression::Kind;

Command command_of(const Token& first, const Token& second) {
  if (first.is_any({"begin"}) || (first.is("start") && second.is("transaction")))
    return Command::begin;
  if (first.is("xa")) {
    if (second.is_any({"start", "begin"})) return Command::begin;
    if (second.is("commit")) return Command::commit;
    return second.is("rollback") ? Command::rollback : Command::harmless;
  }
  if (first.is("commit")) return Command::commit;
  if (first.is("rollback")) return Command::rollback;
  if (first.is_any({"savepoint", "release"})) return Command::savepoint;
  if (first.is_any({"create", "drop"}) && second.is("temporary")) return Command::opaque;
  if (first.is_any({"create", "alter", "drop", "truncate", "rename", "analyze", "optimize",
                    "repair", "check", "grant", "revoke", "flush", "lock", "unlock"}))
    return Command::ddl;
  if (first.is_any({"show", "use", "explain", "describe", "desc", "do", "prepare", "deallocate",
                    "kill", "reset", "help", "checksum", "signal", "resignal"}))
    return Command::harmless;
  if (first.is_any({"call", "load", "execute", "handler"}) ||
      (first.is("{") && (second.is("call") || second.kind == TokenKind::placeholder)))
    return Command::opaque;
  return Command::none;
}

/// "autocommit", of `@@SESSION.autocommit`; empty for a user's variable, or a global one.
std::string session_setting(const Expression& target) {
  const std::string name = lowered(target.name);
  if (target.is(Kind::column)) return target.qualifier.empty() ? name : "";
  for (const std::string_view prefix : {"@@session.", "@@local.", "@@"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return "";
}

}  // namespace

Statement Grammar::statement() {
  Statement result;
  const std::size_t start = at_;
  const std::size_t outer_names = common_tables_.size();
  with_clause(result.query);
  if (accept("update")) {
    update(result);
  } else if (accept("delete")) {
    remove(result);
  } else if (at_ > start || peek().is_any({"select", "(", "table", "values"})) {
    result.verb = Verb::select;
    if (problem_.empty()) {
      at_ = start;
      common_tables_.resize(outer_names);
      result.query = query();
    }
  } else if (peek().is_any({"insert", "replace"})) {
    insert(result);
  } else if (accept("set")) {
    set(result);
  } else {
    command(result);
  }
  if (result.writes() && accept("returning")) result.returning = list(&Grammar::select_item);
  common_tables_.resize(outer_names);
  return result;
}

void Grammar::modifiers(Statement& statement) {
  statement.query.hints = hints();
  while (peek().is_any({"low_priority", "high_priority", "delayed", "quick", "ignore"}))
    statement.ignores |= take().is("ignore");
}

void Grammar::insert(Statement& statement) {
  statement.verb = take().is("replace") ? Verb::replace : Verb::insert;
  modifiers(statement);
  accept("into");
  statement.into = table_name();
  if (accept("partition")) statement.into.partitions = names_in_parentheses();
  if (peek().is("(") && !query_ahead()) statement.columns = names_in_parentheses();
  if (accept_any({"values", "value"})) {
    statement.rows = list(&Grammar::inserted_row);
  } else if (accept("set")) {
    statement.rows.emplace_back();
    for (Assignment& given : list(&Grammar::assignment)) {
      statement.columns.push_back(given.target.name);
      statement.rows.back().push_back(std::move(given.value));
    }
  } else if (at_end()) {
    fail("VALUES");
  } else {
    statement.from_select = true;
    statement.query = query();
  }
  if (!statement.from_select && accept("as")) {
    statement.into.alias = name();
    if (peek().is("(")) statement.into.column_aliases = names_in_parentheses();
  }
  statement.upsert = statement.verb == Verb::replace;
  if (statement.upsert || !accept("on")) return;
  statement.upsert = true;
  for (const std::string_view word : {"duplicate", "key", "update"}) expect(word);
  statement.assignments = list(&Grammar::assignment);
}

std::vector<Expression> Grammar::inserted_row() {
  accept("row");
  expect("(");
  std::vector<Expression> cells;
  if (!peek().is(")")) cells = list(&Grammar::expression);
  expect(")");
  return cells;
}

void Grammar::update(Statement& statement) {
  statement.verb = Verb::update;
  modifiers(statement);
  statement.query.from = table_list();
  expect("set");
  statement.assignments = list(&Grammar::assignment);
  if (accept("where")) statement.query.where = expression();
  order_and_limit(statement.query);
}

void Grammar::remove(Statement& statement) {
  statement.verb = Verb::remove;
  modifiers(statement);
  std::vector<TableRef> targets;
  if (!accept("from")) {
    targets = list(&Grammar::table_name);
    expect("from");
  }
  statement.query.from = table_list();
  if (targets.empty() && accept("using")) {
    targets = std::move(statement.query.from);
    statement.query.from = table_list();
  }
  for (const TableRef& target : targets) statement.deleted.push_back(target.name);
  if (accept("where")) statement.query.where = expression();
  order_and_limit(statement.query);
}

Assignment Grammar::assignment() {
  Assignment result;
  if (name_ahead() || peek().text.starts_with('"')) result.target = named();
  if (!result.target.is(Kind::column)) fail("a column");
  if (!accept(":=")) expect("=");
  result.value = expression();
  return result;
}

/// Only its kind matters, so the rest is passed over.
void Grammar::command(Statement& statement) {
  if (at_end() && !cut_) {
    statement.command = Command::harmless;  // A comment, as some pools send for a ping.
    return;
  }
  statement.command = command_of(peek(), peek(1));
  if (statement.command == Command::none) fail("a statement");
  const bool ends = statement.command == Command::commit || statement.command == Command::rollback;
  for (take(); ends && !at_end() && !peek().is(";"); take()) {
    if (peek().is("to")) statement.command = Command::savepoint;
    statement.chains |= peek().is("and") && peek(1).is("chain");
  }
  skip_to_end_of_statement();
}

void Grammar::set(Statement& statement) {
  if (accept("statement")) {  // MariaDB's SET STATEMENT setting = value FOR ...
    const Level level(*this);
    at_ += find_top_level(after(tokens_, at_), {"for"});
    expect("for");
    statement = this->statement();
    return;
  }
  statement.command = Command::set;
  if (peek().is("transaction") || peek(1).is("transaction")) {
    transaction_characteristics(statement);
  } else if (peek().is_any({"role", "password", "resource", "default"}) && !peek(1).is("=")) {
    skip_to_end_of_statement();
  } else {
    do {
      setting(statement);
    } while (accept(","));
  }
}

void Grammar::setting(Statement& statement) {
  if (!peek(1).is("=") && accept_any({"names", "charset", "character", "char"})) {
    while (!at_end() && !peek().is_any({",", ";"})) take();
    return;
  }
  const bool global = peek().is_any({"global", "persist", "persist_only"});
  if (!peek(1).is("=")) accept_any({"session", "local", "global", "persist", "persist_only"});
  Assignment given;
  if (peek().kind == TokenKind::variable) {
    given.target = variable_name();
    if (!accept(":=")) expect("=");
    given.value = accept("on") ? keyword("ON") : expression();
  } else if (peek(2).is("on")) {
    given = {named(), keyword("ON")};
    expect("=");
    take();
  } else {
    given = assignment();
  }
  const std::string name = global ? "" : session_setting(given.target);
  const std::string value =
      lowered(given.value.is(Kind::literal) ? given.value.value.text : given.value.name);
  if (name == "autocommit") statement.autocommit = value != "0" && value != "off";
  if (name == "transaction_isolation" || name == "tx_isolation")
    statement.isolation = parse_isolation(value);
  statement.assignments.push_back(std::move(given));
}

void Grammar::transaction_characteristics(Statement& statement) {
  const bool global = peek().is("global");
  statement.next_transaction_only = peek().is("transaction");
  while (!at_end() && !peek().is(";")) {
    if (!take().is("level") || global) continue;
    statement.isolation =
        parse_isolation(peek().is("serializable") ? std::string(peek().text)
                                                  : concat({peek().text, " ", peek(1).text}));
  }
}

}  // namespace unknot::sql
