// The remedies that leave it to a unique key whether a row is there.

#include <fmt/core.h>

#include <set>

#include "remedy/naming.hpp"
#include "remedy/remedies/parts.hpp"
#include "remedy/remedies/remedies.hpp"

namespace unknot::remedy {
namespace {

bool is_a_large_object(const Column* column) {
  return column != nullptr && (column->type.ends_with("text") || column->type.ends_with("blob") ||
                               column->family == TypeFamily::json);
}

/// Whether `search` looks for the row that `insert` adds.
bool looks_for(const ParsedStep& search, const ParsedStep& insert) {
  const std::vector<std::string>& key = search.where_columns;
  return (search.is(sql::Verb::select) || search.is(sql::Verb::remove)) && search.keyed() &&
         sql::has_only_equalities(search.statement) && search.uses(insert.table) &&
         values_for(search, key) == values_for(insert, key);
}

/// Gives the edits of an INSERT whose search is to go; nothing, to leave both.
using Merge = std::function<std::optional<Edits>(const ParsedStep& search, Place insert)>;

/// The search, and the checks of what it found. Nothing if a statement needs that.
Edits without_search(Place at, const Example& example) {
  const PlannedStep& search = example.steps[at.step];
  Edits edits{edit::Remove{at}};
  for (std::size_t i = at.step + 1; i < example.steps.size(); ++i) {
    if (!example.steps[i].mentions(search.statement.query.into)) continue;
    if (example.steps[i].step.kind == StepKind::sql) return {};
    edits.emplace_back(edit::Remove{{at.example, i}});
  }
  return edits;
}

Edits merge_each(const Subject& subject, const Merge& merge, const char* obstacle) {
  std::set<const PlannedStep*> merged;
  const auto merge_with_its_search = [&](Place at, const PlannedStep& insert) {
    const Example& example = subject.examples()[at.example];
    const Table* table = subject.catalog().table(insert.table);
    if (!insert.is(sql::Verb::insert) || insert.statement.rows.size() != 1 || table == nullptr)
      return Edits();
    const PlannedStep* search =
        std::find_if(example.steps.data(), &insert, [&](const PlannedStep& step) {
          return step.is_run && looks_for(step, insert) && !merged.contains(&step);
        });
    if (search == &insert) return Edits();
    if (table->unique_key_within(search->where_columns) == nullptr) {
      throw DoesNotFit(
          fmt::format("{} has no unique key on the columns that are searched", table->name));
    }
    Edits edits = without_search(
        {at.example, static_cast<std::size_t>(search - example.steps.data())}, example);
    const std::optional<Edits> more = edits.empty() ? std::nullopt : merge(*search, at);
    if (!more) return Edits();
    merged.insert(search);
    append(edits, *more);
    return edits;
  };
  return if_any(for_each_step(subject, merge_with_its_search), obstacle);
}

std::optional<Edits> as_upsert(const ParsedStep& search, Place at, const Subject& subject) {
  const PlannedStep& insert = subject.examples()[at.example].steps[at.step];
  if (insert.statement.upsert)
    return search.is(sql::Verb::select) && search.locks() ? std::optional(Edits()) : std::nullopt;
  const bool replaces = search.is(sql::Verb::remove);
  sql::Statement upsert = insert.statement;
  upsert.upsert = true;
  for (const std::string& name :
       replaces ? insert.plan.tree().columns : std::vector<std::string>()) {
    if (has_name(search.where_columns, name)) continue;
    upsert.assignments.push_back(
        {sql::column(name),
         {.kind = sql::Expression::Kind::call, .name = "VALUES", .operands = {sql::column(name)}}});
  }
  if (upsert.assignments.empty()) {
    const Column* key = insert.plan.tree().into.definition->column(search.where_columns[0]);
    const sql::Expression column =
        sql::column(key != nullptr ? key->name : search.where_columns[0]);
    upsert.assignments = {{column, column}};
  }
  Edits edits{edit::Rewrite{at, std::move(upsert), "end it with ON DUPLICATE KEY UPDATE"}};
  // After a duplicate, some code goes on. What any other does then, only its author knows.
  const bool goes_on = subject.anyone([&](const PlannedStep& other) {
    return other.step.tolerant && other.digest == insert.digest;
  });
  if (!replaces && !goes_on) {
    edits.emplace_back(edit::Add{
        {at.example, at.step + 1},
        {.kind = StepKind::require,
         .text = "ROW_COUNT() > 0",
         .wording = {.text =
                         "if it changed no row, run your code for \"the row exists already\""}}});
  }
  return edits;
}

/// As an order has its lines: a unique key has more columns, or the rows are deleted and put back.
bool may_have_several_rows(const Table& table, const std::vector<std::string>& key,
                           const Steps& steps, const ParsedStep& insert) {
  const auto is_wider = [&](const Index& index) {
    return index.unique && std::ranges::all_of(key, [&](const std::string& name) {
             return index.has_column(name);
           });
  };
  return std::ranges::any_of(table.indexes, is_wider) ||
         std::ranges::any_of(steps, [&](const ParsedStep& step) {
           return step.is(sql::Verb::remove) && step.where_columns == key &&
                  looks_for(step, insert);
         });
}

}  // namespace

Edits unchecked_inserts(const Subject& subject, std::size_t example) {
  const Example& own = subject.examples()[example];
  Edits edits;
  for (std::size_t i = 0; i + 1 < own.steps.size(); ++i) {
    const PlannedStep& search = own.steps[i];
    const PlannedStep& insert = own.steps[i + 1];
    const Table* table = subject.catalog().table(insert.table);
    if (search.is(sql::Verb::select) && search.locks() && insert.is(sql::Verb::insert) &&
        insert.statement.rows.size() == 1 && !insert.statement.upsert &&
        !insert.statement.ignores && !insert.step.tolerant &&
        looks_for(search, ParsedStep(insert.plan.tree())) && search.plan.accesses.size() == 1 &&
        table != nullptr && table->unique_key_within(search.where_columns) != nullptr)
      append(edits, without_search({example, i}, own));
  }
  return edits;
}

Fix insert_first(const Subject& subject) {
  const auto without_check = [&](const ParsedStep& search, Place at) {
    const bool is_plain = !subject.examples()[at.example].steps[at.step].statement.upsert;
    return search.is(sql::Verb::select) && is_plain ? std::optional(Edits()) : std::nullopt;
  };
  Fix fix{merge_each(subject, without_check, "no plain INSERT follows a SELECT for its key")};
  fix.summary =
      fmt::format("insert into {} without the check before it, and leave it to the unique key",
                  changed_tables(fix.edits, subject));
  fix.standing = Standing::direct;
  fix.notes = {std::string(on_a_duplicate)};
  return fix;
}

Fix upsert(const Subject& subject) {
  const auto merge = [&](const ParsedStep& search, Place at) {
    return as_upsert(search, at, subject);
  };
  Fix fix{merge_each(subject, merge, "no INSERT follows a SELECT or DELETE of its key")};
  fix.summary = fmt::format(
      "write to {} with one INSERT ... ON DUPLICATE KEY UPDATE, without a locking search or DELETE "
      "before it",
      changed_tables(fix.edits, subject));
  const auto has_edit = [&](std::string_view type) {
    return std::ranges::find(fix.edits, type, type_of) != fix.edits.end();
  };
  // If it was an upsert already, the code made some other use of what it read.
  if (!has_edit("rewrite")) fix.standing = Standing::changes_meaning;
  if (has_edit("add")) {
    fix.notes = {
        "the count must be of changed rows. Connector/J (without useAffectedRows=true), Rails and "
        "Django count found rows, and give 1 for a row that was there"};
  }
  return fix;
}

Fix unique_key(const Subject& subject) {
  const Steps steps = all_steps(subject.scenario());
  for (const ParsedStep& insert : steps) {
    const auto check = std::ranges::find_if(steps, [&](const ParsedStep& step) {
      return insert.is(sql::Verb::insert) && !step.locks() && looks_for(step, insert);
    });
    const Table* table = check != steps.end() ? subject.catalog().table(insert.table) : nullptr;
    if (table == nullptr || table->unique_key_within(check->where_columns) != nullptr) continue;
    if (may_have_several_rows(*table, check->where_columns, steps, insert))
      throw DoesNotFit(fmt::format("several rows of {} may have what is checked", table->name));
    if (std::ranges::any_of(check->where_columns, [&](const std::string& name) {
          return is_a_large_object(table->column(name));
        }))
      throw DoesNotFit("a key can have only the start of a TEXT or BLOB column");
    Index index{.name = "added_unique", .unique = true};
    for (const std::string& name : check->where_columns)
      index.parts.push_back({table->column(name) != nullptr ? table->column(name)->name : name});
    Fix fix{
        {edit::AddIndex{table->name, std::move(index)}},
        fmt::format("give {} a unique key on {}, and take error 1062 for \"it was there\"",
                    name_in_sql(table->name), key_name(check->where_columns, subject.scenario())),
        Standing::direct};
    if (subject.scenario().expectation != Expectation::race)
      fix.harm = "nothing shows that those rows are meant to be unique";
    return fix;
  }
  throw DoesNotFit("no INSERT follows a plain check for a key that is not unique");
}

}  // namespace unknot::remedy
