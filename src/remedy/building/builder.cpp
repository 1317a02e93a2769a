#include "remedy/building/builder.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/building/parts.hpp"

namespace unknot::remedy {
namespace {

void model_reads_of(Steps& steps, Remarks& assumptions, std::vector<std::string>& columns) {
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const auto read_at = steps[at].is(sql::Verb::update) ? read_before(steps, at) : std::nullopt;
    if (!read_at) continue;
    sql::Statement read = steps[*read_at].statement;
    sql::Statement write = steps[at].statement;
    const std::vector<std::string> selected = sql::selected_columns_of(read);
    const bool only_a_lock =
        selected.empty() && sql::read_lock_of(read) == sql::ReadLock::exclusive;
    const bool guarded = steps[at].where_columns != steps[*read_at].where_columns;
    if (only_a_lock || guarded) continue;
    const std::size_t variables_before = read.query.into.size();
    for (sql::Assignment& assignment : write.assignments) {
      const std::string column = assignment.column();
      if (assignment.value.value.kind != sql::Value::Kind::number ||
          (!selected.empty() && !has(selected, column))) {
        continue;
      }
      const std::string variable = std::ranges::all_of(column, sql::is_word_character)
                                       ? "@" + column
                                       : fmt::format("@value_{}", read.query.into.size() + 1);
      select_column(read, column, variable);
      add_once(columns, column);
      assignment.value =
          sql::operation(sql::Operator::plus,
                         {sql::variable(variable), sql::literal({sql::Value::Kind::number, "1"})});
      add_once(assumptions, fmt::format("{}.{} is read and then written as a literal; that is "
                                        "modelled as the value read plus 1",
                                        steps[at].table, column));
    }
    if (read.query.into.size() == variables_before) continue;
    steps[*read_at] = ParsedStep(read);
    steps[at] = ParsedStep(write);
  }
}

}  // namespace

void model_reads(Scenario& scenario) {
  Remarks modelled;
  std::vector<std::string> columns;
  scenario = rewrite_transactions(scenario,
                                  [&](Steps& steps) { model_reads_of(steps, modelled, columns); });
  scenario.provenance.modelled = std::move(columns);
  append(scenario.assumptions, modelled);
}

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

void tolerate(const std::vector<std::string>& failed, Actor& actor) {
  for (Step& step : actor.transactions.at(0)) step.tolerant = has(failed, step.text);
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
