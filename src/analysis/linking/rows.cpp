#include "analysis/linking/rows.hpp"

#include <map>

#include "analysis/cycle/graph.hpp"
#include "model/text.hpp"

namespace unknot::analysis {
namespace {

void add_parts(const std::vector<KeyPart>& parts, std::vector<sql::Binding>& bindings) {
  for (const KeyPart& part : parts) {
    // A time may be in another zone, and a cut value is not the value.
    if (part.column.empty() || !part.value || part.partial || contains(*part.value, ":")) continue;
    bindings.push_back({lowered(part.column), {sql::Value::Kind::string, *part.value}});
  }
}

bool same_value(const sql::Value& a, const sql::Value& b) {
  const auto digits = [](const sql::Value& v) {
    return v.text.starts_with("0x") ? std::string_view(v.text).substr(2) : canonical(v);
  };
  return equal_ignoring_case(trim(digits(a)), trim(digits(b)));  // As most collations compare.
}

/// Yes if the two agree on every column that both name; maybe if there is none.
Reach compare(const std::vector<sql::Binding>& named, const std::vector<sql::Binding>& known) {
  Reach result = Reach::maybe;
  for (const sql::Binding& fact : known) {
    const auto on_column = [&](const sql::Binding& binding) {
      return binding.column == fact.column;
    };
    if (std::ranges::none_of(named, on_column)) continue;
    const bool agrees = std::ranges::any_of(named, [&](const sql::Binding& binding) {
      return on_column(binding) && same_value(binding.value, fact.value);
    });
    if (!agrees) return Reach::no;
    result = Reach::yes;
  }
  return result;
}

/// Writing a child row share-locks its parent, if there is a foreign key.
bool refers_to(const sql::Statement& statement, const Row& row) {
  const std::vector<sql::Binding>& key = row.key.empty() ? row.hints : row.key;
  return row.shared_by_holder && statement.inserts() && !key.empty() &&
         std::ranges::any_of(statement.bindings(), [&](const sql::Binding& binding) {
           return same_value(binding.value, key.front().value);
         });
}

}  // namespace

Row row_of(const Lock& wanted, const sql::Statement& waiting) {
  Row row{.table = wanted.table, .gap = wanted.kind == LockKind::insert_intention};
  if (row.gap) return row;
  if (const Key* key = wanted.key()) {
    add_parts(key->parts, row.key);
    add_parts(key->rest, row.hints);
  }
  if (row.key.empty() && row.hints.empty() && waiting.uses(wanted.table))
    row.hints = row_of(waiting).hints;
  return row;
}

Row row_of(const sql::Statement& waiting) {
  Row row{.table = std::string(waiting.table()), .gap = waiting.inserts()};
  std::map<std::string_view, std::size_t> values;
  for (const sql::Binding& binding : waiting.equalities) ++values[binding.column];
  for (const sql::Binding& binding : waiting.equalities) {
    if (values[binding.column] == 1 && binding.value.known()) row.hints.push_back(binding);
  }
  return row;
}

Reach reach(const sql::Statement& statement, const Row& row) {
  if (statement.verb == sql::Verb::other) return Reach::maybe;
  if (!statement.locks()) return Reach::no;
  if (!statement.uses(row.table)) return refers_to(statement, row) ? Reach::maybe : Reach::no;
  if (row.gap) return statement.inserts() && !statement.from_select ? Reach::maybe : Reach::yes;
  const std::vector<sql::Binding> named = statement.bindings();
  const Reach by_key = compare(named, row.key);
  if (by_key != Reach::maybe) return by_key;
  return compare(named, row.hints) == Reach::yes ? Reach::yes : Reach::maybe;
}

Holding holding(std::span<const sql::Statement> statements, const Row& row) {
  std::vector<std::size_t> possible;
  bool missed = false;
  for (std::size_t i = 0; i + 1 < statements.size(); ++i) {
    const Reach reached = reach(statements[i], row);
    if (reached == Reach::yes) return {Reach::yes, i};
    if (reached == Reach::maybe) possible.push_back(i);
    missed |= statements[i].locks() && statements[i].uses(row.table);
  }
  if (possible.size() == 1 && statements[possible[0]].verb != sql::Verb::other)
    return {Reach::maybe, possible[0]};
  // The waiting statement may have taken it on its way. And a log that shows no lock on the table
  // at all may be filtered, or the lock may be a trigger's.
  const bool ruled_out = missed && possible.empty() && reach(statements.back(), row) == Reach::no;
  return {ruled_out ? Reach::no : Reach::maybe};
}

std::optional<Row> row_held_by(const Report& report, const Transaction& side) {
  for (const Transaction& waiter : report.transactions) {
    if (next_in_ring(report, waiter) != &side || !waiter.waits_for) continue;
    Row row = row_of(*waiter.waits_for, sql::parse_statement(waiter.text()));
    const Lock* blocker = blocking_lock(waiter, side);
    row.shared_by_holder =
        blocker != nullptr ? blocker->mode == LockMode::shared : same_awaited_target(waiter, side);
    return row;
  }
  return std::nullopt;
}

std::vector<Row> rows_known_held(const Report& report, const Transaction& side) {
  std::vector<Row> rows;
  // In the old layout a hidden third transaction may hold what the second waits for.
  if (report.layout != Layout::last_hop || side.number != 1) {
    if (auto awaited = row_held_by(report, side)) rows.push_back(std::move(*awaited));
  }
  for (const Lock& lock : side.holds) {
    // Only record locks are always on rows that were named.
    if (lock.kind != LockKind::record || lock.mode != LockMode::exclusive) continue;
    for (const Record& record : lock.records) {
      if (!record.key) continue;
      rows.push_back({.table = lock.table});
      add_parts(record.key->parts, rows.back().key);
    }
  }
  return rows;
}

bool can_hold_all(std::span<const sql::Statement> statements, const std::vector<Row>& rows) {
  return std::ranges::none_of(
      rows, [&](const Row& row) { return holding(statements, row).reach == Reach::no; });
}

}  // namespace unknot::analysis
