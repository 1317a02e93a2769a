#include "remedy/prediction.hpp"

#include "sql/binder.hpp"

namespace unknot::remedy {
namespace {

/// A statement whose list is empty locks nothing.
void fill_in(sql::Statement& statement, const Lists& lists) {
  bool is_empty = false;
  const std::vector<const sql::Expression*> required = sql::conjuncts_of(statement.query.where);
  sql::rewrite(statement, {.expression = [&](sql::Expression& condition) {
                 if (!condition.is(sql::Operator::in)) return;
                 const auto list = lists.find(condition.operands.back().name);
                 if (list == lists.end()) return;
                 condition.operands.pop_back();
                 for (const sql::Row& row : list->second)
                   condition.operands.push_back(tuple_of(row));
                 if (condition.operands.size() > 1) return;
                 is_empty |= has(required, &condition);
                 condition = sql::literal({sql::Value::Kind::number, "0"});
               }});
  if (std::optional<sql::Expression>& where = statement.query.where;
      where && where->is(sql::Operator::or_)) {
    std::erase(where->operands, sql::literal({sql::Value::Kind::number, "0"}));
    if (where->operands.size() == 1) where = sql::Expression(where->operands[0]);
  }
  if (is_empty) statement = {};
}

std::vector<const Table*> locked_by(const locking::Plan& plan) {
  std::vector<const Table*> tables;
  for (const locking::Access& access : plan.accesses) {
    if (access.definition != nullptr && access.locks()) add_once(tables, access.definition);
  }
  return tables;
}

}  // namespace

const sql::TableRef* source_of(const locking::Plan& plan, const locking::Access& access) {
  for (const sql::TableRef* table : sql::flattened(plan.tree().query.from)) {
    if (table->id == access.source && access.is_in_text() && table->definition != nullptr)
      return table;
  }
  return nullptr;
}

std::vector<sql::Statement> statements_for(ParsedStep step, Lists& lists,
                                           const workload::Simulation& simulation) {
  std::vector<sql::Statement> statements;
  fill_in(step.statement, lists);
  if (step.step.kind == StepKind::collect && step.is(sql::Verb::select)) {
    const std::vector<sql::Row> keys = simulation.rows_found(step.statement);
    append(lists[step.statement.query.into.at(0)], keys);
    // SKIP LOCKED gives only rows that it has got, so a write of those waits for none of them.
    for (const sql::Row& key : step.locks() ? keys : std::vector<sql::Row>())
      statements.push_back(select_of(step.table, key, sql::ReadLock::exclusive));
  }
  if (step.step.kind == StepKind::sql || step.locks())
    statements.push_back(std::move(step.statement));
  return statements;
}

Prediction::Prediction(const Scenario& scenario) : Prediction(scenario, catalog_of(scenario)) {}

Prediction::Prediction(const Scenario& scenario, sql::Catalog catalog)
    : scenario_(scenario),
      catalog_(std::move(catalog)),
      session_{scenario.isolation, scenario.server.value_or(scenario.provenance.version)} {}

locking::Plan Prediction::plan(const ParsedStep& step) const {
  return locking::plan_locks(step.statement, catalog_, session_);
}

const workload::Simulation& Prediction::simulation() const {
  if (!simulation_) simulation_.emplace(catalog_, session_, scenario_.rows, scenario_.indexes);
  return *simulation_;
}

workload::Script Prediction::script_of(const TransactionSteps& transaction) const {
  workload::Script script;
  Lists lists;
  for (ParsedStep& step : parse_steps(transaction)) {
    if (step.step.kind == StepKind::lock) script.mutexes.push_back(step.step.text);
    append(script.statements, statements_for(std::move(step), lists, simulation()));
  }
  return script;
}

Outlook Prediction::outlook_for(const std::vector<Actor>& actors) const {
  std::vector<workload::Script> scripts;
  for (const Actor& actor : actors) {
    for (const TransactionSteps& transaction : actor.transactions) {
      scripts.push_back(script_of(transaction));
      scripts.back().runner = actor.lane.empty() ? actor.name : "lane " + actor.lane;
    }
  }
  workload::Forecast forecast = simulation().forecast(scripts);
  Outlook outlook{forecast.answer, std::move(forecast.doubt), !forecast.witness.empty()};
  for (const workload::Stall& stall : forecast.witness) {
    if (stall.table == nullptr) continue;
    add_once(outlook.awaited, stall.table);
    const sql::Statement& waiting = scripts[stall.script].statements[stall.statement];
    for (const Table* table : locked_by(locking::plan_locks(waiting, catalog_, session_)))
      add_once(outlook.reached, table);
  }
  return outlook;
}

}  // namespace unknot::remedy
