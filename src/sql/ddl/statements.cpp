#include "sql/ddl/statements.hpp"

#include <fmt/core.h>

#include "sql/ddl/clauses.hpp"
#include "sql/ddl/selected.hpp"

namespace unknot::sql::ddl {
namespace {

void skip_wait(TokenCursor& cursor) {
  if (cursor.accept("wait")) cursor.skip(1);
  cursor.accept("nowait");
}

bool starts_query(Tokens tokens) {
  const auto first =
      std::ranges::find_if(tokens, [](const Token& token) { return !token.is("("); });
  return first != tokens.end() && first->is_any({"select", "with"}) &&
         !TokenCursor({first, tokens.end()}).peek(1).is("system");
}

/// Where the SELECT starts among the options of CREATE TABLE; their size if there is none.
std::size_t start_of_query(Tokens options) {
  for (std::size_t at = 0; at < options.size(); ++at) {
    at += find_top_level(options.subspan(at), {"as", "select", "with", "(", "|"});
    if (at == options.size() || options[at].is("|")) break;
    if (options[at].is("as")) return at + 1;
    if (starts_query(options.subspan(at))) return at;
    if (options[at].is("(")) at += enclosed(options.subspan(at)).size() + 1;
  }
  return options.size();
}

}  // namespace

bool Interpreter::run(Tokens statement) {
  TokenCursor cursor(statement);
  if (cursor.accept_all({"set", "statement"}))
    cursor.skip(find_top_level(cursor.rest(), {"for"}) + 1);
  if (cursor.accept("create")) return create(cursor);
  if (cursor.accept("alter")) return alter(cursor);
  if (cursor.accept("drop")) return drop(cursor);
  if (cursor.accept("rename") && cursor.accept_any({"table", "tables"})) {
    rename(cursor);
    return true;
  }
  if (statement.size() > 1 && statement[0].is("use")) session_.database = statement[1].unquoted();
  return false;
}

TableDraft* Interpreter::table(const Name& table_name, bool may_be_missing) {
  if (temporary_.contains(table_name.name)) return nullptr;
  TableDraft* draft = store_.table(table_name);
  if (draft == nullptr && !may_be_missing)
    throw Unclear(fmt::format("there is no table {}", code(table_name.name)));
  return draft;
}

bool Interpreter::create(TokenCursor& cursor) {
  const Modifiers modifiers = read_modifiers(cursor);
  if (cursor.accept("table")) {
    create_table(cursor, modifiers);
  } else if (cursor.accept("view")) {
    create_view(cursor, modifiers);
  } else if (cursor.peek().is_any({"trigger", "function", "procedure"})) {
    create_program(cursor);
  } else if (std::optional<DraftKey> key = read_key_kind(cursor)) {
    create_index(cursor, std::move(*key), modifiers);
  } else {
    if (cursor.accept_any({"database", "schema"})) {
      if (modifiers.or_replace) store_.drop_database(cursor.peek().unquoted());
      database_options(cursor);
    }
    return false;
  }
  return true;
}

void Interpreter::create_table(TokenCursor& cursor, const Modifiers& modifiers) {
  const bool if_absent = cursor.if_not_exists();
  const Name created = name(cursor);
  if (modifiers.temporary) {
    temporary_.insert(created.name);
    return;
  }
  if (if_absent && store_.has_relation(created)) return;
  if (modifiers.or_replace) drop_table(created, true);
  if (cursor.accept("like") || cursor.accept_all({"(", "like"})) {
    const TableDraft* original = table(name(cursor), false);
    if (original == nullptr) throw Unclear("its columns are not known");
    TableDraft copy = *original;
    copy.schema = created.schema;
    copy.name = created.name;
    copy.references.clear();
    return store_.create(std::move(copy), {}, session_);
  }
  TableDraft draft{.schema = created.schema,
                   .name = created.name,
                   .collation = store_.collations[created.schema]};
  const Tokens definitions = starts_query(cursor.rest()) ? Tokens() : cursor.parenthesis();
  const std::size_t query = start_of_query(cursor.rest());
  Clauses clauses(draft, session_);
  clauses.read_definitions(definitions);
  clauses.read_options(cursor.rest().first(query));
  cursor.skip(query);
  if (!cursor.done()) add_selected(cursor.rest(), store_, clauses.changes, session_);
  store_.create(std::move(draft), std::move(clauses.changes), session_);
}

void Interpreter::create_index(TokenCursor& cursor, DraftKey key, const Modifiers& modifiers) {
  const bool if_absent = cursor.if_not_exists();
  key.name = cursor.name();
  if (cursor.accept_any({"using", "type"})) cursor.skip(1);
  cursor.expect("on");
  TableDraft* draft = table(name(cursor), false);
  if (draft == nullptr) return;
  Clauses clauses(*draft, session_);
  if (modifiers.or_replace) clauses.drop_index(key.name, true);
  clauses.add_index(std::move(key), cursor, if_absent);
  store_.alter(*draft, std::move(clauses.changes), session_);
}

void Interpreter::create_view(TokenCursor& cursor, const Modifiers& modifiers) {
  const bool if_absent = cursor.if_not_exists();
  Name created = name(cursor);
  if (if_absent && store_.has_relation(created)) return;
  if (const StoredView* old = store_.views.find(created); old != nullptr && created.schema.empty())
    created.schema = old->schema;
  StoredView view = read_view(cursor, created);
  view.materialised = modifiers.materialised;
  store_.create(std::move(view));
}

std::string Interpreter::body(const TokenCursor& cursor) {
  if (!is_whole_body(cursor.rest()))
    session_.problems.emplace_back("its body has no end, so what follows it may be missed");
  return std::string(text_of(cursor.rest()));
}

void Interpreter::create_program(TokenCursor& cursor) {
  const Token kind = cursor.take();
  const bool if_absent = cursor.if_not_exists();
  Name created = name(cursor);
  if (kind.is("trigger")) {
    if (if_absent && store_.has_trigger(created)) return;
    PlacedTrigger placed = read_trigger(cursor, created);
    placed.trigger.body = body(cursor);
    return store_.create(std::move(placed), session_);
  }
  if (cursor.peek().is("returns")) return;  // It is in a shared library.
  Shelf<Routine>& shelf = kind.is("function") ? store_.functions : store_.procedures;
  const Routine* old = shelf.find(created);
  if (old != nullptr && if_absent) return;
  if (old != nullptr && created.schema.empty()) created.schema = old->schema;
  Routine routine = read_routine(cursor, created, kind.is("function"));
  routine.body = body(cursor);
  shelf.put(std::move(routine));
}

void Interpreter::database_options(TokenCursor& cursor) {
  const bool if_absent = cursor.if_not_exists();
  const bool is_current = cursor.peek().is_any({"default", "character", "charset", "collate"});
  const std::string database = is_current ? session_.database : cursor.take().unquoted();
  Collation collation;
  while (!cursor.done()) {
    if (!read_collation(cursor, collation)) cursor.skip(1);
  }
  Collation& current = store_.collations[database];
  if (!collation.empty() && (!if_absent || current.empty())) current = collation;
}

bool Interpreter::alter(TokenCursor& cursor) {
  const Modifiers modifiers = read_modifiers(cursor);
  if (cursor.accept("view")) {
    create_view(cursor, modifiers);
    return true;
  }
  if (cursor.accept_any({"database", "schema"})) database_options(cursor);
  if (!cursor.accept("table")) return false;
  const bool if_present = cursor.if_exists();
  TableDraft* draft = table(name(cursor), if_present);
  if (draft == nullptr) return true;
  skip_wait(cursor);
  Clauses clauses(*draft, session_);
  clauses.read_alterations(cursor.rest());
  const std::optional<Name>& new_name = clauses.changes.new_name;
  if (new_name && split_top_level(cursor.rest(), ",").size() == 1) {  // The table is not made anew.
    store_.rename({draft->schema, draft->name}, *new_name);
  } else {
    store_.alter(*draft, std::move(clauses.changes), session_);
  }
  return true;
}

bool Interpreter::drop(TokenCursor& cursor) {
  const Modifiers modifiers = read_modifiers(cursor);
  const Token kind = cursor.take();
  const bool if_present = cursor.if_exists();
  if (kind.is_any({"table", "tables"})) {
    do {
      const Name dropped = name(cursor);
      if (temporary_.erase(dropped.name) == 0 && !modifiers.temporary)
        drop_table(dropped, if_present);
    } while (cursor.accept(","));
  } else if (kind.is("view")) {
    do {
      store_.views.remove(store_.views.find(name(cursor)));
    } while (cursor.accept(","));
  } else if (kind.is("index")) {
    const std::string index = cursor.name();
    cursor.expect("on");
    if (TableDraft* draft = table(name(cursor), if_present)) {
      Clauses clauses(*draft, session_);
      clauses.drop_index(index, if_present);
      store_.alter(*draft, std::move(clauses.changes), session_);
    }
  } else if (kind.is("trigger")) {
    store_.drop_trigger(name(cursor));
  } else if (kind.is_any({"function", "procedure"})) {
    Shelf<Routine>& shelf = kind.is("function") ? store_.functions : store_.procedures;
    shelf.remove(shelf.find(name(cursor)));
  } else if (kind.is_any({"database", "schema"})) {
    store_.drop_database(cursor.name());
  } else {
    return false;
  }
  return true;
}

/// A dump may have both `Users` and `users`, and drops each IF EXISTS before it creates it.
void Interpreter::drop_table(const Name& dropped, bool if_present) {
  const TableDraft* draft = store_.table(dropped);
  if (draft != nullptr && (!if_present || draft->name == dropped.name)) store_.drop(*draft);
}

void Interpreter::rename(TokenCursor& cursor) {
  const bool if_present = cursor.if_exists();
  do {
    const Name from = name(cursor);
    skip_wait(cursor);
    cursor.expect("to");
    const Name to = name(cursor);
    if (!if_present || store_.has_relation(from)) store_.rename(from, to);
  } while (cursor.accept(","));
}

}  // namespace unknot::sql::ddl
