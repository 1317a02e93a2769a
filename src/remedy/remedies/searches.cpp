// The remedies that make a search lock less.

#include <fmt/core.h>

#include "remedy/naming.hpp"
#include "remedy/prediction.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {
namespace {

using locking::Access;
using locking::Search;

/// The first of its own tables that `step` locks exclusively, if others lock there too.
const Access* target_of(const locking::Plan& step, const Prediction& prediction) {
  const auto found = std::ranges::find_if(step.accesses, [&](const Access& access) {
    return access.mode == LockMode::exclusive && source_of(step, access) != nullptr;
  });
  const bool fits = found != step.accesses.end() && !step.tree().inserts() &&
                    found->definition->clustered_index() != nullptr &&
                    prediction.is_contested(found->definition);
  return fits ? &*found : nullptr;
}

/// The read of the keys, and then the statement for those keys, with its own condition repeated.
Steps through_keys(const locking::Plan& step, const Access& target, std::size_t position,
                   const std::vector<sql::LockingClause>& locking) {
  const Table& table = *target.definition;
  const sql::TableRef& source = *source_of(step, target);
  const std::string list =
      list_variable(table) + (position > 0 ? std::to_string(position + 1) : "");
  sql::Statement read = keys_of(step.tree(), source);
  read.query.into = {list};
  read.query.locking = locking;
  sql::Statement write = step.tree();
  const bool joins = sql::flattened(write.query.from).size() > 1;
  sql::add_condition(write.query.where, key_among(table, {}, list, joins ? source.label() : ""));
  // The optimiser could otherwise take the old index again.
  sql::rewrite(write, {.table = [&](sql::TableRef& named) {
                 if (named.id == source.id)
                   named.hints = {{"FORCE", "", {table.clustered_index()->name}}};
               }});
  if (write.verb == sql::Verb::remove && write.deleted.empty()) {  // Only this form takes a hint.
    write.deleted = {source.label()};
    write.query.order_by.clear();
    write.query.limit.reset();
  }
  return {ParsedStep(Step{StepKind::collect, sql::to_sql(read)}), ParsedStep(write)};
}

/// Whether a row that it has written no longer matches it, as in a queue.
bool consumes(const ParsedStep& step) {
  return step.is(sql::Verb::remove) ||
         std::ranges::any_of(step.where_columns, [&](const std::string& column) {
           return sql::assigns(step.statement, column);
         });
}

/// Replaces each step for which `replace` gives any.
Scenario replace_searches(const Scenario& scenario,
                          const std::function<Steps(const ParsedStep&, const locking::Plan&,
                                                    const Access&, std::size_t)>& replace) {
  const Prediction prediction(scenario);
  return rewrite_transactions(scenario, [&](Steps& steps) {
    Steps changed;
    std::size_t count = 0;
    for (const ParsedStep& step : steps) {
      const locking::Plan planned = prediction.plan(step);
      const Access* target = target_of(planned, prediction);
      const Steps others = target != nullptr ? replace(step, planned, *target, count) : Steps();
      count += others.empty() ? 0 : 1;
      append(changed, others.empty() ? Steps{step} : others);
    }
    steps = std::move(changed);
  });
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

Change by_primary_key(const Scenario& scenario) {
  const Steps all = all_steps(scenario);
  const auto replace = [&](const ParsedStep& step, const locking::Plan& planned,
                           const Access& target, std::size_t position) {
    const Index* primary = target.definition->clustered_index();
    // A locking read may be there to keep a key free, or to wait for the head of a queue.
    const bool must_stay =
        step.is(sql::Verb::select) &&
        (step.statement.query.limit || std::ranges::any_of(all, [&](const ParsedStep& other) {
           return other.statement.inserts() && other.table == step.table;
         }));
    if (must_stay || (target.index == primary && target.search == Search::unique)) return Steps();
    Steps steps = through_keys(planned, target, position, {});
    if (step.statement.query.limit && consumes(step) && primary->parts.size() == 1) {
      steps.emplace_back(
          Step{StepKind::retry_unless, fmt::format("ROW_COUNT() > 0 OR COALESCE({}) IS NULL",
                                                   steps[0].statement.query.into[0])});
    }
    return steps;
  };
  Change change{if_changed(replace_searches(scenario, replace), scenario,
                           "each write to a contested table is by primary key already")};
  change.summary = fmt::format(
      "read the keys of the {} rows without a lock, and then write by primary key with the "
      "condition repeated",
      changed_tables(scenario, change.scenario));
  change.standing =
      scenario.pattern == Pattern::index_order ? Standing::direct : Standing::changes_meaning;
  return change;
}

Change skip_locked(const Scenario& scenario) {
  const Steps all = all_steps(scenario);
  const auto replace = [&](const ParsedStep& step, const locking::Plan& planned,
                           const Access& target, std::size_t position) {
    if (!step.statement.query.limit || target.search == Search::unique || !step.on_one_table() ||
        target.waiting != sql::Waiting::waits)
      return Steps();
    const std::vector<sql::LockingClause> skipping{{.waiting = sql::Waiting::skip_locked}};
    if (step.statement.writes())
      return consumes(step) ? through_keys(planned, target, position, skipping) : Steps();
    const bool is_a_queue = std::ranges::any_of(all, [&](const ParsedStep& other) {
      return other.table == step.table &&
             (other.is(sql::Verb::remove) ||
              std::ranges::any_of(step.where_columns, [&](const std::string& column) {
                return sql::assigns(other.statement, column);
              }));
    });
    sql::Statement poll = step.statement;
    poll.query.locking = skipping;
    return is_a_queue ? Steps{ParsedStep(poll)} : Steps();
  };
  Change change{if_changed(replace_searches(scenario, replace), scenario,
                           "no statement takes the first rows of a queue")};
  const ServerVersion& version = scenario.provenance.version;
  if (version.number < (version.mariadb ? 100600 : 80001))
    throw DoesNotFit("SKIP LOCKED needs MySQL 8 or MariaDB 10.6");
  change.summary =
      fmt::format("poll {} with FOR UPDATE SKIP LOCKED, so that workers take different rows",
                  changed_tables(scenario, change.scenario));
  // It keeps workers out of each other's way, and does little for one against another writer.
  const auto is_unchanged = [&](const Actor& actor) { return has(change.scenario.actors, actor); };
  if (std::ranges::count_if(scenario.actors, std::not_fn(is_unchanged)) > 1)
    change.standing = Standing::direct;
  return change;
}

Change add_index(const Scenario& scenario) {
  const Prediction prediction(scenario);
  Change change{scenario};
  std::vector<std::string> added;
  for (const ParsedStep& step : all_steps(scenario)) {
    const locking::Plan plan = prediction.plan(step);
    for (const Access& access : plan.accesses) {
      if (!access.mode || access.by_foreign_key() || access.role == locking::Role::duplicate ||
          !prediction.is_contested(access.definition))
        continue;
      Table& table = *find_table(change.scenario, access.table);
      const std::vector<std::string> columns = searched_columns(access);
      if (columns.empty() || is_served(table, columns)) continue;
      Index index{.name = index_name_for(table, columns)};
      for (const std::string& column : columns) index.parts.push_back({column});
      table.indexes.push_back(std::move(index));
      added.push_back(
          fmt::format("{} one index on {}", name_in_sql(table.name), key_name(columns, scenario)));
      if (access.search == Search::scan || access.may_merge) change.standing = Standing::foremost;
      // The report's index is no longer the likely one.
      std::erase_if(change.scenario.indexes, [&](const std::string& awaited) {
        return awaited.starts_with(lowered(table.name) + ".");
      });
    }
  }
  if (added.empty()) throw DoesNotFit("every locking search has an index on its columns");
  change.summary = fmt::format("give {}, so that only the wanted rows are locked", listed(added));
  return change;
}

}  // namespace unknot::remedy
