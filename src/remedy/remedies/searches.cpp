// The remedies that make a search lock less.

#include <fmt/core.h>

#include "remedy/meaning.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/lock_first.hpp"
#include "remedy/remedies/parts.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/trees.hpp"

namespace unknot::remedy {
namespace {

using locking::Access;
using locking::Search;

/// The first of its own tables that `step` locks exclusively, if others lock there too.
const Access* target_of(const locking::Plan& step, const Subject& subject) {
  const auto found = std::ranges::find_if(step.accesses, [&](const Access& access) {
    return access.mode == LockMode::exclusive && source_of(step, access) != nullptr;
  });
  const bool fits = found != step.accesses.end() && !step.tree().inserts() &&
                    found->definition->clustered_index() != nullptr &&
                    subject.is_contested(found->definition);
  return fits ? &*found : nullptr;
}

/// The read of the keys, and then the statement for those keys.
Edits through_keys(Place at, const PlannedStep& step, const Access& target, const std::string& list,
                   const std::vector<sql::LockingClause>& locking, bool may_be_taken) {
  sql::Statement read = keys_of(step.plan.tree(), *source_of(step.plan, target));
  read.query.into = {list};
  read.query.locking = locking;
  Edits edits{edit::Add{at, {StepKind::collect, sql::to_sql(read)}, at.step}};
  append(edits, confined_to_keys(at, step, target, list, may_be_taken));
  return edits;
}

bool must_miss_no_row(const Subject& subject, Place at, const Access& target) {
  const Example& example = subject.examples()[at.example];
  return needs_its_whole_range(example.steps[at.step]) ||
         nodes_of(*target.definition, subject.catalog()) != nullptr ||
         guarded_table(example, at.step) != nullptr;
}

Edits skipping(Place at, const PlannedStep& step, const Access& target, const std::string& list) {
  const std::vector<sql::LockingClause> clause{{.waiting = sql::Waiting::skip_locked}};
  return step.statement.writes() ? through_keys(at, step, target, list, clause, false)
                                 : Edits{edit::SetLock{at, clause}};
}

/// What `replace` gives for each search of a contested table. It gets a name for the keys too.
Fix replace_searches(const Subject& subject, const char* obstacle,
                     const std::function<Edits(Place, const PlannedStep&, const Access&,
                                               const std::string&)>& replace) {
  std::vector<std::size_t> counts(subject.examples().size());
  Fix fix;
  fix.edits = if_any(for_each_step(subject,
                                   [&](Place at, const PlannedStep& step) {
                                     const Access* target = target_of(step.plan, subject);
                                     if (target == nullptr) return Edits();
                                     std::size_t& count = counts[at.example];
                                     Edits edits =
                                         replace(at, step, *target,
                                                 list_variable(*target->definition) +
                                                     (count > 0 ? std::to_string(count + 1) : ""));
                                     if (edits.empty()) return edits;
                                     ++count;
                                     if (must_miss_no_row(subject, at, *target))
                                       fix.harm = missing_a_row(step);
                                     return edits;
                                   }),
                     obstacle);
  return fix;
}

/// The columns that `access` compares: the equalities, and then one range.
std::vector<std::string> searched_columns(const Access& access) {
  std::vector<std::string> columns;
  std::string bounded;
  for (const locking::Comparison& comparison :
       access.filter.empty() ? locking::KeyRange() : access.filter[0]) {
    const Column* column = access.definition->column(comparison.column);
    const bool in_all = std::ranges::all_of(access.filter, [&](const locking::KeyRange& range) {
      return std::ranges::find(range, comparison.column, &locking::Comparison::column) !=
             range.end();
    });
    if (column == nullptr || !in_all || comparison.converts || column->type.ends_with("text") ||
        column->type.ends_with("blob") || column->family == TypeFamily::json)
      continue;
    if (comparison.is_equality()) add_once(columns, column->name);
    if (!comparison.is_equality() && bounded.empty()) bounded = column->name;
  }
  if (!bounded.empty()) add_once(columns, bounded);
  return columns;
}

bool is_served(const Table& table, const std::vector<std::string>& columns) {
  return table.unique_key_within(columns) != nullptr ||
         std::ranges::any_of(table.indexes, [&](const Index& index) {
           const std::vector<std::string> own = index.columns();
           return own.size() >= columns.size() &&
                  std::all_of(own.begin(), own.begin() + std::ssize(columns),
                              [&](const std::string& column) { return has_name(columns, column); });
         });
}

/// "ix_status_day", or a numbered one if that is taken or too long.
std::string index_name_for(const Table& table, const std::vector<std::string>& columns) {
  const std::string name = "ix_" + lowered(join(columns, "_"));
  return name.size() <= 64 && table.index(name) == nullptr
             ? name
             : fmt::format("ix_added_{}", table.indexes.size());
}

}  // namespace

bool has_skip_locked(const ServerVersion& version) {
  return version.number >= (version.mariadb ? 100600 : 80001);
}

Edits unblocked_poll(const Subject& subject, Place at) {
  const PlannedStep& step = subject.examples()[at.example].steps[at.step];
  const Access* target = polls_a_queue(step, subject) ? target_of(step.plan, subject) : nullptr;
  if (target == nullptr || target->waiting != sql::Waiting::waits ||
      must_miss_no_row(subject, at, *target))
    return {};
  const std::string list = fmt::format("@polled_{}", at.step + 1);
  return has_skip_locked(subject.scenario().provenance.version)
             ? skipping(at, step, *target, list)
             : through_keys(at, step, *target, list, {}, true);
}

std::optional<Index> missing_index(const Access& access, const Table& table) {
  const std::vector<std::string> columns = searched_columns(access);
  if (columns.empty() || is_served(table, columns)) return std::nullopt;
  Index index{.name = index_name_for(table, columns)};
  for (const std::string& column : columns) index.parts.push_back({column});
  return index;
}

Fix by_primary_key(const Subject& subject) {
  bool polls = false;
  const auto replace = [&](Place at, const PlannedStep& step, const Access& target,
                           const std::string& list) {
    const Index* primary = target.definition->clustered_index();
    // A locking read may be there to keep a key free, or to get the very first row.
    const bool must_stay =
        step.is(sql::Verb::select) && !polls_a_queue(step, subject) &&
        (step.statement.query.limit || subject.anyone([&](const PlannedStep& other) {
          return other.statement.inserts() && other.table == step.table;
        }));
    if (must_stay || (target.index == primary && target.search == Search::unique)) return Edits();
    polls |= polls_a_queue(step, subject);
    return through_keys(at, step, target, list, {}, polls_a_queue(step, subject));
  };
  Fix fix = replace_searches(subject, "each write to a contested table is by primary key already",
                             replace);
  fix.summary = fmt::format(
      "read the keys of the {} rows without a lock, and then write by primary key with the "
      "condition repeated",
      changed_tables(fix.edits, subject));
  fix.standing = subject.scenario().pattern == Pattern::index_order ? Standing::direct
                                                                    : Standing::changes_meaning;
  if (polls) {
    fix.standing = std::max(fix.standing, Standing::general);
    fix.notes = {std::string(on_a_taken_poll)};
  }
  return fix;
}

Fix skip_locked(const Subject& subject) {
  std::vector<std::size_t> workers;
  bool holds_more = subject.scenario().provenance.partial;
  const auto replace = [&](Place at, const PlannedStep& step, const Access& target,
                           const std::string& list) {
    if (!polls_a_queue(step, subject) || target.waiting != sql::Waiting::waits) return Edits();
    add_once(workers, at.example);
    const auto earlier = std::span(subject.examples()[at.example].steps).first(at.step);
    holds_more |= std::ranges::any_of(earlier, &ParsedStep::locks);
    return skipping(at, step, target, list);
  };
  Fix fix = replace_searches(subject, "no statement takes the first rows of a queue", replace);
  if (!has_skip_locked(subject.scenario().provenance.version))
    throw DoesNotFit("SKIP LOCKED needs MySQL 8 or MariaDB 10.6");
  fix.summary =
      fmt::format("poll {} with FOR UPDATE SKIP LOCKED, so that workers take different rows",
                  changed_tables(fix.edits, subject));
  // Against another writer it helps only if the worker holds nothing else, which takes a log to
  // know.
  if (workers.size() > 1 || !holds_more) fix.standing = Standing::direct;
  return fix;
}

Fix add_index(const Subject& subject) {
  Fix fix;
  Scenario indexed{.tables = subject.scenario().tables};
  std::vector<std::string> added;
  fix.edits = for_each_step(subject, [&](Place /*at*/, const PlannedStep& step) {
    Edits edits;
    for (const Access& access : step.plan.accesses) {
      if (!access.mode || access.by_foreign_key() || access.role == locking::Role::duplicate ||
          !subject.is_contested(access.definition))
        continue;
      Table& table = *find_table(indexed, access.table);
      const std::optional<Index> index = missing_index(access, table);
      if (!index) continue;
      table.indexes.push_back(*index);
      edits.emplace_back(edit::AddIndex{table.name, *index});
      added.push_back(fmt::format("{} one index on {}", name_in_sql(table.name),
                                  key_name(index->columns(), indexed)));
      // Writers of a list or a tree want the same rows, by whatever index.
      const bool walks_in_order =
          access.limited && access.index != access.definition->clustered_index();
      if ((access.search == Search::scan || access.may_merge) && !walks_in_order &&
          !is_renumbered(*access.definition, subject))
        fix.standing = Standing::foremost;
    }
    return edits;
  });
  if (added.empty()) throw DoesNotFit("every locking search has an index on its columns");
  fix.summary = fmt::format("give {}, so that only the wanted rows are locked", listed(added));
  return fix;
}

}  // namespace unknot::remedy
