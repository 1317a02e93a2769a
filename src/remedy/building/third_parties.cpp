#include "remedy/building/third_parties.hpp"

namespace unknot::remedy {
namespace {

/// One INSERT with the rows of all; nothing if they are the same rows, or have other columns.
std::optional<std::string> all_rows_at_once(const Steps& inserts) {
  sql::Statement all = inserts[0].statement;
  for (const ParsedStep& insert : inserts) {
    if (insert.statement.columns != all.columns) return std::nullopt;
    for (const std::vector<sql::Expression>& row : insert.statement.rows) add_once(all.rows, row);
  }
  if (all.rows == inserts[0].statement.rows) return std::nullopt;
  return sql::to_sql(all);
}

/// Inserts of one key each keep a shared lock if the one that they waited for takes its row away.
std::optional<Third> deleter_of_the_key(const ReportedSide& side) {
  const sql::Row key = side.key();
  if (side.awaited.kind == LockKind::insert_intention || key.empty()) return std::nullopt;
  const sql::Statement remove{
      .verb = sql::Verb::remove,
      .query = {.from = {{.name = side.awaited.table}}, .where = sql::condition_for(key)}};
  return Third{sql::to_sql(remove), StepKind::commit, true, "deleted that key first and committed"};
}

}  // namespace

std::vector<Combination> with_third_parties(const std::vector<std::vector<History>>& histories,
                                            const ReportedSide& first, Pattern pattern) {
  std::vector<const History*> plain;
  Steps waiting;
  for (const std::vector<History>& options : histories) {
    plain.push_back(options.data());
    waiting.emplace_back(options[0].statements[options[0].waiting].text);
  }
  std::vector<Combination> all;
  for (const ParsedStep& step : waiting) {
    if (step.statement.from_select && step.statement.upsert)
      all.push_back(
          {plain, 5,
           Third{step.step.text, StepKind::commit, false, "had put in the same rows before"}});
  }
  if (!std::ranges::all_of(waiting, [&](const ParsedStep& step) {
        return step.statement.inserts() && step.uses(waiting[0].table);
      }))
    return all;
  if (const std::optional<Third> deleter = deleter_of_the_key(first))
    all.push_back({plain, 4, deleter});
  const int cost = pattern == Pattern::duplicate_key && !waiting[0].statement.upsert ? 0 : 4;
  all.push_back({plain, cost,
                 Third{waiting[0].step.text, StepKind::rollback, true,
                       "inserted the same key first and rolled back"}});
  if (const std::optional<std::string> both = all_rows_at_once(waiting))
    all.push_back({plain, cost,
                   Third{*both, StepKind::rollback, true,
                         "inserted all of those keys first and rolled back"}});
  return all;
}

}  // namespace unknot::remedy
