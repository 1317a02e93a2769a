#include "remedy/handout.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "remedy/scenario_file.hpp"
#include "sql/confine.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"

namespace unknot::remedy {
namespace {

constexpr const char* database = "unknot_repro";

/// People run this with their own rights, so it is held to the same rules as a replay.
std::string confined(const auto& part, const Scenario& scenario) {
  return sql::confine(part, sql::confines_of(scenario));
}

std::string programs_of(const Scenario& scenario) {
  std::string text;
  const auto add = [&](const auto& program) {
    text += fmt::format("\nDELIMITER ;;\n{};;\nDELIMITER ;\n", confined(program, scenario));
  };
  std::ranges::for_each(scenario.routines, add);
  std::ranges::for_each(scenario.triggers, add);
  return text;
}

std::string by_hand(const Verification& verification) {
  Scenario scenario = verification.scenario;
  for (std::string& insert : scenario.rows) insert = confined(insert, scenario);
  std::string text = as_comment(squeezed(scenario.title));
  text += fmt::format(
      "-- Use a server that is not production. Run the set-up once:\n\n"
      "CREATE DATABASE {0};\nUSE {0};\nSET time_zone = '+00:00', foreign_key_checks = 0;\n\n{1}\n"
      "-- Then open {2} terminals, and in each run:\n--\n"
      "--   USE {0};\n--   SET time_zone = '+00:00', autocommit = 0{4};\n"
      "--   SET SESSION TRANSACTION ISOLATION LEVEL {3};\n--\n"
      "-- Paste each step into its terminal, in this order. If one waits, go on to the next.\n",
      database, setup_script(scenario) + programs_of(scenario),
      scenario.actors.size() + (scenario.gate_opens ? 1 : 0), name_of(scenario.isolation),
      scenario.now ? fmt::format(", timestamp = {}", *scenario.now / std::chrono::seconds(1)) : "");
  int number = 0;
  for (const RunStep& step : verification.reproduction) {
    const sql::Statement statement = sql::parse_statement(step.text);
    const bool is_sql =
        statement.verb != sql::Verb::other || (statement.whole() && sql::is_work(statement));
    text += "\n" + as_comment(fmt::format("{}. terminal {}{}", ++number, squeezed(step.actor),
                                          step.result.empty() ? "" : " (" + step.result + ")"));
    const bool ends = step.text == "COMMIT" || step.text == "ROLLBACK";
    text += is_sql || ends ? (ends ? step.text : confined(step.text, scenario)) + ";\n"
                           : as_comment(step.text);
  }
  return text + fmt::format("\n-- Afterwards: DROP DATABASE {};\n", database);
}

std::string migration_script(const RemedyResult& result) {
  std::vector<std::string> changes;
  for (const AdvisedEdit& edit : result.advice.edits) {
    if (has_name({"add_table", "add_column", "add_index"}, edit.type))
      changes.push_back(edit.after + ";");
  }
  return as_comment(squeezed(result.advice.id + ": " + result.advice.summary)) + "\n" +
         (changes.empty() ? "-- The schema needs no change." : join(changes, "\n")) + "\n";
}

std::string sketch(const Advice& advice) {
  const auto indented = [](const std::string& code) {
    return code.empty() ? "" : "\n    " + replace_all(code, "\n", "\n    ") + "\n";
  };
  return fmt::format("{}\n\nFix: {}.\nCost: {}.\n{}{}{}{}", advice.id, advice.summary, advice.cost,
                     advice.caveat.empty() ? "" : "But: " + advice.caveat + ".\n",
                     indented(advice.diff), indented(advice.sql), indented(advice.code));
}

}  // namespace

std::vector<Handout> handouts_for(const Verification& verification) {
  std::vector<Handout> files;
  if (verification.scenario.actors.empty()) return files;
  files.push_back({"original.scenario", write_scenario(verification.scenario)});
  if (verification.reproduced) files.push_back({"repro.sql", by_hand(verification)});
  if (const RemedyResult* best = verification.remedy(verification.recommended)) {
    Scenario fixed = best->scenario;
    fixed.title += ", with " + best->advice.id;
    fixed.expectation = Expectation::safe;
    fixed.schedule.clear();
    fixed.gate_opens.reset();
    files.push_back({"fixed.scenario", write_scenario(fixed)});
    files.push_back({"migration.sql", migration_script(*best)});
    files.push_back({"sketch.txt", sketch(best->advice)});
  }
  return files;
}

}  // namespace unknot::remedy
