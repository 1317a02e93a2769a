// The remedies that add a lock, or a version in its place.

#include <fmt/core.h>

#include <set>

#include "model/text.hpp"
#include "remedy/remedies/remedies.hpp"
#include "sql/ddl.hpp"

namespace unknot::remedy {
namespace {

bool changes_a_row(const ParsedStep& step) {
  return step.keyed() && (step.is(sql::Verb::update) || step.is(sql::Verb::remove));
}

/// `column = @variable`
sql::Expression holds(const std::string& column, const std::string& variable) {
  return sql::operation(sql::Operator::equal, {sql::column(column), sql::variable(variable)});
}

/// Finds the row without a lock and then locks it by its primary key, as everyone else does.
Steps lock_by_primary_key(const sql::Statement& write, const Index& primary) {
  sql::Statement find = read_of(write, sql::ReadLock::none);
  sql::Statement lock = read_of(write, sql::ReadLock::exclusive);
  lock.query.where.reset();
  for (const std::string& column : primary.columns()) {
    const std::string variable = fmt::format("@key_{}", find.query.into.size() + 1);
    select_column(find, column, variable);
    sql::add_condition(lock.query.where, holds(column, variable));
  }
  return {ParsedStep(find), ParsedStep(lock)};
}

Steps lock_for(const ParsedStep& write, const Scenario& scenario) {
  const Schema schema{scenario.tables};
  const Table* table = schema.table(write.table);
  const Index* primary = table != nullptr ? table->clustered_index() : nullptr;
  if (scenario.pattern == Pattern::index_order && primary != nullptr &&
      !has(write.where_columns, lowered(primary->parts[0].column))) {
    return lock_by_primary_key(write.statement, *primary);
  }
  return {ParsedStep(read_of(write.statement, sql::ReadLock::exclusive))};
}

/// A row that is read is locked by that read. Any other is locked before everything else, since a
/// foreign-key check could otherwise get to it first.
void lock_first(Steps& steps, const Scenario& scenario) {
  Steps first;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (!changes_a_row(steps[at])) continue;
    const auto same_row = [&](const ParsedStep& other) { return other.same_row(steps[at]); };
    ParsedStep& earliest = *std::ranges::find_if(steps, same_row);
    if (earliest.is(sql::Verb::select)) {
      if (sql::read_lock_of(earliest.statement) == sql::ReadLock::exclusive) continue;
      set_lock(earliest.statement, sql::ReadLock::exclusive);
      earliest = ParsedStep(earliest.statement);
    } else if (std::ranges::none_of(first, same_row)) {
      std::ranges::copy(lock_for(steps[at], scenario), std::back_inserter(first));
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

/// The row that a step names or, for an insert, each unique key that it fills.
std::vector<std::string> lock_names(const ParsedStep& step, const Schema& schema) {
  if (step.keyed()) return {step.row_name()};
  const Table* table = schema.table(step.table);
  std::vector<std::string> names;
  for (const Index& index :
       table != nullptr && step.statement.inserts() ? table->indexes : std::vector<Index>()) {
    sql::Row key;
    for (const std::string& column : index.columns()) {
      for (const sql::Value& value : values_for(step, {lowered(column)}))
        key.push_back({lowered(column), value});
    }
    if (!index.unique || key.size() != index.parts.size()) continue;
    names.push_back(ParsedStep(select_of(step.table, key)).row_name());
  }
  return names;
}

}  // namespace

Advice describe_pessimistic_lock(const Subject& subject) {
  return {
      .summary =
          fmt::format("lock the {} row exclusively first, and by the same index in every code path",
                      subject.table),
      .cost =
          "work on one row is serial from the first statement on; it does not change the order in "
          "which several rows are locked",
      .sql = fmt::format(
          "BEGIN;\nSELECT * FROM {} WHERE {} FOR UPDATE;  -- first; never FOR SHARE\n{};\nCOMMIT;",
          subject.table, subject.key_condition(), subject.write)};
}

Scenario apply_pessimistic_lock(const Scenario& scenario) {
  return if_changed(
      rewrite_transactions(scenario, [&](Steps& steps) { lock_first(steps, scenario); }), scenario,
      "no existing row is changed by its key without being locked first");
}

Advice describe_optimistic_lock(const Subject& subject) {
  return {
      .summary = fmt::format("give {} a version column, read without a lock, and compare and set",
                             subject.table),
      .cost = "each conflict runs the transaction again, which on a hot row is most of them",
      .sql = fmt::format("ALTER TABLE {0} ADD COLUMN version INT NOT NULL DEFAULT 0;\n"
                         "SELECT {1}, version FROM {0} WHERE {2};\n"
                         "UPDATE {0} SET {1} = ?, version = version + 1\n"
                         "WHERE {2} AND version = ?;  -- 0 rows affected: ROLLBACK and start again",
                         subject.table, subject.counter, subject.key_condition())};
}

Scenario apply_optimistic_lock(const Scenario& scenario) {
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
  return if_changed(std::move(changed), scenario,
                    "no existing row is updated by its key, so there is no version to compare");
}

Advice describe_redis_lock(const Subject& subject) {
  return {.summary = fmt::format("take a Redis lock for each {}, in sorted order, before the "
                                 "transaction, and keep it until after the commit",
                                 subject.key_name()),
          .cost =
              "a round trip for each key, and a lock can expire under a slow transaction; taken "
              "unsorted, the locks deadlock where nothing detects it",
          .java = fmt::format(
              "List<RLock> locks = items.stream().map(Item::{0}).distinct().sorted()\n"
              "    .map({0} -> redisson.getLock(\"lock:\" + {0})).toList();\n"
              "locks.forEach(RLock::lock);\n"
              "try {{ transactionTemplate.executeWithoutResult(tx -> handle(items)); }}\n"
              "finally {{ locks.forEach(RLock::unlock); }}",
              subject.key_variable())};
}

Scenario apply_redis_lock(const Scenario& scenario) {
  const Schema schema{scenario.tables};
  Scenario locked = scenario;
  for (Actor& actor : locked.actors) {
    std::set<std::string> names;
    for (const ParsedStep& step : all_steps({.actors = {actor}})) {
      for (const std::string& name : lock_names(step, schema)) names.insert(name);
    }
    TransactionSteps locks;
    for (const std::string& name : names) locks.push_back({StepKind::lock, "lock:" + name});
    actor.transactions[0].insert(actor.transactions[0].begin(), locks.begin(), locks.end());
  }
  return if_changed(std::move(locked), scenario, "the statements name no key to lock");
}

}  // namespace unknot::remedy
