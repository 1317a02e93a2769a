#include "remedy/building/builder.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/building/parts.hpp"
#include "sql/confine.hpp"

namespace unknot::remedy {

void name_a_key_twice(Scenario& scenario) {
  const auto counts = [](const ParsedStep& step) {
    return step.keyed() && std::ranges::any_of(step.statement.assignments, sql::is_relative);
  };
  std::optional<std::pair<Actor*, Step>> repeat;
  for (Actor& actor : scenario.actors) {
    Steps steps = parse_steps(actor.transactions[0]);
    std::erase_if(steps, std::not_fn(counts));
    for (auto step = steps.begin(); step != steps.end(); ++step) {
      for (auto later = step + 1; later != steps.end(); ++later) {
        if (later->same_row(*step)) return;
        const bool loops = later->table == step->table &&
                           later->statement.assignments[0] == step->statement.assignments[0];
        if (loops && !repeat) repeat = {&actor, step->step};
      }
    }
  }
  if (!repeat) return;
  TransactionSteps& transaction = repeat->first->transactions[0];
  repeat->second.wording.reads_before.clear();
  repeat->second.wording.is_only_a_test = true;
  transaction.insert(transaction.end() - 1, repeat->second);
  scenario.assumptions.push_back(fmt::format(
      "a message may name one key twice, so {} repeats its first update", repeat->first->name));
}

std::string as_replayed(const AppStatement& sent, const Sources& sources,
                        const std::string& database) {
  const sql::Dialect dialect{sources.server.version.value_or(ServerVersion{}), sent.ansi_quotes};
  const sql::Bound bound =
      sql::bind(sql::parse_statement(sent.sql, false, dialect), sources.catalog, database);
  if (!bound.views.empty() && bound.tree.whole() && bound.opaque.empty())
    return sql::to_sql(bound.tree);
  return sql::in_plain_dialect(sent.sql, dialect).value_or(sent.sql);
}

std::string refusal_of(const ParsedStep& step, const sql::Catalog& catalog) {
  sql::Confines confines;
  for (const sql::TableRef* table : sql::tables_of(step.statement))
    confines.tables.push_back(table->name);
  for (const Routine& routine : catalog.schema().routines)
    confines.routines.push_back(routine.name);
  try {
    sql::confine(step.step.text, confines);
  } catch (const sql::Refused& refusal) {
    return refusal.what();
  }
  return "";
}

Candidates only_candidate(Scenario scenario) {
  return {.all = {{[only = std::move(scenario)] { return only; }}}};
}

Scenario build_scenario(const std::vector<std::string>& statements, const Sources& sources) {
  Scenario scenario{.actors = {{.name = "T1", .transactions = {{}}}}};
  for (const std::string& text : statements)
    scenario.actors[0].transactions[0].push_back({StepKind::sql, text});
  try {
    add_tables(sources.catalog, scenario);
    add_rows({}, {}, {}, sources.rows, scenario);
  } catch (const Missing& missing) {
    throw InputError(missing.what());
  }
  return scenario;
}

std::vector<std::string> inserts_in(std::string_view dump) {
  std::vector<std::string> inserts;
  for (const std::string_view statement : sql::split_statements(dump)) {
    const std::vector<sql::Token> tokens = sql::tokenize(statement);
    if (!tokens.empty() && tokens[0].is_any({"insert", "replace"}))
      inserts.emplace_back(sql::text_of(tokens));
  }
  return inserts;
}

}  // namespace unknot::remedy
