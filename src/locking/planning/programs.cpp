// Triggers, functions and procedures are inlined: their statements are planned like any other, with
// what is known of their parameters, their variables, NEW and OLD.

#include <utility>

#include "locking/planning/planner.hpp"
#include "sql/evaluator.hpp"
#include "sql/printer.hpp"

namespace unknot::locking {
namespace {

using sql::BodyStep;
using sql::Expression;

/// With more, a trigger's body is planned once for all of them.
constexpr std::size_t max_rows = 20;

/// Routines that call each other twice have no end of steps, even if they come to no table.
constexpr std::size_t max_steps = 20'000;

std::string_view event_of(const RowChange& change) {
  if (change.before.empty()) return "INSERT";
  return change.after.empty() ? "DELETE" : "UPDATE";
}

/// What NEW.column or OLD.column is, in a trigger that `access` fires.
sql::Value value_in_row(const Expression& name, const RowChange& change, const Access& access) {
  const bool as_before = equal_ignoring_case(name.qualifier, "old") ||
                         (!change.before.empty() && !has_name(change.columns, name.name));
  const KeyRanges& rows = as_before ? change.before : change.after;
  const Comparison* given = rows.size() == 1 ? equality_on(rows[0], name.name) : nullptr;
  const bool is_one = given != nullptr && given->values.size() == 1;
  if (is_one && given->values[0].known()) return given->values[0];
  sql::Value value = value_from(access, lowered(name.name), as_before ? "OLD" : "NEW");
  if (!as_before && !change.before.empty())
    value.expression = is_one ? given->values[0].expression : nullptr;
  return value;
}

/// What a variable holds once it is given `value`. `SET n = n + n` doubles its expression each
/// time, so a large one is forgotten.
sql::Value held_by(const std::string& name, const Expression& value) {
  constexpr std::size_t max_parts = 40;
  if (value.is(Expression::Kind::literal)) return value.value;
  std::size_t parts = 0;
  bool has_own_values = false;
  sql::for_each_part(value, [&](const Expression& part) {
    ++parts;
    has_own_values |= part.value.slot >= 0;
  });
  if (sql::Value constant = sql::evaluate(value); constant.known() && !has_own_values)
    return constant;
  return parts <= max_parts ? sql::unknown_value(value, name) : sql::Value{.text = name};
}

/// Those that `statement` may change.
std::vector<std::string> variables_set_by(const sql::Statement& statement) {
  std::vector<std::string> names;
  for (const std::string& name : statement.query.into)
    names.push_back(lowered(replace_all(name, "`", "")));
  for (std::size_t i = 0; !statement.writes() && i < statement.assignments.size(); ++i) {
    const auto& [target, value] = statement.assignments[i];
    names.push_back(target.qualifier.empty() ? lowered(target.name) : "");
    if (statement.command != sql::Command::call || value.routine == nullptr) continue;
    const std::vector<Routine::Parameter>& parameters = value.routine->routine->parameters;
    for (std::size_t j = 0; j < std::min(parameters.size(), value.operands.size()); ++j) {
      if (parameters[j].is_out) names.push_back(value.operands[j].name);
    }
  }
  return names;
}

void forget_what_is_set(const BodyStep& step, std::map<std::string, sql::Value>& variables) {
  sql::for_each_step(step, [&](const BodyStep& inner) {
    for (const std::string& name :
         inner.statement ? variables_set_by(*inner.statement) : inner.variables)
      variables.erase(lowered(name));
  });
}

Branching unless(const Branching& taken) {
  const Expression is_taken{
      .kind = Expression::Kind::call,
      .name = "IF",
      .operands = {*taken.condition, sql::literal({sql::Value::Kind::number, "0"}),
                   sql::literal({sql::Value::Kind::number, "1"})}};
  return {concat({"not (", taken.text, ")"}), std::make_shared<const Expression>(is_taken),
          taken.condition};
}

bool leaves_the_block(const BodyStep& step) {
  return step.kind == BodyStep::Kind::exit || step.kind == BodyStep::Kind::jump;
}

}  // namespace

sql::Value value_from(const Access& access, const std::string& column, std::string_view label) {
  Expression name = sql::column(column);
  name.source = access.source;
  return sql::unknown_value(std::move(name), concat({label, ".", sql::readable_name(column)}));
}

void Planner::add_triggers(const RowChange& change, bool before) {
  const Table* table = plan_.accesses[change.access].definition;
  if (table == nullptr) return;
  const std::optional<std::size_t> outer = std::exchange(cause_, change.access);
  for (const sql::Program* program : catalog().triggers_of(*table)) {
    if (is_past_a_limit(program == nullptr)) break;
    if (program->trigger->before != before || program->trigger->event != event_of(change)) continue;
    if (change.when == When::duplicate) branches_.push_back({"the key exists"});
    const bool row_by_row = change.before.empty() && change.after.size() <= max_rows;
    for (std::size_t i = 0; i < (row_by_row ? change.after.size() : 1); ++i) {
      const RowChange row =
          row_by_row ? RowChange{.access = change.access, .after = {change.after[i]}} : change;
      add_program({.program = program, .row = &row});
    }
    if (change.when == When::duplicate) branches_.pop_back();
  }
  cause_ = outer;
}

void Planner::add_call(const Expression& call) {
  const Routine& routine = *call.routine->routine;
  Frame frame{.program = call.routine};
  for (std::size_t i = 0; i < std::min(routine.parameters.size(), call.operands.size()); ++i) {
    const Routine::Parameter& parameter = routine.parameters[i];
    if (parameter.is_in)
      frame.variables[lowered(parameter.name)] = held_by(parameter.name, call.operands[i]);
  }
  const bool is_outermost = std::ranges::none_of(programs_, [](const sql::Program* running) {
    return running->trigger != nullptr || running->routine->is_function();
  });
  const bool outer = in_a_select_;
  if (is_outermost) in_a_select_ = routine.is_function() && statement_->verb == sql::Verb::select;
  add_program(std::move(frame));
  in_a_select_ = outer;
}

void Planner::add_program(Frame frame) {
  const sql::Program& program = *frame.program;
  if (has(programs_, &program)) {
    // A server refuses that of a trigger or a function.
    if (program.kind() == "procedure")
      note_opaque(concat({"procedure ", program.name(), " calls itself"}));
    return;
  }
  if (!program.problem.empty())
    note_opaque(concat({"in ", program.kind(), " ", program.name(), ", ", program.problem}));
  add_once(plan_.programs, &program);
  programs_.push_back(&program);
  frame.outer_branches = branches_.size();
  add_step(program.body, frame);
  branches_.resize(frame.outer_branches);
  programs_.pop_back();
}

void Planner::add_step(const BodyStep& step, Frame& frame) {
  using enum BodyStep::Kind;
  if (frame.has_returned || is_past_a_limit(++steps_ > max_steps)) return;
  const Expression value = step.value && step.kind != loop
                               ? add_inner(*step.value, frame)
                               : sql::literal({sql::Value::Kind::null, "NULL"});
  switch (step.kind) {
    case statement: add_inner(*step.statement, frame); break;
    case block: add_steps(step.branches[0].steps, frame); break;
    case choice: add_choice(step, frame); break;
    case loop: add_loop(step, frame); break;
    case cursor: frame.cursors[lowered(step.variables[0])] = &*step.statement; break;
    case declaration:
      for (const std::string& name : step.variables)
        frame.variables[lowered(name)] = held_by(name, value);
      break;
    case exit: frame.has_returned = step.value && branches_.size() == frame.outer_branches; break;
    case other:
      forget_what_is_set(step, frame.variables);
      if (const auto opened = frame.cursors.find(lowered(step.label));
          opened != frame.cursors.end())
        add_inner(*opened->second, frame);
      break;
    case jump:
      frame.has_returned = !step.label.empty() && branches_.size() == frame.outer_branches &&
                           equal_ignoring_case(step.label, frame.program->body.label) &&
                           frame.program->body.kind == block;
      break;
    case handler: break;
  }
}

/// A handler may run after any of them, and is planned last.
void Planner::add_steps(const std::vector<BodyStep>& steps, Frame& frame) {
  std::vector<const BodyStep*> handlers;
  for (const BodyStep& step : steps) {
    if (step.kind == BodyStep::Kind::handler) handlers.push_back(&step);
    for (const BodyStep* handler : handlers) forget_what_is_set(*handler, frame.variables);
    add_step(step, frame);
  }
  for (const BodyStep* handler : handlers) {
    const std::size_t outer = branches_.size();
    Frame own = frame;
    own.has_returned = false;
    branches_.push_back({"a statement fails"});
    add_step(handler->branches[0].steps[0], own);
    branches_.resize(outer);
  }
}

/// After `IF c THEN RETURN; END IF`, the rest of the body is under "not (c)".
void Planner::add_choice(const BodyStep& choice, Frame& frame) {
  const std::size_t outer = branches_.size();
  std::vector<Branching> for_the_rest;
  for (const BodyStep::Branch& branch : choice.branches) {
    const Expression condition = branch.condition ? add_inner(*branch.condition, frame)
                                                  : sql::literal({sql::Value::Kind::number, "1"});
    sql::for_each_part(condition, [this](const Expression& part) {
      plan_.depends_on_values |= part.value.slot >= 0;
    });
    const std::optional<bool> is_taken = sql::truth_of(condition);
    if (is_taken == false) continue;
    if (is_taken && branches_.size() == outer) {
      add_steps(branch.steps, frame);
      return;
    }

    const std::size_t depth = branches_.size();
    const Branching own{branch.condition ? sql::to_sql(*branch.condition) : "",
                        std::make_shared<const Expression>(condition)};
    if (!is_taken) branches_.push_back(own);
    Frame inner = frame;
    add_steps(branch.steps, inner);
    branches_.resize(depth);
    if (is_taken) break;
    branches_.push_back(unless(own));
    if (depth == outer && std::ranges::any_of(branch.steps, leaves_the_block))
      for_the_rest.push_back(branches_.back());
  }
  branches_.resize(outer);
  append(branches_, std::move(for_the_rest));
  forget_what_is_set(choice, frame.variables);
}

/// One turn shows what all of them lock.
void Planner::add_loop(const BodyStep& loop, Frame& frame) {
  const std::size_t outer = branches_.size();
  const BodyStep::Branch& turn = loop.branches[0];
  forget_what_is_set(loop, frame.variables);
  if (turn.condition) {
    add_inner(*turn.condition, frame);
    branches_.push_back({sql::to_sql(*turn.condition)});
  }
  add_steps(turn.steps, frame);
  if (loop.value) add_inner(*loop.value, frame);
  branches_.resize(outer);
  forget_what_is_set(loop, frame.variables);
}

void Planner::add_inner(sql::Statement statement, Frame& frame) {
  using enum sql::Command;
  const sql::Command command = statement.command;
  if ((command == begin || command == commit || command == rollback || command == ddl) &&
      branches_.empty())
    plan_.boundaries.push_back(
        {plan_.accesses.size(), command == begin || statement.chains == true});

  const std::vector<std::string> names = variables_set_by(statement);
  fill_in(statement, frame);
  add_statement(statement);
  for (const std::string& name : names) frame.variables.erase(name);
  const std::vector<sql::SelectItem>& items = statement.query.items;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (command == set)
      frame.variables[names[i]] = held_by(names[i], statement.assignments[i].value);
    if (items.size() == names.size() && items[i].expression.is(Expression::Kind::column))
      frame.variables[names[i]] = held_by(names[i], items[i].expression);
  }
}

/// Returns it with the values at hand.
Expression Planner::add_inner(const Expression& expression, const Frame& frame) {
  sql::Statement statement = sql::evaluation_of(expression);
  fill_in(statement, frame);
  add_statement(statement);
  return std::move(statement.assignments[0].value);
}

/// Its tables get numbers that no others in the plan have, so that a value can say whose it is.
void Planner::fill_in(sql::Statement& statement, const Frame& frame) {
  const int first = next_source_;
  const auto fill = [&](Expression& name) {
    const bool is_of_the_row = frame.row != nullptr && name.is(Expression::Kind::column) &&
                               name.source < 0 && has_name({"new", "old"}, name.qualifier);
    if (is_of_the_row) {
      name = sql::literal(value_in_row(name, *frame.row, plan_.accesses[frame.row->access]));
    } else if (name.is(Expression::Kind::variable) && !name.name.starts_with('@')) {
      const auto known = frame.variables.find(name.name);
      name = sql::literal(known != frame.variables.end() ? known->second
                                                         : sql::Value{.text = name.name});
    } else if (name.source >= 0) {
      name.source += first;
    }
    plan_.depends_on_values |= name.is(sql::Operator::like) && !frame.variables.empty();
  };
  sql::rewrite(statement, {.expression = fill, .table = [&](sql::TableRef& table) {
                             if (table.id >= 0) table.id += first;
                             next_source_ = std::max(next_source_, table.id + 1);
                           }});
}

}  // namespace unknot::locking
