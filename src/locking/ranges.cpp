#include "locking/ranges.hpp"

#include "sql/collation.hpp"
#include "sql/evaluator.hpp"
#include "sql/operators.hpp"

namespace unknot::locking {
namespace {

constexpr std::size_t max_shown = 100;

std::string text_of(const sql::Value& value) {
  return value.known() || value.text.empty() ? sql::to_sql(value) : value.text;
}

std::string to_sql(const Comparison& comparison, const Table* table) {
  const Column* column = table != nullptr ? table->column(comparison.column) : nullptr;
  const std::string name = sql::readable_name(column != nullptr ? column->name : comparison.column);
  std::vector<std::string> values;
  for (const sql::Value& value : comparison.values) {
    add_once(values, values.size() < max_shown ? text_of(value) : "...");
    if (values.size() > max_shown) break;
  }
  if (values.size() > 1) return concat({name, " IN (", join(values, ", "), ")"});
  if (comparison.values.at(0).kind == sql::Value::Kind::null) return name + " IS NULL";
  return concat({name, " ", sql::spelling_of(comparison.op).text, " ", values[0]});
}

}  // namespace

std::optional<bool> passes(const sql::Value& value, sql::Operator op, const sql::Value& bound,
                           const Column* column) {
  if (op == sql::Operator::like) {
    const std::string start = bound.text.substr(0, bound.text.find_first_of("%_\\"));
    return bound.known() && lowered(value.text).starts_with(lowered(start)) ? std::optional(true)
                                                                            : std::nullopt;
  }
  const auto order = sql::compare(value, bound, column);
  if (!order) return std::nullopt;
  if (op == sql::Operator::equal) return *order == 0;
  if (sql::satisfies(*order, op)) return true;
  // Collations put punctuation in orders of their own.
  const bool is_text = column != nullptr ? column->family == TypeFamily::text
                                         : value.kind == sql::Value::Kind::string;
  return is_text ? std::nullopt : std::optional(false);
}

KeyRanges intersection(const KeyRanges& a, const KeyRanges& b) {
  if (a.size() * b.size() > max_ranges) return a.size() < b.size() ? a : b;
  KeyRanges both;
  for (const KeyRange& x : a) {
    for (const KeyRange& y : b) {
      KeyRange& range = both.emplace_back(x);
      range.insert(range.end(), y.begin(), y.end());
    }
  }
  return both;
}

KeyRanges union_of(KeyRanges a, KeyRanges b) {
  const auto is_one_equality = [](const KeyRange& range) {
    return range.size() == 1 && range[0].is_equality();
  };
  for (KeyRange& range : b) {
    if (!a.empty() && is_one_equality(a.back()) && is_one_equality(range) &&
        a.back()[0].column == range[0].column) {
      append(a.back()[0].values, std::move(range[0].values));
      a.back()[0].converts |= range[0].converts;
    } else {
      a.push_back(std::move(range));
    }
  }
  if (a.size() > max_ranges || std::ranges::any_of(a, &KeyRange::empty)) return every_key;
  return a;
}

const Comparison* equality_on(const KeyRange& range, std::string_view column) {
  const auto found = std::ranges::find_if(range, [&](const Comparison& comparison) {
    return comparison.is_equality() && !comparison.converts &&
           equal_ignoring_case(comparison.column, column);
  });
  return found == range.end() ? nullptr : &*found;
}

KeyRange range_of(const sql::Row& row) {
  KeyRange range;
  range.reserve(row.size());
  for (const auto& [column, value] : row) range.push_back({column, sql::Operator::equal, {value}});
  return range;
}

KeyRanges restricted_to(const KeyRanges& ranges, const std::vector<std::string>& columns) {
  KeyRanges restricted;
  for (const KeyRange& range : ranges) {
    KeyRange& kept = restricted.emplace_back();
    for (const std::string& column : columns) {
      std::ranges::copy_if(range, std::back_inserter(kept), [&](const Comparison& comparison) {
        return equal_ignoring_case(comparison.column, column);
      });
    }
  }
  return restricted;
}

std::vector<sql::Row> rows_of(const KeyRanges& ranges, std::size_t limit) {
  std::vector<sql::Row> all;
  for (const KeyRange& range : ranges) {
    std::vector<sql::Row> rows(1);
    for (const Comparison& comparison : range) {
      if (!comparison.is_equality() || value_in(rows[0], comparison.column) != nullptr) continue;
      std::vector<sql::Row> longer;
      for (const sql::Row& row : rows) {
        for (std::size_t i = 0; i < comparison.values.size() && longer.size() < limit; ++i)
          longer.emplace_back(row).push_back({comparison.column, comparison.values[i]});
      }
      rows = std::move(longer);
    }
    append(all, std::move(rows));
    if (all.size() >= limit) break;
  }
  all.resize(std::min(all.size(), limit));
  return all;
}

sql::Row fixed_columns(const KeyRanges& ranges, const sql::Prepared& statement) {
  sql::Row row;
  if (ranges.size() != 1) return row;
  for (const Comparison& comparison : ranges[0]) {
    if (!comparison.is_equality() || comparison.values.size() != 1) continue;
    sql::Value value = statement.bind(comparison.values[0]);
    if (value.known()) row.push_back({comparison.column, std::move(value)});
  }
  return row;
}

KeyRanges bound(KeyRanges ranges, const sql::Prepared& statement) {
  for (KeyRange& range : ranges) {
    for (Comparison& comparison : range) {
      for (sql::Value& value : comparison.values) value = statement.bind(value);
    }
  }
  return ranges;
}

std::string to_sql(const KeyRanges& ranges, const Table* table) {
  KeyRanges merged;
  for (const KeyRange& range : std::span(ranges).first(std::min(ranges.size(), max_shown + 1)))
    merged = union_of(std::move(merged), {range});
  std::vector<std::string> alternatives;
  for (const KeyRange& range : merged) {
    std::vector<std::string> parts;
    for (const Comparison& comparison : range) add_once(parts, to_sql(comparison, table));
    const std::string text = join(parts, " AND ");
    add_once(alternatives, merged.size() > 1 && parts.size() > 1 ? "(" + text + ")" : text);
  }
  if (alternatives.size() > max_shown) alternatives.back() = "...";
  return join(alternatives, " OR ");
}

}  // namespace unknot::locking
