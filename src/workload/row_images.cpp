#include "workload/row_images.hpp"

#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"

namespace unknot::workload {
namespace {

/// Returns false if the table has no such column, and so is not the one that was logged.
bool name_column(std::string& name, const Table& table) {
  const std::size_t number = to_number<std::size_t>(std::string_view(name).substr(1)).value_or(0);
  if (number == 0 || number > table.columns.size()) return false;
  name = table.columns[number - 1].name;
  return true;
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
