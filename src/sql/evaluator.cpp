#include "sql/evaluator.hpp"

#include <fmt/core.h>

#include <cmath>

#include "sql/collation.hpp"

namespace unknot::sql {
namespace {

Value null_value() {
  return {Value::Kind::null, "NULL"};
}

bool is_null(const Value& value) {
  return value.kind == Value::Kind::null;
}

Value from_truth(bool truth) {
  return {Value::Kind::number, truth ? "1" : "0"};
}

std::optional<long double> number_in(const Value& value) {
  return value.known() ? to_number<long double>(value.text) : std::nullopt;
}

Value negation(const Value& value) {
  if (is_null(value)) return value;
  const auto number = number_in(value);
  return number ? from_truth(*number == 0) : Value{};
}

/// OR if `decisive` is true, and otherwise AND.
Value connective(const std::vector<Value>& operands, bool decisive) {
  Value result = from_truth(!decisive);
  for (const Value& operand : operands) {
    const auto number = number_in(operand);
    if (number && (*number != 0) == decisive) return from_truth(decisive);
    if (!number && result.known()) result = is_null(operand) ? operand : Value{};
  }
  return result;
}

Value comparison(const Value& a, Operator op, const Value& b) {
  if (op != Operator::null_safe_equal && (is_null(a) || is_null(b))) return null_value();
  const auto order = compare(a, b, nullptr);
  return order ? from_truth(satisfies(*order, op)) : Value{};
}

Value arithmetic(const Value& left, Operator op, const Value& right) {
  if (is_null(left) || is_null(right)) return null_value();
  const auto a = number_in(left);
  const auto b = number_in(right);
  if (!a || !b) return {};
  if (op >= Operator::divide && *b == 0) return null_value();
  long double result = 0;
  switch (op) {
    case Operator::plus: result = *a + *b; break;
    case Operator::minus: result = *a - *b; break;
    case Operator::times: result = *a * *b; break;
    case Operator::divide: result = *a / *b; break;
    case Operator::div: result = std::trunc(*a / *b); break;
    default: result = std::fmod(*a, *b);
  }
  if (!std::isfinite(result)) return {};
  const Value exact{Value::Kind::number, fmt::format("{:.10f}", result + 0.0L)};
  return {Value::Kind::number, std::string(canonical(exact))};
}

Value operation_on(const Expression& node, const std::vector<Value>& values) {
  using enum Operator;
  std::vector<Value> parts;
  switch (node.op) {
    case and_:
    case or_: return connective(values, node.is(or_));
    case not_: return negation(values[0]);
    case negate: return arithmetic(from_truth(false), minus, values[0]);
    case between:
      return connective({comparison(values[0], greater_or_equal, values[1]),
                         comparison(values[0], less_or_equal, values[2])},
                        false);
    case in:
      for (const Value& item : std::span(values).subspan(1))
        parts.push_back(comparison(values[0], equal, item));
      return connective(parts, true);
    case is:
      if (node.operands[1].name != "NULL" || !values[0].known()) return {};
      return from_truth(is_null(values[0]));
    default: break;
  }
  if (node.op >= equal && node.op <= greater_or_equal)
    return comparison(values[0], node.op, values[1]);
  return node.op >= plus && node.op <= modulo ? arithmetic(values[0], node.op, values[1]) : Value{};
}

Value call_on(const Expression& call, const std::vector<Value>& values) {
  if (values.empty()) return {};
  if (call.calls("coalesce") || call.calls("ifnull"))
    return *std::find_if_not(values.begin(), values.end() - 1, is_null);
  if (call.calls("last_insert_id")) return values[0];
  if (call.calls("year") && values[0].kind == Value::Kind::string && values[0].text.find('-') == 4)
    return {Value::Kind::number, values[0].text.substr(0, 4)};
  if (call.calls("if") && values.size() == 3 && (is_null(values[0]) || number_in(values[0])))
    return values[number_in(values[0]).value_or(0) != 0 ? 1 : 2];
  return call.calls("mod") && values.size() == 2
             ? arithmetic(values[0], Operator::modulo, values[1])
             : Value{};
}

/// `OLD.n <> OLD.n` needs no value.
bool compares_with_itself(const Expression& node) {
  if (node.op < Operator::equal || node.op > Operator::not_equal) return false;
  const Value& a = node.operands[0].value;
  const Value& b = node.operands[1].value;
  return a.expression && b.expression && a.expression->is(Expression::Kind::column) &&
         *a.expression == *b.expression;
}

}  // namespace

Lookup lookup_in(const Row& row) {
  return [&row](const Expression& name) {
    const Value* value = name.is(Expression::Kind::column) ? value_in(row, name.name) : nullptr;
    return value != nullptr ? *value : Value{};
  };
}

Value evaluate(const Expression& expression, const Lookup& lookup) {
  using enum Expression::Kind;
  if (expression.is(literal)) return evaluate(expression.value, lookup);
  if (expression.is(column) || expression.is(variable))
    return lookup ? lookup(expression) : Value{};
  if (!expression.is(operation) && !expression.is(call)) return {};
  if (compares_with_itself(expression)) return from_truth(!expression.is(Operator::not_equal));
  std::vector<Value> values;
  values.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands) values.push_back(evaluate(operand, lookup));
  return expression.is(call) ? call_on(expression, values) : operation_on(expression, values);
}

Value evaluate(const Value& value, const Lookup& lookup) {
  return value.expression ? evaluate(*value.expression, lookup) : value;
}

Value unknown_value(Expression expression, std::string text) {
  return {.text = std::move(text),
          .expression = std::make_shared<const Expression>(std::move(expression))};
}

void for_each_part(const Expression& expression,
                   const std::function<void(const Expression&)>& visit) {
  walk(expression, {.expression = [&](const Expression& part) {
         visit(part);
         if (part.value.expression) for_each_part(*part.value.expression, visit);
       }});
}

std::optional<bool> truth_of(const Expression& condition, const Lookup& lookup) {
  const Value value = evaluate(condition, lookup);
  if (is_null(value)) return false;
  const auto number = number_in(value);
  return number ? std::optional(*number != 0) : std::nullopt;
}

bool satisfies(std::weak_ordering order, Operator op) {
  using enum Operator;
  if (order == 0)
    return op == equal || op == null_safe_equal || op == less_or_equal || op == greater_or_equal;
  return op == not_equal ||
         (order > 0 ? op == greater || op == greater_or_equal : op == less || op == less_or_equal);
}

}  // namespace unknot::sql
