// The definitions of columns, keys and options, which CREATE TABLE and ALTER TABLE share.

#include "sql/confine.hpp"
#include "sql/ddl/clauses.hpp"
#include "sql/partitions.hpp"
#include "sql/words.hpp"

namespace unknot::sql::ddl {
namespace {

std::vector<IndexPart> read_parts(TokenCursor& cursor, const ServerVersion& server) {
  // Older servers take DESC, and ignore it.
  const bool can_descend = server.number >= (server.mariadb ? 100800 : 80000);
  std::vector<IndexPart> parts;
  for (const Tokens tokens : split_top_level(cursor.parenthesis(), ",")) {
    TokenCursor words(tokens);
    IndexPart& part = parts.emplace_back();
    if (!words.peek().is("(")) part.column = words.name();
    const Tokens inside = words.parenthesis();
    if (part.column.empty()) {
      part.sources = names_among(inside);
    } else if (!inside.empty()) {
      part.prefix = to_number<int>(inside[0].text).value_or(0);
    }
    part.descending = words.peek().is("desc") && can_descend;
    words.accept_any({"asc", "desc"});
    if (!words.done()) throw Unclear();
  }
  if (parts.empty()) throw Unclear();
  return parts;
}

ReferenceAction read_action(TokenCursor& cursor) {
  if (cursor.accept("cascade")) return ReferenceAction::cascade;
  if (cursor.accept_all({"set", "null"})) return ReferenceAction::set_null;
  cursor.accept_any({"no", "set"});
  cursor.skip(1);
  return ReferenceAction::restrict;
}

void read_generation(TokenCursor& cursor, Column& column) {
  const Tokens expression = cursor.parenthesis();
  column.generated = true;
  column.stored = false;
  column.sources = names_among(expression);
  if (!column.sources.empty()) column.expression = confine_expression(text_of(expression));
}

/// Takes one attribute. One that is not known here has no bearing on locks.
void read_attribute(TokenCursor& cursor, ColumnChange& change) {
  Column& column = change.typed.column;
  if (read_collation(cursor, change.typed.collation)) return;
  const Token word = cursor.take();
  if (word.is("null") || (word.is("not") && cursor.accept("null"))) {
    column.nullable = word.is("null");
  } else if (word.is("serial") && cursor.accept_all({"default", "value"})) {
    change.typed.serial = true;
  } else if (word.is("default")) {
    read_default(cursor, column);
  } else if (word.is("auto_increment")) {
    column.auto_increment = true;
    column.nullable = false;
  } else if (word.is("on")) {
    column.set_on_update = cursor.accept("update");
  } else if (word.is("as")) {
    read_generation(cursor, column);
  } else if (word.is_any({"stored", "persistent"})) {
    column.stored = true;
  } else if (word.is_any({"invisible", "visible"})) {
    column.invisible = word.is("invisible");
  } else if (word.is("first")) {
    change.first = true;
  } else if (word.is("after")) {
    change.after = cursor.name();
  } else if (word.is_any({"column_format", "storage"})) {
    cursor.skip(1);
  } else {
    cursor.parenthesis();
  }
}

std::string read_constraint_name(TokenCursor& cursor) {
  return cursor.peek().is_any({"primary", "unique", "foreign", "check", "references"})
             ? ""
             : cursor.name();
}

}  // namespace

std::optional<DraftKey> read_key_kind(TokenCursor& cursor) {
  DraftKey key;
  if (cursor.accept("primary")) key.name = "PRIMARY";
  key.unique = !key.name.empty() || cursor.accept("unique");
  key.is_btree = !cursor.accept_any({"fulltext", "spatial"});
  if (cursor.peek().is("vector") && cursor.peek(1).is_any({"key", "index", "("}))
    key.is_btree = !cursor.accept("vector");
  if (!cursor.accept_any({"key", "index"}) && !key.unique && key.is_btree) return std::nullopt;
  return key;
}

void Clauses::each(Tokens tokens, void (Clauses::*read)(TokenCursor&)) {
  for (const Tokens clause : split_top_level(tokens, ",")) {
    TokenCursor cursor(clause);
    try {
      (this->*read)(cursor);
    } catch (const Unclear& unclear) {
      session_.problems.emplace_back(unclear.what());
    }
  }
}

void Clauses::read_definitions(Tokens tokens) {
  each(tokens, &Clauses::definition);
}

void Clauses::definition(TokenCursor& cursor) {
  if (!constraint(cursor)) new_column(cursor, false);
}

/// False if a column is next instead.
bool Clauses::constraint(TokenCursor& cursor) {
  if (cursor.accept_all({"period", "for"})) return true;
  const bool is_constraint = cursor.accept("constraint");
  bool if_absent = is_constraint && cursor.if_not_exists();
  std::string name = is_constraint ? read_constraint_name(cursor) : "";
  if (cursor.accept("check")) {
    table_.has_checks = true;
    return true;
  }
  if (cursor.accept_all({"foreign", "key"})) {
    foreign_key(cursor, name);
    return true;
  }
  std::optional<DraftKey> key = read_key_kind(cursor);
  if (!key && is_constraint) throw Unclear();
  if (!key) return false;
  if_absent |= cursor.if_not_exists();
  if (!cursor.peek().is_any({"(", "using"})) name = cursor.name();
  if (cursor.accept_any({"using", "type"})) cursor.skip(1);
  if (key->name.empty()) key->name = name;
  add_index(std::move(*key), cursor, if_absent);
  return true;
}

void Clauses::add_index(DraftKey key, TokenCursor& cursor, bool if_absent) {
  key.parts = read_parts(cursor, session_.server());
  while (!cursor.done()) {
    if (cursor.accept_all({"not", "ignored"})) continue;
    key.invisible |= cursor.take().is_any({"invisible", "ignored"});
  }
  const std::string& name = key.name.empty() ? key.parts[0].column : key.name;
  if (if_absent && (named(table_.keys, name) != nullptr || named(changes.keys, name) != nullptr))
    return;
  changes.keys.push_back(std::move(key));
}

void Clauses::foreign_key(TokenCursor& cursor, const std::string& constraint_name) {
  const bool if_absent = cursor.if_not_exists();
  std::string name = cursor.peek().is("(") ? "" : cursor.name();
  if (!constraint_name.empty()) name = constraint_name;
  if (if_absent && named(table_.references, name) != nullptr) return;
  DraftReference made;
  // Only older servers take the name of the index for the constraint too.
  made.name = session_.server().is_mysql_from(80016) ? constraint_name : name;
  made.columns = Index{.parts = read_parts(cursor, session_.server())}.columns();
  if (has(made.columns, "")) throw Unclear();
  cursor.expect("references");
  reference(cursor, std::move(made), name);
}

/// Starts after REFERENCES.
void Clauses::reference(TokenCursor& cursor, DraftReference made, const std::string& index_name) {
  const Name parent = cursor.name_in(table_.schema);
  made.parent_schema = parent.schema;
  made.parent = parent.name;
  if (cursor.peek().is("(")) {
    made.parent_columns = Index{.parts = read_parts(cursor, session_.server())}.columns();
  } else if (session_.server().mariadb) {
    made.parent_columns = made.columns;  // MySQL means the primary key.
  }
  if (cursor.accept("match")) cursor.skip(1);
  while (cursor.peek().is("on") && cursor.peek(1).is_any({"delete", "update"})) {
    ReferenceAction& action = cursor.peek(1).is("delete") ? made.on_delete : made.on_update;
    cursor.skip(2);
    action = read_action(cursor);
  }
  DraftKey& key = changes.keys.emplace_back();
  key.name = index_name;
  key.implied = true;
  for (const std::string& name : made.columns) key.parts.push_back({name});
  changes.references.push_back(std::move(made));
}

void Clauses::new_column(TokenCursor& cursor, bool if_absent) {
  const std::string name = cursor.peek().unquoted();
  const auto adds_it = [&](const ColumnChange& change) {
    return equal_ignoring_case(change.typed.column.name, name);
  };
  if (if_absent &&
      (named(table_.columns, name) != nullptr || std::ranges::any_of(changes.columns, adds_it)))
    return;
  ColumnChange change = column(cursor, if_absent);
  changes.columns.push_back(std::move(change));
}

ColumnChange Clauses::column(TokenCursor& cursor, bool if_absent) {
  const std::string name = cursor.name();
  ColumnChange change{.typed = read_type(cursor)};
  Column& defined = change.typed.column;
  defined.name = name;
  bool primary = false;
  bool unique = false;
  const auto first_key = std::ssize(changes.keys);
  while (!cursor.done()) {
    if (cursor.accept("unique")) {
      cursor.accept("key");
      unique = true;
    } else if (cursor.accept_any({"primary", "key"})) {
      primary = true;
    } else if (!column_constraint(cursor, name)) {
      read_attribute(cursor, change);
    }
  }
  if (change.typed.serial) {
    defined.auto_increment = unique = true;
    defined.nullable = false;
  }
  const auto add_key = [&](const std::string& key_name) {
    if (if_absent && named(table_.keys, key_name.empty() ? name : key_name) != nullptr) return;
    changes.keys.insert(changes.keys.begin() + first_key, DraftKey{{key_name, {{name}}, true}});
  };
  if (unique && !(primary && session_.server().mariadb)) add_key("");
  if (primary) add_key("PRIMARY");
  return change;
}

bool Clauses::column_constraint(TokenCursor& cursor, const std::string& column_name) {
  const bool is_constraint = cursor.accept("constraint");
  DraftReference made;
  if (is_constraint) made.name = read_constraint_name(cursor);
  table_.has_checks |= cursor.peek().is("check");
  if (!cursor.accept("references")) return is_constraint;
  made.columns = {column_name};
  reference(cursor, made, made.name);
  const ServerVersion server = session_.server();
  if (server.number < (server.mariadb ? 100500 : 90000)) {  // It is read, and ignored.
    changes.keys.pop_back();
    changes.references.pop_back();
    session_.assumed_server |= !session_.known_server;
  }
  return true;
}

/// False if no option is next.
bool Clauses::option(TokenCursor& cursor) {
  static const Words harmless(
      "algorithm auto_increment autoextend_size avg_row_length checksum comment compression "
      "connection delay_key_write encrypted encryption encryption_key_id engine_attribute "
      "insert_method key_block_size lock max_rows min_rows pack_keys page_checksum "
      "page_compressed page_compression_level password row_format secondary_engine "
      "secondary_engine_attribute stats_auto_recalc stats_persistent stats_sample_pages storage "
      "table_checksum tablespace transactional");
  cursor.accept("default");
  if (read_collation(cursor, stated_collation_)) {
    table_.collation = stated_collation_;
  } else if (cursor.accept("engine")) {
    table_.innodb = cursor.setting() == "innodb";
  } else if (cursor.accept_all({"with", "system", "versioning"})) {
    session_.problems.emplace_back("what system versioning adds to the keys is left out");
  } else if (cursor.peek().kind == TokenKind::quoted_name && cursor.peek(1).is("=")) {
    cursor.skip(3);  // One of the engine's own.
  } else if (cursor.peek().is_name() && harmless.has(cursor.peek().text)) {
    cursor.skip(1);
    cursor.setting();
  } else {
    return false;
  }
  return true;
}

void Clauses::read_options(Tokens tokens) {
  const std::size_t partition = find_top_level(tokens, {"partition"});
  for (TokenCursor cursor(tokens.first(partition)); !cursor.done();) {
    if (!option(cursor)) cursor.skip(1);
  }
  table_.partitioned = partition < tokens.size();
  if (table_.partitioned) table_.partitioning = partition_clause(tokens);
}

}  // namespace unknot::sql::ddl
