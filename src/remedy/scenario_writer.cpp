#include <fmt/core.h>

#include "model/text.hpp"
#include "remedy/scenario_file.hpp"
#include "remedy/steps.hpp"
#include "sql/confine.hpp"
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
    case StepKind::sql: return (step.tolerant ? "attempt " : "") + on_one_line(step.as_run());
    case StepKind::commit:
    case StepKind::rollback: return std::string(name_of(step.kind));
    case StepKind::collect:
    case StepKind::require:
    case StepKind::retry_unless:
      return fmt::format("{} {}", name_of(step.kind), on_one_line(step.text));
    case StepKind::take:
      return fmt::format("{} {} {}", name_of(step.kind), quote_string(step.text), step.amount);
    default: return fmt::format("{} {}", name_of(step.kind), quote_string(step.text));
  }
}

std::string_view remark_on(const Step& step) {
  if (step.wording.evidence == Evidence::cut_short)
    return "  -- made whole: the report has only a part";
  return step.is_assumed() ? "  -- inferred: no log shows it" : "";
}

std::string text_of(const Actor& actor) {
  std::string text = "\nmessage " + sql::readable_name(actor.name);
  if (actor.message_id != actor.name) text += " " + quote_string(actor.message_id);
  if (!actor.lane.empty()) text += " lane " + quote_string(actor.lane);
  text += ";\n";
  for (const TransactionSteps& transaction : actor.transactions) {
    for (const Step& step : transaction)
      text += fmt::format("  {};{}\n", text_of(step), remark_on(step));
  }
  return text;
}

/// The oldest that has all of it.
int version_for(const Scenario& scenario) {
  const bool computes = std::ranges::any_of(scenario.tables, [](const Table& table) {
    return !table.partitioning.empty() ||
           !std::ranges::all_of(table.columns, &std::string::empty, &Column::expression);
  });
  const Steps steps = all_steps(scenario);
  const bool collects = std::ranges::any_of(
      steps, [](const ParsedStep& step) { return step.step.kind == StepKind::collect; });
  const bool has_new_steps = std::ranges::any_of(steps, [](const ParsedStep& step) {
    return step.step.kind == StepKind::sql &&
           (step.step.tolerant || step.is(sql::Verb::other) || !step.statement.creation.empty());
  });
  if (has_new_steps || !scenario.routines.empty()) return 3;
  const bool has_new_entries =
      scenario.now || scenario.server || !scenario.triggers.empty() || !scenario.gates.empty();
  return computes || collects || has_new_entries ? 2 : 1;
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
  std::string text = fmt::format("unknot-scenario {};\n-- Run it with: unknot verify THIS_FILE\n\n",
                                 version_for(scenario));
  text += fmt::format("title {};\n", quote_string(scenario.title));
  if (!scenario.fingerprint.empty())
    text += fmt::format("fingerprint {};\n", quote_string(scenario.fingerprint));
  text += fmt::format("isolation {};\nexpect {};\n", name_of(scenario.isolation),
                      expectation_of(scenario));
  if (scenario.now) text += fmt::format("now '{}';\n", format_time(*scenario.now));
  if (scenario.server) text += fmt::format("server '{}';\n", name_of(*scenario.server));
  if (scenario.ordered) text += "ordered;\n";
  if (scenario.split) text += "split;\n";
  for (const std::string& assumption : texts_of(scenario.assumptions))
    text += fmt::format("assume {};\n", quote_string(assumption));
  text += "\n" + setup_script(scenario);
  for (const auto& [key, query] : scenario.counters)
    text += fmt::format("counter {} {};\n", quote_string(key), on_one_line(query));
  for (const Trigger& trigger : scenario.triggers) {
    text += fmt::format(
        "trigger {};\n",
        quote_string(fmt::format("CREATE TRIGGER {} {} {} ON {} FOR EACH ROW {}",
                                 sql::readable_name(trigger.name),
                                 trigger.before ? "BEFORE" : "AFTER", trigger.event,
                                 sql::readable_name(trigger.table), on_one_line(trigger.body))));
  }
  for (Routine routine : scenario.routines) {
    routine.body = on_one_line(routine.body);
    text += fmt::format("routine {};\n", quote_string(sql::create_routine(routine)));
  }
  for (const std::string& gate : scenario.gates)
    text += fmt::format("gate {};\n", on_one_line(gate));
  for (const Actor& actor : scenario.actors) text += text_of(actor);
  std::vector<std::string> turns;
  turns.reserve(scenario.schedule.size() + 1);
  for (const std::size_t actor : scenario.schedule)
    turns.push_back(sql::readable_name(scenario.actors[actor].name));
  if (turns.empty()) return text;
  if (scenario.gate_opens)
    turns.insert(turns.begin() +
                     std::min(std::ssize(turns), static_cast<std::ptrdiff_t>(*scenario.gate_opens)),
                 "gate");
  return concat({text, "\nschedule ", join(turns, " "), ";\n"});
}

}  // namespace unknot::remedy
