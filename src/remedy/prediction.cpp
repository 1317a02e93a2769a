#include "remedy/prediction.hpp"

#include <map>

#include "sql/names.hpp"

namespace unknot::remedy {
namespace {

using Lists = std::map<std::string, std::vector<sql::Row>>;

/// A statement whose list is empty locks nothing.
void fill_in(sql::Statement& statement, const Lists& lists) {
  sql::rewrite(statement, {.expression = [&](sql::Expression& condition) {
                 if (!condition.is(sql::Operator::in)) return;
                 const auto list = lists.find(condition.operands.back().name);
                 if (list == lists.end()) return;
                 condition.operands.pop_back();
                 for (const sql::Row& row : list->second)
                   condition.operands.push_back(tuple_of(row));
                 if (condition.operands.size() == 1) statement.verb = sql::Verb::other;
               }});
  if (statement.verb == sql::Verb::other) statement = {};
}

std::vector<const Table*> locked_by(const locking::Plan& plan) {
  std::vector<const Table*> tables;
  for (const locking::Access& access : plan.accesses) {
    if (access.definition != nullptr && (access.mode || access.action != locking::Action::read))
      add_once(tables, access.definition);
  }
  return tables;
}

}  // namespace

const sql::TableRef* PlannedStep::source_of(const locking::Access& access) const {
  for (const sql::TableRef* table : sql::flattened(tree.query.from)) {
    if (table->id == access.source && access.is_in_text() && table->definition != nullptr)
      return table;
  }
  return nullptr;
}

Prediction::Prediction(const Scenario& scenario)
    : scenario_(scenario),
      schema_{scenario.tables, scenario.triggers},
      session_{scenario.isolation, scenario.server.value_or(scenario.provenance.version)} {
  for (Table& table : schema_.tables) table.schema.clear();
  for (Trigger& trigger : schema_.triggers) trigger.schema.clear();
}

PlannedStep Prediction::plan(const ParsedStep& step) const {
  PlannedStep planned{step.statement, locking::plan_locks(step.statement, schema_, session_)};
  sql::resolve_names(planned.tree, schema_);
  return planned;
}

bool Prediction::is_contested(const Table* table) const {
  if (contested_) return has(*contested_, table);
  contested_.emplace();
  std::map<const Table*, const Actor*> first_users;
  for (const Actor& actor : scenario_.actors) {
    for (const ParsedStep& step : all_steps({.actors = {actor}})) {
      for (const Table* locked : locked_by(plan(step).plan)) {
        if (first_users.try_emplace(locked, &actor).first->second != &actor)
          add_once(*contested_, locked);
      }
    }
  }
  return has(*contested_, table);
}

const locking::Simulation& Prediction::simulation() const {
  if (!simulation_) simulation_.emplace(schema_, session_, scenario_.rows, scenario_.indexes);
  return *simulation_;
}

locking::Program Prediction::program_of(const TransactionSteps& transaction) const {
  locking::Program program;
  Lists lists;
  for (ParsedStep& step : parse_steps(transaction)) {
    if (step.step.kind == StepKind::lock) program.mutexes.push_back(step.step.text);
    fill_in(step.statement, lists);
    if (step.step.kind == StepKind::collect)
      append(lists[step.statement.query.into.at(0)], simulation().rows_found(step.statement));
    if (step.step.kind == StepKind::sql || step.locks())
      program.statements.push_back(std::move(step.statement));
  }
  return program;
}

std::optional<Prediction::Cycle> Prediction::cycle_of(const std::vector<Actor>& actors) const {
  std::vector<locking::Program> programs;
  for (const Actor& actor : actors) {
    for (const TransactionSteps& transaction : actor.transactions) {
      programs.push_back(program_of(transaction));
      programs.back().runner = actor.lane.empty() ? actor.name : "lane " + actor.lane;
    }
  }
  const std::vector<locking::Wait> waits = simulation().find_cycle(programs);
  if (waits.empty()) return std::nullopt;
  Cycle cycle;
  for (const locking::Wait& wait : waits) {
    if (wait.table == nullptr) continue;
    add_once(cycle.awaited, wait.table);
    const sql::Statement& waiting = programs[wait.program].statements[wait.statement];
    for (const Table* table : locked_by(locking::plan_locks(waiting, schema_, session_)))
      add_once(cycle.reached, table);
  }
  return cycle;
}

}  // namespace unknot::remedy
