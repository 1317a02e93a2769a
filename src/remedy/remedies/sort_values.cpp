// The rows of bulk writes in one order everywhere.

#include <fmt/core.h>

#include <span>

#include "remedy/editor.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/parts.hpp"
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

/// For INSERTs that differ only in their rows; each keeps its number of them. Gives no edit if
/// there is no unique key to sort by, or only one row.
Fix sort_rows(std::span<const PlannedStep> inserts, Place first, const Subject& subject) {
  const sql::Statement& bound = inserts[0].plan.tree();
  const Table* table = bound.into.definition;
  if (table == nullptr || !has(subject.awaited(), table)) return {};
  const std::vector<std::size_t> places = unique_places(bound, *table, subject.scenario());
  std::vector<std::vector<sql::Expression>> rows;
  for (const PlannedStep& insert : inserts) append(rows, insert.statement.rows);
  const auto is_whole = [&](const auto& row) { return row.size() == bound.columns.size(); };
  if (places.empty() || rows.size() < 2 || !std::ranges::all_of(rows, is_whole)) return {};
  std::ranges::stable_sort(rows, has_lower_key, [&](const std::vector<sql::Expression>& row) {
    std::vector<sql::Value> key;
    for (const std::size_t place : places) key.push_back(row[place].value);
    return key;
  });
  std::vector<std::string> key;
  for (const std::size_t place : places) key.push_back(bound.columns[place]);
  Fix fix{.key = key_name(key, subject.scenario())};
  fix.summary = fmt::format("{} by {}", name_in_sql(table->name), fix.key);
  const std::string words = fmt::format(
      "sort all the rows for {} first, and only then cut them into statements", fix.summary);
  auto next = rows.begin();
  for (const PlannedStep& insert : inserts) {
    sql::Statement sorted = insert.statement;
    for (std::vector<sql::Expression>& row : sorted.rows) row = std::move(*next++);
    fix.edits.emplace_back(edit::SortRows{{first.example, first.step + fix.edits.size()},
                                          std::move(sorted),
                                          fix.edits.empty() ? words : "",
                                          places});
  }
  return fix;
}

/// All of an INSERT but its rows; empty for any other step.
std::string frame_of(const ParsedStep& step) {
  sql::Statement frame = step.statement;
  if (frame.rows.empty()) return "";
  frame.rows.assign(1, {});
  return sql::to_sql(frame);
}

/// For the INSERTs that follow one another from `at`. Gives no edit unless they begin there.
Fix sort_batch(const Subject& subject, Place at) {
  const std::span steps(subject.examples()[at.example].steps);
  const std::string frame = frame_of(steps[at.step]);
  if (frame.empty() || (at.step > 0 && frame_of(steps[at.step - 1]) == frame)) return {};
  const auto rest = steps.subspan(at.step);
  const auto end =
      std::ranges::find_if(rest, [&](const PlannedStep& next) { return frame_of(next) != frame; });
  return sort_rows({rest.begin(), end}, at, subject);
}

}  // namespace

Edits sorted_rows(const Subject& subject, Place at) {
  return sort_batch(subject, at).edits;
}

Fix sort_values(const Subject& subject) {
  Fix fix{.standing = Standing::direct};
  std::vector<std::string> orders;
  fix.edits = for_each_step(subject, [&](Place at, const PlannedStep& /*step*/) {
    Fix sorted = sort_batch(subject, at);
    if (sorted.edits.empty()) return Edits();
    add_once(orders, sorted.summary);
    fix.key = sorted.key;
    return sorted.edits;
  });
  const bool has_more_rows = std::ranges::any_of(fix.edits, [&](const Edit& edit) {
    const Place at = place_of(edit).value();
    return subject.examples()[at.example].steps[at.step].step.wording.evidence ==
           Evidence::cut_short;
  });
  if (!has_more_rows && edited_scenario(subject, fix.edits).actors == subject.scenario().actors)
    throw DoesNotFit("no INSERT has rows that are out of the order of a unique key");
  fix.summary = fmt::format("sort the rows that are written to {}", listed(orders));
  return fix;
}

}  // namespace unknot::remedy
