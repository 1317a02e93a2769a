#include <fmt/core.h>

#include <cmath>
#include <map>

#include "model/text.hpp"
#include "remedy/building/parts.hpp"
#include "sql/collation.hpp"

namespace unknot::remedy {
namespace {

using Kind = sql::Value::Kind;
using sql::Row;

/// On a handful of rows the optimiser scans instead of using the index.
constexpr int filler_rows = 60;

/// Far enough from zero for any likely decrement, and from the type's limit for any increment.
std::string counter_start(const Column& column) {
  int zeros = 6;
  if (column.type == "smallint") zeros = 4;
  if (column.type == "tinyint" || column.type.starts_with("bool")) zeros = 0;
  if (column.family == TypeFamily::decimal)
    zeros = std::min(zeros, column.size(0, 10) - column.size(1, 0) - 2);
  return zeros < 0 ? "0" : fmt::format("{:0<{}}", 1, zeros + 1);
}

/// Two partial rows are one if they share a value and contradict each other in no indexed column.
bool can_be_one(const Row& a, const Row& b, const Table& table) {
  bool share = false;
  for (const Index& index : table.indexes) {
    for (const std::string& column : index.columns()) {
      const sql::Value* x = value_in(a, column);
      const sql::Value* y = value_in(b, column);
      if (x == nullptr || y == nullptr) continue;
      if (!sql::same_value(*x, *y, table.column(column))) return false;
      share = true;
    }
  }
  return share || a == b;
}

class TableSeeder {
 public:
  TableSeeder(const Table& table, const Steps& steps) : table_(table), steps_(steps) {
    for (const ParsedStep& step : steps) {
      if (step.uses(table.name)) note(step.bindings());
    }
  }

  void add(Row row) {
    std::erase_if(row,
                  [&](const sql::Binding& cell) { return table_.column(cell.column) == nullptr; });
    if (row.empty()) return;
    note(row);
    const auto same = std::ranges::find_if(
        rows_, [&](const Row& other) { return can_be_one(row, other, table_); });
    if (same == rows_.end()) {
      rows_.push_back(std::move(row));
      return;
    }
    for (sql::Binding& cell : row) {
      if (value_in(*same, cell.column) == nullptr) same->push_back(std::move(cell));
    }
  }

  /// With `keep_top_free`, no filler sorts above the rows that matter.
  std::vector<std::string> inserts(bool keep_top_free) {
    std::vector<std::string> statements;
    int serial = 0;
    for (const Row& row : rows_)
      statements.push_back(
          sql::to_sql(insert_of(table_.name, {completed(row, ++serial, keep_top_free)})));
    std::vector<Row> others;
    others.reserve(filler_rows);
    for (int i = 0; i < filler_rows; ++i) others.push_back(completed({}, ++serial, keep_top_free));
    sql::Statement fillers = insert_of(table_.name, others);
    fillers.ignores = true;
    statements.push_back(sql::to_sql(fillers));
    return statements;
  }

  /// The fillers keep clear of its numbers.
  void note(const Row& row) {
    for (const auto& [column, value] : row) {
      const auto number = to_number<long double>(value.text);
      if (!number) continue;
      const auto range = ranges_.try_emplace(column, *number, *number).first;
      range->second = {std::min(range->second.first, *number),
                       std::max(range->second.second, *number)};
    }
  }

 private:
  /// Below every value that matters where there is room, so that it splits none of their gaps.
  [[nodiscard]] sql::Value distinct_number(const Column& column, int serial,
                                           bool keep_top_free) const {
    const auto range = ranges_.find(lowered(column.name));
    if (range == ranges_.end()) return {Kind::number, std::to_string(serial)};
    long double number = std::floor(range->second.first) - serial;
    if ((column.is_unsigned || column.auto_increment) && number < 1) {
      number = keep_top_free ? 1 : std::ceil(range->second.second) + serial;
    }
    return {Kind::number, fmt::format("{:.0f}", number)};
  }

  [[nodiscard]] sql::Value distinct_value(const Column& column, int serial,
                                          bool keep_top_free) const {
    switch (column.family) {
      case TypeFamily::integer:
      case TypeFamily::decimal:
      case TypeFamily::floating: return distinct_number(column, serial, keep_top_free);
      case TypeFamily::text: {
        const std::string text =
            fmt::format("!{:02x}", serial);  // "!" sorts before letters and digits.
        return {Kind::string,
                text.substr(text.size() -
                            std::min(text.size(), static_cast<std::size_t>(column.size(0, 9))))};
      }
      case TypeFamily::binary:
      case TypeFamily::other:
        return {Kind::binary, fmt::format("0x{:0{}x}", serial, column.size(0, 2) > 1 ? 4 : 2)};
      case TypeFamily::date:
      case TypeFamily::datetime:
      case TypeFamily::timestamp:
        return {Kind::string, format_time(std::chrono::days(365 + serial)).substr(0, 10)};
      default: return any_value(column);
    }
  }

  [[nodiscard]] bool is_counter(const Column& column) const {
    return column.family <= TypeFamily::floating &&
           std::ranges::any_of(steps_, [&](const ParsedStep& step) {
             return step.uses(table_.name) &&
                    std::ranges::any_of(
                        step.statement.assignments, [&](const sql::Assignment& assignment) {
                          return equal_ignoring_case(assignment.column(), column.name);
                        });
           });
  }

  [[nodiscard]] Row completed(Row row, int serial, bool keep_top_free) const {
    for (const Column& column : table_.columns) {
      if (value_in(row, column.name) != nullptr) continue;
      const bool indexed = std::ranges::any_of(
          table_.indexes, [&](const Index& index) { return has(index.columns(), column.name); });
      if (indexed) {
        row.push_back({lowered(column.name), distinct_value(column, serial, keep_top_free)});
      } else if (is_counter(column)) {
        row.push_back({lowered(column.name), {Kind::number, counter_start(column)}});
      } else if (!column.nullable && !column.has_default) {
        row.push_back({lowered(column.name), any_value(column)});
      }
    }
    return row;
  }

  const Table& table_;
  const Steps& steps_;
  std::vector<Row> rows_;
  std::map<std::string, std::pair<long double, long double>> ranges_;
};

std::vector<const Lock*> locks_on(const Report& report, const Table& table) {
  std::vector<const Lock*> locks;
  for (const Transaction& transaction : report.transactions) {
    if (transaction.waits_for && equal_ignoring_case(transaction.waits_for->table, table.name))
      locks.push_back(&*transaction.waits_for);
  }
  return locks;
}

/// Only the index's columns and the primary key: the others show the row after the changes.
Row locked_row(const Lock& lock) {
  if (lock.key() == nullptr) return {};
  Row row = locking::row_of(lock.key()->parts);
  if (!lock.on_clustered_index())
    std::ranges::copy(locking::row_of(lock.key()->rest), std::back_inserter(row));
  return row;
}

/// Whether a step inserts the row that `search` names, which therefore must not be there.
bool is_inserted(const Row& row, const Table& table, const Steps& steps, Pattern pattern) {
  return std::ranges::any_of(steps, [&](const ParsedStep& step) {
    const sql::Statement& insert = step.statement;
    if (!step.is(sql::Verb::insert) || !equal_ignoring_case(step.table, table.name) ||
        insert.ignores || (insert.upsert && pattern != Pattern::gap_insert)) {
      return false;
    }
    // A column that it leaves out, such as a soft-delete flag, gets its default.
    const sql::Row cells = step.bindings();
    const auto is_given = [&](const sql::Binding& wanted) {
      return value_in(cells, wanted.column) != nullptr;
    };
    const auto agrees = [&](const sql::Binding& wanted) {
      const Column* column = table.column(wanted.column);
      if (!is_given(wanted)) return column != nullptr && column->has_default;
      return std::ranges::any_of(cells, [&](const sql::Binding& cell) {
        return cell.column == wanted.column && sql::same_value(cell.value, wanted.value, column);
      });
    };
    return std::ranges::any_of(row, is_given) && std::ranges::all_of(row, agrees);
  });
}

/// The rows of `table` that the steps come to, as far as they name them.
std::vector<Row> rows_named(const std::vector<locking::Plan>& plans, const Table& table) {
  std::vector<Row> rows;
  for (const locking::Plan& plan : plans) {
    for (const locking::Access& access : plan.accesses) {
      if (!equal_ignoring_case(access.table, table.name) ||
          access.action == locking::Action::insert || access.role == locking::Role::duplicate ||
          access.role == locking::Role::child_check)
        continue;
      locking::KeyRanges ranges = access.filter;
      for (locking::KeyRange& range : ranges) {
        for (locking::Comparison& bound : range) {  // A range has its end.
          if (bound.op == sql::Operator::greater_or_equal ||
              bound.op == sql::Operator::less_or_equal)
            bound.op = sql::Operator::equal;
        }
      }
      append(rows, locking::rows_of(ranges, filler_rows));
    }
  }
  for (Row& row : rows)
    std::erase_if(row, [](const sql::Binding& cell) { return !cell.value.known(); });
  return rows;
}

std::vector<std::string> seed(const Report& report, const Scenario& scenario, const Steps& steps,
                              const std::vector<locking::Plan>& plans, const Table& table) {
  TableSeeder seeder(table, steps);
  bool keep_top_free = false;
  std::vector<Row> rows;
  for (const Lock* lock : locks_on(report, table)) {
    keep_top_free |= lock->on_supremum();
    rows.push_back(locked_row(*lock));
  }
  append(rows, rows_named(plans, table));
  for (const locking::Plan& plan : plans) {
    for (const locking::Access& access : plan.accesses) {
      if (access.role != locking::Role::child_check || access.table != table.name) continue;
      for (const Row& row : locking::rows_of(access.filter, filler_rows)) seeder.note(row);
    }
  }
  for (const Row& row : rows) {
    if (scenario.pattern == Pattern::queued_waiter ||
        !is_inserted(row, table, steps, scenario.pattern))
      seeder.add(row);
  }
  return seeder.inserts(keep_top_free);
}

}  // namespace

sql::Value any_value(const Column& column) {
  switch (column.family) {
    case TypeFamily::date:
    case TypeFamily::datetime:
    case TypeFamily::timestamp: return {Kind::string, "2000-01-01"};
    case TypeFamily::enumeration:
      return {Kind::string, column.members.empty() ? "" : column.members[0]};
    case TypeFamily::json: return {Kind::string, "{}"};
    case TypeFamily::set:
    case TypeFamily::text:
    case TypeFamily::binary:
    case TypeFamily::other: return {Kind::string, ""};
    default: return {Kind::number, "0"};
  }
}

void add_rows(const Report& report, const std::vector<std::string>& given, Scenario& scenario) {
  const Steps steps = all_steps(scenario);
  const Schema schema{scenario.tables};
  std::vector<locking::Plan> plans;
  plans.reserve(steps.size());
  for (const ParsedStep& step : steps)
    plans.push_back(locking::plan_locks(step.statement, schema, {}));
  const Steps inserts(given.begin(), given.end());
  std::vector<std::string> invented;
  for (const Table& table : scenario.tables) {
    const std::size_t before = scenario.rows.size();
    for (const ParsedStep& insert : inserts) {
      if (equal_ignoring_case(insert.table, table.name))
        scenario.rows.push_back(with_column_names(insert.step.text, table));
    }
    if (scenario.rows.size() > before) continue;
    std::ranges::copy(seed(report, scenario, steps, plans, table),
                      std::back_inserter(scenario.rows));
    invented.push_back(table.name);
  }
  if (invented.empty()) return;
  scenario.assumptions.push_back(
      fmt::format("the rows of {} are made up: one for each key in the logs, and {} more",
                  listed(invented), filler_rows));
}

}  // namespace unknot::remedy
