#include "workload/row_images.hpp"

#include <map>

#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"

namespace unknot::workload {
namespace {

/// Null if the table has no "@3", and so is not the one that was logged.
const Column* column_at(std::string_view name, const Table& table) {
  const std::size_t number = to_number<std::size_t>(name.substr(1)).value_or(0);
  return number == 0 || number > table.columns.size() ? nullptr : &table.columns[number - 1];
}

bool name_column(std::string& name, const Table& table) {
  const Column* column = column_at(name, table);
  if (column != nullptr) name = column->name;
  return column != nullptr;
}

/// A binlog does not say which columns are unsigned, so it prints their upper half as negative.
std::string without_false_signs(std::string_view text, const Table& table) {
  static const std::map<std::string_view, unsigned> bits{
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
  const std::vector<sql::Token> tokens = sql::tokenize(text);
  std::string mended;
  const auto* done = text.begin();
  for (std::size_t i = 0; i + 3 < tokens.size(); ++i) {
    if (!tokens[i].text.starts_with("`@") || !tokens[i + 2].is("-")) continue;
    const Column* column = column_at(tokens[i].unquoted(), table);
    const auto below_zero = to_number<std::uint64_t>(tokens[i + 3].text);
    if (column == nullptr || !column->is_unsigned || !bits.contains(column->type) || !below_zero)
      continue;
    const std::uint64_t largest = UINT64_MAX >> (64 - bits.at(column->type));
    mended.append(done, tokens[i + 2].text.begin()) += std::to_string(largest - *below_zero + 1);
    done = tokens[i + 3].text.end();
  }
  return mended.append(done, text.end());
}

void keep_only_the_key(std::optional<sql::Expression>& where, const Index& key) {
  std::optional<sql::Expression> kept;
  for (const sql::Expression* part : sql::conjuncts_of(where)) {
    if (!part->operands.empty() && key.has_column(part->operands[0].name))
      sql::add_condition(kept, *part);
  }
  if (kept) where = std::move(kept);
}

void name_columns(std::string& text, const sql::Catalog& catalog) {
  sql::Statement statement = sql::parse_statement(text);
  const std::vector<const sql::TableRef*> tables = sql::tables_of(statement);
  const Table* table =
      tables.size() == 1 ? catalog.table(tables[0]->name, tables[0]->schema) : nullptr;
  if (table == nullptr || !statement.whole()) return;
  const std::string mended = without_false_signs(text, *table);
  if (mended != text) statement = sql::parse_statement(mended);
  bool fits = true;
  for (std::string& name : statement.columns) fits &= name_column(name, *table);
  sql::rewrite(statement, {.expression = [&](sql::Expression& part) {
                 if (part.is(sql::Expression::Kind::column)) fits &= name_column(part.name, *table);
               }});
  if (const Index* key = table->clustered_index()) keep_only_the_key(statement.query.where, *key);
  if (fits) text = sql::to_sql(statement);
}

}  // namespace

void name_row_images(AppLog& log, const sql::Catalog& catalog) {
  if (!log.from_server) return;
  for (Event& event : log.events) {
    if (event.logger == Logger::row_images) name_columns(event.sql, catalog);
  }
}

}  // namespace unknot::workload
