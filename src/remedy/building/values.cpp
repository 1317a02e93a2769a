#include "remedy/building/values.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "sql/collation.hpp"

namespace unknot::remedy {
namespace {

using Kind = sql::Value::Kind;
using sql::Operator;

/// Far enough from zero for any likely decrement, and from the type's limit for any increment.
std::string counter_start(const Column& column) {
  int zeros = 6;
  if (column.type == "smallint") zeros = 4;
  if (column.type == "tinyint" || column.type.starts_with("bool")) zeros = 0;
  if (column.family == TypeFamily::decimal)
    zeros = std::min(zeros, column.size(0, 10) - column.size(1, 0) - 2);
  return zeros < 0 ? "0" : fmt::format("{:0<{}}", 1, zeros + 1);
}

sql::Value number_of(long double number) {
  return {Kind::number, fmt::format("{:.0f}", number)};
}

bool passes(std::weak_ordering order, Operator op) {
  if (order == 0)
    return op == Operator::equal || op == Operator::less_or_equal ||
           op == Operator::greater_or_equal;
  return op == Operator::not_equal ||
         (order > 0 ? op == Operator::greater || op == Operator::greater_or_equal
                    : op == Operator::less || op == Operator::less_or_equal);
}

/// For arithmetic on numbers, and its comparisons; nothing for anything else.
std::optional<long double> evaluate(const sql::Expression& part, const sql::Row& row) {
  if (part.is(sql::Expression::Kind::literal)) return to_number<long double>(part.value.text);
  if (part.is(sql::Expression::Kind::column)) {
    const sql::Value* value = value_in(row, part.name);
    return value != nullptr ? to_number<long double>(value->text) : std::nullopt;
  }
  const auto a = part.operands.empty() ? std::nullopt : evaluate(part.operands[0], row);
  if (a && part.is(Operator::not_)) return *a == 0;
  if (part.calls("coalesce") || part.calls("ifnull")) return a;
  const auto b = a && part.operands.size() == 2 ? evaluate(part.operands[1], row) : std::nullopt;
  if (!a || !b) return std::nullopt;
  if (part.is(Operator::plus)) return *a + *b;
  if (part.is(Operator::minus)) return *a - *b;
  if (part.is(Operator::times)) return *a * *b;
  if (part.op < Operator::equal || part.op > Operator::greater_or_equal) return std::nullopt;
  return passes(std::weak_order(*a, *b), part.op);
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

sql::Value within(const sql::Value& value, const locking::Comparison& bound, const Column& column) {
  const sql::Value& limit = bound.values.at(0);
  if (!limit.known()) return value;
  if (bound.op == Operator::like) {
    const std::string start = limit.text.substr(0, limit.text.find_first_of("%_"));
    return value.text.starts_with(start) ? value : sql::Value{Kind::string, start + value.text};
  }
  if (passes(sql::compare(value, limit, &column).value_or(std::weak_ordering::less), bound.op) &&
      value.kind != Kind::null)
    return value;
  if (bound.op == Operator::less_or_equal || bound.op == Operator::greater_or_equal) return limit;
  const int step = bound.is_lower_bound() ? 1 : -1;
  if (const auto number = to_number<long double>(limit.text))
    return number_of(std::round(*number) + step);
  if (const auto time =
          parse_timestamp(limit.text.size() == 10 ? limit.text + " 00:00:00" : limit.text)) {
    const bool whole_days = column.family == TypeFamily::date;
    return {Kind::string,
            format_time(time->wall + (step * std::chrono::seconds(whole_days ? 86400 : 1)))
                .substr(0, whole_days ? 10 : 19)};
  }
  return {Kind::string, step > 0 ? limit.text + "a" : ""};
}

std::optional<sql::Value> just_above(const locking::Comparison& bound, const Column& column) {
  const sql::Value& limit = bound.values.at(0);
  if (!limit.known()) return std::nullopt;
  if (bound.op == Operator::less) return limit;
  if (bound.op == Operator::less_or_equal)
    return within(limit, {bound.column, Operator::greater, {limit}}, column);
  std::string start = limit.text.substr(0, limit.text.find_first_of("%_"));
  if (bound.op != Operator::like || start.empty() || start.back() < '0' || start.back() >= 'z')
    return std::nullopt;
  start.back() = start.back() == '9' ? 'A' : static_cast<char>(start.back() + 1);
  return sql::Value{Kind::string, start};
}

void satisfy(const sql::Expression& condition, const Table& table, sql::Row& row) {
  constexpr std::size_t max_columns = 4;
  std::vector<const Column*> open;
  sql::walk(condition, {.expression = [&](const sql::Expression& part) {
              const Column* column =
                  part.is(sql::Expression::Kind::column) ? table.column(part.name) : nullptr;
              if (column != nullptr && column->family <= TypeFamily::bit &&
                  value_in(row, part.name) == nullptr)
                add_once(open, column);
            }});
  if (open.empty() || open.size() > max_columns) return;
  // Each is large or 0, and as many as can be are large.
  for (unsigned zeros = 0; zeros < 1U << open.size(); ++zeros) {
    sql::Row tried = row;
    for (std::size_t i = 0; i < open.size(); ++i)
      tried.push_back({lowered(open[i]->name),
                       {Kind::number, ((zeros >> i) & 1U) != 0 ? "0" : counter_start(*open[i])}});
    if (evaluate(condition, tried).value_or(0) == 0) continue;
    row = std::move(tried);
    return;
  }
}

ValueMaker::ValueMaker(const sql::Catalog& catalog, const Steps& steps, int fillers)
    : catalog_(catalog), fillers_(fillers) {
  for (const ParsedStep& step : steps) {
    for (const sql::Assignment& assignment : step.statement.assignments) {
      add_once(new_values_[assignment.column()], assignment.value.value);
      for (const sql::TableRef* table : sql::tables_of(step.statement))
        assigned_.emplace(lowered(table->name), assignment.column());
    }
  }
}

void ValueMaker::note(const Table& table, const sql::Row& row) {
  for (const auto& [name, value] : row) {
    const Column* column = table.column(name);
    if (const auto number = to_number<long double>(value.text); number && column != nullptr)
      noted_[root_of({&table, column})].insert(*number);
  }
}

ValueMaker::Place ValueMaker::root_of(Place place) const {
  constexpr int max_hops = 8;  // Keys may refer to each other.
  for (int hop = 0; hop < max_hops; ++hop) {
    const Place from = place;
    for (const ForeignKey& key : from.first->foreign_keys) {
      const Table* parent = catalog_.table(key.parent);
      for (std::size_t i = 0;
           parent != nullptr && i < std::min(key.columns.size(), key.parent_columns.size()); ++i) {
        const Column* referred = parent->column(key.parent_columns[i]);
        if (referred != nullptr && equal_ignoring_case(key.columns[i], from.second->name))
          place = {parent, referred};
      }
    }
    if (place == from) break;
  }
  return place;
}

/// Below every value that matters where there is room, and otherwise above.
sql::Value ValueMaker::distinct_number(Place place, int serial) const {
  const auto found = noted_.find(place);
  if (found == noted_.end()) return number_of(serial);
  const std::set<long double>& noted = found->second;
  if (bottom_free_.contains(place)) return number_of(std::ceil(*noted.rbegin()) + serial);
  long double number = std::floor(*noted.begin()) - serial;
  if (number >= 1 || (!place.second->is_unsigned && !place.second->auto_increment))
    return number_of(number);
  long double rank = 1 - number - std::max(1 - std::floor(*noted.begin()), 0.0L);
  if (!top_free_.contains(place.first)) return number_of(std::ceil(*noted.rbegin()) + rank);
  for (number = std::floor(*noted.begin()); rank > 0; rank -= noted.contains(number) ? 0 : 1)
    number += 1;
  return number_of(serial < first_filler ? number : std::min(number, *noted.rbegin()));
}

sql::Value ValueMaker::distinct(const Table& table, const Column& column, int serial) const {
  const Place root = root_of({&table, &column});
  if (root.second != &column && serial < first_filler) serial = first_filler + (serial % fillers_);
  const Column& kind = *root.second;
  switch (kind.family) {
    case TypeFamily::integer:
    case TypeFamily::decimal:
    case TypeFamily::floating: return distinct_number(root, serial);
    case TypeFamily::text: {
      const std::string text =
          fmt::format("!{:02x}", serial);  // "!" sorts before letters and digits.
      return {Kind::string,
              text.substr(text.size() -
                          std::min(text.size(), static_cast<std::size_t>(kind.size(0, 9))))};
    }
    case TypeFamily::binary:
    case TypeFamily::other:
      return {Kind::binary, fmt::format("0x{:0{}x}", serial, kind.size(0, 2) > 1 ? 4 : 2)};
    case TypeFamily::date:
    case TypeFamily::datetime:
    case TypeFamily::timestamp:
      return {Kind::string, format_time(std::chrono::days(365 + serial)).substr(0, 10)};
    case TypeFamily::enumeration:
      return kind.members.empty()
                 ? any_value(kind)
                 : sql::Value{Kind::string,
                              kind.members[static_cast<std::size_t>(serial) % kind.members.size()]};
    default: return any_value(kind);
  }
}

bool ValueMaker::is_assigned(const Table& table, const Column& column) const {
  return assigned_.contains({lowered(table.name), lowered(column.name)});
}

/// Then that statement would change nothing.
bool ValueMaker::is_set_to(const Column& column, const sql::Value& value) const {
  const auto found = new_values_.find(lowered(column.name));
  return found != new_values_.end() && has(found->second, value);
}

sql::Row ValueMaker::completed(const Table& table, sql::Row row, int serial) const {
  for (const Column& column : table.columns) {
    if (value_in(row, column.name) != nullptr) continue;
    const bool indexed = std::ranges::any_of(
        table.indexes, [&](const Index& index) { return index.has_column(column.name); });
    if (indexed) {
      row.push_back({lowered(column.name), distinct(table, column, serial)});
    } else if (column.family <= TypeFamily::floating && is_assigned(table, column)) {
      const sql::Value start{Kind::number, counter_start(column)};
      row.push_back({lowered(column.name), is_set_to(column, start) ? number_of(0) : start});
    } else if (!column.nullable && !column.has_default) {
      row.push_back({lowered(column.name), any_value(column)});
    }
  }
  std::erase_if(row, [&](const sql::Binding& cell) {
    const Column* column = table.column(cell.column);
    return column == nullptr || !column->expression.empty();
  });
  return row;
}

}  // namespace unknot::remedy
