// Hints that make a statement take the way that it took on the real rows.

#include <fmt/core.h>

#include "remedy/building/history.hpp"

namespace unknot::remedy {
namespace {

/// Whether it searches one table, and has more than one way to do that.
bool has_a_choice(const sql::Statement& statement, const Table& table) {
  return !statement.inserts() && statement.query.from.size() == 1 &&
         equal_ignoring_case(statement.query.from[0].name, table.name) &&
         table.indexes.size() > 1 &&
         (!sql::has_only_equalities(statement) ||
          table.unique_key_within(sql::where_columns_of(statement)) != table.clustered_index());
}

/// Without an index, the hint is to merge several.
void add_hint(sql::Statement& statement, const Index* index) {
  sql::TableRef& table = statement.query.from[0];
  if (index == nullptr) {
    statement.query.hints.push_back({"INDEX_MERGE", {table.label()}});
  } else if (statement.verb == sql::Verb::remove) {  // It takes no FORCE INDEX.
    statement.query.hints.push_back({"INDEX", {table.label(), index->name}});
  } else {
    table.hints = {{"FORCE", "", {index->name}}};
  }
}

/// Nothing if neither the statement that waits nor the one that took the lock can go that way.
std::optional<History> by_way_of(const Index* index, History history, const ReportedSide& side,
                                 const Table& table) {
  bool has_a_hint = false;
  for (std::size_t i = 0; i <= history.waiting; ++i) {
    if (i != history.waiting && i != history.took_lock) continue;
    Step& step = history.statements[i];
    sql::Statement statement = sql::parse_statement(step.text);
    const bool leads_there = index == nullptr || index == table.clustered_index() ||
                             has_name(sql::where_columns_of(statement), index->parts.at(0).column);
    if (!leads_there || !has_a_choice(statement, table)) continue;
    add_hint(statement, index);
    step.wording.text = step.as_written();
    step.text = sql::to_sql(statement);
    has_a_hint = true;
  }
  history.assumptions.push_back(fmt::format(
      "a hint makes {} search {} {}, as it may have done on the real rows", side.name(), table.name,
      index == nullptr ? "through several indexes" : "through " + index->name));
  return has_a_hint ? std::optional(std::move(history)) : std::nullopt;
}

/// A next-key lock on a row is a scan's.
bool shows_a_search_of(const Index& index, const ReportedSide& side) {
  const auto is_there = [&](const Lock& lock) {
    return equal_ignoring_case(lock.index.value_or(""), index.name) &&
           equal_ignoring_case(lock.table, side.awaited.table) &&
           lock.kind != LockKind::insert_intention &&
           (!lock.on_clustered_index() || lock.kind == LockKind::next_key);
  };
  return is_there(side.awaited) || std::ranges::any_of(side.printed.holds, is_there);
}

}  // namespace

std::vector<History> with_each_index(const History& history, const ReportedSide& side) {
  const Table& table = side.table();
  const bool is_logged = !history.sent.empty();
  std::vector<History> all;
  const auto add = [&](const Index* index, int cost) {
    if (auto hinted = by_way_of(index, history, side, table))
      all.emplace_back(std::move(*hinted)).cost += cost;
  };
  if (side.printed.tables_in_use >= 3) add(nullptr, is_logged ? 2 : 5);
  for (const Index& index : table.indexes) {
    if (shows_a_search_of(index, side)) {
      add(&index, is_logged ? 1 : 5);
    } else if (is_logged && &index != table.clustered_index()) {
      add(&index, 2);
    }
  }
  return all;
}

}  // namespace unknot::remedy
