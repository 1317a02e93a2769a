#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "app/commands.hpp"
#include "app/inputs/corpus.hpp"
#include "app/replayer.hpp"
#include "app/settings.hpp"
#include "io/output.hpp"
#include "lab/installed.hpp"
#include "lab/interrupt.hpp"
#include "lint/plan_rule.hpp"
#include "model/errors.hpp"

namespace unknot::app {
namespace {

constexpr std::size_t max_kinds = 5000;

lab::Lab start_lab(lab::LabOptions options, const ServerVersion& version) {
  if (options.mysql || !options.mysqld.empty()) return lab::Lab(options);
  options.mysqld = lab::nearest_server(version);
  if (options.mysqld.empty()) {
    throw ServerError(fmt::format(
        "no MySQL or MariaDB server is installed to prove the plan on. Install one ({}), or pass "
        "--no-verify for the model's plan",
        lab::install_command(version)));
  }
  return lab::Lab(options);
}

void note_what_failed(const ProvenDraft& proven, FixPlan& plan) {
  plan.proof = proven.proof;
  append(plan.warnings, proven.warnings);
  if (!proven.proof.same_data) {
    plan.unresolved.insert(plan.unresolved.begin(),
                           {"the plan is not to be shipped",
                            "in the replay it left other data than the application does"});
  }
  if (proven.victims.empty()) return;
  std::vector<std::string> places;
  for (const Source& source :
       std::span(proven.victims).first(std::min<std::size_t>(proven.victims.size(), 4)))
    places.push_back(to_string(source));
  plan.unresolved.insert(
      plan.unresolved.begin(),
      {fmt::format("{} in the replay", counted(proven.proof.deadlocks_after, "deadlock")),
       fmt::format("the victims were like {}; retry on error 1213", listed(places))});
}

std::vector<AppTransaction> transactions_in(const planning::Version& version) {
  std::vector<AppTransaction> all;
  for (const TransactionSteps& steps : version.steps) {
    bool is_open = false;
    for (const Step& step : steps) {
      if (!std::exchange(is_open, step.kind != StepKind::commit))
        all.push_back({.bounds = Basis::logged, .isolation = version.level});
      if (step.kind == StepKind::sql || step.kind == StepKind::collect)
        all.back().statements.push_back({step.text});
    }
  }
  return all;
}

/// With the clauses that `lint --plan` checks.
FixPlan written(planning::Planner& planner, const planning::Draft& draft, bool redacts) {
  FixPlan plan = planner.write(draft, redacts);
  std::vector<lint::PlannedKind> kinds;
  for (std::size_t kind = 0; kind < draft.lineup.size(); ++kind)
    kinds.push_back(
        {transactions_in(*planner.original().lineup[kind]), transactions_in(*draft.lineup[kind])});
  for (std::size_t step = 0; step < plan.steps.size(); ++step) {
    for (const std::size_t change : plan.steps[step].changes) {
      lint::PlannedKind& kind = kinds[plan.changes[change].kind - 1];
      kind.step = step + 1;
      kind.locks_an_owner = plan.steps[step].remedy == "lock_owner";
    }
  }
  plan.clauses =
      lint::clauses_of(kinds, locking::LockModel(planner.catalog(), {.version = planner.server()}));
  return plan;
}

FixPlan plan_of(planning::Planner& planner, const Options& options) {
  const planning::Draft& draft = planner.choose();
  if (options.no_verify || !planner.changes_anything(draft)) {
    FixPlan plan = written(planner, draft, options.output.redact);
    plan.no_proof =
        options.no_verify
            ? "--no-verify was given"
            : "no log shows whole transactions that it changes; `unknot verify` can try each fix";
    return plan;
  }
  lab::Lab lab = start_lab(lab_options_from(options), planner.server());
  try {
    const ProvenDraft proven = prove(planner, draft, lab);
    if (options.lab.keep) lab.keep();
    FixPlan plan = written(planner, proven.draft, options.output.redact);
    note_what_failed(proven, plan);
    return plan;
  } catch (const lab::Unrunnable& error) {
    FixPlan plan = written(planner, draft, options.output.redact);
    plan.no_proof = "the workload could not be set up on the server";
    plan.warnings.push_back({"not_replayed", plan.no_proof, {}, error.remark.text()});
    return plan;
  } catch (const ServerError&) {
    lab::check_interrupt();  // That may be why the connection was lost.
    throw;
  }
}

void emit(const FixPlan& plan, const reports::Style& style, const std::filesystem::path& folder) {
  io::make_folder(folder);
  std::vector<std::string> names{"plan.md", "plan.json"};
  io::write_output(folder / names[0], format_named("markdown").plan(plan, style));
  io::write_output(folder / names[1], format_named("json").plan(plan, style));
  if (!plan.schema_changes().empty()) {
    io::write_output(folder / names.emplace_back("migration.sql"),
                     join(plan.schema_changes(), ";\n") + ";\n");
  } else if (std::filesystem::exists(folder / "migration.sql")) {
    tell(fmt::format(
        "warning: this plan changes no schema, so migration.sql in {} is from an earlier run",
        folder.string()));
  }
  tell(fmt::format("wrote {} in {}", listed(names), folder.string()));
}

}  // namespace

bool plan(const Options& options) {
  const reports::Format& format = format_named(options.output.format);
  if (const lab::LabOptions lab = lab_options_from(options);
      options.no_verify && (lab.mysql || !lab.mysqld.empty()))
    throw InputError("a server is of no use with --no-verify");
  Intake intake(options);
  if (intake.logs.empty() && !intake.scenarios.empty())
    throw InputError("a scenario is not a log; run it with `unknot verify`");
  Corpus corpus(intake, false);
  redaction::Redactor redactor;
  analysis::Settings settings = analysis_options_from(options.input, intake.names());
  if (options.output.redact) settings.redactor = &redactor;
  Analysis analysis = corpus.find_deadlocks(std::move(settings));
  // A plan needs no report.
  std::erase_if(analysis.warnings,
                [](const Warning& warning) { return warning.code == "no_reports"; });
  remedy::Sources sources{intake.catalog, rows_from(options), intake.server()};
  workload::Census census(sources.catalog, sources.server);
  corpus.read_statements(census, [&] { return census.size() > 4 * max_kinds; });
  std::vector<workload::Kind> kinds =
      kinds_to_plan(census, options.output.redact, analysis.warnings);
  if (kinds.size() > max_kinds || census.size() > 4 * max_kinds)
    throw InputError(
        "past a limit: the logs have more than 5,000 kinds of transaction that lock, or 20,000 in "
        "all; pass the log of one service");
  if (!census.saw_a_transaction() && analysis.groups.empty()) {
    tell_warnings(analysis.warnings);
    throw InputError(
        "the input has no transaction; plan reads the server's slow or general log, or an "
        "application's SQL log with its commits");
  }
  planning::Planner planner(std::move(kinds), analysis, std::move(sources));
  FixPlan plan = plan_of(planner, options);
  intake.locator.locate(plan);
  plan.warnings.insert(plan.warnings.begin(), analysis.warnings.begin(), analysis.warnings.end());
  if (options.output.redact) redaction::redact(plan.warnings);
  tell_warnings(plan.warnings);
  const reports::Style style = style_for(options, intake.files);
  io::write_output(options.output.path, format.plan(plan, style));
  if (!options.emit.empty()) emit(plan, style, options.emit);
  return plan.unresolved.empty();
}

}  // namespace unknot::app
