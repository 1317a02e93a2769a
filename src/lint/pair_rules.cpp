#include "lint/pair_rules.hpp"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "lint/findings.hpp"
#include "lint/row_keys.hpp"
#include "model/time.hpp"
#include "sql/outline.hpp"

namespace unknot::lint {
namespace {

using sql::Verb;

/// An access, and those before it that the same piece of code can have made.
struct Occasion {
  const RowAccess& access;
  std::span<const RowAccess> earlier;
  std::span<const RowAccess> all;
};

struct Breach {
  const RowAccess* first = nullptr;  ///< The earlier of the pair.
  Severity severity = Severity::error;
  std::vector<std::string> columns{};
};

using Check = std::optional<Breach>;

const RowAccess* latest(std::span<const RowAccess> accesses, const auto& fits) {
  const auto found = std::find_if(accesses.rbegin(), accesses.rend(), fits);
  return found == accesses.rend() ? nullptr : &*found;
}

Check lock_upgrade(const Occasion& now) {
  if (now.access.use() != Use::exclusive || !now.access.waits()) return std::nullopt;
  const RowAccess* shared = latest(now.earlier, [&](const RowAccess& earlier) {
    return earlier.use() == Use::shared && earlier.contends() && same_row(earlier, now.access);
  });
  const bool locked_by_another_key = std::ranges::any_of(now.earlier, [&](const RowAccess& lock) {
    return shared != nullptr && &lock < shared && lock.use() == Use::exclusive &&
           may_be_same_row(lock, now.access);
  });
  return shared != nullptr && !locked_by_another_key ? Check(Breach{shared}) : std::nullopt;
}

Check gap_insert(const Occasion& now) {
  if (now.access.use() != Use::insert) return std::nullopt;
  const RowAccess* search = latest(now.earlier, [&](const RowAccess& earlier) {
    return earlier.contends() && earlier.target->locks_gaps && earlier.target->is_search() &&
           earlier.statement < now.access.statement && inserts_what_is_sought(now.access, earlier);
  });
  return search != nullptr ? Check(Breach{search}) : std::nullopt;
}

/// Whether the WHERE of `write` has `column op something`, either way round.
bool compares(const RowAccess& write, const std::string& column, sql::Operator op,
              sql::Operator mirrored) {
  const auto is_it = [&](const sql::Expression& side) {
    return side.is(sql::Expression::Kind::column) && equal_ignoring_case(side.name, column);
  };
  return std::ranges::any_of(sql::conjuncts_of(write.profile->tree().query.where),
                             [&](const sql::Expression* condition) {
                               return (condition->is(op) && is_it(condition->operands[0])) ||
                                      (condition->is(mirrored) && is_it(condition->operands[1]));
                             });
}

/// Those that are to the table of `write`.
std::vector<const sql::Assignment*> assignments_of(const RowAccess& write) {
  std::vector<const sql::Assignment*> own;
  for (const sql::Assignment& assignment : write.profile->tree().assignments) {
    if (has(write.target->access.changed, assignment.column())) own.push_back(&assignment);
  }
  return own;
}

/// Whether the WHERE of `write` would miss a row that has changed since it was read. A floor, such
/// as `n > 0`, would not.
bool compares_before_setting(const RowAccess& write) {
  using enum sql::Operator;
  const sql::Row equalities = sql::equalities_of(write.profile->tree());
  return std::ranges::any_of(write.target->where_columns, [&](const std::string& column) {
    const bool is_key = std::ranges::any_of(
        write.key, [&](const Cell& cell) { return cell.column->name == column; });
    const bool only_grows = compares(write, column, less, greater) ||
                            compares(write, column, less_or_equal, greater_or_equal);
    const bool is_compared = value_in(equalities, column) != nullptr || only_grows ||
                             compares(write, column, not_equal, not_equal);
    return !is_key &&
           ((has(write.target->access.changed, column) && is_compared) ||
            has_word(column, {"version", "revision", "update", "updated", "updatetime", "updatedat",
                              "modified", "modify", "modification", "lockversion", "rowversion"}));
  });
}

/// An ORM finds a row by any key, or with a join, and then writes it by the id that it read.
bool has_read_the_row(const RowAccess& read, const RowAccess& write) {
  const Selection& selection = read.target->selection;
  return same_row(read, write) || (!write.key.empty() && may_be_same_row(read, write) &&
                                   std::ranges::all_of(write.key, [&](const Cell& cell) {
                                     return selection.all ||
                                            has(selection.columns, cell.column->name);
                                   }));
}

/// A number there names a state or a row, and is worked out from nothing.
bool is_a_code(const std::string& column) {
  return names_a_state(column) || has_word(column, {"by"}) || column.ends_with("_id");
}

bool is_a_time(const sql::Value& value) {
  return parse_timestamp(value.text) || parse_timestamp(value.text + " 00:00:00");
}

/// Only a number is likely to have been worked out from the one that was read.
Check overwritten_columns(const RowAccess& write, const RowAccess& read) {
  Breach numbers{&read};
  Breach others{&read, Severity::note};
  const Selection& selection = read.target->selection;
  for (const sql::Assignment* assignment : assignments_of(write)) {
    if (assignment->value.value.slot < 0) continue;
    const sql::Value value = write.values->bind(assignment->value.value);
    const std::string column = assignment->column();
    const bool named = has(selection.columns, column);
    if (value.kind == sql::Value::Kind::number && !is_a_code(column)) {
      if (named || selection.all) numbers.columns.push_back(column);
    } else if (named && !is_a_time(value)) {
      others.columns.push_back(column);
    }
  }
  if (!numbers.columns.empty()) return numbers;
  return others.columns.empty() ? std::nullopt : Check(others);
}

Check lost_update(const Occasion& now) {
  const RowAccess& write = now.access;
  if (!write.is(Verb::update) || write.use() != Use::exclusive || write.fresh) return std::nullopt;
  Check breach;
  const RowAccess* read = latest(now.earlier, [&](const RowAccess& earlier) {
    if (earlier.use() != Use::read || !has_read_the_row(earlier, write)) return false;
    breach = overwritten_columns(write, earlier);
    return breach.has_value();
  });
  if (read == nullptr || compares_before_setting(write)) return std::nullopt;
  const bool locked = std::ranges::any_of(now.earlier, [&](const RowAccess& lock) {
    return lock.use() != Use::read && !lock.target->access.by_foreign_key() &&
           may_be_same_row(lock, write) &&
           (&lock < read || (lock.is(Verb::select) ? overwritten_columns(write, lock).has_value()
                                                   : compares_before_setting(lock)));
  });
  return locked ? std::nullopt : breach;
}

/// A read of a parent's children is no check for one of them.
bool lists_children(const RowAccess& read, const Occasion& now) {
  const auto inserted = std::ranges::count_if(now.all, [&](const RowAccess& other) {
    return other.use() == Use::insert && inserts_what_is_sought(other, read);
  });
  const Table* table = read.target->access.definition;
  const auto has_longer_key = [&](const Index& index) {
    return index.unique && has(read.target->where_columns, lowered(index.parts[0].column));
  };
  return inserted > 1 || (!read.target->selection.only_asks && table != nullptr &&
                          std::ranges::any_of(table->indexes, has_longer_key));
}

Check check_then_insert(const Occasion& now) {
  const RowAccess& insert = now.access;
  if (insert.use() != Use::insert) return std::nullopt;
  const RowAccess* check = latest(now.earlier, [&](const RowAccess& earlier) {
    return earlier.use() != Use::insert && earlier.statement < insert.statement &&
           !earlier.target->selection.summarises && inserts_what_is_sought(insert, earlier);
  });
  if (check == nullptr || check->use() != Use::read) return std::nullopt;
  const bool picks_one = std::ranges::any_of(check->key, [](const Cell& cell) {
    const std::string& name = cell.column->name;
    return name != "tenant_id" && !is_soft_delete_flag(name) &&
           (name.ends_with("_id") || !is_a_code(name));
  });
  if (!picks_one) return std::nullopt;
  const Table* table = check->target->access.definition;
  if (table != nullptr) {
    std::vector<std::string> compared;
    for (const locking::Comparison& comparison : check->target->access.filter.at(0)) {
      if (comparison.is_equality()) compared.push_back(comparison.column);
    }
    if (table->unique_key_within(compared) != nullptr) return std::nullopt;
  } else if (insert.profile->tree().upsert || has(check->target->key, "id")) {
    return std::nullopt;
  }
  if (lists_children(*check, now)) return std::nullopt;
  return Breach{check, table != nullptr ? Severity::error : Severity::note};
}

Check unguarded_decrement(const Occasion& now) {
  const RowAccess& write = now.access;
  if (!write.is(Verb::update) || write.use() != Use::exclusive) return std::nullopt;
  Breach breach{&write, Severity::note};
  for (const sql::Assignment& assignment : write.profile->tree().assignments) {
    const auto step = sql::increment_of(assignment);
    if (!step || step->slot < 0 || !write.values->bind(*step).text.starts_with('-')) continue;
    const std::string name = assignment.column();
    const Table* table = write.target->access.definition;
    const Column* column = table != nullptr ? table->column(name) : nullptr;
    const bool floored =
        has(write.target->where_columns, name) || (column != nullptr && column->is_unsigned);
    if (!floored && has(write.target->access.changed, name)) breach.columns.push_back(name);
  }
  if (breach.columns.empty()) return std::nullopt;
  const bool checked = std::ranges::any_of(now.earlier, [&](const RowAccess& read) {
    return read.is(Verb::select) && read.use() == Use::exclusive && same_row(read, write);
  });
  return checked ? std::nullopt : Check(std::move(breach));
}

struct PairRule {
  LintRule rule;
  Check (*check)(const Occasion&);
  bool needs_transaction;
  std::string_view first_role;
  std::string_view last_role;
  std::string_view summary;  ///< {0} is the table, {1} the key and {2} the columns.
  std::string_view hazard;
  std::string_view doubt;       ///< For an error,
  std::string_view note_doubt;  ///< and for a note.
};

constexpr auto rules = std::to_array<PairRule>({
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
Occasion moment_of(const Footprint& footprint, const RowAccess& access) {
  constexpr std::size_t near = 3;
  std::span earlier(footprint.accesses().data(), &access);
  if (footprint.bounds() != Basis::unknown || !footprint.transaction().trace.empty())
    return {access, earlier, footprint.accesses()};
  const auto first = std::ranges::partition_point(
      earlier, [&](const RowAccess& other) { return other.statement + near < access.statement; });
  earlier = {first, earlier.end()};
  return {access, earlier, {earlier.data(), earlier.size() + 1}};
}

/// The statement that names the row by its WHERE.
const TableUse& searcher_of(const Breach& breach, const RowAccess& last) {
  return *(last.use() == Use::insert ? breach.first->target : last.target);
}

Finding finding_for(const PairRule& rule, const Breach& breach, const RowAccess& last,
                    Basis transaction) {
  Finding finding{.rule = rule.rule,
                  .severity = breach.severity,
                  .tables = {last.target->table},
                  .key = searcher_of(breach, last).key,
                  .columns = breach.columns,
                  .hazard = std::string(rule.hazard)};
  std::ranges::sort(finding.columns);
  finding.terms = rule.rule == LintRule::unguarded_decrement
                      ? join(plain_key_columns_of(last.profile->statement->tree), ",")
                      : searcher_of(breach, last).fingerprint_key;
  finding.fingerprint = fingerprint_of(finding);
  finding.summary = fmt::format(fmt::runtime(rule.summary), code(last.target->table),
                                key_name(finding.key), shortened(listed(finding.columns), 120));
  const std::string_view doubt = breach.severity == Severity::note ? rule.note_doubt : rule.doubt;
  if (!doubt.empty()) finding.doubts.emplace_back(doubt);
  if (rule.needs_transaction) doubt_the_bounds(finding, transaction);
  return finding;
}

std::uint64_t identity_of(const PairRule& rule, const Breach& breach, const RowAccess& last,
                          const GuardTables& guards) {
  std::uint64_t identity =
      quick_hash(rule.summary.substr(0, 16), last.table() + static_cast<unsigned>(breach.severity));
  for (const std::string& column : searcher_of(breach, last).key)
    identity = quick_hash(column, identity);
  for (const std::string& column : breach.columns) identity = quick_hash(column, identity + 1);
  for (const std::uint64_t guard : guards) identity = quick_hash("", identity ^ guard);
  return identity;
}

Witness witness_of(const Footprint& footprint, const PairRule& rule, const Breach& breach,
                   const RowAccess& last) {
  const std::array steps{std::pair(rule.first_role, breach.first),
                         std::pair(rule.last_role, &last)};
  return footprint.witness(std::span(steps).subspan(breach.first == &last ? 1 : 0));
}

Check breach_of(const PairRule& rule, const Occasion& moment, Basis transaction) {
  return rule.needs_transaction && transaction == Basis::unknown ? std::nullopt
                                                                 : rule.check(moment);
}

/// A finding has a few witnesses, each with another pair of statements.
bool claim_a_place(std::vector<std::uint64_t>& shown, const Breach& breach, const RowAccess& last) {
  const std::uint64_t pair = breach.first->target->id + (3 * last.target->id);
  if (shown.size() == max_witnesses || has(shown, pair)) return false;
  shown.push_back(pair);
  return true;
}

}  // namespace

bool PairRules::check(const Footprint& footprint) {
  ++transactions_;
  bool had_room = true;
  const Basis transaction = footprint.bounds();
  for (const RowAccess& access : footprint.accesses()) {
    if (access.use() < Use::exclusive) continue;
    const Occasion moment = moment_of(footprint, access);
    for (const PairRule& rule : rules) {
      const Check breach = breach_of(rule, moment, transaction);
      if (!breach) continue;
      GuardTables guards = guards_before(footprint, *breach->first);
      const std::uint64_t identity = identity_of(rule, *breach, access, guards);
      if (!suspects_.contains(identity)) {
        had_room &= suspects_.size() < max_suspects;
        if (!had_room) continue;
        suspects_[identity] = {finding_for(rule, *breach, access, transaction), access.table(),
                               std::move(guards), 0, suspects_.size()};
      }
      Suspect& suspect = suspects_[identity];
      const bool again = std::exchange(suspect.last_transaction, transactions_) == transactions_;
      suspect.finding.count += again && transaction != Basis::unknown ? 0 : 1;
      if (claim_a_place(suspect.statements_shown, *breach, access))
        suspect.finding.witnesses.push_back(witness_of(footprint, rule, *breach, access));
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

}  // namespace unknot::lint
