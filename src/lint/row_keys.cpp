#include "lint/row_keys.hpp"

#include "sql/outline.hpp"

namespace unknot::lint {
namespace {

using ColumnNames = std::vector<std::string>;

/// Unless that would leave nothing.
void keep_only(ColumnNames& columns, const auto& wanted) {
  if (std::ranges::any_of(columns, wanted)) std::erase_if(columns, std::not_fn(wanted));
}

/// Without a column that is also set, such as a version, or a soft-delete flag; and with `id` alone
/// if that is there.
ColumnNames narrowed(ColumnNames columns, const ColumnNames& assigned) {
  keep_only(columns, [&](const std::string& column) { return !has(assigned, column); });
  keep_only(columns, std::not_fn(is_soft_delete_flag));
  keep_only(columns, [](const std::string& column) { return column == "id"; });
  return columns;
}

ColumnNames sorted(ColumnNames names) {
  std::ranges::sort(names);
  return names;
}

/// A `?` names a row too, although the log does not say which.
bool names_a_row(const sql::Value& value) {
  return value.slot >= 0 || (value.known() && value.kind != sql::Value::Kind::null);
}

ColumnNames columns_of(const sql::Row& row) {
  ColumnNames names;
  for (const sql::Binding& cell : row) {
    if (names_a_row(cell.value)) names.push_back(cell.column);
  }
  return names;
}

/// `id BETWEEN 1 AND 3` as `id IN (1, 3)`, where that column completes a unique key.
locking::KeyRange with_ends(locking::KeyRange range, const Table* table) {
  const auto low = std::ranges::find_if(range, &locking::Comparison::is_lower_bound);
  if (low == range.end()) return range;
  const auto high = std::ranges::find_if(range, [&](const locking::Comparison& other) {
    return other.column == low->column &&
           (other.op == sql::Operator::less || other.op == sql::Operator::less_or_equal);
  });
  ColumnNames columns = columns_of(locking::rows_of({range}, 1).at(0));
  const auto fills_key = [&] {
    return table != nullptr ? table->unique_key_within(columns) != nullptr : has(columns, "id");
  };
  if (high == range.end() || fills_key()) return range;
  columns.push_back(low->column);
  if (fills_key())
    range.push_back({low->column, sql::Operator::equal, {low->values[0], high->values[0]}});
  return range;
}

}  // namespace

bool is_soft_delete_flag(std::string_view column) {
  return contains(column, "delet") || column == "del_flag" || column == "is_del";
}

std::vector<sql::Row> keys_of(const locking::Access& access, std::size_t limit) {
  const Table* table = access.definition;
  locking::KeyRanges ranges;
  for (const locking::KeyRange& range :
       std::span(access.filter).first(std::min(access.filter.size(), limit)))
    ranges.push_back(with_ends(range, table));
  std::vector<sql::Row> rows = locking::rows_of(ranges, limit);
  for (sql::Row& row : rows) {
    ColumnNames columns = columns_of(row);
    if (const Index* unique = table != nullptr ? table->unique_key_within(columns) : nullptr;
        unique != nullptr && access.action != locking::Action::insert) {
      keep_only(columns, [&](const std::string& column) { return unique->has_column(column); });
    } else if (access.action != locking::Action::insert) {
      columns = narrowed(std::move(columns), access.changed);
    }
    std::erase_if(row, [&](const sql::Binding& cell) { return !has(columns, cell.column); });
  }
  const auto repeats = std::ranges::unique(rows, [](const sql::Row& a, const sql::Row& b) {
    const auto slot = [](const sql::Binding& cell) { return cell.value.slot; };
    return a == b && std::ranges::equal(a, b, {}, slot, slot);
  });
  rows.erase(repeats.begin(), repeats.end());
  return rows;
}

std::vector<std::string> key_columns_of(const locking::Access& access) {
  locking::Access undefined = access;
  if (access.role != locking::Role::duplicate) undefined.definition = nullptr;
  const std::vector<sql::Row> rows = keys_of(undefined, 1);
  return rows.empty() ? ColumnNames() : sorted(columns_of(rows[0]));
}

std::vector<std::string> plain_key_columns_of(const sql::Statement& statement) {
  if (sql::tables_of(statement).size() != (statement.from_select ? 2U : 1U)) return {};
  ColumnNames columns;
  ColumnNames lists;
  for (const sql::Expression* condition : sql::conjuncts_of(statement.query.where)) {
    for (const auto& [column, value] : sql::equalities_in(*condition)) {
      if (value.slot < 0 || !condition->operands[0].is(sql::Expression::Kind::column)) continue;
      add_once(has(columns, column) ? lists : columns, column);
    }
  }
  ColumnNames assigned;
  for (const sql::Assignment& assignment : statement.assignments)
    assigned.push_back(assignment.column());
  return lists.size() > 1 ? ColumnNames() : sorted(narrowed(std::move(columns), assigned));
}

}  // namespace unknot::lint
