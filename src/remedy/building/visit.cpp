#include "remedy/building/visit.hpp"

namespace unknot::remedy {
namespace {

using locking::Access;
using locking::Action;
using locking::Role;
using sql::Expression;
using sql::Row;

void add_conditions(const sql::Query& query, std::vector<const Expression*>& all) {
  std::vector<const Expression*> own = sql::conjuncts_of(query.where);
  for (const sql::TableRef* table : sql::flattened(query.from)) {
    append(own, sql::conjuncts_of(table->on));
    for (const sql::Query& derived : table->query) add_conditions(derived, all);
  }
  for (const Expression* condition : own) {
    for (const Expression& operand :
         condition->is(sql::Operator::not_) ? std::span<const Expression>() : condition->operands) {
      for (const sql::Query& inner : operand.query) add_conditions(inner, all);
    }
  }
  append(all, std::move(own));
}

void add_foreign_keys(const Visit& visit, std::size_t child, std::size_t parent,
                      std::vector<ColumnPair>& joins) {
  const std::vector<Access>& accesses = visit.plan.accesses;
  for (const ForeignKey& key : accesses[child].definition->foreign_keys) {
    if (equal_ignoring_case(key.parent, accesses[parent].table) && !key.parent_columns.empty())
      joins.push_back(
          {{child, parent}, {lowered(key.columns.at(0)), lowered(key.parent_columns[0])}});
  }
}

/// `WHERE id = OLD.customer_id`, in a trigger of the table of `own`.
void add_trigger_keys(const Visit& visit, std::size_t access, std::size_t own,
                      std::vector<ColumnPair>& joins) {
  for (const locking::KeyRange& range : visit.plan.accesses[access].filter) {
    for (const locking::Comparison& comparison : range) {
      const sql::Value& value = comparison.values.at(0);
      if (comparison.is_equality() && !value.known() && value.text.starts_with("OLD."))
        joins.push_back(
            {{access, own}, {comparison.column, replace_all(value.text.substr(4), "`", "")}});
    }
  }
}

bool has_known_value(const locking::KeyRanges& filter) {
  const std::vector<Row> rows = locking::rows_of(filter, 1);
  return !rows.empty() &&
         std::ranges::any_of(rows[0], [](const sql::Binding& cell) { return cell.value.known(); });
}

}  // namespace

std::optional<std::size_t> Visit::access_of(const Expression& column) const {
  const auto found_at = std::ranges::find_if(plan.accesses, [&](const Access& access) {
    return access.is_in_text() && access.source == column.source && access.definition != nullptr &&
           access.action != Action::insert;
  });
  if (!column.is(Expression::Kind::column) || found_at == plan.accesses.end()) return std::nullopt;
  return static_cast<std::size_t>(found_at - plan.accesses.begin());
}

std::vector<const Expression*> conditions_of(const Visit& visit) {
  std::vector<const Expression*> conditions;
  add_conditions(visit.plan.tree().query, conditions);
  return conditions;
}

sql::Row unchanged_by(const locking::Plan& update, RowChoice::Unchanged choice) {
  using enum RowChoice::Unchanged;
  const std::vector<sql::Assignment>& assignments = update.tree().assignments;
  if (choice == none || update.tree().verb != sql::Verb::update || assignments.size() < 2 ||
      update.accesses.empty() || update.accesses[0].search != locking::Search::unique ||
      update.accesses[0].definition == nullptr)
    return {};
  const Table& table = *update.accesses[0].definition;
  const bool saves_the_row = assignments.size() + 1 >= table.columns.size();
  const auto is_a_key = [&](const std::string& column) {
    return std::ranges::any_of(
               table.foreign_keys,
               [&](const ForeignKey& key) { return has_name(key.columns, column); }) ||
           std::ranges::any_of(table.indexes, [&](const Index& index) {
             return index.unique && index.has_column(column);
           });
  };
  sql::Row cells;
  for (const sql::Assignment& assignment : assignments) {
    const std::string column = assignment.column();
    if (assignment.value.is(sql::Expression::Kind::literal) && assignment.value.value.known() &&
        (choice == keys ? saves_the_row && is_a_key(column) : table.has_index_on(column)))
      cells.push_back({column, assignment.value.value});
  }
  return cells;
}

std::vector<ColumnPair> joins_of(const Visit& visit) {
  std::vector<ColumnPair> joins;
  for (const Expression* condition : conditions_of(visit)) {
    if ((!condition->is(sql::Operator::equal) && !condition->is(sql::Operator::in)) ||
        condition->operands.size() != 2)
      continue;
    const Expression& left = condition->operands[0];
    const Expression& other = condition->operands[1];
    const Expression& right = other.query.empty() || other.query[0].items.empty()
                                  ? other
                                  : other.query[0].items[0].expression;
    const auto a = visit.access_of(left);
    const auto b = visit.access_of(right);
    if (a && b && a != b) joins.push_back({{*a, *b}, {lowered(left.name), lowered(right.name)}});
  }
  // What a cascade or a trigger is to come to must belong to the row that the statement changes.
  const std::vector<Access>& accesses = visit.plan.accesses;
  const auto own = static_cast<std::size_t>(
      std::ranges::find_if(accesses,
                           [](const Access& access) { return access.action != Action::read; }) -
      accesses.begin());
  for (std::size_t i = 0;
       own < accesses.size() && visit.found[own] != nullptr && i < accesses.size(); ++i) {
    const bool is_new_parent =
        accesses[i].role == Role::parent_check && has_known_value(accesses[i].filter);
    if (accesses[i].is_in_text() || is_new_parent || !has(visit.aimed_at, visit.found[i])) continue;
    add_foreign_keys(visit, i, own, joins);
    add_foreign_keys(visit, own, i, joins);
    add_trigger_keys(visit, i, own, joins);
  }
  return joins;
}

}  // namespace unknot::remedy
