#include "lint/pair_rules.hpp"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "lint/findings.hpp"
#include "lint/row_keys.hpp"
#include "sql/outline.hpp"

namespace unknot::lint {
namespace {

using sql::Verb;

Check gap_insert(const Occasion& now) {
  if (now.access.use() != Use::insert) return std::nullopt;
  const RowAccess* search = latest(now.earlier, [&](const RowAccess& earlier) {
    return earlier.contends() && earlier.target->locks_gaps && earlier.target->is_search() &&
           earlier.statement < now.access.statement && inserts_what_is_sought(now.access, earlier);
  });
  return search != nullptr ? Check(Breach{search}) : std::nullopt;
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
     "whether the new value depends on the one that was read; nothing shows it to be a count or an "
     "amount"},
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
  std::span earlier = footprint.before(access);
  if (footprint.bounds() != Basis::unknown || !footprint.transaction().trace.empty())
    return {access, earlier, footprint.accesses(), footprint.snapshot()};
  const auto first = std::ranges::partition_point(
      earlier, [&](const RowAccess& other) { return other.statement + near < access.statement; });
  earlier = {first, earlier.end()};
  return {access, earlier, {earlier.data(), &access + 1}};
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
                  .overwritten = breach.overwritten,
                  .at_a_gap = rule.rule == LintRule::gap_insert,
                  .hazard = std::string(rule.hazard)};
  std::ranges::sort(finding.columns);
  std::ranges::sort(finding.overwritten);
  const auto spelled = [table = last.target->access.definition](std::vector<std::string> names) {
    for (std::string& name : names) {
      if (const Column* column = table != nullptr ? table->column(name) : nullptr)
        name = column->name;
    }
    return names;
  };
  finding.terms = rule.rule == LintRule::unguarded_decrement
                      ? join(plain_key_columns_of(last.profile->statement->tree), ",")
                      : searcher_of(breach, last).fingerprint_key;
  finding.fingerprint = fingerprint_of(finding);
  finding.summary =
      fmt::format(fmt::runtime(rule.summary), code(last.target->table),
                  key_name(spelled(finding.key)), shortened(listed(spelled(finding.columns)), 120));
  const std::string_view doubt = breach.severity == Severity::note ? rule.note_doubt : rule.doubt;
  if (!doubt.empty()) finding.doubts.emplace_back(breach.doubt.empty() ? doubt : breach.doubt);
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
      const RowAccess* start =
          breach->first->use() == Use::read ? moment.start_of(breach->first) : breach->first;
      GuardTables guards = guards_before(footprint, *start);
      const std::uint64_t identity = identity_of(rule, *breach, access, guards);
      if (!suspects_.contains(identity)) {
        had_room &= suspects_.size() < max_suspects;
        if (!had_room) continue;
        suspects_[identity] = {finding_for(rule, *breach, access, transaction), access.table(),
                               std::move(guards), 0, suspects_.size()};
      }
      Suspect& suspect = suspects_[identity];
      count_in(suspect, *breach, access, footprint);
      if (claim_a_place(suspect.statements_shown, *breach, access))
        suspect.finding.witnesses.push_back(witness_of(footprint, rule, *breach, access));
    }
  }
  return had_room;
}

void PairRules::count_in(Suspect& suspect, const Breach& breach, const RowAccess& last,
                         const Footprint& footprint) const {
  constexpr std::size_t max_rows = 32;
  suspect.has_a_snapshot |= footprint.snapshot() != nullptr;
  if (breach.number) suspect.numbers.add(last.row, *breach.number);
  if (std::exchange(suspect.last_transaction, transactions_) == transactions_ &&
      footprint.bounds() != Basis::unknown)
    return;
  ++suspect.finding.count;
  const std::uint64_t row = breach.first->row;
  if (suspect.finding.meets || row == 0) return;
  suspect.finding.meets = has(suspect.rows, row);
  if (suspect.rows.size() < max_rows) suspect.rows.push_back(row);
}

std::vector<Finding> PairRules::findings(const Guards& guards, const ServerVersion& server) const {
  constexpr int snapshot_isolation = 110602;
  std::map<std::size_t, Finding> in_order;
  for (const Suspect& suspect : suspects_ | std::views::values) {
    // Gaps lie between different owners' rows, so only a lock that all share keeps others out.
    const bool excused = suspect.finding.rule == LintRule::gap_insert
                             ? guards.serialise(suspect.guards, suspect.table)
                             : guards.protect(suspect.guards, suspect.table);
    if (excused) continue;
    Finding& finding = in_order[suspect.position] = suspect.finding;
    if (const std::optional<bool> is_a_count = suspect.numbers.follows_itself()) {
      finding.severity = *is_a_count ? Severity::error : Severity::note;
      const PairRule& rule = *std::ranges::find(rules, finding.rule, &PairRule::rule);
      finding.doubts = {std::string(*is_a_count ? rule.doubt : rule.note_doubt)};
    }
    if (finding.rule == LintRule::lost_update && suspect.has_a_snapshot && server.mariadb &&
        server.number >= snapshot_isolation) {
      finding.hazard =
          "two transactions can read the same value. With innodb_snapshot_isolation, which is on "
          "by default here, the later write then fails with error 1020, and its transaction is "
          "rolled back";
    }
  }
  std::vector<Finding> all;
  for (Finding& finding : in_order | std::views::values) merge_into(all, std::move(finding));
  return all;
}

}  // namespace unknot::lint
