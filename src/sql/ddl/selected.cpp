#include "sql/ddl/selected.hpp"

#include "sql/words.hpp"

namespace unknot::sql::ddl {
namespace {

struct SelectedTable {
  std::string name;
  const TableDraft* table;  ///< Null for a view, a subquery, or a table that is not defined.
  bool optional;            ///< An outer join may give NULL for it.
};

bool is_alias(const Token& token) {
  return token.kind == TokenKind::quoted_name || token.kind == TokenKind::string ||
         (token.kind == TokenKind::word && !is_reserved(token.text) && !token.is("end"));
}

/// `from` follows FROM.
std::vector<SelectedTable> inputs_of(Tokens from, Store& store, const DdlSession& session) {
  std::vector<SelectedTable> inputs;
  bool optional = false;
  for (TokenCursor cursor(from); !cursor.done();) {
    Name name;
    if (cursor.parenthesis().empty()) name = cursor.name_in(session.database);
    const TableDraft* table = store.table(name);
    if (cursor.accept("as") || is_alias(cursor.peek())) name.name = cursor.take().unquoted();
    inputs.push_back({name.name, table, optional});
    const std::size_t next = find_top_level(cursor.rest(), {",", "join", "straight_join"});
    const Tokens between = cursor.rest().first(next);
    const Tokens kind = between.last(std::min<std::size_t>(next, 2));
    optional = find_top_level(kind, {"left"}) < kind.size();
    if (find_top_level(kind, {"right"}) < kind.size()) {
      for (SelectedTable& input : inputs) input.optional = true;
    }
    cursor.skip(next + 1);
  }
  return inputs;
}

/// It keeps its type and its default, and becomes an ordinary column.
Column copy_of(Column column, const SelectedTable& input) {
  if (column.auto_increment) {
    column.has_default = true;
    column.default_value = "0";
  }
  column.auto_increment = column.generated = column.invisible = false;
  column.stored = true;
  column.sources.clear();
  column.expression.clear();
  column.nullable |= input.optional;
  return column;
}

bool is_meant(const SelectedTable& input, Tokens reference) {
  return reference.size() < 3 ||
         equal_ignoring_case(input.name, reference[reference.size() - 3].unquoted());
}

void add_all(Tokens star, const std::vector<SelectedTable>& inputs, std::vector<Column>& columns) {
  for (const SelectedTable& input : inputs) {
    if (!is_meant(input, star)) continue;
    if (input.table == nullptr) throw Unclear("the columns of its SELECT are not known");
    for (const Column& column : input.table->columns) {
      // Only USING and NATURAL allow a name twice, and they give it once.
      if (!column.invisible && named(columns, column.name) == nullptr)
        columns.push_back(copy_of(column, input));
    }
  }
}

Column column_for(Tokens item, const std::vector<SelectedTable>& inputs) {
  std::string alias;
  const Token before = item.size() > 1 ? item[item.size() - 2] : Token{};
  if (item.size() > 1 && is_alias(item.back()) &&
      (before.kind != TokenKind::symbol || before.is(")"))) {
    alias = item.back().unquoted();
    item = item.first(item.size() - (before.is("as") && item.size() > 2 ? 2 : 1));
  }
  const bool is_plain =
      item.back().is_name() && (item.size() == 1 || (item.size() == 3 && item[1].is(".")) ||
                                (item.size() == 5 && item[1].is(".") && item[3].is(".")));
  Column column{.name = is_plain ? item.back().unquoted() : std::string(text_of(item))};
  if (alias.empty()) alias = column.name;
  for (const SelectedTable& input : inputs) {
    if (!is_plain || input.table == nullptr || !is_meant(input, item)) continue;
    if (const Column* source = named(input.table->columns, column.name)) {
      column = copy_of(*source, input);
      break;
    }
  }
  column.name = alias;
  return column;
}

std::vector<Column> columns_of(Tokens query, Store& store, const DdlSession& session) {
  while (query.size() > 1 && query[0].is("(")) query = query.subspan(1);
  TokenCursor cursor(after(query, find_top_level(query, {"select"})));
  cursor.expect("select");
  while (cursor.peek().is_any({"all", "distinct", "distinctrow", "straight_join"}) ||
         cursor.peek().is_any({"sql_no_cache", "sql_big_result", "sql_small_result"}))
    cursor.skip(1);
  query = cursor.rest().first(find_top_level(
      cursor.rest(), {"where", "group", "having", "order", "limit", "union", "for", "lock", ")"}));
  const std::size_t from = find_top_level(query, {"from"});
  const std::vector<SelectedTable> inputs = inputs_of(after(query, from + 1), store, session);
  std::vector<Column> columns;
  for (const Tokens item : split_top_level(query.first(from), ",")) {
    if (item.back().is("*")) {
      add_all(item, inputs, columns);
    } else {
      columns.push_back(column_for(item, inputs));
    }
  }
  return columns;
}

}  // namespace

void add_selected(Tokens query, Store& store, Changes& changes, DdlSession& session) {
  std::vector<Column> selected;
  try {
    selected = columns_of(query, store, session);
  } catch (const Unclear& unclear) {
    session.problems.emplace_back(unclear.what());
  }
  // Those that are only defined come first; a definition overrides what is selected.
  for (Column& column : selected) {
    const auto defined = std::ranges::find_if(changes.columns, [&](const ColumnChange& change) {
      return equal_ignoring_case(change.typed.column.name, column.name);
    });
    if (defined != changes.columns.end()) {
      std::rotate(defined, defined + 1, changes.columns.end());
    } else {
      changes.columns.push_back({.typed = {std::move(column)}, .is_settled = true});
    }
  }
}

}  // namespace unknot::sql::ddl
