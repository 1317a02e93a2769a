#include "sql/ddl/changes.hpp"

#include <fmt/core.h>

#include "sql/ddl/keys.hpp"

namespace unknot::sql::ddl {
namespace {

/// `expression` has each of its names in backticks.
std::string with_new_names(const std::string& expression, const std::vector<Renaming>& renamings) {
  std::string result;
  const char* copied = expression.data();
  for (const Token& token : tokenize(expression)) {
    if (token.kind != TokenKind::quoted_name) continue;
    std::string name = token.unquoted();
    follow(renamings, name);
    result.append(copied, token.text.begin()).append(quote_name(name));
    copied = token.text.end();
  }
  return result.append(copied, expression.data() + expression.size());
}

void rename_columns(const std::vector<Renaming>& renamings, TableDraft& table) {
  if (renamings.empty()) return;
  for (DraftKey& key : table.keys) {
    for (IndexPart& part : key.parts) follow(renamings, part.column);
  }
  for (DraftReference& reference : table.references) {
    for (std::string& column : reference.columns) follow(renamings, column);
  }
  for (Column& column : table.columns) {
    for (std::string& source : column.sources) follow(renamings, source);
    column.expression = with_new_names(column.expression, renamings);
  }
}

void drop_parts(const Changes& changes, TableDraft& table) {
  const auto is_dropped = [&](const std::string& column) {
    return has_name(changes.dropped_columns, column);
  };
  std::erase_if(table.columns, [&](const Column& column) { return is_dropped(column.name); });
  for (DraftKey& key : table.keys)
    std::erase_if(key.parts, [&](const IndexPart& part) { return is_dropped(part.column); });
  std::erase_if(table.keys, [&](const DraftKey& key) {
    return key.parts.empty() || has_name(changes.dropped_keys, key.name);
  });
  std::erase_if(table.references, [&](const DraftReference& reference) {
    return has_name(changes.dropped_references, reference.name) ||
           std::ranges::any_of(reference.columns, is_dropped);
  });
}

void place(const ColumnChange& change, std::vector<Column>& columns, DdlSession& session) {
  const Column& column = change.typed.column;
  if (const Column* present = named(columns, column.name)) {
    if (change.replaces.empty()) {
      session.problems.push_back(fmt::format("there is a column {} already", code(column.name)));
      return;
    }
    if (!change.first && change.after.empty()) return;
    columns.erase(columns.begin() + (present - columns.data()));
  }
  auto position = change.first ? columns.begin() : columns.end();
  if (!change.after.empty()) {
    if (const Column* before = named(columns, change.after)) {
      position = columns.begin() + (before - columns.data()) + 1;
    } else {
      session.problems.push_back(fmt::format("there is no column {}", code(change.after)));
    }
  }
  columns.insert(position, column);
}

/// First each column is replaced where it stands; then they are added and moved, in order.
void change_columns(std::vector<ColumnChange>& changes, TableDraft& table, DdlSession& session) {
  std::vector<std::pair<Column*, const Column*>> replacements;
  for (ColumnChange& change : changes) {
    if (!change.is_settled) change.typed.column = settled(change.typed, table.collation, session);
    if (change.replaces.empty()) continue;
    if (Column* old = named(table.columns, change.replaces))
      replacements.emplace_back(old, &change.typed.column);
  }
  for (const auto& [old, column] : replacements) *old = *column;
  for (const ColumnChange& change : changes) place(change, table.columns, session);
}

}  // namespace

std::vector<Renaming> Changes::renamed_columns() const {
  std::vector<Renaming> renamings;
  for (const ColumnChange& change : columns) {
    if (!change.replaces.empty() && change.replaces != change.typed.column.name)
      renamings.push_back({change.replaces, change.typed.column.name});
  }
  return renamings;
}

void follow(const std::vector<Renaming>& renamings, std::string& name) {
  if (const Renaming* renaming = named(renamings, name)) name = renaming->to;
}

void apply(Changes changes, TableDraft& table, DdlSession& session) {
  const int last_number = last_reference_number(table);
  drop_parts(changes, table);
  rename_columns(changes.renamed_columns(), table);
  if (const std::optional<Collation>& collation = changes.conversion) {
    for (Column& column : table.columns) convert(column, *collation, session);
    for (ColumnChange& change : changes.columns) {
      if (change.is_settled) convert(change.typed.column, *collation, session);
      change.typed.collation = *collation;
    }
  }
  change_columns(changes.columns, table, session);
  for (DraftKey& key : table.keys) {
    key.implied &= named(changes.renamed_keys, key.name) == nullptr;
    follow(changes.renamed_keys, key.name);
  }
  // MariaDB leaves the keys in their order until one is added.
  const bool sorts = changes.creates || !changes.keys.empty() || !session.server().mariadb;
  add_keys(std::move(changes.keys), table, session);
  if (sorts) std::ranges::stable_sort(table.keys, {}, &DraftKey::rank);
  add_references(std::move(changes.references), last_number, table, session);
}

}  // namespace unknot::sql::ddl
