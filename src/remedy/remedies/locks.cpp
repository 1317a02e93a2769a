// The remedies that add a lock, or a version in its place.

#include <fmt/core.h>

#include <map>
#include <set>

#include "model/text.hpp"
#include "remedy/naming.hpp"
#include "remedy/prediction.hpp"
#include "remedy/remedies/remedies.hpp"
#include "sql/ddl.hpp"

namespace unknot::remedy {
namespace {

/// `column = @variable`
sql::Expression holds(const std::string& column, const std::string& variable) {
  return sql::operation(sql::Operator::equal, {sql::column(column), sql::variable(variable)});
}

Steps reads_by_unique_keys(const locking::Access& access) {
  Steps reads;
  for (const Index& index : access.definition->indexes) {
    const auto keys = locking::restricted_to(access.filter, index.columns());
    for (const sql::Row& key : locking::rows_of(index.unique ? keys : locking::KeyRanges(), 100)) {
      ParsedStep read(select_of(access.definition->name, key));
      if (key.size() == index.parts.size() && read.keyed()) reads.push_back(std::move(read));
    }
  }
  return reads;
}

/// A read of each row that `step` names by a key: itself, or through a trigger or a foreign key.
Steps rows_named_by(const ParsedStep& step, const Prediction& prediction, bool only_changed) {
  Steps reads;
  if (step.keyed() && (!only_changed || step.statement.writes())) {
    sql::Row key = step.equalities;
    const std::vector<std::string> columns = identifying_columns({step});
    std::erase_if(key, [&](const sql::Binding& cell) { return !has(columns, cell.column); });
    reads.emplace_back(step.statement.query.limit && step.statement.writes()
                           ? read_of(step.statement)
                           : select_of(step.table, key));
  }
  const locking::Plan plan = prediction.plan(step);
  for (const locking::Access& access : plan.accesses) {
    const bool changes =
        access.action == locking::Action::update || access.action == locking::Action::remove;
    const bool locks = access.mode || access.action == locking::Action::insert;
    const bool is_listed = step.keyed() && access.is_in_text();
    if (access.definition != nullptr && !is_listed && (changes || (locks && !only_changed)))
      append(reads, reads_by_unique_keys(access));
  }
  return reads;
}

/// A row that is read is locked by that read. Any other is locked before everything else, since a
/// foreign-key check could otherwise get to it first.
void lock_first(Steps& steps, const Prediction& prediction) {
  Steps first;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const ParsedStep step = steps[at];
    for (ParsedStep& row : rows_named_by(step, prediction, true)) {
      const auto same_row = [&](const ParsedStep& other) { return other.same_row(row); };
      const auto earliest = std::ranges::find_if(steps, same_row);
      if (earliest != steps.end() && earliest->is(sql::Verb::select)) {
        if (sql::read_lock_of(earliest->statement) == sql::ReadLock::exclusive) continue;
        set_lock(earliest->statement, sql::ReadLock::exclusive);
        *earliest = ParsedStep(earliest->statement);
      } else if (std::ranges::none_of(first, same_row) && !step.statement.upsert &&
                 source_of_key(steps, at) == nullptr) {
        set_lock(row.statement, sql::ReadLock::exclusive);
        first.emplace_back(row.statement);
      }
    }
  }
  steps.insert(steps.begin(), first.begin(), first.end());
}

void compare_and_set(Steps& steps, const std::string& column) {
  Steps guarded;
  std::set<std::string> updated;  // A second update of a row needs a version read after the first.
  for (const ParsedStep& step : steps) {
    guarded.push_back(step);
    if (!step.keyed() || !step.is(sql::Verb::update)) continue;
    const std::string variable = fmt::format("@version_{}", guarded.size());
    const auto read_at = updated.insert(step.row_name()).second
                             ? read_before(guarded, guarded.size() - 1)
                             : std::nullopt;
    sql::Statement read =
        read_at ? guarded[*read_at].statement : read_of(step.statement, sql::ReadLock::none);
    set_lock(read, sql::ReadLock::none);
    select_column(read, column, variable);
    guarded.pop_back();
    if (read_at) {
      guarded[*read_at] = ParsedStep(read);
    } else {
      guarded.emplace_back(to_sql(read));
    }
    sql::Statement write = step.statement;
    write.assignments.push_back(
        {sql::column(column),
         sql::operation(sql::Operator::plus,
                        {sql::column(column), sql::literal({sql::Value::Kind::number, "1"})})});
    sql::add_condition(write.query.where, holds(column, variable));
    guarded.emplace_back(to_sql(write));
    guarded.emplace_back(
        Step{StepKind::retry_unless, fmt::format("ROW_COUNT() > 0 OR {} IS NULL", variable)});
  }
  steps = std::move(guarded);
}

}  // namespace

Change pessimistic_lock(const Scenario& scenario) {
  const Prediction prediction(scenario);
  Change change{if_changed(
      rewrite_transactions(scenario, [&](Steps& steps) { lock_first(steps, prediction); }),
      scenario, "no existing row is changed by its key without being locked first")};
  change.summary = fmt::format(
      "lock each existing row of {} with FOR UPDATE, before anything reads or shares it",
      changed_tables(scenario, change.scenario));
  const bool adds_nothing = all_steps(scenario).size() == all_steps(change.scenario).size();
  if (adds_nothing) change.standing = Standing::direct;
  // It locks no gap, so there it helps only while both sides happen to share some other row.
  if (scenario.pattern == Pattern::gap_insert) change.standing = Standing::outside;
  return change;
}

Change optimistic_lock(const Scenario& scenario) {
  Column version = sql::make_column("version", "int");
  version.nullable = false;
  version.default_value.emplace("0");
  while (std::ranges::any_of(
      scenario.tables, [&](const Table& table) { return table.column(version.name) != nullptr; })) {
    version.name = fmt::format("lock_{}", version.name);
  }
  Scenario changed =
      rewrite_transactions(scenario, [&](Steps& steps) { compare_and_set(steps, version.name); });
  for (const ParsedStep& step : all_steps(scenario)) {
    Table* table =
        step.keyed() && step.is(sql::Verb::update) ? find_table(changed, step.table) : nullptr;
    if (table == nullptr || table->column(version.name) != nullptr) continue;
    for (std::string& insert : changed.rows) {
      if (ParsedStep(insert).uses(table->name)) insert = with_column_names(insert, *table);
    }
    table->columns.push_back(version);
  }
  Change change{
      if_changed(std::move(changed), scenario,
                 "no existing row is updated by its key, so there is no version to compare")};
  change.summary = fmt::format("give {} a version column, read without a lock, and compare and set",
                               changed_tables(scenario, change.scenario));
  return change;
}

Change redis_lock(const Scenario& scenario) {
  const Prediction prediction(scenario);
  Change change{.scenario = scenario, .standing = Standing::outside, .serialises_by_key = true};
  std::map<std::string, const Actor*> takers;
  std::vector<std::string> shared;
  for (Actor& actor : change.scenario.actors) {
    std::set<std::string> names;
    for (const ParsedStep& step : all_steps({.actors = {actor}})) {
      for (const ParsedStep& row : rows_named_by(step, prediction, false)) {
        names.insert(row.row_name());
        if (takers.try_emplace(row.row_name(), &actor).first->second != &actor)
          add_once(shared, concat({name_in_sql(row.table), " ",
                                   key_name(identifying_columns({row}), scenario)}));
      }
    }
    TransactionSteps locks;
    for (const std::string& name : names) locks.push_back({StepKind::lock, "lock:" + name});
    actor.transactions[0].insert(actor.transactions[0].begin(), locks.begin(), locks.end());
  }
  if (shared.empty()) throw DoesNotFit("the transactions name no key that they share");
  change.summary = fmt::format(
      "take a Redis lock for each {}, in sorted order, before the transaction, and keep it until "
      "after the commit",
      listed(shared));
  return change;
}

}  // namespace unknot::remedy
