#include "remedy/building/builder.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "remedy/building/parts.hpp"

namespace unknot::remedy {
namespace {

void model_reads_of(Steps& steps, std::vector<std::string>& assumptions) {
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const auto read_at = steps[at].is(sql::Verb::update) ? read_before(steps, at) : std::nullopt;
    if (!read_at) continue;
    sql::Statement read = steps[*read_at].statement;
    sql::Statement write = steps[at].statement;
    const bool only_a_lock = read.columns.empty() && read.read_lock == sql::ReadLock::exclusive;
    const bool guarded = write.where_columns != read.where_columns;
    if (only_a_lock || guarded) continue;
    const std::vector<std::string> selected = std::exchange(read.columns, {});
    for (sql::Assignment& assignment : write.assignments) {
      if (assignment.relative || assignment.value.kind != sql::Value::Kind::number ||
          (!selected.empty() && !has(selected, assignment.column))) {
        continue;
      }
      const bool plain = sql::readable_name(assignment.column) == assignment.column;
      read.columns.push_back(assignment.column);
      read.variables.push_back(plain ? "@" + assignment.column
                                     : fmt::format("@value_{}", read.columns.size()));
      assignment.expression = read.variables.back() + " + 1";
      add_once(assumptions, fmt::format("{}.{} is read and then written as a literal; that is "
                                        "modelled as the value read plus 1",
                                        write.table(), assignment.column));
    }
    if (read.variables.empty()) continue;
    steps[*read_at] = ParsedStep(to_sql(read));
    steps[at] = ParsedStep(to_sql(write));
  }
}

/// A remedy that marks keys as done can lose the second mention of one, so there has to be one.
void name_a_key_twice(Scenario& scenario) {
  const auto counts = [](const ParsedStep& step) {
    return step.keyed() &&
           std::ranges::any_of(step.statement.assignments, &sql::Assignment::relative);
  };
  std::optional<std::pair<Actor*, Step>> repeat;
  for (Actor& actor : scenario.actors) {
    Steps steps = parse_unit(actor.units[0]);
    std::erase_if(steps, std::not_fn(counts));
    for (auto step = steps.begin(); step != steps.end(); ++step) {
      for (auto later = step + 1; later != steps.end(); ++later) {
        if (later->same_row(*step)) return;
        const bool loops =
            later->statement.table() == step->statement.table() &&
            later->statement.assignments[0].expression == step->statement.assignments[0].expression;
        if (loops && !repeat) repeat = {&actor, step->step};
      }
    }
  }
  if (!repeat) return;
  Unit& unit = repeat->first->units[0];
  unit.insert(unit.end() - 1, repeat->second);
  scenario.assumptions.push_back(fmt::format(
      "a message may name one key twice, so {} repeats its first update", repeat->first->name));
}

void add_variants(const Deadlock& deadlock, const Sources& sources,
                  const std::function<void(Scenario&)>& cast, Candidates& candidates) {
  Scenario scenario{.title = deadlock.story.headline,
                    .fingerprint = deadlock.fingerprint,
                    .pattern = deadlock.pattern,
                    .indexes = awaited_indexes(deadlock.report)};
  try {
    cast(scenario);
    model_reads(scenario);

    name_a_key_twice(scenario);
    if (deadlock.pattern == Pattern::index_order) {
      scenario.assumptions.emplace_back(
          "statements are interleaved whole; two that run at once can also meet between their "
          "indexes");
    }
    add_tables(deadlock.report, sources.schema, scenario);
    add_rows(deadlock.report, sources.rows, scenario);
  } catch (const Missing& missing) {
    add_once(candidates.missing, missing.what());
    return;
  }
  if (std::ranges::find(candidates.scenarios, scenario.actors, &Scenario::actors) !=
      candidates.scenarios.end())
    return;
  for (const Isolation isolation :
       {Isolation::repeatable_read, Isolation::read_committed, Isolation::serializable}) {
    scenario.isolation = isolation;
    candidates.scenarios.push_back(scenario);
  }
}

}  // namespace

void model_reads(Scenario& scenario) {
  std::vector<std::string> modelled;
  scenario = rewrite_units(scenario, [&](Steps& steps) { model_reads_of(steps, modelled); });
  append(scenario.assumptions, modelled);
}

Candidates build_scenarios(const Deadlock& deadlock, const Sources& sources) {
  Candidates candidates;
  if (deadlock.pattern == Pattern::search_too_deep)
    return {.missing = {"the report shows no cycle: InnoDB gave up its search"}};
  if (deadlock.pattern == Pattern::unknown)
    return {.missing = {"the report lacks the lock that a transaction waits for"}};
  const bool linked = std::ranges::all_of(deadlock.parties, [](const Party& party) {
    return party.link && !party.link->transaction.only_error;
  });
  if (linked) {
    for (const bool cut_down : {true, false}) {
      add_variants(
          deadlock, sources,
          [&](Scenario& scenario) { cast_from_logs(deadlock, cut_down, scenario); }, candidates);
    }
  } else {
    candidates.missing.emplace_back(
        "the application's SQL log would give the statements that came before those in the report");
  }
  add_variants(
      deadlock, sources,
      [&](Scenario& scenario) { cast_from_report(deadlock, sources.schema, scenario); },
      candidates);
  if (sources.schema.tables.empty())
    candidates.missing.emplace_back("--schema would give the real columns and indexes");
  if (sources.rows.empty())
    candidates.missing.emplace_back("--data would give real rows, on which the plan may depend");
  return candidates;
}

std::vector<std::string> inserts_in(std::string_view dump) {
  const std::vector<sql::Token> tokens = sql::tokenize(dump);
  std::vector<std::string> inserts;
  for (const sql::Tokens statement : sql::split_top_level(tokens, ";")) {
    if (statement[0].is_any({"insert", "replace"})) inserts.emplace_back(sql::text_of(statement));
  }
  return inserts;
}

}  // namespace unknot::remedy
