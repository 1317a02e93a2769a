#include <fmt/core.h>

#include "model/family.hpp"
#include "model/text.hpp"
#include "remedy/building/builder.hpp"
#include "remedy/building/parts.hpp"
#include "remedy/prediction.hpp"
#include "sql/rewording.hpp"

namespace unknot::remedy {
namespace {

using sql::Row;

Row row_of(const WitnessStep& step) {
  return sql::equalities_of({.query = {.where = sql::parse_expression(step.row)}});
}

/// Whether `condition` is on a column that is qualified as another table's.
bool is_on_another(const sql::Expression& condition, const sql::Statement& statement,
                   std::string_view table) {
  return std::ranges::any_of(sql::tables_of(statement), [&](const sql::TableRef* other) {
    return !equal_ignoring_case(other->name, table) &&
           std::ranges::find(condition.operands, other->label(), &sql::Expression::qualifier) !=
               condition.operands.end();
  });
}

/// Calls `change` for each literal that a WHERE compares a column of `table` with, or that an
/// INSERT gives it.
std::string with_literals(const std::string& text, std::string_view table,
                          const std::function<void(const std::string&, sql::Value&)>& change) {
  const sql::Statement original = sql::parse_statement(text);
  sql::Statement statement = original;
  for (std::vector<sql::Expression>& row : statement.rows) {
    for (std::size_t i = 0; i < std::min(row.size(), statement.columns.size()); ++i) {
      if (row[i].value.known()) change(statement.columns[i], row[i].value);
    }
  }
  sql::rewrite(statement, {.expression = [&](sql::Expression& condition) {
                 const Row named = is_on_another(condition, original, table)
                                       ? Row()
                                       : sql::equalities_in(condition);
                 for (sql::Expression& operand : condition.operands) {
                   if (!named.empty() && operand.value.known())
                     change(named[0].column, operand.value);
                 }
               }});
  return statement == original || !statement.whole() ? text
                                                     : sql::reworded(text, original, statement);
}

/// Only the first value of a list changes.
std::string with_values(const std::string& text, std::string_view table, Row row) {
  return with_literals(text, table, [&](const std::string& column, sql::Value& value) {
    const auto cell = std::ranges::find(row, lowered(column), &sql::Binding::column);
    if (cell == row.end()) return;
    value = cell->value;
    row.erase(cell);
  });
}

sql::Value another(sql::Value value) {
  if (const auto number = to_number<long long>(value.text); number && *number < INT64_MAX) {
    value.text = std::to_string(*number + 1);
  } else if (!value.text.empty()) {
    value.text.back() = value.text.back() == '1' ? '2' : '1';
  }
  return value;
}

/// A second run of the same code writes a row of its own, which differs in each unique key, though
/// not in the columns that are at stake.
std::string for_another_row(const std::string& text, const Finding& finding,
                            const sql::Catalog& catalog) {
  const ParsedStep write(text);
  const Table* table = catalog.table(write.table);
  const bool is_contested = table != nullptr && equal_ignoring_case(table->name, finding.tables[0]);
  if (table == nullptr || !write.statement.writes()) return text;
  std::vector<std::string> at_stake = is_contested ? finding.key : std::vector<std::string>();
  for (const ForeignKey& key : table->foreign_keys) {
    if (equal_ignoring_case(key.parent, finding.tables[0]))
      std::ranges::transform(key.columns, std::back_inserter(at_stake), lowered);
  }
  Row changes;
  for (const Index& index : table->indexes) {
    for (const std::string& name : index.unique ? index.columns() : std::vector<std::string>()) {
      const std::vector<sql::Value> values = values_for(write, {lowered(name)});
      if (!values.empty() && !has(at_stake, lowered(name)))
        changes.push_back({lowered(name), another(values[0])});
    }
  }
  return with_values(write.step.text, write.table, changes);
}

void add_actor(Scenario& scenario, const std::vector<std::string>& statements) {
  const std::string name = fmt::format("T{}", scenario.actors.size() + 1);
  TransactionSteps transaction;
  for (const std::string& text : statements) transaction.push_back({StepKind::sql, text});
  transaction.push_back({StepKind::commit});
  scenario.actors.push_back({name, name, {transaction}});
}

/// Its first and its last, which may be one.
std::vector<std::string> statements_of(const Witness& witness) {
  std::vector<std::string> statements{witness.steps.front().sql};
  if (witness.steps.front().source != witness.steps.back().source)
    statements.push_back(witness.steps.back().sql);
  return statements;
}

void actors_for_loop(const Finding& finding, Scenario& scenario) {
  const std::vector<Witness>& all = finding.witnesses;
  if (all.size() == 2 && all[0].steps.front().row == all[1].steps.back().row &&
      all[0].steps.back().row == all[1].steps.front().row) {
    for (const Witness& witness : all) add_actor(scenario, statements_of(witness));
    return;
  }
  for (const Witness& witness : all) {
    const WitnessStep& first = witness.steps[witness.steps.size() - 2];
    const WitnessStep& last = witness.steps.back();
    if (first.source == last.source) continue;
    add_actor(scenario, {first.sql, last.sql});
    add_actor(scenario, {last.sql, first.sql});
    scenario.assumptions.emplace_back(
        "a second transaction gets two of the logged keys in the other order");
    return;
  }
  sql::Statement insert = sql::parse_statement(all.at(0).steps.back().sql);
  if (insert.rows.size() < 2)
    throw Missing(
        "the keys are locked within one statement, and only whole statements are interleaved");
  add_actor(scenario, {sql::to_sql(insert)});
  std::ranges::reverse(insert.rows);
  add_actor(scenario, {sql::to_sql(insert)});
  scenario.assumptions.emplace_back("a second transaction gets the logged rows in the other order");
}

/// Two pieces of code, or two runs of one, that meet inside an index of one table.
void actors_for_index(const Finding& finding, const sql::Catalog& catalog, Scenario& scenario) {
  const std::vector<std::string> first = statements_of(finding.witnesses.at(0));
  std::vector<std::string> second = statements_of(finding.witnesses.at(1));
  if (first == second) {
    // The search is the same, and what is written before it is another row in its range.
    Finding by_search = finding;
    for (const sql::Binding& cell : row_of(finding.witnesses[0].steps.back()))
      by_search.key.push_back(cell.column);
    second[0] = for_another_row(second[0], by_search, catalog);
  }
  add_actor(scenario, first);
  add_actor(scenario, second);
}

/// Aims each transaction at the row that the next one holds. Returns searches that name each such
/// row by both its keys, so that one row is made for both.
std::vector<std::string> actors_for_ring(const Finding& finding, Scenario& scenario) {
  std::vector<Witness> ring(finding.witnesses.begin(),
                            finding.witnesses.begin() + std::ssize(finding.tables));
  std::vector<std::string> shared_rows;
  for (std::size_t i = 0; i < ring.size(); ++i) {
    WitnessStep* wanted = &ring[i].steps.back();
    WitnessStep* held = &ring[(i + 1) % ring.size()].steps.front();
    if (wanted->row == held->row) continue;
    if (!ParsedStep(wanted->sql).uses(wanted->table)) std::swap(wanted, held);  // A foreign key's.
    Row row = row_of(*held);
    wanted->sql = with_values(wanted->sql, wanted->table, row);
    for (const sql::Binding& own : row_of(*wanted)) {
      if (std::ranges::find(row, own.column, &sql::Binding::column) == row.end())
        row.push_back(own);
    }
    if (row.empty()) continue;
    shared_rows.push_back(sql::to_sql(select_of(wanted->table, row)));
    scenario.assumptions.push_back({fmt::format("they meet on one row of {}", wanted->table),
                                    {UserData::sql(sql::to_sql(row))}});
  }
  for (const Witness& witness : ring) add_actor(scenario, statements_of(witness));
  return shared_rows;
}

void actors_for_twice(const Finding& finding, const sql::Catalog& catalog, Scenario& scenario) {
  const std::vector<WitnessStep>& steps = finding.witnesses.front().steps;
  add_actor(scenario, {steps.front().sql, steps.back().sql});
  add_actor(scenario, {for_another_row(steps.front().sql, finding, catalog),
                       for_another_row(steps.back().sql, finding, catalog)});
  for (Actor& actor : scenario.actors)
    actor.transactions[0][0].tolerant = steps.front().met_duplicate;
  scenario.assumptions.emplace_back("the logged code runs twice at once, for the same key");
}

/// The read and the write may spell the row differently, which would hide that it is one.
void actors_for_lost_update(const Finding& finding, Scenario& scenario) {
  if (finding.severity == Severity::note)
    throw Missing("nothing says how the value follows from the one that was read");
  const std::string& write = finding.witnesses.front().steps.back().sql;
  sql::Statement select = read_of(sql::parse_statement(write));
  select.query.items.clear();
  for (const std::string& column : finding.columns)
    select.query.items.push_back({sql::column(column)});
  const std::string read = sql::to_sql(select);
  for (int run = 0; run < 2; ++run) add_actor(scenario, {read, write});
  scenario.assumptions.emplace_back("the logged code runs twice at once, for the same key");
  for (Actor& actor : scenario.actors) {
    actor.transactions[0][0].wording.text = finding.witnesses.front().steps.front().sql;
  }
  model_reads(scenario, finding.columns);
}

void check_before_inserting(const Finding& finding, Scenario& scenario) {
  if (finding.severity == Severity::note)
    throw Missing(
        "only the table's definition says whether a unique key refuses the second row; pass "
        "--schema");
  const WitnessStep& check = finding.witnesses.front().steps.front();
  const ParsedStep insert(finding.witnesses.front().steps.back().sql);
  for (Actor& actor : scenario.actors) {
    TransactionSteps& transaction = actor.transactions[0];
    transaction[0].text = fmt::format("SELECT COUNT(*) INTO @found FROM {} WHERE {}",
                                      sql::readable_name(insert.table), check.row);
    transaction.insert(transaction.begin() + 1, {StepKind::require, "@found = 0"});
  }
  scenario.assumptions.emplace_back("the code inserts only if the check finds no row");
}

/// Witnesses that were logged on different shards can meet only on one.
void move_to_shard(WitnessStep& step, const std::vector<std::string>& tables) {
  const auto own = std::ranges::find(tables, family_name(step.table), family_name);
  if (own == tables.end() || has(tables, step.table)) return;
  sql::Statement statement = sql::parse_statement(step.sql);
  const auto move = [&](std::string& name) { name = in_shard_of(name, step.table, *own); };
  sql::rewrite(statement, {.expression = [&](sql::Expression& part) { move(part.qualifier); },
                           .table = [&](sql::TableRef& table) { move(table.name); }});
  if (statement.whole()) step.sql = sql::to_sql(statement);
  step.table = *own;
}

/// Names the columns of inserts, and mends bytes: p6spy prints them as hex in quotes, which a
/// server would take for text.
Finding spelled_out(Finding finding, const Sources& sources) {
  const sql::Catalog& catalog = sources.catalog;
  for (Witness& witness : finding.witnesses) {
    for (WitnessStep& step : witness.steps) {
      step.sql = as_replayed({step.sql}, sources);
      move_to_shard(step, finding.tables);
      const ParsedStep parsed(step.sql);
      const Table* table = catalog.table(parsed.table);
      if (table == nullptr) continue;
      if (!parsed.statement.rows.empty()) step.sql = with_column_names(step.sql, *table);
      const auto mend = [&](const std::string& name, sql::Value& value) {
        const Column* column = table->column(name);
        if (column != nullptr && column->family == TypeFamily::binary && !value.text.empty() &&
            std::ranges::all_of(value.text, is_hex))
          value = {sql::Value::Kind::binary, "0x" + lowered(value.text)};
      };
      step.sql = with_literals(step.sql, table->name, mend);
      Row row = row_of(step);
      for (auto& [name, value] : row) mend(name, value);
      step.row = sql::to_sql(row);
    }
  }
  return finding;
}

std::vector<std::string> add_actors(const Finding& finding, const sql::Catalog& catalog,
                                    Scenario& scenario) {
  switch (finding.rule) {
    case LintRule::lock_order:
      if (finding.tables.size() > 1) return actors_for_ring(finding, scenario);
      finding.inside_an_index ? actors_for_index(finding, catalog, scenario)
                              : actors_for_loop(finding, scenario);
      break;
    case LintRule::lock_upgrade:
    case LintRule::gap_insert:
      actors_for_twice(finding, catalog, scenario);
      model_reads(scenario);
      break;
    case LintRule::lost_update:
      scenario.expectation = Expectation::race;
      actors_for_lost_update(finding, scenario);
      break;
    case LintRule::check_then_insert:
      scenario.expectation = Expectation::race;
      actors_for_twice(finding, catalog, scenario);
      check_before_inserting(finding, scenario);
      break;
    case LintRule::unguarded_decrement:
      throw Missing("the log does not show how low the value may go, so no count could be wrong");
    case LintRule::broken_rule: throw Missing("one transaction alone breaks a rule");
  }
  return {};
}

/// With no rows yet. Its first actor only names the rows that the others meet on. Throws Missing.
Scenario draft_for(const Finding& finding, const Sources& sources) {
  Scenario scenario{.title = finding.summary,
                    .fingerprint = finding.fingerprint,
                    .isolation = sources.server.isolation.value_or(
                        finding.witnesses.at(0).isolation.value_or(Isolation::repeatable_read)),
                    .provenance = {.version = sources.server.version.value_or(ServerVersion{}),
                                   .awaited = finding.tables,
                                   .partial = true}};
  const std::vector<WitnessStep>& steps = finding.witnesses[0].steps;
  if (steps.front().database != steps.back().database)
    throw Missing("the tables are in different databases, and a test has only one");
  if (std::ranges::any_of(finding.witnesses, [&](const Witness& witness) {
        return family_name(witness.steps.back().table) != witness.steps.back().table &&
               !has(finding.tables, witness.steps.back().table);
      }))
    scenario.assumptions.emplace_back("what was logged on different shards meets on one");
  const std::vector<std::string> shared_rows =
      add_actors(spelled_out(finding, sources), sources.catalog, scenario);
  scenario.assumptions.emplace_back(
      "each transaction is cut down to the statements of the finding");

  add_actor(scenario, shared_rows);
  std::ranges::rotate(scenario.actors, scenario.actors.end() - 1);
  add_tables(sources.catalog, scenario);
  add_sources_of_keys(finding, scenario);
  if (finding.rule == LintRule::gap_insert)
    scenario.pattern = Pattern::gap_insert;  // The row must not be there.
  return scenario;
}

/// Finishes a draft. Throws Missing.
Scenario with_rows(Scenario scenario, RowChoice rows, const Sources& sources) {
  add_rows({}, {}, rows, sources.rows, scenario);
  scenario.pattern = Pattern::unknown;  // Any deadlock confirms it.
  scenario.actors.erase(scenario.actors.begin());

  for (const std::size_t statement : {1U, 2U}) {
    for (std::size_t actor = 0; actor < scenario.actors.size(); ++actor) {
      if (scenario.actors[actor].transactions[0].size() > statement)
        scenario.schedule.push_back(actor);
    }
  }
  return scenario;
}

}  // namespace

Candidates build_scenarios(const Finding& finding, const Sources& sources) {
  using enum RowChoice::Keys;
  const int fillers = sources.fillers.value_or(RowChoice().fillers);
  std::optional<Scenario> chosen;
  if (finding.is_ruled_out)
    return {.missing = {Remark("only with other values than the code sends could it deadlock")}};
  try {
    const Scenario draft = draft_for(finding, sources);
    // The first kind of rows on which the reasoner finds the cycle.
    for (const RowChoice rows : {RowChoice{likely, fillers}, RowChoice{likely, fillers, true},
                                 RowChoice{present, fillers, true}, RowChoice{absent, fillers}}) {
      Scenario scenario = with_rows(draft, rows, sources);
      const bool will_do =
          scenario.expectation == Expectation::race || outlook_of(scenario).has_witness;
      if (will_do || !chosen) chosen = std::move(scenario);
      if (will_do) break;
    }
  } catch (const Missing& missing) {
    return {.missing = {missing.remark}};
  }
  Candidates candidates = only_candidate(chosen.value());
  if (sources.catalog.empty())
    candidates.missing.emplace_back("--schema would give the real columns and indexes");
  return candidates;
}

Scenario outline_scenario(const Finding& finding, const Sources& sources) {
  Finding certain = finding;
  certain.severity = Severity::error;
  certain.is_ruled_out = false;
  if (const Candidates candidates = build_scenarios(certain, sources); !candidates.all.empty())
    return candidates.all[0].build();
  Scenario scenario{.provenance = {.awaited = finding.tables, .partial = true}};
  for (std::size_t i = 0; i < std::max<std::size_t>(finding.witnesses.size(), 2); ++i)
    add_actor(scenario, statements_of(finding.witnesses[i % finding.witnesses.size()]));
  try {
    add_tables(sources.catalog, scenario);
    add_rows({}, {}, {.fillers = sources.fillers.value_or(1)}, {}, scenario);
  } catch (const Missing&) {
    scenario.actors.clear();
  }
  return scenario;
}

}  // namespace unknot::remedy
