#include "locking/simulation/sample.hpp"

#include <numeric>

#include "sql/collation.hpp"
#include "sql/names.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"

namespace unknot::locking {
namespace {

using sql::Row;

constexpr std::size_t max_new_rows = 5000;

/// A secondary entry ends in the primary key.
std::vector<std::string> columns_of(const Table& table, const Index* index) {
  std::vector<std::string> columns =
      index != nullptr ? index->columns() : std::vector<std::string>();
  if (const Index* primary = table.clustered_index()) {
    for (const std::string& column : primary->columns()) add_once(columns, column);
  }
  return columns;
}

/// A value that is not known, such as a new number, is the highest.
std::weak_ordering order_of(const sql::Value* a, const sql::Value* b, const Column* column) {
  const bool knows_a = a != nullptr && a->known();
  const bool knows_b = b != nullptr && b->known();
  if (!knows_a || !knows_b) return knows_b <=> knows_a;
  return sql::compare(*a, *b, column).value_or(std::weak_ordering::equivalent);
}

bool sorts_before(const Row& a, const Row& b, const std::vector<std::string>& columns,
                  const Table& table) {
  for (const std::string& name : columns) {
    const auto order = order_of(value_in(a, name), value_in(b, name), table.column(name));
    if (order != 0) return order < 0;
  }
  return false;
}

bool is_below(const Row& row, const KeyRange& range, const std::vector<std::string>& columns,
              const Table& table) {
  for (const std::string& name : columns) {
    const auto start = std::ranges::find_if(range, [&](const Comparison& comparison) {
      return equal_ignoring_case(comparison.column, name) && comparison.values.at(0).known() &&
             (comparison.is_equality() || comparison.is_lower_bound());
    });
    if (start == range.end()) return false;
    const auto order = order_of(value_in(row, name), start->values.data(), table.column(name));
    if (order != 0 || !start->is_equality())
      return order < 0 || (order == 0 && start->op == sql::Operator::greater);
  }
  return false;
}

bool may_pass(const Row& row, const Comparison& comparison, const Table& table) {
  const sql::Value* value = value_in(row, comparison.column);
  if (value == nullptr || !value->known()) return !comparison.is_equality();
  return std::ranges::any_of(comparison.values, [&](const sql::Value& bound) {
    return passes(*value, comparison.op, bound, table.column(comparison.column)).value_or(true);
  });
}

/// The keys by which a new row can meet one that is there.
KeyRanges unique_keys_of(const KeyRanges& rows, const Table& table) {
  KeyRanges keys;
  for (const Index& index : table.indexes) {
    if (index.unique) append(keys, restricted_to(rows, index.columns()));
  }
  std::erase_if(keys, [](const KeyRange& key) { return key.empty() || !is_definite({key}); });
  return keys;
}

}  // namespace

bool may_be_in(const Row& row, const KeyRanges& ranges, const Table& table) {
  return std::ranges::any_of(ranges, [&](const KeyRange& range) {
    return std::ranges::all_of(
        range, [&](const Comparison& comparison) { return may_pass(row, comparison, table); });
  });
}

bool is_definite(const KeyRanges& ranges) {
  return std::ranges::all_of(ranges, [](const KeyRange& range) {
    return std::ranges::all_of(range, [](const Comparison& comparison) {
      return !comparison.is_equality() || comparison.values.at(0).known();
    });
  });
}

const std::vector<std::size_t>& Sample::entries(const Table& table, const Index* index) const {
  const auto [known, is_new] = entries_.try_emplace({&table, index});
  std::vector<std::size_t>& order = known->second;
  if (!is_new) return order;
  const std::vector<Row>& all = rows(table);
  const std::vector<std::string> columns = columns_of(table, index);
  order.resize(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
    return sorts_before(all[a], all[b], columns, table);
  });
  return order;
}

std::size_t Sample::gap_of(const Row& row, const Table& table, const Index* index) const {
  const std::vector<std::string> columns = columns_of(table, index);
  return static_cast<std::size_t>(std::ranges::count_if(
      rows(table), [&](const Row& other) { return !sorts_before(row, other, columns, table); }));
}

std::size_t Sample::gap_of(const KeyRange& range, const Table& table, const Index* index) const {
  const std::vector<std::string> columns = columns_of(table, index);
  return static_cast<std::size_t>(std::ranges::count_if(
      rows(table), [&](const Row& row) { return is_below(row, range, columns, table); }));
}

BoundPlan::BoundPlan(sql::Statement statement, const Schema& schema, const Session& session,
                     const Sample& sample)
    : tree(std::move(statement)), plan(plan_locks(tree, schema, session)) {
  sql::resolve_names(tree, schema, session.database);
  for (Access& access : plan.accesses) {
    bind(access.filter, found.size());
    found.push_back(find(access, sample));
  }
  for (LockRequest& request : plan.requests) bind(request.keys, request.access);
}

std::size_t BoundPlan::limit_of(const Access& access) const {
  const std::optional<sql::Expression>& limit = tree.query.limit;
  const bool applies = limit && access.role == Role::named && access.is_in_text();
  return applies ? to_number<std::size_t>(limit->value.text).value_or(SIZE_MAX) : SIZE_MAX;
}

/// A range that takes its value from no row is empty.
void BoundPlan::bind(KeyRanges& ranges, std::size_t before) const {
  std::erase_if(ranges, [&](KeyRange& range) {
    for (Comparison& comparison : range) {
      if (!comparison.is_equality() || comparison.values.at(0).known()) continue;
      const auto values = values_of(comparison.values[0].text, before);
      if (values && values->empty()) return true;
      if (values) comparison.values = *values;
    }
    return false;
  });
}

/// `name` is a column of one of the accesses before `before`: "line.order_id" or "OLD.id".
std::optional<std::vector<sql::Value>> BoundPlan::values_of(const std::string& name,
                                                            std::size_t before) const {
  const std::optional<sql::Expression> column = sql::parse_expression(name);
  if (!column || !column->is(sql::Expression::Kind::column)) return std::nullopt;
  const std::string& label = column->qualifier;
  const std::vector<const sql::TableRef*> tables = sql::tables_of(tree);
  const auto is_meant = [&](const Access& access) {
    const auto named = std::ranges::find(tables, access.source, &sql::TableRef::id);
    if (access.definition == nullptr || access.definition->column(column->name) == nullptr)
      return false;
    if (label == "OLD" || label == "NEW")
      return access.action != Action::read && access.is_in_text();
    return label.empty() || equal_ignoring_case(label, access.table) ||
           (named != tables.end() && equal_ignoring_case(label, (*named)->label()));
  };
  for (std::size_t i = std::min(before, found.size()); i-- > 0;) {
    if (!is_meant(plan.accesses[i])) continue;
    std::vector<sql::Value> values;
    for (const Row& row : found[i]) {
      const sql::Value* value = value_in(row, column->name);
      if (value == nullptr || !value->known()) return std::nullopt;
      if (value->kind != sql::Value::Kind::null) add_once(values, *value);
    }
    return values;
  }
  return std::nullopt;
}

std::vector<Row> BoundPlan::find(const Access& access, const Sample& sample) const {
  if (access.definition == nullptr) return {};
  if (access.action == Action::insert) return rows_of(access.filter, max_new_rows);
  const Table& table = *access.definition;
  const KeyRanges wanted =
      access.role == Role::duplicate ? unique_keys_of(access.filter, table) : access.filter;
  std::vector<Row> rows;
  for (const std::size_t number : sample.entries(table, access.index)) {
    const Row& row = sample.rows(table)[number];
    if (may_be_in(row, wanted, table)) rows.push_back(row);
  }
  if (access.descending) std::ranges::reverse(rows);
  rows.resize(std::min(rows.size(), limit_of(access)));
  return rows;
}

}  // namespace unknot::locking
