// The clauses that only ALTER TABLE has.

#include <fmt/core.h>

#include "sql/ddl/clauses.hpp"
#include "sql/partitions.hpp"

namespace unknot::sql::ddl {
namespace {

/// Null if it is missing and `may_be_missing`; otherwise that throws Unclear.
template <typename Item>
Item* existing(std::vector<Item>& items, const std::string& name, std::string_view kind,
               bool may_be_missing) {
  Item* item = named(items, name);
  if (item == nullptr && !may_be_missing)
    throw Unclear(fmt::format("there is no {} {}", kind, code(name)));
  return item;
}

/// The clause about partitions is the last. It needs no comma, and may have commas of its own.
std::size_t start_of_partitions(Tokens tokens) {
  const std::size_t at = find_top_level(tokens, {"partition"});
  if (at + 1 < tokens.size()) return at == 0 || tokens[at + 1].is("by") ? at : at - 1;
  const bool removes = at > 1 && tokens[at - 2].is("remove") && tokens[at - 1].is("partitioning");
  return removes ? at - 2 : tokens.size();
}

}  // namespace

void Clauses::read_alterations(Tokens tokens) {
  const std::size_t last = start_of_partitions(tokens);
  const Tokens clauses = tokens.first(last);
  each(clauses.first(find_top_level(clauses, {"order"})), &Clauses::alteration);
  if (last < tokens.size()) partitions(tokens.subspan(last));
}

void Clauses::alteration(TokenCursor& cursor) {
  if (cursor.accept("add")) return add(cursor);
  if (cursor.accept("drop")) return drop(cursor);
  if (cursor.accept("modify")) return redefine(cursor, false);
  if (cursor.accept("change")) return redefine(cursor, true);
  if (cursor.accept("rename")) return rename(cursor);
  if (cursor.accept("alter")) return adjust(cursor);
  if (cursor.accept_any({"enable", "disable", "discard", "import", "force"})) return;
  if (cursor.peek(1).is("validation")) return;
  if (cursor.accept_all({"convert", "to"})) {
    Collation& collation = changes.conversion.emplace();
    while (!cursor.done()) {
      if (!read_collation(cursor, collation)) throw Unclear();
    }
    if (stated_collation_.empty()) table_.collation = collation;
  }
  while (!cursor.done()) {
    if (!option(cursor)) throw Unclear();
  }
}

void Clauses::add(TokenCursor& cursor) {
  if (cursor.accept_all({"system", "versioning"})) throw Unclear();
  if (!cursor.accept("column") && constraint(cursor)) return;
  const bool if_absent = cursor.if_not_exists();
  if (!cursor.peek().is("(")) return new_column(cursor, if_absent);
  for (const Tokens tokens : split_top_level(cursor.parenthesis(), ",")) {
    TokenCursor one(tokens);
    if (!constraint(one)) new_column(one, if_absent);
  }
}

void Clauses::drop(TokenCursor& cursor) {
  if (cursor.accept_all({"primary", "key"})) return drop_index("PRIMARY", false);
  if (cursor.accept("check") || cursor.accept_all({"period", "for"})) return;
  if (cursor.accept_all({"system", "versioning"})) throw Unclear();
  const Token kind = cursor.peek();
  if (!cursor.accept_all({"foreign", "key"}))
    cursor.accept_any({"index", "key", "constraint", "column"});
  const bool if_present = cursor.if_exists();
  const std::string name = cursor.name();
  if (kind.is_any({"index", "key"})) return drop_index(name, if_present);
  if (kind.is("constraint")) return drop_constraint(name, if_present);
  if (kind.is("foreign")) {
    if (existing(table_.references, name, "foreign key", if_present || !table_.innodb) != nullptr)
      changes.dropped_references.push_back(name);
  } else if (existing(table_.columns, name, "column", if_present) != nullptr) {
    changes.dropped_columns.push_back(name);
  }
}

void Clauses::drop_index(const std::string& name, bool if_present) {
  if (existing(table_.keys, name, "index", if_present) != nullptr)
    changes.dropped_keys.push_back(name);
}

void Clauses::drop_constraint(const std::string& name, bool if_present) {
  if (named(table_.references, name) != nullptr) return changes.dropped_references.push_back(name);
  const DraftKey* key = existing(table_.keys, name, "constraint", if_present || table_.has_checks);
  if (key != nullptr && key->unique) changes.dropped_keys.push_back(name);
}

void Clauses::redefine(TokenCursor& cursor, bool renames) {
  cursor.accept("column");
  const bool if_present = cursor.if_exists();
  const std::string name = renames ? cursor.name() : cursor.peek().unquoted();
  const bool is_known = named(table_.columns, name) != nullptr;
  if (!is_known && if_present) return;
  ColumnChange change = column(cursor, if_present);
  if (is_known) {
    change.replaces = name;
  } else if (std::erase_if(changes.columns, [&](const ColumnChange& earlier) {
               return equal_ignoring_case(earlier.typed.column.name, name);
             }) == 0) {
    // Whatever made the column was missed, but its definition is all here.
    session_.problems.push_back(fmt::format("there is no column {}", code(name)));
  }
  changes.columns.push_back(std::move(change));
}

void Clauses::rename(TokenCursor& cursor) {
  const bool is_column = cursor.accept("column");
  if (!is_column && !cursor.accept_any({"index", "key"})) {
    cursor.accept_any({"to", "as", "="});
    changes.new_name = cursor.name_in(session_.database);
    return;
  }
  const bool if_present = cursor.if_exists();
  const std::string name = cursor.name();
  cursor.expect("to");
  const std::string to = cursor.name();
  if (!is_column) {
    if (existing(table_.keys, name, "index", if_present) != nullptr)
      changes.renamed_keys.push_back({name, to});
  } else if (const Column* old = existing(table_.columns, name, "column", if_present)) {
    changes.columns.push_back({.replaces = name, .typed = {*old}, .is_settled = true});
    changes.columns.back().typed.column.name = to;
  }
}

void Clauses::adjust(TokenCursor& cursor) {
  if (cursor.accept_any({"check", "constraint"})) return;
  const bool is_index = cursor.accept_any({"index", "key"});
  cursor.accept("column");
  const bool if_present = cursor.if_exists();
  const std::string name = cursor.name();
  if (is_index) {
    if (DraftKey* key = existing(table_.keys, name, "index", if_present))
      key->invisible = cursor.peek().is_any({"invisible", "ignored"});
    return;
  }
  const auto pending = std::ranges::find_if(changes.columns, [&](const ColumnChange& change) {
    return equal_ignoring_case(change.typed.column.name, name);
  });
  Column* target = pending != changes.columns.end()
                       ? &pending->typed.column
                       : existing(table_.columns, name, "column", if_present);
  if (target == nullptr) return;
  if (cursor.accept_all({"set", "default"})) return read_default(cursor, *target);
  if (cursor.accept_all({"drop", "default"})) {
    target->has_default = false;
    target->default_value.reset();
    return;
  }
  cursor.expect("set");
  if (!cursor.peek().is_any({"visible", "invisible"})) throw Unclear();
  target->invisible = cursor.peek().is("invisible");
}

void Clauses::partitions(Tokens tokens) {
  if (tokens[0].is("partition")) {
    table_.partitioned = true;
    table_.partitioning = partition_clause(tokens);
  } else if (tokens[0].is("remove")) {
    table_.partitioned = false;
    table_.partitioning.clear();
  } else if (tokens[0].is_any({"add", "drop", "coalesce", "reorganize"})) {
    table_.partitioning = repartitioned(table_.partitioning, tokens);
  } else if (!tokens[0].is_any({"analyze", "check", "optimize", "rebuild", "repair", "truncate",
                                "exchange", "discard", "import"})) {
    session_.problems.emplace_back(Unclear().what());
  }
}

}  // namespace unknot::sql::ddl
