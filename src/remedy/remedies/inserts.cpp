// The remedies that leave it to a unique key whether a row is there.

#include <fmt/core.h>

#include "remedy/naming.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {
namespace {

/// Whether `search` looks for the row that `insert` adds.
bool looks_for(const ParsedStep& search, const ParsedStep& insert) {
  const std::vector<std::string>& key = search.where_columns;
  return (search.is(sql::Verb::select) || search.is(sql::Verb::remove)) && search.keyed() &&
         sql::has_only_equalities(search.statement) && search.uses(insert.table) &&
         values_for(search, key) == values_for(insert, key);
}

/// Gives the steps that take the place of an INSERT and the search before it; none, to leave both.
using Merge =
    std::function<Steps(const ParsedStep& search, const ParsedStep& insert, const Table&)>;

void merge_in(Steps& steps, const sql::Catalog& catalog, const Merge& merge) {
  for (auto insert = steps.begin(); insert != steps.end(); ++insert) {
    const Table* table = catalog.table(insert->table);
    if (!insert->is(sql::Verb::insert) || insert->statement.rows.size() != 1 || table == nullptr)
      continue;
    const auto found = std::find_if(
        steps.begin(), insert, [&](const ParsedStep& step) { return looks_for(step, *insert); });
    if (found == insert) continue;
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): `steps` changes below.
    const ParsedStep search = *found;
    if (table->unique_key_within(search.where_columns) == nullptr) {
      throw DoesNotFit(
          fmt::format("{} has no unique key on the columns that are searched", table->name));
    }
    const Steps merged = merge(search, *insert, *table);
    const bool is_needed = std::ranges::any_of(steps, [&](const ParsedStep& step) {
      return step.step.kind == StepKind::sql && step.step != search.step &&
             step.mentions(search.statement.query.into);
    });
    if (merged.empty() || is_needed) continue;
    steps.insert(steps.erase(insert), merged.begin(), merged.end());
    std::erase_if(steps, [&](const ParsedStep& step) {
      return step.step == search.step || step.mentions(search.statement.query.into);
    });
    return merge_in(steps, catalog, merge);
  }
}

Scenario merge_each(const Scenario& scenario, const Merge& merge, const char* obstacle) {
  const sql::Catalog catalog = catalog_of(scenario);
  return if_changed(
      rewrite_transactions(scenario, [&](Steps& steps) { merge_in(steps, catalog, merge); }),
      scenario, obstacle);
}

Steps as_upsert(const ParsedStep& search, const ParsedStep& insert, const Table& /*table*/) {
  if (insert.statement.upsert)
    return search.is(sql::Verb::select) && search.locks() ? Steps{insert} : Steps();
  sql::Statement upsert = insert.statement;
  upsert.upsert = true;
  for (const std::string& name :
       search.is(sql::Verb::remove) ? upsert.columns : std::vector<std::string>()) {
    if (has_name(search.where_columns, name)) continue;
    upsert.assignments.push_back(
        {sql::column(name),
         {.kind = sql::Expression::Kind::call, .name = "VALUES", .operands = {sql::column(name)}}});
  }
  if (upsert.assignments.empty())
    upsert.assignments = {
        {sql::column(search.where_columns[0]), sql::column(search.where_columns[0])}};
  if (search.is(sql::Verb::remove)) return {ParsedStep(upsert)};
  return {ParsedStep(upsert), ParsedStep(Step{StepKind::require, "ROW_COUNT() > 0"})};
}

/// As an order has its lines: a unique key has more columns, or the rows are deleted and put back.
bool may_have_several_rows(const Table& table, const std::vector<std::string>& key,
                           const Steps& steps, const ParsedStep& insert) {
  const auto is_wider = [&](const Index& index) {
    return index.unique && std::ranges::all_of(key, [&](const std::string& name) {
             return index.has_column(name);
           });
  };
  return std::ranges::any_of(table.indexes, is_wider) ||
         std::ranges::any_of(steps, [&](const ParsedStep& step) {
           return step.is(sql::Verb::remove) && step.where_columns == key &&
                  looks_for(step, insert);
         });
}

}  // namespace

Change insert_first(const Scenario& scenario) {
  const auto without_check = [](const ParsedStep& search, const ParsedStep& insert, const Table&) {
    return search.is(sql::Verb::select) && !insert.statement.upsert ? Steps{insert} : Steps();
  };
  Change change{
      merge_each(scenario, without_check, "no plain INSERT follows a SELECT for its key")};
  change.summary =
      fmt::format("insert into {} without the check before it, and leave it to the unique key",
                  changed_tables(scenario, change.scenario));
  change.standing = Standing::direct;
  change.notes = {"if the INSERT gets error 1062, run your code for \"the row exists already\""};
  return change;
}

Change upsert(const Scenario& scenario) {
  Change change{merge_each(scenario, as_upsert, "no INSERT follows a SELECT or DELETE of its key")};
  change.summary = fmt::format(
      "write to {} with one INSERT ... ON DUPLICATE KEY UPDATE, without a locking search or DELETE "
      "before it",
      changed_tables(scenario, change.scenario));
  const Steps added = new_steps(scenario, change.scenario);
  // If it was an upsert already, the code made some other use of what it read.
  if (added.empty()) change.standing = Standing::changes_meaning;
  if (std::ranges::any_of(
          added, [](const ParsedStep& step) { return step.step.kind == StepKind::require; })) {
    change.notes = {
        "the count must be of changed rows. Connector/J (without useAffectedRows=true), Rails and "
        "Django count found rows, and give 1 for a row that was there"};
  }
  return change;
}

Change unique_key(const Scenario& scenario) {
  const Steps steps = all_steps(scenario);
  for (const ParsedStep& insert : steps) {
    const auto check = std::ranges::find_if(steps, [&](const ParsedStep& step) {
      return insert.is(sql::Verb::insert) && !step.locks() && looks_for(step, insert);
    });
    Change change{.scenario = scenario, .standing = Standing::direct};
    Table* table = check != steps.end() ? find_table(change.scenario, insert.table) : nullptr;
    if (table == nullptr || table->unique_key_within(check->where_columns) != nullptr) continue;
    if (may_have_several_rows(*table, check->where_columns, steps, insert))
      throw DoesNotFit(fmt::format("several rows of {} may have what is checked", table->name));
    Index index{.name = "added_unique", .unique = true};
    for (const std::string& name : check->where_columns)
      index.parts.push_back({table->column(name) != nullptr ? table->column(name)->name : name});
    table->indexes.push_back(std::move(index));
    change.summary =
        fmt::format("give {} a unique key on {}, and take error 1062 for \"it was there\"",
                    name_in_sql(table->name), key_name(check->where_columns, scenario));
    return change;
  }
  throw DoesNotFit("no INSERT follows a plain check for a key that is not unique");
}

}  // namespace unknot::remedy
