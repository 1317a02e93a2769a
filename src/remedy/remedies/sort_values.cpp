// The rows of bulk writes in one order everywhere.

#include <fmt/core.h>

#include <span>

#include "remedy/naming.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {
namespace {

/// The unique key that `insert` gives in full, as places among its columns. The contested one is
/// first.
std::vector<std::size_t> unique_places(const sql::Statement& insert, const Table& table,
                                       const Scenario& scenario) {
  std::vector<std::size_t> best;
  for (const Index& index : table.indexes) {
    std::vector<std::size_t> places;
    for (const std::string& name : index.columns()) {
      const auto found = std::ranges::find(insert.columns, lowered(name), lowered);
      if (found != insert.columns.end())
        places.push_back(static_cast<std::size_t>(found - insert.columns.begin()));
    }
    const bool is_awaited = has(scenario.indexes, lowered(table.name + "." + index.name));
    if (index.unique && places.size() == index.parts.size() && (best.empty() || is_awaited))
      best = std::move(places);
  }
  return best;
}

/// Sorts the rows of INSERTs that differ only in their rows; each keeps its number of them. Returns
/// the key.
std::vector<std::string> sort_rows(std::span<ParsedStep> inserts, const Scenario& scenario) {
  const sql::Catalog catalog = catalog_of(scenario);
  const Table* table = catalog.table(inserts[0].table);
  if (table == nullptr) return {};
  const sql::Statement first =
      sql::parse_statement(with_column_names(inserts[0].step.text, *table));
  const std::vector<std::size_t> places = unique_places(first, *table, scenario);
  std::vector<std::vector<sql::Expression>> rows;
  for (const ParsedStep& insert : inserts) append(rows, insert.statement.rows);
  const auto is_whole = [&](const auto& row) { return row.size() == first.columns.size(); };
  if (places.empty() || !std::ranges::all_of(rows, is_whole)) return {};
  std::ranges::stable_sort(rows, has_lower_key, [&](const std::vector<sql::Expression>& row) {
    std::vector<sql::Value> key;
    for (const std::size_t place : places) key.push_back(row[place].value);
    return key;
  });
  auto next = rows.begin();
  for (ParsedStep& insert : inserts) {
    sql::Statement sorted = insert.statement;
    for (std::vector<sql::Expression>& row : sorted.rows) row = std::move(*next++);
    if (sql::to_sql(sorted) != sql::to_sql(insert.statement)) insert = ParsedStep(sorted);
  }
  std::vector<std::string> key;
  for (const std::size_t place : places) key.push_back(first.columns[place]);
  return key;
}

/// All of an INSERT but its rows; empty for any other step.
std::string frame_of(const ParsedStep& step) {
  sql::Statement frame = step.statement;
  if (frame.rows.empty()) return "";
  frame.rows.assign(1, {});
  return sql::to_sql(frame);
}

}  // namespace

Change sort_values(const Scenario& scenario) {
  std::vector<std::string> orders;
  std::string name;
  const auto sort_each = [&](Steps& steps) {
    for (auto first = steps.begin(); first != steps.end();) {
      const std::string frame = frame_of(*first);
      const auto end = std::find_if(
          first, steps.end(), [&](const ParsedStep& step) { return frame_of(step) != frame; });
      const TransactionSteps before = to_steps({first, end});
      const auto key =
          frame.empty() ? std::vector<std::string>() : sort_rows({first, end}, scenario);
      if (before != to_steps({first, end})) {
        name = key_name(key, scenario);
        add_once(orders, fmt::format("{} by {}", name_in_sql(first->table), name));
      }
      first = end;
    }
  };
  Scenario sorted = if_changed(rewrite_transactions(scenario, sort_each), scenario,
                               "no INSERT has rows that are out of the order of a unique key");
  return {std::move(sorted),
          fmt::format("sort the rows that are written to {}", listed(orders)),
          Standing::direct,
          {fmt::format("sort all the rows for {} first, and only then cut them into statements",
                       listed(orders))},
          name};
}

}  // namespace unknot::remedy
