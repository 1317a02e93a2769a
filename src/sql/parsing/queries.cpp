#include <utility>

#include "sql/parsing/grammar.hpp"

namespace unknot::sql {
namespace {

using Kind = Expression::Kind;

bool is_combinator(const Token& token) {
  return token.is_any({"union", "except", "intersect"});
}

/// Only plain words are kept, so that a hint can be printed back into its comment.
std::vector<OptimizerHint> hints_in(std::string_view comment) {
  static const Words known(
      "index no_index join_index no_join_index order_index no_order_index index_merge "
      "no_index_merge join_order join_prefix join_fixed_order");
  std::vector<OptimizerHint> hints;
  const std::vector<Token> tokens = tokenize(comment.substr(3));
  for (Tokens rest = tokens; rest.size() > 1; rest = rest.subspan(1)) {
    if (!known.has(rest[0].text) || !rest[1].is("(")) continue;
    hints.push_back({raised(rest[0].text)});
    for (const Token& token : enclosed(rest.subspan(1))) {
      if (token.is_name() && std::ranges::all_of(token.unquoted(), is_word_character))
        hints.back().arguments.push_back(token.unquoted());
    }
  }
  return hints;
}

}  // namespace

/// At a parenthesis: `((SELECT 1) UNION (SELECT 2))` is a query, but `((SELECT 1) + 2)` is not.
bool Grammar::query_ahead(std::size_t ahead) const {
  if (!peek(ahead).is("(") || ahead > max_nesting) return false;
  const Token& first = peek(ahead + 1);
  if (first.is_any({"select", "with"}) || (first.is("values") && peek(ahead + 2).is("row")))
    return true;
  if (!query_ahead(ahead + 1)) return false;
  const Token& next = peek(ahead + 3 + enclosed(after(tokens_, at_ + ahead + 1)).size());
  return is_combinator(next) || next.is_any({"order", "limit", ")"});
}

Query Grammar::query() {
  const Level level(*this);
  const std::size_t outer_names = common_tables_.size();
  Query result;
  with_clause(result);
  bool parenthesised_last = peek().is("(");
  result.branches.push_back(query_term());
  while (is_combinator(peek())) {
    std::string combinator = raised(take().text);
    if (accept("all")) combinator += " ALL";
    accept("distinct");
    parenthesised_last = peek().is("(");
    result.branches.push_back(query_term());
    result.branches.back().combinator = std::move(combinator);
  }
  Query& last = result.branches.back();
  if (parenthesised_last) {
    order_and_limit(result);
    into_clause(result);
    locking_clauses(last);
  } else if (result.branches.size() > 1) {  // They follow the last SELECT, but are the whole's.
    std::swap(result.order_by, last.order_by);
    std::swap(result.limit, last.limit);
    std::swap(result.offset, last.offset);
    std::swap(result.into, last.into);
  }
  common_tables_.resize(outer_names);
  if (result.branches.size() > 1 || !result.order_by.empty() || result.limit ||
      !result.into.empty() || (!result.with.empty() && !last.with.empty()))
    return result;
  if (!result.with.empty()) {
    last.with = std::move(result.with);
    last.recursive = result.recursive;
  }
  return std::move(last);
}

void Grammar::with_clause(Query& query) {
  if (!accept("with")) return;
  query.recursive = accept("recursive");
  do {
    // Unless it is recursive, a query's own name means the table of that name inside it.
    if (query.recursive) common_tables_.push_back(peek().unquoted());
    query.with.push_back(common_table());
    common_tables_.push_back(query.with.back().alias);
  } while (accept(","));
}

TableRef Grammar::common_table() {
  TableRef table{.alias = name()};
  if (peek().is("(")) table.column_aliases = names_in_parentheses();
  expect("as");
  table.query = subquery().query;
  return table;
}

Query Grammar::query_term() {
  if (peek().is("(")) return std::move(subquery().query.front());
  if (accept("values")) return table_constructor();
  if (!accept("table")) return select();
  Query all{.items = {{{.kind = Kind::star}}}, .from = {table_name()}};
  order_and_limit(all);
  return all;
}

/// `VALUES ROW(1, 2), ROW(3, 4)` is the union of its rows.
Query Grammar::table_constructor() {
  Query rows;
  for (std::vector<Expression>& cells : list(&Grammar::inserted_row)) {
    Query row{.combinator = rows.branches.empty() ? "" : "UNION ALL"};
    for (Expression& cell : cells)
      row.items.push_back({std::move(cell), "column_" + std::to_string(row.items.size())});
    rows.branches.push_back(std::move(row));
  }
  return rows.branches.size() == 1 ? std::move(rows.branches[0]) : std::move(rows);
}

Query Grammar::select() {
  Query block;
  expect("select");
  block.hints = hints();
  while (peek().is_any({"all", "distinct", "distinctrow", "straight_join", "high_priority",
                        "sql_small_result", "sql_big_result", "sql_buffer_result", "sql_cache",
                        "sql_no_cache", "sql_calc_found_rows"})) {
    block.distinct |= peek().is_any({"distinct", "distinctrow"});
    block.straight_join |= take().is("straight_join");
  }
  block.items = list(&Grammar::select_item);
  into_clause(block);
  if (accept("from") && !accept("dual")) block.from = table_list();
  if (accept("where")) block.where = expression();
  if (accept("group")) {
    expect("by");
    block.group_by = list(&Grammar::ordering);
    block.rollup = accept({"with", "rollup"});
  }
  if (accept("having")) block.having = expression();
  if (accept("window")) block.windows = list(&Grammar::named_window);
  order_and_limit(block);
  into_clause(block);
  locking_clauses(block);
  into_clause(block);
  return block;
}

SelectItem Grammar::select_item() {
  if (accept("*")) return {{.kind = Kind::star}};
  SelectItem item{expression()};
  item.alias = peek().kind == TokenKind::string ? take().unquoted() : alias();
  return item;
}

SelectItem Grammar::named_window() {
  SelectItem item{.alias = name()};
  expect("as");
  item.expression = window();
  return item;
}

Ordering Grammar::ordering() {
  Ordering item{expression()};
  item.descending = accept("desc");
  if (!item.descending) accept("asc");
  return item;
}

void Grammar::into_clause(Query& query) {
  if (!accept("into")) return;
  if (peek().is_any({"outfile", "dumpfile"})) fail("a variable");
  do {
    const bool is_user_variable = peek().kind == TokenKind::variable;
    query.into.push_back(is_user_variable ? variable_name().name : readable_name(name()));
  } while (accept(","));
}

void Grammar::order_and_limit(Query& query) {
  if (accept("order")) {
    expect("by");
    query.order_by = list(&Grammar::ordering);
  }
  if (accept("limit")) {
    query.limit = primary();
    if (accept(",")) query.offset = std::exchange(query.limit, primary());
  }
  if (accept("offset")) {
    query.offset = primary();
    accept_any({"row", "rows"});
  }
  if (accept({"fetch", "first"}) || accept({"fetch", "next"})) {
    query.limit = peek().is_any({"row", "rows"}) ? literal({Value::Kind::number, "1"}) : primary();
    accept_any({"row", "rows"});
    expect("only");
  }
}

void Grammar::locking_clauses(Query& query) {
  while (peek().is_any({"for", "lock"})) {
    LockingClause clause{ReadLock::shared};
    if (take().is("lock")) {
      for (const std::string_view word : {"in", "share", "mode"}) expect(word);
    } else if (!accept("share")) {
      expect("update");
      clause.mode = ReadLock::exclusive;
    }
    if (accept("of")) {
      for (const TableRef& table : list(&Grammar::table_name)) clause.of.push_back(table.name);
    }
    if (accept("nowait")) clause.waiting = Waiting::nowait;
    if (accept({"skip", "locked"})) clause.waiting = Waiting::skip_locked;
    if (accept("wait") && primary().value.text == "0") clause.waiting = Waiting::nowait;
    query.locking.push_back(std::move(clause));
  }
}

std::vector<OptimizerHint> Grammar::hints() {
  const auto here = std::ranges::find(hints_, at_, [](const auto& hint) { return hint.first; });
  return here == hints_.end() ? std::vector<OptimizerHint>() : hints_in(here->second);
}

std::vector<TableRef> Grammar::table_list() {
  std::vector<TableRef> tables;
  do {
    tables.push_back(table_factor());
    while (auto joined = joined_table()) tables.push_back(std::move(*joined));
  } while (accept(","));
  return tables;
}

std::optional<TableRef> Grammar::joined_table() {
  if (!peek().is_any({"join", "inner", "cross", "left", "right", "natural", "straight_join"}))
    return std::nullopt;
  const bool natural = accept("natural");
  Join join = Join::inner;
  if (accept("left")) {
    join = Join::left;
  } else if (accept("right")) {
    join = Join::right;
  }
  accept_any({"inner", "cross", "outer"});
  if (accept("straight_join")) {
    join = Join::straight;
  } else {
    expect("join");
  }
  TableRef table = table_factor();
  table.join = join;
  table.natural = natural;
  if (peek().is("on") && !(peek(1).is("duplicate") && peek(2).is("key"))) {
    take();
    table.on = expression();
  } else if (peek(1).is("(") && accept("using")) {
    table.using_columns = names_in_parentheses();
  }
  return table;
}

TableRef Grammar::table_factor() {
  const Level level(*this);
  TableRef table;
  table.lateral = peek(1).is("(") && accept("lateral");
  if (query_ahead()) {
    table.query = subquery().query;
    table.alias = alias();
    if (peek().is("(")) table.column_aliases = names_in_parentheses();
    return table;
  }
  if (accept("(")) {
    table.nested = table_list();
    expect(")");
    return table.nested.size() == 1 ? std::move(table.nested[0]) : std::move(table);
  }
  if (peek().is("json_table") && peek(1).is("(")) return table_function();
  table = table_name();
  if (accept("partition")) table.partitions = names_in_parentheses();
  table.alias = alias();
  if (accept("partition")) table.partitions = names_in_parentheses();
  index_hints(table);
  return table;
}

/// The definition of its columns locks nothing, and is kept as it was written.
TableRef Grammar::table_function() {
  at_ += 2;
  TableRef table{.function = Expression{.kind = Kind::call, .name = "JSON_TABLE"}};
  table.function->operands.push_back(expression());
  expect(",");
  const Tokens rest = after(tokens_, at_);
  const Tokens definition = rest.first(find_top_level(rest, {")"}));
  table.function->operands.push_back(keyword(std::string(text_of(definition))));
  at_ += definition.size();
  expect(")");
  table.alias = alias();
  return table;
}

TableRef Grammar::table_name() {
  TableRef table{.name = name()};
  if (!peek(1).is("*") && accept(".")) table.schema = std::exchange(table.name, any_name());
  accept({".", "*"});
  table.is_common_table = table.schema.empty() && has_name(common_tables_, table.name);
  return table;
}

void Grammar::index_hints(TableRef& table) {
  while (peek().is_any({"use", "force", "ignore"}) && peek(1).is_any({"index", "key"})) {
    IndexHint hint{raised(take().text)};
    take();
    if (accept("for")) {
      if (!peek().is_any({"join", "order", "group"})) fail("JOIN");
      hint.purpose = raised(take().text);
      if (accept("by")) hint.purpose += " BY";
    }
    hint.indexes = names_in_parentheses();
    table.hints.push_back(std::move(hint));
  }
}

}  // namespace unknot::sql
