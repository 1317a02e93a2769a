#include "sql/ddl/hidden.hpp"

namespace unknot::sql::ddl {
namespace {

bool starts_ddl(Tokens tokens) {
  TokenCursor cursor(tokens);
  if (!cursor.accept_any({"create", "alter", "drop", "rename"})) return false;
  return !read_modifiers(cursor).temporary &&
         (cursor.done() || cursor.peek().is_any({"table", "tables", "index", "unique", "view",
                                                 "trigger", "function", "database", "schema"}));
}

bool quotes_ddl(const Token& token) {
  constexpr std::size_t enough = 200;
  return token.kind == TokenKind::string &&
         starts_ddl(tokenize(token.unquoted().substr(0, enough)));
}

/// Adds the procedures that `body` calls to `called`.
bool has_ddl(Tokens body, const std::string& database, std::vector<Name>& called) {
  for (TokenCursor cursor(body); !cursor.done();) {
    if (starts_ddl(cursor.rest()) || quotes_ddl(cursor.peek())) return true;
    if (cursor.take().is("call")) called.push_back(cursor.name_in(database));
  }
  return false;
}

bool may_run_ddl(Tokens statement, Store& store, const DdlSession& session) {
  std::vector<Name> called;
  if (has_ddl(statement, session.database, called)) return true;
  std::set<const Routine*> seen;
  while (!called.empty()) {
    const Name name = std::move(called.back());
    called.pop_back();
    const Routine* procedure = store.procedures.find(name);
    if (procedure == nullptr) return true;
    if (seen.insert(procedure).second &&
        has_ddl(tokenize(procedure->body), procedure->schema, called))
      return true;
  }
  return false;
}

}  // namespace

bool HiddenDdl::carries_ddl(Tokens tokens) const {
  return std::ranges::any_of(tokens, [&](const Token& token) {
    return quotes_ddl(token) ||
           (token.kind == TokenKind::variable && variables_.contains(lowered(token.text)));
  });
}

void HiddenDdl::check(Tokens statement, Store& store, const DdlSession& session) {
  if (statement.size() < 2) return;
  const Token& verb = statement[0];
  if (verb.is_any({"set", "select"})) {
    const bool assigns = verb.is("set") && statement[1].kind == TokenKind::variable;
    if (carries_ddl(statement.subspan(assigns ? 2 : 1))) {
      for (const Token& token : statement) {
        if (token.kind == TokenKind::variable) variables_.insert(lowered(token.text));
      }
    } else if (assigns) {
      variables_.erase(lowered(statement[1].text));
    }
  } else if (verb.is_any({"prepare", "execute"}) && carries_ddl(statement)) {
    throw Unclear("DDL in a prepared statement is not followed");
  } else if (verb.is("call") &&
             (carries_ddl(statement) || may_run_ddl(statement, store, session))) {
    throw Unclear("the procedure may run DDL, which is not followed");
  } else if (verb.is_any({"begin", "if"}) && may_run_ddl(statement, store, session)) {
    throw Unclear("DDL in a compound statement is not followed");
  } else if (verb.is("source") && !statement[1].is(":")) {
    throw Unclear("the file that it names is not read; pass that with --schema too");
  }
}

}  // namespace unknot::sql::ddl
