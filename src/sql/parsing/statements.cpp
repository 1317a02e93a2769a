#include "sql/parsing/grammar.hpp"

namespace unknot::sql {
namespace {

using Kind = Expression::Kind;

Command command_of(const Token& first, const Token& second, const Token& fourth) {
  if (first.is("begin") && second.is("not")) return Command::opaque;  // MariaDB's NOT ATOMIC block.
  if (first.is("begin") || (first.is("start") && second.is("transaction"))) return Command::begin;
  if (first.is("xa")) {
    if (second.is_any({"start", "begin"})) return Command::begin;
    if (second.is("commit")) return Command::commit;
    return second.is("rollback") ? Command::rollback : Command::harmless;
  }
  if (first.is("commit")) return Command::commit;
  if (first.is("rollback")) return Command::rollback;
  if (first.is_any({"savepoint", "release"})) return Command::savepoint;
  if (first.is_any({"create", "drop"}) && (second.is("or") ? fourth : second).is("temporary"))
    return Command::harmless;
  if (first.is_any({"create", "alter", "drop", "truncate", "rename", "analyze", "optimize",
                    "repair", "check", "grant", "revoke", "flush", "lock"}))
    return Command::ddl;
  if (first.is_any({"show", "use", "explain", "describe", "desc", "prepare", "deallocate", "kill",
                    "reset", "help", "checksum", "signal", "resignal", "unlock"}))
    return Command::harmless;
  if (first.is_any({"load", "execute", "handler"})) return Command::opaque;
  return Command::none;
}

/// "autocommit", of `@@SESSION.autocommit`; empty for a user's variable.
std::string session_setting(const Expression& target) {
  const std::string name = lowered(target.name);
  if (target.is(Kind::column)) return target.qualifier.empty() ? name : "";
  for (const std::string_view prefix : {"@@session.", "@@local.", "@@"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return "";
}

/// Nothing for a variable, as when a value that was saved is put back.
std::optional<bool> switch_in(std::string_view value) {
  if (has(std::array{"0", "off", "false"}, value)) return false;
  if (has(std::array{"1", "on", "true", "default"}, value)) return true;
  return std::nullopt;
}

/// `CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')` leaves it as it was, which is no answer.
std::optional<bool> sets_ansi_quotes(const Expression& mode) {
  bool names_it = false;
  bool keeps_the_rest = false;
  walk(mode, {.expression = [&](const Expression& part) {
         keeps_the_rest |= part.is(Kind::variable);
         const std::string text = lowered(part.is(Kind::literal) ? part.value.text : part.name);
         for (const std::string_view flag : split(text, ','))
           names_it |=
               has(std::array{"ansi", "ansi_quotes", "oracle", "postgresql", "mssql", "db2"},
                   trim(flag));
       }});
  if (names_it) return !mode.calls("replace");
  return keeps_the_rest ? std::nullopt : std::optional(false);
}

}  // namespace

/// MariaDB's ANALYZE and MySQL's EXPLAIN ANALYZE run the statement that follows them.
void Grammar::skip_analyze() {
  const bool is_explained = peek().is_any({"explain", "describe", "desc"});
  std::size_t ahead = is_explained ? 1 : 0;
  if (!peek(ahead++).is("analyze")) return;
  if (peek(ahead).is("format")) ahead += 3;
  if (peek(ahead).is_any({"select", "update", "delete", "insert", "replace", "with", "("}) ||
      (is_explained && peek(ahead).is("table")))
    at_ += ahead;
}

Statement Grammar::statement() {
  Statement result;
  skip_analyze();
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
  } else if (accept("do")) {
    result.command = Command::set;
    for (Expression& value : list(&Grammar::expression))
      result.assignments.push_back({.value = std::move(value)});
  } else if (peek().is("call") || (peek().is("{") && peek(1).is("call")) ||
             (peek().is("{") && peek(3).is("call"))) {
    call_statement(result);
  } else if (!create_table_select(result)) {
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

/// JDBC writes `{call p(?)}`, and `{? = call f(?)}` for a function.
void Grammar::call_statement(Statement& statement) {
  const bool is_escaped = accept("{");
  statement.command = peek().is("call") ? Command::call : Command::set;
  at_ += statement.command == Command::call ? 1 : 3;
  Expression called;
  if (name_ahead()) called = named();
  if (called.is(Kind::missing)) fail("a procedure");
  called.kind = Kind::call;  // It needs no parentheses.
  statement.assignments.push_back({.value = std::move(called)});
  if (is_escaped) expect("}");
}

/// False, with nothing taken, for any other statement.
bool Grammar::create_table_select(Statement& statement) {
  const std::size_t kind = peek(1).is("or") ? 3 : 1;  // OR REPLACE
  const bool temporary = peek(kind).is("temporary");
  if (!peek().is("create") || !peek(kind + (temporary ? 1 : 0)).is("table")) return false;
  std::size_t query_at = kind;
  for (; !peek(query_at).is_any({"select", "with"}) && !query_ahead(query_at); ++query_at) {
    if (at_ + query_at >= tokens_.size() || peek(query_at).is(";")) return false;
    if (peek(query_at).is("(")) query_at += enclosed(after(tokens_, at_ + query_at)).size() + 1;
  }
  if (peek(query_at + 1).is("system")) return false;  // WITH SYSTEM VERSIONING

  const std::size_t start = at_;
  statement.verb = Verb::insert;
  statement.command = temporary ? Command::none : Command::ddl;
  statement.creation = text_of(Tokens(tokens_).subspan(start, query_at));
  statement.from_select = true;
  at_ += kind + (temporary ? 2 : 1);
  accept({"if", "not", "exists"});
  statement.into = table_name();
  statement.into.is_created = true;
  at_ = start + query_at;
  statement.query = query();
  return true;
}

/// Only its kind matters, so the rest is passed over.
void Grammar::command(Statement& statement) {
  if (at_end() && !cut_) {
    statement.command = Command::harmless;  // A comment, as some pools send for a ping.
    return;
  }
  statement.command = command_of(peek(), peek(1), peek(3));
  if (peek().is_any({"lock", "unlock"})) statement.locks_tables = peek().is("lock");
  if (peek().is("use") && peek(1).is_name()) statement.database = peek(1).unquoted();
  if (statement.command == Command::none) fail("a statement");
  const bool ends = statement.command == Command::commit || statement.command == Command::rollback;
  for (take(); ends && !at_end() && !peek().is(";"); take()) {
    if (peek().is("to")) statement.command = Command::savepoint;
    statement.undoes |= peek().is("to");
    if (peek().is("and")) statement.chains = peek(1).is("chain");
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
  if (global) given.target = variable("@@global." + readable_name(given.target.name));
  const std::string name = session_setting(given.target);
  const std::string value =
      lowered(given.value.is(Kind::literal) ? given.value.value.text : given.value.name);
  if (name == "autocommit") statement.autocommit = switch_in(value);
  statement.restores_autocommit |= name == "autocommit" && given.value.is(Kind::variable);
  if (name == "completion_type") statement.always_chains = value == "chain" || value == "1";
  if (name == "sql_mode") statement.ansi_quotes = sets_ansi_quotes(given.value);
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
