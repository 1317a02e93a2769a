// The remedies that add a lock, or a version in its place.

#include <fmt/core.h>

#include <map>
#include <set>

#include "remedy/meaning.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/remedies.hpp"
#include "sql/ddl.hpp"

namespace unknot::remedy {
namespace {

Steps reads_by_unique_keys(const locking::Access& access) {
  Steps reads;
  for (const Index& index : access.definition->indexes) {
    const auto keys = locking::restricted_to(access.filter, index.columns());
    for (const sql::Row& key : locking::rows_of(index.unique ? keys : locking::KeyRanges(), 100)) {
      ParsedStep read(select_of(access.definition->name, key));
      if (key.size() == index.parts.size() && read.keyed()) reads.push_back(std::move(read));
    }
  }
  return reads;
}

/// A read of each row that `step` names by a key: itself, or through a trigger or a foreign key.
Steps rows_named_by(const PlannedStep& step, bool only_changed, const Tables& awaited = {}) {
  Steps reads;
  if (step.keyed() && (!only_changed || step.statement.writes())) {
    sql::Row key = step.equalities;
    const std::vector<std::string> columns = identifying_columns({step});
    std::erase_if(key, [&](const sql::Binding& cell) { return !has(columns, cell.column); });
    reads.emplace_back(step.statement.query.limit && step.statement.writes()
                           ? read_of(step.statement)
                           : select_of(step.table, key));
  }
  for (const locking::Access& access : step.plan.accesses) {
    const bool changes =
        access.action == locking::Action::update || access.action == locking::Action::remove;
    const bool locks = access.mode || access.action == locking::Action::insert;
    const bool is_listed = step.keyed() && access.is_in_text();
    // A parent that is only referred to may be one that everything has, such as a type.
    const bool is_only_checked =
        access.role == locking::Role::parent_check && !has(awaited, access.definition);
    if (access.definition != nullptr && !is_listed &&
        (changes || (locks && !only_changed && !is_only_checked)))
      append(reads, reads_by_unique_keys(access));
  }
  return reads;
}

/// Where it finds nothing, FOR UPDATE takes a gap, into which two transactions may then insert.
bool may_find_nothing(const ParsedStep& read, const Subject& subject) {
  const std::vector<std::string> key = identifying_columns({read});
  const auto inserts_after_it = [&](const Example* example) {
    const std::vector<PlannedStep>& steps = example->steps;
    return std::ranges::any_of(steps, [&](const PlannedStep& insert) {
      const std::vector<sql::Value> own = values_for(insert, key);
      const auto looks_for_it = [&](const PlannedStep& search) {
        return search.table == insert.table && !search.statement.inserts() &&
               values_for(search, key) == own;
      };
      return insert.statement.inserts() && equal_ignoring_case(insert.table, read.table) &&
             !own.empty() &&
             (own == values_for(read, key) || std::any_of(steps.data(), &insert, looks_for_it));
    });
  };
  return subject.scenario().isolation != Isolation::read_committed &&
         std::ranges::any_of(subject.everyone(), inserts_after_it);
}

/// A row that is read is locked by that read. Any other is locked as early as can be, since a
/// foreign-key check could otherwise get to it first.
std::optional<Edit> lock_for(ParsedStep row, Place write, const Subject& subject) {
  const Example& example = subject.examples()[write.example];
  const auto earliest = std::ranges::find_if(
      example.steps, [&](const PlannedStep& other) { return other.is_run && other.same_row(row); });
  const auto position = static_cast<std::size_t>(earliest - example.steps.begin());
  const bool is_read = earliest != example.steps.end() && earliest->is(sql::Verb::select);
  if (is_read ? sql::read_lock_of(earliest->statement) == sql::ReadLock::exclusive
              : example.steps[write.step].statement.upsert)
    return std::nullopt;
  const std::vector<std::string> key = identifying_columns({row});
  const auto inserts_it = [&](const PlannedStep& step) {
    return step.statement.inserts() && step.table == row.table &&
           values_for(step, key) == values_for(row, key);
  };
  if (!is_read && std::ranges::any_of(std::span(example.steps).first(write.step), inserts_it))
    return std::nullopt;
  if (may_find_nothing(row, subject)) {
    throw DoesNotFit(
        fmt::format("a read of {} may find nothing, and FOR UPDATE would then lock a gap",
                    name_in_sql(row.table)));
  }
  if (is_read) return edit::SetLock{{write.example, position}, {{}}};
  set_lock(row.statement, sql::ReadLock::exclusive);
  const PlannedStep lock({StepKind::sql, sql::to_sql(row.statement)}, subject.prediction());
  const std::size_t first = subject.first_place_for(lock, example);
  // Unless something comes between, the write takes the lock just as well.
  const bool is_of_use = std::ranges::any_of(
      std::span(example.steps).first(write.step).subspan(std::min(first, write.step)),
      &ParsedStep::locks);
  if (!is_of_use && position <= write.step) return std::nullopt;
  return edit::Add{{write.example, first}, lock.step, write.step};
}

/// The version is read just before the row is, so a change in between fails the comparison too.
Edits compare_and_set(Place at, const Example& example, const std::string& column, bool is_unique) {
  const PlannedStep& update = example.steps[at.step];
  const std::string variable = fmt::format("@version_{}", at.step + 1);
  const std::optional<std::size_t> read = example.read_before(at.step);
  sql::Statement version = read_of(read ? example.steps[*read].statement : update.statement);
  select_column(version, column, variable);
  // Several rows share the highest of their versions.
  const bool has_several = !is_unique && !version.query.limit;
  if (has_several)
    version.query.items[0] = {
        {.kind = sql::Expression::Kind::call, .name = "MAX", .operands = {sql::column(column)}}};
  Edits edits{edit::Add{{at.example, read.value_or(at.step)},
                        {StepKind::sql, to_sql(version)},
                        read.value_or(at.step)}};
  if (read && example.steps[*read].locks())
    edits.emplace_back(edit::SetLock{{at.example, *read}, {}});
  sql::Statement write = update.statement;
  write.assignments.push_back(
      {sql::column(column),
       sql::operation(sql::Operator::plus,
                      {sql::column(column), sql::literal({sql::Value::Kind::number, "1"})})});
  sql::add_condition(
      write.query.where,
      sql::operation(has_several ? sql::Operator::less_or_equal : sql::Operator::equal,
                     {sql::column(column), sql::variable(variable)}));
  edits.emplace_back(edit::Rewrite{
      at, std::move(write),
      fmt::format("add 1 to {0}, and add the condition that {0} is still what was read", column)});
  edits.emplace_back(
      edit::Add{{at.example, at.step + 1},
                {StepKind::retry_unless, fmt::format("ROW_COUNT() > 0 OR {} IS NULL", variable)}});
  return edits;
}

}  // namespace

Fix pessimistic_lock(const Subject& subject) {
  require_no_renumbering(subject);
  std::set<std::pair<std::size_t, std::string>> seen;
  const auto lock_its_rows = [&](Place at, const PlannedStep& step) {
    Edits edits;
    for (const ParsedStep& row : rows_named_by(step, true)) {
      if (!seen.emplace(at.example, row.row_name()).second) continue;
      if (std::optional<Edit> lock = lock_for(row, at, subject)) edits.push_back(std::move(*lock));
    }
    return edits;
  };
  Fix fix{if_any(for_each_step(subject, lock_its_rows),
                 "no existing row is changed by its key without being locked first")};
  fix.summary = fmt::format(
      "lock each existing row of {} with FOR UPDATE, before anything reads or shares it",
      changed_tables(fix.edits, subject));
  if (std::ranges::all_of(fix.edits, [](const Edit& edit) { return type_of(edit) == "set_lock"; }))
    fix.standing = Standing::direct;
  // It locks no gap, so there it helps only while both sides happen to share some other row.
  if (subject.scenario().pattern == Pattern::gap_insert) fix.standing = Standing::outside;
  return fix;
}

Fix optimistic_lock(const Subject& subject) {
  Column version = sql::make_column("version", "int");
  version.nullable = false;
  version.default_value.emplace("0");
  while (std::ranges::any_of(subject.scenario().tables, [&](const Table& table) {
    return table.column(version.name) != nullptr;
  })) {
    version.name = fmt::format("lock_{}", version.name);
  }
  Tables versioned;
  std::string harm;
  const auto guard = [&](Place at, const PlannedStep& step) {
    const Table* table = subject.catalog().table(step.table);
    if (table == nullptr || !step.keyed() || !step.is(sql::Verb::update)) return Edits();
    const bool is_unique = table->unique_key_within(step.where_columns) != nullptr;
    if (!is_unique && !step.statement.query.limit)
      harm = fmt::format("a version is one row's, and an UPDATE of {} may change several",
                         name_in_sql(table->name));
    add_once(versioned, table);
    return compare_and_set(at, subject.examples()[at.example], version.name, is_unique);
  };
  Fix fix{if_any(for_each_step(subject, guard),
                 "no existing row is updated by its key, so there is no version to compare")};
  fix.harm = harm;
  for (const Table* table : versioned)
    fix.edits.emplace_back(edit::AddColumn{table->name, version});
  fix.summary = fmt::format("give {} a version column, read without a lock, and compare and set",
                            table_names(versioned));
  return fix;
}

Fix redis_lock(const Subject& subject) {
  Fix fix{.standing = Standing::outside, .serialises_by_key = true};
  std::map<std::string, std::size_t> takers;
  std::vector<std::string> shared;
  std::map<std::size_t, std::set<std::string>> names;  // By the first example of each actor.
  for (std::size_t i = 0; i < subject.examples().size(); ++i) {
    const Example& example = subject.examples()[i];
    for (const PlannedStep& step : example.steps) {
      for (const ParsedStep& row :
           step.is_run ? rows_named_by(step, false, subject.awaited()) : Steps()) {
        // The locks are taken before the transaction has read anything.
        if (subject.first_place_for({row.step, subject.prediction()}, example) > 0) continue;
        names[i - example.transaction].insert(row.row_name());
        if (takers.try_emplace(row.row_name(), example.actor).first->second != example.actor)
          add_once(shared, concat({name_in_sql(row.table), " ",
                                   key_name(identifying_columns({row}), subject.scenario())}));
      }
    }
  }
  if (shared.empty()) throw DoesNotFit("the transactions begin with no key that they share");
  for (const auto& [example, own] : names) {
    for (const std::string& name : own)
      fix.edits.emplace_back(edit::Add{{example, 0}, {StepKind::lock, "lock:" + name}});
  }
  fix.summary = fmt::format(
      "take a Redis lock for each {}, in sorted order, before the transaction, and keep it until "
      "after the commit",
      listed(shared));
  return fix;
}

}  // namespace unknot::remedy
