#include "locking/planning/conditions.hpp"

#include "sql/evaluator.hpp"
#include "sql/outline.hpp"
#include "sql/printer.hpp"

namespace unknot::locking {
namespace {

using sql::Expression;
using sql::Operator;
using sql::Value;
using Kind = Expression::Kind;

std::pair<int, std::string> name_of(const Expression& column) {
  return {column.source, lowered(column.name)};
}

Operator mirrored(Operator op) {
  switch (op) {
    case Operator::less: return Operator::greater;
    case Operator::less_or_equal: return Operator::greater_or_equal;
    case Operator::greater: return Operator::less;
    case Operator::greater_or_equal: return Operator::less_or_equal;
    default: return op;
  }
}

class RangeReader {
 public:
  RangeReader(const sql::TableRef& table, const Known& known) : table_(table), known_(known) {}

  [[nodiscard]] KeyRanges read(const Expression& condition) const {
    const std::vector<Expression>& operands = condition.operands;
    switch (condition.op) {
      case Operator::and_: return all_of(operands);
      case Operator::or_: return any_of(operands);
      case Operator::equal:
      case Operator::null_safe_equal: return either_way(operands[0], Operator::equal, operands[1]);
      case Operator::less:
      case Operator::less_or_equal:
      case Operator::greater:
      case Operator::greater_or_equal: return either_way(operands[0], condition.op, operands[1]);
      case Operator::between:
        return intersection(compared(operands[0], Operator::greater_or_equal, operands[1]),
                            compared(operands[0], Operator::less_or_equal, operands[2]));
      case Operator::in: return in_list(operands);
      case Operator::like: return like(operands[0], operands[1]);
      case Operator::is:
        if (operands[1].name != "NULL") return every_key;
        return compared(operands[0], Operator::equal, sql::literal({Value::Kind::null, "NULL"}));
      case Operator::not_:
        return compared(operands[0], Operator::equal, sql::literal({Value::Kind::number, "0"}));
      default: return every_key;
    }
  }

 private:
  [[nodiscard]] KeyRanges all_of(const std::vector<Expression>& conditions) const {
    KeyRanges ranges = every_key;
    for (const Expression& condition : conditions) ranges = intersection(ranges, read(condition));
    return ranges;
  }

  [[nodiscard]] KeyRanges any_of(const std::vector<Expression>& conditions) const {
    KeyRanges ranges;
    for (const Expression& condition : conditions)
      ranges = union_of(std::move(ranges), read(condition));
    return ranges;
  }

  [[nodiscard]] bool is_own(const Expression& name) const {
    return name.is(Kind::column) && name.source == table_.id;
  }

  [[nodiscard]] KeyRanges compared(const Expression& name, Operator op,
                                   const Expression& other) const {
    if (!is_own(name) || is_own(other)) return every_key;
    auto values = known_.values_of(other);
    if (!values) return every_key;
    if (op != Operator::equal && values->size() > 1) values = {Value{}};
    const Column* column =
        table_.definition != nullptr ? table_.definition->column(name.name) : nullptr;
    const bool converts =
        column != nullptr && column->family == TypeFamily::text &&
        std::ranges::find(*values, Value::Kind::number, &Value::kind) != values->end();
    return {{{lowered(name.name), op, std::move(*values), converts}}};
  }

  /// `(a, b) > (1, 2)` is no range for MySQL, which scans for it.
  [[nodiscard]] KeyRanges either_way(const Expression& a, Operator op, const Expression& b) const {
    if (!a.is(Kind::row) || !b.is(Kind::row))
      return is_own(a) ? compared(a, op, b) : compared(b, mirrored(op), a);
    KeyRanges ranges = every_key;
    for (std::size_t i = 0; i < std::min(a.operands.size(), b.operands.size()); ++i) {
      if (op == Operator::equal)
        ranges = intersection(ranges, either_way(a.operands[i], op, b.operands[i]));
    }
    return ranges;
  }

  /// With a subquery it is a join, and is planned as one.
  [[nodiscard]] KeyRanges in_list(const std::vector<Expression>& operands) const {
    if (operands.size() < 2 || operands[1].is(Kind::subquery)) return every_key;
    KeyRanges ranges;
    for (const Expression& item : std::span(operands).subspan(1)) {
      if (!item.is(Kind::missing))
        ranges = union_of(std::move(ranges), either_way(operands[0], Operator::equal, item));
    }
    return ranges.empty() ? every_key : ranges;
  }

  [[nodiscard]] KeyRanges like(const Expression& name, const Expression& pattern) const {
    const bool joined = pattern.calls("concat") && !pattern.operands.empty();
    const std::string& start = (joined ? pattern.operands[0] : pattern).value.text;
    if (start.starts_with('%') || start.starts_with('_')) return every_key;
    return compared(name, Operator::like, pattern);
  }

  const sql::TableRef& table_;
  const Known& known_;
};

}  // namespace

void Known::learn_constants(const Conjuncts& conditions) {
  for (const Expression* condition : conditions) {
    const sql::Row row = sql::equalities_in(*condition);
    if (row.empty() || condition->is(Operator::is)) continue;
    const bool is_left = condition->operands[0].is(Kind::column);
    const auto [entry, is_new] =
        constants.try_emplace(name_of(condition->operands[is_left ? 0 : 1]));
    for (const sql::Binding& binding : is_new ? row : sql::Row())
      entry->second.push_back(binding.value);
  }
  for (std::size_t before = 0; before != constants.size();) {
    before = constants.size();
    for (const Expression* condition : conditions) {
      const std::vector<Expression>& sides = condition->operands;
      if (!condition->is(Operator::equal) || !sides[0].is(Kind::column) ||
          !sides[1].is(Kind::column))
        continue;
      for (const std::size_t from : {0U, 1U}) {
        if (const auto found = constants.find(name_of(sides[from])); found != constants.end())
          constants.emplace(name_of(sides[1 - from]), found->second);
      }
    }
  }
}

std::optional<std::vector<Value>> Known::values_of(const Expression& expression) const {
  if (expression.is(Kind::literal)) return std::vector{expression.value};
  if (expression.is(Kind::missing) || expression.calls("any") || expression.calls("all") ||
      expression.calls("some"))
    return std::nullopt;
  if (expression.is(Kind::column)) {
    if (const auto found = constants.find(name_of(expression)); found != constants.end())
      return found->second;
  }
  bool in_hand = true;
  sql::walk(expression, {.expression = [&](const Expression& part) {
              in_hand &= !part.is(Kind::column) || !unread.contains(part.source);
            }});
  if (!in_hand) return std::nullopt;
  return std::vector{sql::unknown_value(expression, sql::to_sql(expression))};
}

KeyRanges ranges_for(const sql::TableRef& table, const Conjuncts& conditions, const Known& known) {
  const RangeReader reader(table, known);
  KeyRanges ranges = every_key;
  for (const Expression* condition : conditions)
    ranges = intersection(ranges, reader.read(*condition));
  // Of two equalities on a column, the one with a literal says more.
  for (KeyRange& range : ranges) {
    std::ranges::stable_partition(
        range, [](const Comparison& comparison) { return comparison.values.at(0).known(); });
  }
  return ranges;
}

}  // namespace unknot::locking
