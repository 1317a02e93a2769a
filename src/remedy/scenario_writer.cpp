#include <fmt/core.h>

#include "model/text.hpp"
#include "remedy/scenario_file.hpp"
#include "sql/ddl.hpp"
#include "sql/token.hpp"

namespace unknot::remedy {
namespace {

using sql::quote_string;

std::string expectation_of(const Scenario& scenario) {
  if (scenario.expectation != Expectation::deadlock)
    return scenario.expectation == Expectation::race ? "race" : "safe";
  if (scenario.pattern == Pattern::unknown) return "deadlock";
  std::string text = fmt::format("deadlock {}", name_of(scenario.pattern));
  for (const std::string& index : scenario.indexes) text += " " + quote_string(index);
  return text;
}

std::string text_of(const Step& step) {
  switch (step.kind) {
    case StepKind::sql: return on_one_line(step.text);
    case StepKind::commit:
    case StepKind::rollback: return std::string(name_of(step.kind));
    case StepKind::require:
    case StepKind::retry_unless:
      return fmt::format("{} {}", name_of(step.kind), on_one_line(step.text));
    case StepKind::take:
      return fmt::format("{} {} {}", name_of(step.kind), quote_string(step.text), step.amount);
    default: return fmt::format("{} {}", name_of(step.kind), quote_string(step.text));
  }
}

std::string text_of(const Actor& actor) {
  std::string text = "\nmessage " + sql::readable_name(actor.name);
  if (actor.message_id != actor.name) text += " " + quote_string(actor.message_id);
  if (!actor.lane.empty()) text += " lane " + quote_string(actor.lane);
  text += ";\n";
  for (const TransactionSteps& transaction : actor.transactions) {
    for (const Step& step : transaction) text += fmt::format("  {};\n", text_of(step));
  }
  return text;
}

}  // namespace

std::string as_comment(std::string_view text) {
  std::string comment;
  for (const std::string_view line : split(text, '\n'))
    comment += fmt::format("-- {}\n", replace_all(line, "\r", " "));
  return comment;
}

std::string on_one_line(std::string_view text) {
  std::vector<sql::Token> tokens = sql::tokenize(text);
  if (!tokens.empty() && tokens.back().is(";")) tokens.pop_back();
  std::string line;
  const char* previous_end = nullptr;
  for (const sql::Token& token : tokens) {
    if (previous_end != nullptr && previous_end != token.text.begin()) line += ' ';
    line += token.kind == sql::TokenKind::string ? quote_string(token.unquoted())
                                                 : std::string(token.text);
    previous_end = token.text.end();
  }
  return line;
}

std::string setup_script(const Scenario& scenario) {
  std::string text;
  for (const Table& table : scenario.tables) text += sql::create_table(table) + ";\n\n";
  for (const std::string& insert : scenario.rows) text += on_one_line(insert) + ";\n";
  return text;
}

std::string write_scenario(const Scenario& scenario) {
  std::string text = "unknot-scenario 1;\n-- Run it with: unknot verify THIS_FILE\n\n";
  text += fmt::format("title {};\n", quote_string(scenario.title));
  if (!scenario.fingerprint.empty())
    text += fmt::format("fingerprint {};\n", quote_string(scenario.fingerprint));
  text += fmt::format("isolation {};\nexpect {};\n", name_of(scenario.isolation),
                      expectation_of(scenario));
  if (scenario.ordered) text += "ordered;\n";
  if (scenario.split) text += "split;\n";
  for (const std::string& assumption : scenario.assumptions)
    text += fmt::format("assume {};\n", quote_string(assumption));
  text += "\n" + setup_script(scenario);
  for (const auto& [key, query] : scenario.counters)
    text += fmt::format("counter {} {};\n", quote_string(key), on_one_line(query));
  for (const Actor& actor : scenario.actors) text += text_of(actor);
  if (scenario.schedule.empty()) return text;
  text += "\nschedule";
  for (const std::size_t actor : scenario.schedule)
    text += " " + sql::readable_name(scenario.actors[actor].name);
  return text + ";\n";
}

}  // namespace unknot::remedy
