// A trigger's statements are planned like any other, with what is known of NEW and OLD.

#include <utility>

#include "locking/planning/planner.hpp"
#include "sql/collation.hpp"
#include "sql/parser.hpp"

namespace unknot::locking {
namespace {

using sql::Expression;
using sql::Operator;

/// With more, the body is planned once for all of them.
constexpr std::size_t max_rows = 20;

std::string_view event_of(const Change& change) {
  if (change.before.empty()) return "INSERT";
  return change.after.empty() ? "DELETE" : "UPDATE";
}

/// The one value that all of `rows` have there.
std::optional<sql::Value> value_in(const KeyRanges& rows, std::string_view column) {
  const Comparison* equality = rows.size() == 1 ? equality_on(rows[0], column) : nullptr;
  if (equality == nullptr || equality->values.size() != 1) return std::nullopt;
  return equality->values[0];
}

void fill_in(Expression& name, const Change& change) {
  name.value.slot = -1;  // A literal of the body is none of the statement's.
  const bool is_new = equal_ignoring_case(name.qualifier, "new");
  if (!name.is(Expression::Kind::column) ||
      (!is_new && !equal_ignoring_case(name.qualifier, "old")))
    return;
  const bool as_before =
      !is_new || (!change.before.empty() && !has_name(change.columns, name.name));
  const sql::Value unknown{sql::Value::Kind::unknown,
                           (as_before ? "OLD." : "NEW.") + sql::readable_name(lowered(name.name))};
  const auto value = value_in(as_before ? change.before : change.after, name.name);
  name = sql::literal(value && value->known() ? *value : unknown);
}

/// Nothing, where it takes the rows to tell. `OLD.n = OLD.n` needs none.
std::optional<bool> truth_of(const Expression& condition, bool& by_values) {
  const std::vector<Expression>& operands = condition.operands;
  if (condition.is(Operator::and_) || condition.is(Operator::or_)) {
    const bool decisive = condition.is(Operator::or_);
    std::optional<bool> truth = !decisive;
    for (const Expression& operand : operands) {
      const std::optional<bool> part = truth_of(operand, by_values);
      if (part == decisive) return decisive;
      if (!part) truth.reset();
    }
    return truth;
  }
  if (condition.is(Operator::not_)) {
    const std::optional<bool> inner = truth_of(operands[0], by_values);
    return inner ? std::optional(!*inner) : std::nullopt;
  }
  const bool equal = condition.is(Operator::equal) || condition.is(Operator::null_safe_equal);
  if ((!equal && !condition.is(Operator::not_equal)) ||
      !operands[0].is(Expression::Kind::literal) || !operands[1].is(Expression::Kind::literal))
    return std::nullopt;
  const sql::Value& a = operands[0].value;
  const sql::Value& b = operands[1].value;
  if (a == b && a.slot == b.slot) return equal;
  const auto order = sql::compare(a, b, nullptr);
  by_values |= order && (a.slot >= 0 || b.slot >= 0);
  return order ? std::optional((*order == 0) == equal) : std::nullopt;
}

}  // namespace

void Planner::add_triggers(const Change& change, bool before) {
  const Table* table = plan_.accesses[change.access].definition;
  for (const Trigger& trigger : schema_.triggers) {
    if (table == nullptr || trigger.before != before || trigger.event != event_of(change) ||
        schema_.table(trigger.table, trigger.schema) != table || has(triggers_, &trigger))
      continue;
    const sql::Body body = sql::parse_body(trigger.body);
    plan_.complete &= body.problem.empty();
    const bool row_by_row = change.before.empty() && change.after.size() <= max_rows;
    triggers_.push_back(&trigger);
    const bool was_conditional = conditional_;
    conditional_ |= change.when == When::duplicate;
    for (std::size_t i = 0; i < (row_by_row ? change.after.size() : 1); ++i) {
      const Change row = row_by_row ? Change{.after = {change.after[i]}} : change;
      add_body(body.step, {.expression = [&](Expression& name) { fill_in(name, row); }});
    }
    conditional_ = was_conditional;
    triggers_.pop_back();
  }
}

void Planner::add_body(const sql::BodyStep& step, const sql::Rewriter& with_row_values) {
  if (plan_.accesses.size() >= max_accesses) {
    plan_.complete = false;
    return;
  }
  if (step.statement) {
    sql::Statement statement = *step.statement;
    sql::rewrite(statement, with_row_values);
    add_statement(std::move(statement));
  }
  const bool was_conditional = conditional_;
  for (const sql::BodyStep::Branch& branch : step.branches) {
    std::optional<bool> taken = true;
    if (branch.condition) {
      sql::Statement test{.command = sql::Command::set, .assignments = {{{}, *branch.condition}}};
      sql::rewrite(test, with_row_values);
      taken = truth_of(test.assignments[0].value, plan_.depends_on_values);
      add_statement(std::move(test));
    }
    if (taken == false) continue;
    conditional_ |= !taken;
    for (const sql::BodyStep& inner : branch.steps) add_body(inner, with_row_values);
    if (taken) break;
  }
  conditional_ = was_conditional;
}

}  // namespace unknot::locking
