#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "app/commands.hpp"
#include "app/inputs/intake.hpp"
#include "app/inputs/kinds.hpp"
#include "app/prover.hpp"
#include "app/settings.hpp"
#include "io/lines.hpp"
#include "io/output.hpp"
#include "io/stream.hpp"
#include "lab/installed.hpp"
#include "lab/interrupt.hpp"
#include "lint/causes.hpp"
#include "lint/findings.hpp"
#include "lint/linter.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "parsers/plan_file.hpp"
#include "planning/enactor.hpp"
#include "reading/parts.hpp"
#include "remedy/advisor.hpp"
#include "remedy/building/parts.hpp"

namespace unknot::app {
namespace {

/// A pipe can be read only once, and so is not asked.
bool starts_as_a_servers_log(const InputPath& path, const Intake& intake) {
  constexpr std::size_t sample_bytes = std::size_t{64} * 1024;
  if (std::error_code ignored; !std::filesystem::is_regular_file(path.name, ignored)) return false;
  const auto stream = io::open_text(path.name, intake.options.encoding_of(path.name));
  const std::string_view start = stream->next().substr(0, sample_bytes);
  return std::ranges::any_of(parsers::read_string(start, "start", intake.rules).logs,
                             &AppLog::from_server);
}

/// A second plan of it would double the memory.
bool is_huge(const Event& event) {
  return event.sql.size() > std::size_t{128} * 1024;
}

/// `census` is given up once the logs are too large for it.
void feed(Intake& intake, lint::Linter& linter, std::optional<workload::Census>& census) {
  ProgressBar bar;
  const auto expected = static_cast<double>(intake.known_bytes());
  double done = 0;
  const auto take = [&](parsers::Parsed parsed, std::size_t bytes) {
    if (census &&
        is_too_large_for_parts(static_cast<std::uint64_t>(std::max(done, expected)), *census))
      census.reset();
    for (AppLog& log : parsed.logs) {
      intake.locator.learn(log);
      if (std::ranges::any_of(log.events, is_huge)) census.reset();
      if (census) census->add(log);
      linter.add(std::move(log));
    }
    // What a report lacks is nothing to a linter.
    std::erase_if(parsed.warnings, [](const Warning& warning) {
      return warning.code != "partly_understood" && warning.code != "past_limit";
    });
    intake.warn(std::move(parsed.warnings));
    done += static_cast<double>(bytes);
    bar.show(fmt::format("linting, {:.0f} MiB", done / 1024 / 1024),
             done <= expected ? done / expected : 0);
  };
  // A server's log outranks an application's that shows no commits, so it has to be read first.
  std::vector<InputPath> paths = intake.logs;
  if (paths.size() > 1)
    std::ranges::stable_partition(
        paths, [&](const InputPath& path) { return starts_as_a_servers_log(path, intake); });
  for (const InputPath& path : paths) {
    parsers::Input last = reading::read_in_parts(path.name, intake.options.encoding_of(path.name),
                                                 intake.rules, take);
    if (intake.judge(path, last)) take(std::move(last), 0);
    linter.end_file();
    if (census) census->end_file();
  }
}

FixPlan plan_in(const std::string& path) {
  return path.empty() ? FixPlan()
                      : parsers::read_plan(io::read_text(path, "", {64, "a plan"}), path);
}

Lint lint_logs(Intake& intake, lint::Linter& linter, std::optional<workload::Census>& census) {
  feed(intake, linter, census);
  Lint lint = linter.finish();
  for (const std::string_view name : intake.names()) {
    if (has(intake.files, name)) lint.inputs.push_back(name);
  }
  std::vector<Warning> warnings = intake.conclude();
  append(warnings, std::exchange(lint.warnings, {}));
  lint.warnings = std::move(warnings);
  if (lint.statements == 0 && (!lint.inputs.empty() || !intake.scenarios.empty())) {
    tell_warnings(lint.warnings);
    throw InputError(
        "the input has no SQL statement; lint reads an application's SQL log, or the server's slow "
        "or general log");
  }
  return lint;
}

/// The rules take any row of a table to be any other's. The model knows which the code can come to.
void weigh(Finding& finding, const planning::Enactor& enactor) {
  // The model's rows are made up, so it cannot say which keys are neighbours, or which are new.
  if (!finding.is_a_cycle() || finding.meets || finding.at_a_gap || finding.on_new_rows ||
      !enactor.rules_out(finding))
    return;
  finding.is_ruled_out = true;
  finding.severity = Severity::note;
  finding.doubts.emplace_back(
      "whether the code can come to such rows: with the relations that the log shows between its "
      "values, the lock model finds no deadlock");
}

void locate(Finding& finding, locating::Locator& locator) {
  locator.locate(finding.remedies);
  for (Witness& witness : finding.witnesses) {
    for (WitnessStep& step : witness.steps) step.code = locator.site_of(step.sql);
  }
}

void confirm(Lint& lint, const remedy::Sources& sources, const remedy::PartOfPlan& plan,
             std::optional<planning::Enactor>& enactor, const lab::LabOptions& lab_options) {
  std::vector<Case> cases;
  for (const Finding& finding : lint.findings) {
    const auto whole =
        enactor && finding.is_a_cycle() ? enactor->scenario_for(finding) : std::nullopt;
    Case& subject = cases.emplace_back(
        Case{whole ? remedy::only_candidate(*whole) : remedy::build_scenarios(finding, sources),
             {lint.framework}});
    subject.server = sources.server.version;
    if (finding.is_a_cycle()) subject.plan = plan;
    if (subject.candidates.all.empty()) continue;
    for (const Advice& advice : finding.remedies)
      subject.remedies.push_back(remedy::find_remedy(advice.id));
  }
  Proof proof = prove_all(cases, lab_options, {});
  lint.server = proof.server;
  const std::optional<ServerVersion> used = parse_server_version(proof.server);
  if (const auto wanted = sources.server.version;
      wanted && used && !lab::locks_alike(*wanted, *used)) {
    lint.warnings.push_back(
        {"other_server",
         fmt::format("the log is of {}, but --confirm ran on {}, which takes some locks otherwise. "
                     "To install the right one: {}",
                     name_of(*wanted), proof.server, lab::install_command(*wanted))});
    tell_warnings({lint.warnings.back()});
  }
  for (std::size_t i = 0; i < cases.size(); ++i)
    lint.findings[i].confirmation = std::move(proof.verifications[i]);
}

}  // namespace

bool lint(const Options& options) {
  const reports::Format& format = format_named(options.output.format);
  const lab::LabOptions lab_options = lab_options_from(options);
  if (!options.confirm && (lab_options.mysql || lab_options.redis || !lab_options.mysqld.empty()))
    throw InputError("a server is of use only with --confirm");
  Intake intake(options);
  const auto baseline = baseline_from(options.input, "lint", intake.catalog);
  const remedy::Sources sources{intake.catalog, rows_from(options), intake.server()};
  lint::Linter linter(sources.catalog, sources.server, plan_in(options.plan));
  std::optional<workload::Census> census(std::in_place, sources.catalog, sources.server);
  Lint lint = lint_logs(intake, linter, census);
  std::erase_if(lint.findings, [&](const Finding& finding) {
    return has(options.ignored_rules, name_of(finding.rule));
  });
  const auto cycles =
      static_cast<std::size_t>(std::ranges::count_if(lint.findings, &Finding::is_a_cycle));
  const auto planner =
      cycles > 0 ? planner_for(census, {}, sources, options.output.redact, cycles, lint.warnings)
                 : nullptr;
  std::optional<planning::Enactor> enactor;
  if (planner && !sources.catalog.empty()) enactor.emplace(*planner);
  const remedy::PartOfPlan plan = planning::parts_of_plan(planner);
  if (options.output.redact) redaction::redact(lint.warnings);
  tell_warnings(lint.warnings);
  for (Finding& finding : lint.findings) {
    if (enactor) weigh(finding, *enactor);
    finding.remedies = remedy::advise(finding, sources, lint.framework, plan);
    const auto fingerprint_under = std::bind_front(lint::fingerprint_of, std::cref(finding));
    if (baseline) finding.in_baseline = baseline->covers(finding.fingerprint, fingerprint_under);
  }
  lint.findings = lint::by_cause(std::move(lint.findings));
  if (options.confirm) confirm(lint, sources, plan, enactor, lab_options);

  redaction::Redactor redactor;
  for (Finding& finding : lint.findings) {
    locate(finding, intake.locator);
    if (options.output.redact) redaction::redact(finding, redactor);
  }
  io::write_output(options.output.path, format.lint(lint, style_for(options, lint.inputs)));
  lab::check_interrupt();
  if (std::ranges::find(lint.warnings, "past_limit", &Warning::code) != lint.warnings.end())
    throw InputError("past a limit: part of the input was not checked; see the warning");
  return std::ranges::none_of(lint.findings, &Finding::fails);
}

}  // namespace unknot::app
