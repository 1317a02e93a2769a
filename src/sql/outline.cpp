#include "sql/outline.hpp"

#include "sql/words.hpp"

namespace unknot::sql {
namespace {

using Kind = Expression::Kind;

void add_columns(const Expression& expression, std::vector<std::string>& names) {
  if (expression.is(Kind::column)) add_once(names, lowered(expression.name));
  for (const Expression& operand : expression.operands) add_columns(operand, names);
}

bool is_old_value(const Expression& expression, const Assignment& assignment) {
  if ((expression.calls("coalesce") || expression.calls("ifnull")) && !expression.operands.empty())
    return is_old_value(expression.operands[0], assignment);
  return expression.is(Kind::column) &&
         equal_ignoring_case(expression.name, assignment.target.name);
}

bool has_aggregate(const Expression& expression) {
  static const Words functions(
      "avg bit_and bit_or bit_xor count group_concat json_arrayagg json_objectagg max min std "
      "stddev sum variance");
  return (expression.is(Kind::call) && functions.has(expression.name)) ||
         std::ranges::any_of(expression.operands, has_aggregate);
}

}  // namespace

std::vector<const TableRef*> tables_of(const Statement& statement) {
  std::vector<const TableRef*> tables;
  walk(statement, {.table = [&](const TableRef& table) {
         if (table.is_table()) tables.push_back(&table);
       }});
  return tables;
}

std::string main_table(const Statement& statement) {
  if (statement.inserts() && !statement.into.is_created) return statement.into.name;
  std::string written = statement.deleted.empty() ? "" : statement.deleted[0];
  if (!statement.assignments.empty()) written = statement.assignments[0].target.qualifier;
  for (const TableRef* table : flattened(statement.query.from)) {
    if (table->is_table() && (written.empty() || equal_ignoring_case(written, table->label())))
      return table->name;
  }
  const std::vector<const TableRef*> all = tables_of(statement);
  return all.empty() ? "" : all[0]->name;
}

bool writes_to(const Statement& statement, const TableRef& table) {
  if (statement.verb == Verb::remove)
    return statement.deleted.empty() || has_name(statement.deleted, table.label());
  return statement.verb == Verb::update &&
         (flattened(statement.query.from).size() == 1 ||
          std::ranges::any_of(statement.assignments, [&](const Assignment& assignment) {
            const TableRef* target = table_of(statement, assignment.target);
            return &table == (target != nullptr ? target : flattened(statement.query.from).at(0));
          }));
}

const TableRef* table_of(const Statement& statement, const Expression& column) {
  if (column.source < 0) return nullptr;
  // Most are of the FROM clause, and a walk of the whole takes long where a list is long.
  for (const TableRef& table : statement.query.from) {
    if (table.id == column.source && table.is_table()) return &table;
  }
  if (statement.inserts() && statement.into.id == column.source) return &statement.into;
  const std::vector<const TableRef*> tables = tables_of(statement);
  const auto found = std::ranges::find(tables, column.source, &TableRef::id);
  return found == tables.end() ? nullptr : *found;
}

bool names_table(const Statement& statement, std::string_view table) {
  return std::ranges::any_of(tables_of(statement), [&](const TableRef* named) {
    return equal_ignoring_case(named->name, table);
  });
}

ReadLock read_lock_of(const Statement& statement) {
  ReadLock strongest = ReadLock::none;
  walk(statement, {.query = [&](const Query& query) {
         for (const LockingClause& locking : query.locking)
           strongest = std::max(strongest, locking.mode);
       }});
  return strongest;
}

Row equalities_in(const Expression& condition) {
  const bool compares = condition.is(Operator::equal) || condition.is(Operator::null_safe_equal);
  if (!compares && !condition.is(Operator::in) && !condition.is(Operator::is)) return {};
  const std::span operands(condition.operands);
  const bool reversed = compares && operands[1].is(Kind::column);
  const Expression& named = operands[reversed ? 1 : 0];
  if (!named.is(Kind::column)) return {};
  if (condition.is(Operator::is)) {
    if (operands[1].name != "NULL") return {};
    return {{lowered(named.name), {Value::Kind::null, "NULL"}}};
  }
  Row row;
  for (const Expression& operand : reversed ? operands.first(1) : operands.subspan(1)) {
    if (!operand.is(Kind::literal)) return {};
    row.push_back({lowered(named.name), operand.value});
  }
  return row;
}

Row equalities_of(const Statement& statement) {
  Row row;
  for (const Expression* condition : conjuncts_of(statement.query.where))
    append(row, equalities_in(*condition));
  return row;
}

bool has_only_equalities(const Statement& statement) {
  return statement.query.where &&
         std::ranges::none_of(conjuncts_of(statement.query.where), [](const Expression* condition) {
           return equalities_in(*condition).empty();
         });
}

std::vector<std::string> where_columns_of(const Query& query) {
  std::vector<std::string> names;
  if (query.where) add_columns(*query.where, names);
  return names;
}

std::vector<std::string> selected_columns_of(const Statement& statement) {
  std::vector<std::string> names;
  for (const SelectItem& item : statement.query.items) {
    if (item.expression.is(Kind::column)) names.push_back(lowered(item.expression.name));
  }
  return names;
}

Row bindings_of(const Statement& statement) {
  Row all = equalities_of(statement);
  for (const std::vector<Expression>& row : statement.rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      all.push_back(
          {i < statement.columns.size() ? lowered(statement.columns[i]) : "", row[i].value});
  }
  std::erase_if(all, [](const Binding& binding) { return !binding.value.known(); });
  return all;
}

std::optional<Value> increment_of(const Assignment& assignment) {
  const Expression& sum = assignment.value;
  if (!sum.is(Operator::plus) && !sum.is(Operator::minus)) return std::nullopt;
  const Expression& left = sum.operands[0];
  const Expression& right = sum.operands[1];
  if (is_old_value(left, assignment))
    return sum.is(Operator::plus) ? right.value : negative_of(right.value);
  if (sum.is(Operator::plus) && is_old_value(right, assignment)) return left.value;
  return increment_of({assignment.target, left}) ? std::optional(Value{}) : std::nullopt;
}

bool assigns(const Statement& statement, std::string_view column) {
  return std::ranges::any_of(statement.assignments, [&](const Assignment& assignment) {
    return equal_ignoring_case(assignment.target.name, column);
  });
}

bool is_of_a_trigger(const Statement& statement) {
  std::vector<std::string> rows{"NEW", "OLD"};
  bool found = false;
  walk(statement,
       {.table = [&](const TableRef& table) { std::erase(rows, raised(table.label())); }});
  walk(statement, {.expression = [&](const Expression& name) {
         found |= name.is(Expression::Kind::column) && has_name(rows, name.qualifier);
       }});
  return found;
}

bool is_work(const Statement& statement) {
  bool found = statement.verb != Verb::other || statement.command == Command::none ||
               statement.command == Command::call || statement.command == Command::opaque;
  walk(statement, {.expression = [&](const Expression& part) {
         found |= !part.query.empty() || (part.is(Kind::call) && !is_built_in(part));
       }});
  return found;
}

bool is_built_in(const Expression& call) {
  return call.qualifier.empty() && is_built_in_function(call.name);
}

bool aggregates(const Query& query) {
  return !query.group_by.empty() ||
         std::ranges::any_of(query.items, has_aggregate, &SelectItem::expression);
}

}  // namespace unknot::sql
