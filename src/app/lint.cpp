#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "app/commands.hpp"
#include "app/inputs/intake.hpp"
#include "app/inputs/kinds.hpp"
#include "app/prover.hpp"
#include "app/settings.hpp"
#include "io/output.hpp"
#include "io/stream.hpp"
#include "lint/findings.hpp"
#include "lint/linter.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "reading/parts.hpp"
#include "remedy/advisor.hpp"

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

Lint lint_logs(Intake& intake, std::optional<workload::Census>& census) {
  lint::Linter linter(intake.catalog, server_facts_from(intake.options));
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

remedy::PartOfPlan plan_for(Lint& lint, const std::optional<workload::Census>& census,
                            const remedy::Sources& sources, bool redacts) {
  const auto is_a_cycle = [](const Finding& finding) {
    return finding.rule < LintRule::lost_update;
  };
  const auto cycles = std::ranges::count_if(lint.findings, is_a_cycle);
  if (cycles == 0) return {};
  return parts_of_plan(census, {}, sources, redacts, static_cast<std::size_t>(cycles),
                       lint.warnings);
}

void locate(Finding& finding, locating::Locator& locator) {
  locator.locate(finding.remedies);
  for (Witness& witness : finding.witnesses) {
    for (WitnessStep& step : witness.steps) step.code = locator.site_of(step.sql);
  }
}

void confirm(Lint& lint, const remedy::Sources& sources, const remedy::PartOfPlan& plan,
             const lab::LabOptions& lab_options) {
  std::vector<Case> cases;
  for (const Finding& finding : lint.findings) {
    Case& subject =
        cases.emplace_back(Case{remedy::build_scenarios(finding, sources), {lint.framework}});
    if (finding.rule < LintRule::lost_update) subject.plan = plan;
    for (const Advice& advice : finding.remedies)
      subject.remedies.push_back(remedy::find_remedy(advice.id));
  }
  Proof proof = prove_all(cases, lab_options, false);
  lint.server = proof.server;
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
  const remedy::Sources sources{intake.catalog, rows_from(options),
                                server_facts_from(options.input)};
  std::optional<workload::Census> census(std::in_place, sources.catalog, sources.server);
  Lint lint = lint_logs(intake, census);
  std::erase_if(lint.findings, [&](const Finding& finding) {
    return has(options.ignored_rules, name_of(finding.rule));
  });
  const remedy::PartOfPlan plan = plan_for(lint, census, sources, options.output.redact);
  if (options.output.redact) redaction::redact(lint.warnings);
  tell_warnings(lint.warnings);
  for (Finding& finding : lint.findings)
    finding.remedies = remedy::advise(finding, sources, lint.framework, plan);
  if (options.confirm) confirm(lint, sources, plan, lab_options);

  redaction::Redactor redactor;
  for (Finding& finding : lint.findings) {
    const auto fingerprint_under = [&](const Naming& naming) {
      return lint::fingerprint_of(finding, naming);
    };
    locate(finding, intake.locator);
    if (baseline) finding.in_baseline = baseline->covers(finding.fingerprint, fingerprint_under);
    if (options.output.redact) redaction::redact(finding, redactor);
  }
  io::write_output(options.output.path, format.lint(lint, style_for(options, lint.inputs)));
  return std::ranges::none_of(lint.findings, &Finding::fails);
}

}  // namespace unknot::app
