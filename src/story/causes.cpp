#include <fmt/core.h>

#include <array>

#include "model/text.hpp"
#include "sql/outline.hpp"
#include "story/parts.hpp"

namespace unknot::story {
namespace {

using locking::Access;
using locking::Role;
/// A side that the report prints.
struct Suspect {
  const Side& side;
  const Transaction& printed;
  const Wait* blocks;  ///< The wait that it causes.

  [[nodiscard]] Claim claim(std::string text) const {
    return {Basis::inferred, std::move(text), {printed.source}};
  }

  /// That of its wait, or else that of the lock with which a log shows it to block.
  [[nodiscard]] const Access* access_where(const auto& fits) const {
    if (side.access() != nullptr && fits(*side.access())) return side.access();
    if (blocks == nullptr || blocks->cover.request == nullptr) return nullptr;
    const Access& held = blocks->took_lock->plan->access_of(*blocks->cover.request);
    return fits(held) ? &held : nullptr;
  }

  [[nodiscard]] bool waits_for_a_table_not_named() const {
    const sql::Statement& statement = side.statement.tree();
    return side.awaited != nullptr && side.request == nullptr && statement.writes() &&
           statement.whole() && !sql::names_table(statement, side.awaited->table);
  }

  /// A locking search of its statement that has no index to narrow it down.
  [[nodiscard]] const Access* scan() const {
    const auto& accesses = side.statement.plan->accesses;
    const auto found = std::ranges::find_if(accesses, [this](const Access& access) {
      const bool seen_not_to = side.access() == &access && side.request->search != access.search;
      return access.mode && access.search == locking::Search::scan && !seen_not_to;
    });
    return found == accesses.end() || !side.statement.tree().whole() ? nullptr : &*found;
  }
};

std::optional<Claim> index_merge(const Suspect& suspect) {
  if (!is_index_merge(suspect.side)) return std::nullopt;
  return suspect.claim(
      fmt::format("{} probably ran as an index merge, which locks entries of rows that it does not "
                  "want: it names one table but has {} in use. EXPLAIN will say",
                  suspect.side.name, suspect.printed.tables_in_use));
}

std::optional<Claim> foreign_key(const Suspect& suspect) {
  const Side& side = suspect.side;
  const auto shares_parent = [&](std::string_view child, std::string_view parent) {
    return fmt::format("{} has a foreign key to {}, so writing a child row share-locks its parent",
                       code(child), code(parent));
  };
  if (const Access* check = suspect.access_where(
          [](const Access& access) { return access.role == Role::parent_check; }))
    return suspect.claim(
        fmt::format("{}, as {} does", shares_parent(check->related, check->table), side.name));
  if (const Access* check = suspect.access_where(
          [](const Access& access) { return access.role == Role::child_check; })) {
    return suspect.claim(
        fmt::format("{} has a foreign key to {}, so {} has to look there for children",
                    code(check->table), code(check->related), side.name));
  }
  if (suspect.waits_for_a_table_not_named() && side.awaited->mode == LockMode::shared) {
    return suspect.claim(fmt::format(
        "{} waits for {}, which its statement does not name: a foreign-key check, or a trigger",
        side.name, code(side.awaited->table)));
  }
  const Wait* wait = suspect.blocks;
  if (wait == nullptr || wait->took_lock != nullptr || wait->blocker == nullptr)
    return std::nullopt;
  for (const auto& [kind, child] : wait->origins.earlier) {
    if (kind != locking::OriginKind::parent_check || child.empty()) continue;
    return Claim{Basis::inferred,
                 fmt::format("{}; that may be where {}'s shared lock is from",
                             shares_parent(child, wait->blocker->table), side.name),
                 {wait->blocker->source}};
  }
  return std::nullopt;
}

std::optional<Claim> cascade(const Suspect& suspect) {
  const Access* access =
      suspect.access_where([](const Access& other) { return other.role == Role::cascade; });
  if (access == nullptr) return std::nullopt;
  return suspect.claim(fmt::format("{}'s write to {} cascades to {}, and locks the child rows",
                                   suspect.side.name, code(access->related), code(access->table)));
}

std::optional<Claim> trigger(const Suspect& suspect) {
  const Side& side = suspect.side;
  if (const Access* access =
          suspect.access_where([](const Access& other) { return other.program != nullptr; })) {
    return suspect.claim(fmt::format("{} locks {} through the {} {}", side.name,
                                     code(access->table), access->program->kind(),
                                     code(access->program->name())));
  }
  if (side.statement.statement.shared()->of_a_trigger) {
    return suspect.claim(fmt::format(
        "{}'s statement is a trigger's, since it uses NEW or OLD; the application sent another",
        side.name));
  }
  if (!suspect.waits_for_a_table_not_named() || side.awaited->mode != LockMode::exclusive)
    return std::nullopt;
  return suspect.claim(fmt::format(
      "{} waits for {}, which its statement does not name: a trigger, a cascade or a view",
      side.name, code(side.awaited->table)));
}

bool leads_an_index(const Table& table, const std::string& column) {
  return table.index_starting_with({column}) != nullptr;
}

std::optional<Claim> unquoted_value(const Suspect& suspect) {
  const Access* scan = suspect.scan();
  for (const locking::KeyRange& range : scan != nullptr ? scan->filter : locking::KeyRanges()) {
    for (const locking::Comparison& comparison : range) {
      if (!comparison.converts || !leads_an_index(*scan->definition, comparison.column)) continue;
      const auto number =
          std::ranges::find(comparison.values, sql::Value::Kind::number, &sql::Value::kind);
      return suspect.claim(fmt::format(
          "{} compares the text column {} with the unquoted {}, so its index cannot be used and "
          "every row is locked on the way; quote the value",
          suspect.side.name, code(comparison.column),
          suspect.side.statement.statement.bind(*number).text));
    }
  }
  return std::nullopt;
}

std::optional<Claim> missing_index(const Suspect& suspect) {
  const Access* scan = suspect.scan();
  if (scan == nullptr || unquoted_value(suspect)) return std::nullopt;
  // It walks the index of its ORDER BY, and only until it has enough.
  if (scan->limited && scan->index != scan->definition->clustered_index()) return std::nullopt;
  std::vector<std::string> columns;
  for (const locking::KeyRange& range : scan->filter) {
    for (const locking::Comparison& comparison : range) {
      if (!leads_an_index(*scan->definition, comparison.column))
        add_once(columns, comparison.column);
    }
  }
  if (columns.empty() || std::ranges::any_of(columns, [&](const std::string& name) {
        return scan->definition->column(name) == nullptr;
      }))
    return std::nullopt;
  return suspect.claim(fmt::format(
      "no index of {} starts with {}, so {} scans the table and locks every row on the way",
      code(scan->table), join(columns, " or "), suspect.side.name));
}

std::optional<Claim> table_scan(const Suspect& suspect) {
  const Side& side = suspect.side;
  if (!side.passes_over_an_index() || side.access()->index == nullptr) return std::nullopt;
  return suspect.claim(fmt::format(
      "{} scans {} instead of using {}, as the optimiser does where a table is small or many rows "
      "match; so it locks rows that it does not want",
      side.name, code(side.awaited->table), side.access()->index->name));
}

std::optional<Claim> wide_scan(const Suspect& suspect) {
  const std::uint64_t locked = suspect.printed.row_locks.value_or(0);
  if (locked < 500 || locked < 20 * suspect.printed.undo_entries) return std::nullopt;
  return suspect.claim(
      fmt::format("{} has locked {} rows but changed {}: it scans a wide range, or a whole table",
                  suspect.side.name, locked, suspect.printed.undo_entries));
}

std::optional<Claim> long_transaction(const Suspect& suspect) {
  constexpr std::uint64_t long_seconds = 10;
  const std::uint64_t open_for = suspect.printed.active_seconds.value_or(0);
  if (open_for < long_seconds) return std::nullopt;
  return Claim{Basis::logged,
               fmt::format("{} had been open for {} s, keeping its locks all that time",
                           suspect.side.name, open_for),
               {suspect.printed.source}};
}

constexpr auto checks =
    std::to_array<std::pair<std::string_view, std::optional<Claim> (*)(const Suspect&)>>({
        {"index_merge", index_merge},
        {"foreign_key", foreign_key},
        {"cascade", cascade},
        {"trigger", trigger},
        {"unquoted_value", unquoted_value},
        {"missing_index", missing_index},
        {"table_scan", table_scan},
        {"wide_scan", wide_scan},
        {"long_transaction", long_transaction},
    });

}  // namespace

std::vector<Cause> hidden_causes(const Sides& sides) {
  std::vector<Cause> causes;
  for (const auto& [id, check] : checks) {
    for (const Side& side : sides.all) {
      if (side.printed == nullptr) continue;
      const auto wait =
          std::ranges::find(sides.waits, &side, [](const Wait& other) { return &other.holder; });
      if (auto claim = check({side, *side.printed, wait == sides.waits.end() ? nullptr : &*wait})) {
        causes.push_back({std::string(id), std::move(*claim)});
        break;
      }
    }
  }
  return causes;
}

}  // namespace unknot::story
