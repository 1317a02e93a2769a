#include "sql/tree.hpp"

#include <array>

namespace unknot::sql {
namespace {

/// For constant trees and for others alike.
template <typename Callbacks>
struct Walker {
  const Callbacks& visit;

  void expression(auto& node) {
    if (visit.expression) visit.expression(node);
    for (auto& operand : node.operands) expression(operand);
    for (auto& subquery : node.query) query(subquery);
  }

  void optional(auto& node) {
    if (node) expression(*node);
  }

  void list(auto& items) {
    for (auto& item : items) expression(item.expression);
  }

  void table(auto& node) {
    if (visit.table) visit.table(node);
    for (auto& derived : node.query) query(derived);
    for (auto& inner : node.nested) table(inner);
    optional(node.function);
    optional(node.on);
  }

  void query(auto& node) {
    if (visit.query) visit.query(node);
    for (auto& common : node.with) table(common);
    for (auto& branch : node.branches) query(branch);
    list(node.items);
    for (auto& item : node.from) table(item);
    optional(node.where);
    list(node.group_by);
    optional(node.having);
    list(node.windows);
    list(node.order_by);
    optional(node.limit);
    optional(node.offset);
  }

  void statement(auto& node) {
    if (node.inserts()) table(node.into);
    for (auto& row : node.rows) {
      for (auto& cell : row) expression(cell);
    }
    query(node.query);
    for (auto& assignment : node.assignments) {
      expression(assignment.target);
      expression(assignment.value);
    }
    list(node.returning);
  }
};

}  // namespace

Subquery::Subquery() = default;
Subquery::Subquery(Query query) {
  push_back(std::move(query));
}
Subquery::Subquery(const Subquery& other) = default;
Subquery::Subquery(Subquery&& other) noexcept = default;
Subquery& Subquery::operator=(const Subquery& other) = default;
Subquery& Subquery::operator=(Subquery&& other) noexcept = default;
Subquery::~Subquery() = default;

bool Expression::operator==(const Expression&) const = default;
bool TableRef::operator==(const TableRef&) const = default;
bool Query::operator==(const Query&) const = default;

Expression literal(Value value) {
  return {.kind = Expression::Kind::literal, .value = std::move(value)};
}

Expression column(std::string name) {
  return {.kind = Expression::Kind::column, .name = std::move(name)};
}

Expression variable(std::string name) {
  return {.kind = Expression::Kind::variable, .name = std::move(name)};
}

Expression keyword(std::string text) {
  return {.kind = Expression::Kind::keyword, .name = std::move(text)};
}

Expression operation(Operator op, std::vector<Expression> operands) {
  return {.kind = Expression::Kind::operation, .op = op, .operands = std::move(operands)};
}

std::optional<Expression> condition_for(const Row& row) {
  std::optional<Expression> condition;
  for (const auto& [name, value] : row) {
    add_condition(condition, value.kind == Value::Kind::null
                                 ? operation(Operator::is, {column(name), keyword("NULL")})
                                 : operation(Operator::equal, {column(name), literal(value)}));
  }
  return condition;
}

void add_condition(std::optional<Expression>& where, Expression more) {
  if (!where) {
    where = std::move(more);
    return;
  }
  if (!where->is(Operator::and_)) where = operation(Operator::and_, {*where});
  where->operands.push_back(std::move(more));
}

std::string_view name_of(Verb verb) {
  constexpr std::array names{"SELECT", "INSERT", "REPLACE", "UPDATE", "DELETE", "SQL"};
  return names.at(static_cast<std::size_t>(verb));
}

void walk(const Statement& statement, const Visitor& visitor) {
  Walker<Visitor>{visitor}.statement(statement);
}

void walk(const Expression& expression, const Visitor& visitor) {
  Walker<Visitor>{visitor}.expression(expression);
}

void rewrite(Statement& statement, const Rewriter& rewriter) {
  Walker<Rewriter>{rewriter}.statement(statement);
}

void rewrite(Expression& expression, const Rewriter& rewriter) {
  Walker<Rewriter>{rewriter}.expression(expression);
}

void for_each_step(const BodyStep& step, const std::function<void(const BodyStep&)>& visit) {
  visit(step);
  for (const BodyStep::Branch& branch : step.branches) {
    for (const BodyStep& inner : branch.steps) for_each_step(inner, visit);
  }
}

void rewrite_statements(BodyStep& step, const std::function<void(Statement&)>& change) {
  const auto change_expression = [&](std::optional<Expression>& expression) {
    if (!expression) return;
    Statement holder = evaluation_of(std::move(*expression));
    change(holder);
    expression = std::move(holder.assignments[0].value);
  };
  change_expression(step.value);
  if (step.statement) change(*step.statement);
  for (BodyStep::Branch& branch : step.branches) {
    change_expression(branch.condition);
    for (BodyStep& inner : branch.steps) rewrite_statements(inner, change);
  }
}

Statement evaluation_of(Expression expression) {
  return {.command = Command::set, .assignments = {{.value = std::move(expression)}}};
}

std::vector<const Expression*> conjuncts_of(const std::optional<Expression>& condition) {
  if (!condition) return {};
  if (!condition->is(Operator::and_)) return {&*condition};
  std::vector<const Expression*> parts;
  parts.reserve(condition->operands.size());
  for (const Expression& part : condition->operands) parts.push_back(&part);
  return parts;
}

std::vector<const TableRef*> flattened(const std::vector<TableRef>& from) {
  std::vector<const TableRef*> items;
  for (const TableRef& item : from)
    append(items, item.nested.empty() ? std::vector{&item} : flattened(item.nested));
  return items;
}

}  // namespace unknot::sql
