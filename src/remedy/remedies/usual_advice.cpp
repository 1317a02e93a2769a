// What is most often advised, to be tested like anything else.

#include <fmt/core.h>

#include "model/text.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {
namespace {

bool all_among(const std::vector<std::string>& columns, const std::vector<std::string>& among) {
  return std::ranges::all_of(
      columns, [&](const std::string& column) { return has(among, lowered(column)); });
}

/// Whether `search` looks for the row that `insert` adds.
bool looks_for(const ParsedStep& search, const ParsedStep& insert) {
  const std::vector<std::string>& key = search.where_columns;
  return search.is(sql::Verb::select) && search.keyed() &&
         sql::has_only_equalities(search.statement) && search.uses(insert.table) &&
         values_for(search, key) == values_for(insert, key);
}

void insert_without_searching(Steps& steps, const Scenario& scenario) {
  const Schema schema{scenario.tables};
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const ParsedStep insert = steps[at];
    const Table* table = schema.table(insert.table);
    if (!insert.is(sql::Verb::insert) || insert.statement.upsert ||
        insert.statement.rows.size() != 1 || table == nullptr)
      continue;
    const auto found = std::ranges::find_if(
        steps, [&](const ParsedStep& step) { return looks_for(step, insert); });
    if (found == steps.end() && scenario.pattern != Pattern::duplicate_key) continue;
    const ParsedStep search = found == steps.end() ? ParsedStep("") : *found;
    if (table->unique_key_within(found == steps.end() ? insert.statement.columns
                                                      : search.where_columns) == nullptr) {
      throw DoesNotFit(
          fmt::format("{} has no unique key on the columns that are searched", table->name));
    }
    sql::Statement upsert = insert.statement;
    const sql::Expression column = sql::column(table->columns.front().name);
    upsert.assignments.push_back({column, column});
    steps[at] = ParsedStep(upsert);
    steps.emplace(steps.begin() + static_cast<std::ptrdiff_t>(at) + 1,
                  Step{StepKind::require, "ROW_COUNT() > 0"});
    std::erase_if(steps, [&](const ParsedStep& step) {
      return step.step == search.step ||
             (step.step.kind == StepKind::require && step.mentions(search.statement.query.into));
    });
  }
}

bool is_served(const Table& table, const std::vector<std::string>& columns) {
  return table.unique_key_within(columns) != nullptr ||
         std::ranges::any_of(table.indexes, [&](const Index& index) {
           std::vector<std::string> leading = index.columns();
           if (leading.size() < columns.size()) return false;
           leading.erase(leading.begin() + std::ssize(columns), leading.end());
           return all_among(leading, columns);
         });
}

}  // namespace

Advice describe_upsert(const Subject& subject) {
  const std::vector<std::string>& columns =
      subject.inserted.empty() ? subject.key : subject.inserted;
  return {
      .summary = fmt::format("write to {} with one INSERT ... ON DUPLICATE KEY UPDATE, without "
                             "a locking search or DELETE before it",
                             subject.table),
      .cost =
          "it needs a unique key; several upserts in one transaction can still deadlock, "
          "unless they are sorted",
      .sql = columns.empty()
                 ? ""
                 : fmt::format("INSERT INTO {0} ({1}) VALUES ({2})\nON DUPLICATE KEY UPDATE {3} = "
                               "{3};  -- or the new values; 0 rows affected: it was there",
                               subject.table, join(columns, ", "),
                               join(std::vector<std::string>(columns.size(), "?"), ", "),
                               columns.back())};
}

Scenario apply_upsert(const Scenario& scenario) {
  return if_changed(rewrite_transactions(
                        scenario, [&](Steps& steps) { insert_without_searching(steps, scenario); }),
                    scenario, "no INSERT follows a SELECT for the same key");
}

Advice describe_unique_key(const Subject& subject) {
  return {
      .summary = fmt::format("give {} a unique key on {}, and take error 1062 for \"it was there\"",
                             subject.table, subject.key_name()),
      .cost =
          "duplicates that are there already have to go first, soft-deleted ones too; NULLs never "
          "collide",
      .sql = fmt::format("ALTER TABLE {} ADD UNIQUE KEY ({});", subject.table,
                         subject.key.empty() ? "..." : join(subject.key, ", "))};
}

Scenario apply_unique_key(const Scenario& scenario) {
  const Steps steps = all_steps(scenario);
  for (const ParsedStep& insert : steps) {
    const auto check = std::ranges::find_if(steps, [&](const ParsedStep& step) {
      return insert.is(sql::Verb::insert) && !step.locks() && looks_for(step, insert);
    });
    Scenario keyed = scenario;
    Table* table = check != steps.end() ? find_table(keyed, insert.table) : nullptr;
    if (table == nullptr || table->unique_key_within(check->where_columns) != nullptr) continue;
    Index& index = table->indexes.emplace_back(Index{.name = "added_unique", .unique = true});
    for (const std::string& column : check->where_columns) index.parts.push_back({column});
    return keyed;
  }
  throw DoesNotFit("no INSERT follows a plain check for a key that is not unique");
}

Advice describe_add_index(const Subject& subject) {
  return {
      .summary = fmt::format(
          "give {} one index on all that is searched, {}, so that only the wanted rows are locked",
          subject.table, subject.key_name()),
      .cost = "space, and slower writes; it does not help where both sides want the same rows",
      .sql = fmt::format("ALTER TABLE {} ADD INDEX ({});", subject.table,
                         subject.key.empty() ? "..." : join(subject.key, ", "))};
}

Scenario apply_add_index(const Scenario& scenario) {
  Scenario indexed = scenario;
  std::size_t added = 0;
  for (const ParsedStep& step : all_steps(scenario)) {
    const std::vector<std::string>& columns = step.where_columns;
    Table* table = step.on_one_table() ? find_table(indexed, step.table) : nullptr;
    if (table == nullptr || !step.locks() || columns.empty() || is_served(*table, columns))
      continue;
    Index index{.name = fmt::format("added_{}", ++added)};
    for (const std::string& column : columns) index.parts.push_back({column});
    table->indexes.push_back(index);
  }
  if (added == 0) throw DoesNotFit("every locking search has an index on its columns");
  return indexed;
}

Advice describe_read_committed(const Subject& /*subject*/) {
  return {.summary =
              "run at READ COMMITTED, where searches lock no gaps and INSERT ... SELECT locks no "
              "source rows",
          .cost =
              "a locking search no longer keeps others from inserting, and duplicate checks still "
              "lock gaps; it needs binlog_format = ROW",
          .sql = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;",
          .java = "@Transactional(isolation = Isolation.READ_COMMITTED)"};
}

Scenario apply_read_committed(const Scenario& scenario) {
  if (scenario.isolation == Isolation::read_committed)
    throw DoesNotFit("it happens at READ COMMITTED already");
  Scenario relaxed = scenario;
  relaxed.isolation = Isolation::read_committed;
  return relaxed;
}

Advice describe_retry(const Subject& /*subject*/) {
  return {.summary = "on error 1213, run the whole transaction again, a few times at most",
          .cost = "the deadlocks go on; the work has to be safe to repeat",
          .java =
              "@Retryable(retryFor = PessimisticLockingFailureException.class, maxAttempts = 3,\n"
              "           backoff = @Backoff(delay = 20, maxDelay = 200, random = true))  // "
              "outside @Transactional"};
}

/// Every run delivers a victim's message again, so there is nothing to change.
Scenario apply_retry(const Scenario& scenario) {
  if (scenario.expectation != Expectation::deadlock)
    throw DoesNotFit("nothing fails, so there is nothing to retry");
  return scenario;
}

}  // namespace unknot::remedy
