#include <fmt/core.h>

#include <array>

#include "analysis/story/parts.hpp"
#include "analysis/story/wording.hpp"
#include "model/text.hpp"

namespace unknot::analysis {
namespace {

using Finding = std::optional<Claim>;

/// A side that the report prints, and its statement's table if the schema has it.
struct Suspect {
  const Side& side;
  const Transaction& printed;
  const Schema& schema;
  const Table* table;
};

bool leads_an_index(const Table& table, const std::string& column) {
  return std::ranges::any_of(table.indexes, [&](const Index& index) {
    return equal_ignoring_case(index.parts[0].column, column);
  });
}

/// Each index of a merge is opened as a table of its own. So is each partition.
Finding index_merge(const Suspect& suspect) {
  const sql::Statement& statement = suspect.side.statement;
  const Lock* lock = suspect.side.awaited;
  if (suspect.printed.tables_in_use < 3 || statement.tables.size() != 1 || statement.inserts() ||
      statement.where_columns.size() < 2 || lock == nullptr || lock->partition) {
    return std::nullopt;
  }
  return Claim{Basis::inferred,
               fmt::format("{} probably ran as an index merge, which locks entries of rows that it "
                           "does not want: it names "
                           "one table but has {} in use. EXPLAIN will say",
                           suspect.side.name, suspect.printed.tables_in_use),
               {suspect.printed.source}};
}

Finding foreign_key(const Suspect& suspect) {
  const Side& side = suspect.side;
  if (side.awaited != nullptr && side.awaited->mode == LockMode::shared &&
      side.statement.writes() && !suspect.printed.statement_cut &&
      !side.statement.uses(side.awaited->table)) {
    return Claim{
        Basis::inferred,
        fmt::format(
            "{} waits for {}, which its statement does not name: a foreign-key check, or a trigger",
            side.name, code(side.awaited->table)),
        {side.awaited->source}};
  }
  for (const Lock& held : suspect.printed.holds) {
    const Table* child = child_of(suspect.schema, held.table);
    if (held.mode != LockMode::shared || held.kind != LockKind::record || child == nullptr ||
        suspect.printed.undo_entries == 0)
      continue;
    return Claim{
        Basis::inferred,
        fmt::format(
            "{} has a foreign key to {}, so writing a child row share-locks its parent; {} has "
            "such a lock",
            code(child->name), code(held.table), side.name),
        {held.source}};
  }
  return std::nullopt;
}

Finding unquoted_value(const Suspect& suspect) {
  for (const sql::Binding& binding : suspect.side.statement.equalities) {
    const Column* column =
        suspect.table != nullptr ? suspect.table->column(binding.column) : nullptr;
    if (column == nullptr || column->family != TypeFamily::text ||
        binding.value.kind != sql::Value::Kind::number ||
        !leads_an_index(*suspect.table, column->name)) {
      continue;
    }
    return Claim{
        Basis::inferred,
        fmt::format(
            "{} compares the text column {} with the unquoted {}, so its index cannot be used "
            "and every row is locked on the way; quote the value",
            suspect.side.name, code(column->name), binding.value.text),
        {suspect.printed.source}};
  }
  return std::nullopt;
}

Finding missing_index(const Suspect& suspect) {
  const std::vector<std::string>& columns = suspect.side.statement.where_columns;
  const auto usable = [&](const std::string& name) {
    return suspect.table->column(name) == nullptr || leads_an_index(*suspect.table, name);
  };
  if (suspect.table == nullptr || suspect.side.statement.tables.size() != 1 || columns.empty() ||
      std::ranges::any_of(columns, usable)) {
    return std::nullopt;
  }
  return Claim{
      Basis::inferred,
      fmt::format(
          "no index of {} starts with {}, so {} scans the table and locks every row on the way",
          code(suspect.table->name), join(columns, " or "), suspect.side.name),
      {suspect.printed.source}};
}

Finding wide_scan(const Suspect& suspect) {
  const std::uint64_t locked = suspect.printed.row_locks.value_or(0);
  if (locked < 500 || locked < 20 * suspect.printed.undo_entries) return std::nullopt;
  return Claim{
      Basis::inferred,
      fmt::format(
          "{} has locked {} rows but changed {}: it scans, for want of an index or because a "
          "value has the wrong type",
          suspect.side.name, locked, suspect.printed.undo_entries),
      {suspect.printed.source}};
}

Finding long_transaction(const Suspect& suspect) {
  constexpr std::uint64_t long_seconds = 10;
  const std::uint64_t seconds = suspect.printed.active_seconds.value_or(0);
  if (seconds < long_seconds) return std::nullopt;
  return Claim{Basis::logged,
               fmt::format("{} had been open for {} s, keeping its locks all that time",
                           suspect.side.name, seconds),
               {suspect.printed.source}};
}

constexpr auto checks = std::to_array<std::pair<std::string_view, Finding (*)(const Suspect&)>>({
    {"index_merge", index_merge},
    {"foreign_key", foreign_key},
    {"unquoted_value", unquoted_value},
    {"missing_index", missing_index},
    {"wide_scan", wide_scan},
    {"long_transaction", long_transaction},
});

}  // namespace

std::vector<Cause> hidden_causes(const Cast& cast, const Schema& schema) {
  std::vector<Cause> causes;
  for (const auto& [id, check] : checks) {
    for (const Side& side : cast.sides) {
      if (side.printed == nullptr) continue;
      const std::string database = side.awaited != nullptr ? side.awaited->schema.value_or("") : "";
      if (auto claim = check(
              {side, *side.printed, schema, schema.table(side.statement.table(), database)})) {
        causes.push_back({std::string(id), std::move(*claim)});
        break;
      }
    }
  }
  return causes;
}

}  // namespace unknot::analysis
