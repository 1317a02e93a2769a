#include "analysis/lint/pair_rules.hpp"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "analysis/lint/findings.hpp"
#include "analysis/story/wording.hpp"

namespace unknot::analysis::lint {
namespace {

using sql::Verb;

/// A touch, and those before it that the same piece of code can have made.
struct Moment {
  const Touch& touch;
  std::span<const Touch> earlier;
  std::span<const Touch> all;
  bool locks_gaps;
};

struct Breach {
  const Touch* first = nullptr;  ///< The earlier of the pair.
  Severity severity = Severity::error;
  std::vector<std::string> columns{};
};

using Check = std::optional<Breach>;

const Touch* latest(std::span<const Touch> touches, const auto& fits) {
  const auto found = std::find_if(touches.rbegin(), touches.rend(), fits);
  return found == touches.rend() ? nullptr : &*found;
}

Check lock_upgrade(const Moment& now) {
  if (now.touch.access() != Access::exclusive || !now.touch.contends()) return std::nullopt;
  const Touch* shared = latest(now.earlier, [&](const Touch& earlier) {
    return earlier.access() == Access::shared && earlier.contends() && same_row(earlier, now.touch);
  });
  const bool locked_by_another_key = std::ranges::any_of(now.earlier, [&](const Touch& lock) {
    return shared != nullptr && &lock < shared && lock.access() == Access::exclusive &&
           may_be_same_row(lock, now.touch);
  });
  return shared != nullptr && !locked_by_another_key ? Check(Breach{shared}) : std::nullopt;
}

Check gap_insert(const Moment& now) {
  if (now.touch.access() != Access::insert || !now.locks_gaps) return std::nullopt;
  const Touch* search = latest(now.earlier, [&](const Touch& earlier) {
    return earlier.contends() && earlier.reach->in_index_order &&
           earlier.statement < now.touch.statement && inserts_what_is_sought(now.touch, earlier);
  });
  return search != nullptr ? Check(Breach{search}) : std::nullopt;
}

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

/// Whether the WHERE of `write` would miss a row that has changed since it was read. A floor, such
/// as `n > 0`, would not.
bool compares_before_setting(const Touch& write) {
  const sql::Statement& update = write.shape->statement;
  return std::ranges::any_of(update.where_columns, [&](const std::string& column) {
    const bool is_set = std::ranges::find(update.assignments, column, &sql::Assignment::column) !=
                        update.assignments.end();
    const bool is_equal = std::ranges::find(update.equalities, column, &sql::Binding::column) !=
                          update.equalities.end();
    const bool is_key = std::ranges::any_of(
        write.key, [&](const Cell& cell) { return cell.column->name == column; });
    return !is_key && ((is_set && (is_equal || contains(update.where, "<"))) ||
                       has_any(column, {"version", "revision", "update", "modif"}));
  });
}

/// An ORM finds a row by any key, or with a join, and then writes it by the id that it read.
bool has_read_the_row(const Touch& read, const Touch& write) {
  const sql::Statement& select = read.shape->statement;
  return same_row(read, write) ||
         (!write.key.empty() && may_be_same_row(read, write) &&
          std::ranges::all_of(write.key, [&](const Cell& cell) {
            return read.shape->selects_all || has(select.columns, cell.column->name) ||
                   (read.key.empty() && has(select.where_columns, cell.column->name));
          }));
}

/// A number there names a state, and is worked out from nothing.
bool is_a_code(const std::string& column) {
  return std::ranges::any_of(
             split(column, '_'),
             [](std::string_view word) {
               return has(std::array<std::string_view, 8>{"status", "state", "type", "flag", "is",
                                                          "deleted", "enabled", "by"},
                          word);
             }) ||
         column.ends_with("_id");
}

bool is_a_time(std::string_view literal) {
  constexpr std::size_t date = 12;
  return literal.size() >= date && literal[5] == '-' && literal[8] == '-' && is_digit(literal[1]);
}

/// Only a number is likely to have been worked out from the one that was read.
Check overwritten_columns(const Touch& write, const Touch& read) {
  Breach numbers{&read};
  Breach others{&read, Severity::note};
  for (const sql::Assignment& assignment : write.shape->statement.assignments) {
    const auto slot = assignment.relative ? std::nullopt : slot_of(assignment.value);
    if (!slot) continue;
    const sql::Token& literal = write.literals[*slot];
    const bool named = has(read.shape->statement.columns, assignment.column);
    if (literal.kind == sql::TokenKind::number && !is_a_code(assignment.column)) {
      if (named || read.shape->selects_all) numbers.columns.push_back(assignment.column);
    } else if (named && !is_a_time(literal.text)) {
      others.columns.push_back(assignment.column);
    }
  }
  if (!numbers.columns.empty()) return numbers;
  return others.columns.empty() ? std::nullopt : Check(others);
}

Check lost_update(const Moment& now) {
  const Touch& write = now.touch;
  if (!write.is(Verb::update) || write.access() != Access::exclusive || write.fresh)
    return std::nullopt;
  Check breach;
  const Touch* read = latest(now.earlier, [&](const Touch& earlier) {
    if (earlier.access() != Access::read || !has_read_the_row(earlier, write)) return false;
    breach = overwritten_columns(write, earlier);
    return breach.has_value();
  });
  if (read == nullptr || compares_before_setting(write)) return std::nullopt;
  const bool locked = std::ranges::any_of(now.earlier, [&](const Touch& lock) {
    return lock.access() != Access::read && !lock.reach->by_foreign_key &&
           may_be_same_row(lock, write) &&
           (&lock < read || (lock.is(Verb::select) ? overwritten_columns(write, lock).has_value()
                                                   : compares_before_setting(lock)));
  });
  return locked ? std::nullopt : breach;
}

/// A read of a parent's children is no check for one of them.
bool lists_children(const Touch& read, const Moment& now) {
  const auto inserted = std::ranges::count_if(now.all, [&](const Touch& other) {
    return other.access() == Access::insert && inserts_what_is_sought(other, read);
  });
  const Table* table = read.reach->definition;
  const auto has_longer_key = [&](const Index& index) {
    return index.unique && has(read.shape->statement.where_columns, lowered(index.parts[0].column));
  };
  return inserted > 1 || (!read.shape->only_asks && table != nullptr &&
                          std::ranges::any_of(table->indexes, has_longer_key));
}

Check check_then_insert(const Moment& now) {
  const Touch& insert = now.touch;
  if (insert.access() != Access::insert) return std::nullopt;
  const Touch* check = latest(now.earlier, [&](const Touch& earlier) {
    return earlier.access() != Access::insert && earlier.statement < insert.statement &&
           !earlier.shape->summarises && inserts_what_is_sought(insert, earlier);
  });
  if (check == nullptr || check->access() != Access::read) return std::nullopt;
  const bool picks_one = std::ranges::any_of(check->key, [](const Cell& cell) {
    const std::string& name = cell.column->name;
    return name != "tenant_id" && !has_any(name, {"delet", "del_flag"}) &&
           (name.ends_with("_id") || !is_a_code(name));
  });
  if (!picks_one) return std::nullopt;
  const Table* table = check->reach->definition;
  if (table != nullptr) {
    std::vector<std::string> compared;
    for (const sql::Binding& binding : check->shape->statement.equalities)
      compared.push_back(binding.column);
    if (table->unique_key_within(compared) != nullptr) return std::nullopt;
  } else if (insert.shape->statement.upsert || has(check->shape->key, "id")) {
    return std::nullopt;
  }
  if (lists_children(*check, now)) return std::nullopt;
  return Breach{check, table != nullptr ? Severity::error : Severity::note};
}

Check unguarded_decrement(const Moment& now) {
  const Touch& write = now.touch;
  if (!write.is(Verb::update) || write.access() != Access::exclusive) return std::nullopt;
  Breach breach{&write, Severity::note};
  for (const sql::Assignment& assignment : write.shape->statement.assignments) {
    const auto slot = assignment.relative ? slot_of(assignment.value) : std::nullopt;
    if (!slot ||
        assignment.value.text.starts_with('-') == write.literals[*slot].text.starts_with('-'))
      continue;
    const Table* table = write.reach->definition;
    const Column* column = table != nullptr ? table->column(assignment.column) : nullptr;
    const bool floored = contains(lowered(write.shape->statement.where), assignment.column) ||
                         (column != nullptr && column->is_unsigned);
    if (!floored) breach.columns.push_back(assignment.column);
  }
  if (breach.columns.empty()) return std::nullopt;
  const bool checked = std::ranges::any_of(now.earlier, [&](const Touch& read) {
    return read.is(Verb::select) && read.access() == Access::exclusive && same_row(read, write);
  });
  return checked ? std::nullopt : Check(std::move(breach));
}

struct Rule {
  LintRule rule;
  Check (*check)(const Moment&);
  bool needs_transaction;
  std::string_view first_role;
  std::string_view last_role;
  std::string_view summary;  ///< {0} is the table, {1} the key and {2} the columns.
  std::string_view hazard;
  std::string_view doubt;       ///< For an error,
  std::string_view note_doubt;  ///< and for a note.
};

constexpr auto rules = std::to_array<Rule>({
    {LintRule::lock_upgrade, lock_upgrade, true, "share-locks", "then writes",
     "a row of {0} is share-locked, and then locked exclusively",
     "two transactions can share the lock on one row; each then waits for the other's in order to "
     "write",
     "", ""},
    {LintRule::gap_insert, gap_insert, true, "searches", "then inserts into",
     "a locking search of {0} by {1} is followed by an insert of that key",
     "a search that finds no row locks the gap, which two transactions can do at once; each insert "
     "then waits for the other's lock. Their keys need only be neighbours",
     "the isolation level: READ COMMITTED locks no gaps, but then nothing keeps a second insert "
     "out",
     ""},
    {LintRule::lost_update, lost_update, false, "reads", "then overwrites",
     "{2} of {0} is read without a lock, and then overwritten",
     "two transactions can read the same value, and the later write then undoes the earlier",
     "whether the new value comes from the one that was read: logs hold no results",
     "whether the new value depends on the one that was read; it is no count or amount, so this is "
     "only a "
     "note"},
    {LintRule::check_then_insert, check_then_insert, false, "checks", "then inserts into",
     "{0} is checked by {1} without a lock, and that key is then inserted",
     "two transactions can both find no row, and with no unique key on the checked columns both "
     "inserts succeed",
     "whether the code holds a lock outside the database",
     "whether a unique key stands behind the check, so this is only a note; pass --schema"},
    {LintRule::unguarded_decrement, unguarded_decrement, false, "", "takes from",
     "{2} of {0} is decremented with no floor in the WHERE",
     "a check made in the code is stale by the time of the write, so the value can go below zero",
     "", "whether it may go below zero"},
});

/// Where nothing ties statements together, only near neighbours count as one piece of code.
Moment moment_of(const Footprint& footprint, const Touch& touch) {
  constexpr std::size_t near = 3;
  const Episode& episode = footprint.episode();
  std::span earlier(footprint.touches().data(), &touch);
  if (episode.transaction != Basis::unknown || !episode.trace.empty())
    return {touch, earlier, footprint.touches(), footprint.locks_gaps()};
  const auto first = std::ranges::partition_point(
      earlier, [&](const Touch& other) { return other.statement + near < touch.statement; });
  earlier = {first, earlier.end()};
  return {touch, earlier, {earlier.data(), earlier.size() + 1}, false};
}

/// The statement that names the row by its WHERE.
const Shape& searcher_of(const Breach& breach, const Touch& last) {
  return *(last.access() == Access::insert ? breach.first->shape : last.shape);
}

Finding finding_for(const Rule& rule, const Breach& breach, const Touch& last, Basis transaction) {
  Finding finding{.rule = rule.rule,
                  .severity = breach.severity,
                  .tables = {last.reach->table},
                  .key = searcher_of(breach, last).key,
                  .columns = breach.columns,
                  .hazard = std::string(rule.hazard)};
  std::ranges::sort(finding.columns);
  finding.fingerprint = fingerprint_of(finding, join(finding.key, ","));
  finding.summary = fmt::format(fmt::runtime(rule.summary), code(last.reach->table),
                                key_name(finding.key), shortened(listed(finding.columns), 120));
  const std::string_view doubt = breach.severity == Severity::note ? rule.note_doubt : rule.doubt;
  if (!doubt.empty()) finding.doubts.emplace_back(doubt);
  if (rule.needs_transaction) doubt_the_bounds(finding, transaction);
  return finding;
}

std::uint64_t identity_of(const Rule& rule, const Breach& breach, const Touch& last,
                          const GuardTables& guards) {
  std::uint64_t identity =
      quick_hash(rule.summary.substr(0, 16), last.table() + static_cast<unsigned>(breach.severity));
  for (const std::string& column : searcher_of(breach, last).key)
    identity = quick_hash(column, identity);
  for (const std::string& column : breach.columns) identity = quick_hash(column, identity + 1);
  for (const std::uint64_t guard : guards) identity = quick_hash("", identity ^ guard);
  return identity;
}

Witness witness_of(const Footprint& footprint, const Rule& rule, const Breach& breach,
                   const Touch& last) {
  const std::array steps{std::pair(rule.first_role, breach.first),
                         std::pair(rule.last_role, &last)};
  return footprint.witness(std::span(steps).subspan(breach.first == &last ? 1 : 0));
}

Check breach_of(const Rule& rule, const Moment& moment, Basis transaction) {
  return rule.needs_transaction && transaction == Basis::unknown ? std::nullopt
                                                                 : rule.check(moment);
}

/// A finding has a few witnesses, each with another pair of statements.
bool claim_a_place(std::vector<std::uint64_t>& shown, const Breach& breach, const Touch& last) {
  const std::uint64_t shapes = breach.first->shape->id + (3 * last.shape->id);
  if (shown.size() == max_witnesses || has(shown, shapes)) return false;
  shown.push_back(shapes);
  return true;
}

}  // namespace

bool PairRules::check(const Footprint& footprint) {
  ++episodes_;
  bool had_room = true;
  const Basis transaction = footprint.episode().transaction;
  for (const Touch& touch : footprint.touches()) {
    if (touch.access() < Access::exclusive) continue;
    const Moment moment = moment_of(footprint, touch);
    for (const Rule& rule : rules) {
      const Check breach = breach_of(rule, moment, transaction);
      if (!breach) continue;
      GuardTables guards = guards_before(footprint, *breach->first);
      const std::uint64_t identity = identity_of(rule, *breach, touch, guards);
      if (!suspects_.contains(identity)) {
        had_room &= suspects_.size() < max_suspects;
        if (!had_room) continue;
        suspects_[identity] = {finding_for(rule, *breach, touch, transaction), touch.table(),
                               std::move(guards), 0, suspects_.size()};
      }
      Suspect& suspect = suspects_[identity];
      const bool again = std::exchange(suspect.last_episode, episodes_) == episodes_;
      suspect.finding.count += again && transaction != Basis::unknown ? 0 : 1;
      if (claim_a_place(suspect.shapes_shown, *breach, touch))
        suspect.finding.witnesses.push_back(witness_of(footprint, rule, *breach, touch));
    }
  }
  return had_room;
}

std::vector<Finding> PairRules::findings(const Guards& guards) const {
  std::map<std::size_t, const Finding*> in_order;
  for (const Suspect& suspect : suspects_ | std::views::values) {
    // Gaps lie between different owners' rows, so only a lock that all share keeps others out.
    const bool excused = suspect.finding.rule == LintRule::gap_insert
                             ? guards.serialise(suspect.guards, suspect.table)
                             : guards.protect(suspect.guards, suspect.table);
    if (!excused) in_order[suspect.position] = &suspect.finding;
  }
  std::vector<Finding> all;
  for (const Finding* finding : in_order | std::views::values) merge_into(all, *finding);
  return all;
}

}  // namespace unknot::analysis::lint
