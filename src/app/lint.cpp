#include <fmt/core.h>

#include <future>
#include <utility>

#include "analysis/lint/linter.hpp"
#include "app/commands.hpp"
#include "app/inputs/intake.hpp"
#include "app/prover.hpp"
#include "app/settings.hpp"
#include "io/lines.hpp"
#include "io/output.hpp"
#include "io/stream.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/advisor.hpp"

namespace unknot::app {
namespace {

/// Feeds logs to a linter, in parts. A second thread parses each part while the next is being read.
class Feeder {
 public:
  Feeder(Intake& intake, analysis::lint::Linter& linter)
      : intake_(intake),
        linter_(linter),
        expected_bytes_(static_cast<double>(intake.known_bytes())) {}

  void feed(const Path& path) {
    constexpr std::size_t lines_at_a_time = 2048;
    constexpr double bytes_at_a_time = 8e6;
    double handed_over = bytes_;
    parsers::InputReader reader(io::display_name(path.name), intake_.rules);
    reader.put_off_parsing();
    std::future<parsers::Parsed> parsing;
    const auto catch_up = [&] { return parsing.valid() ? parsing.get() : parsers::Parsed{}; };
    io::for_each_line(path.name, intake_.options.encoding_of(path.name),
                      [&](std::string_view text, std::size_t number) {
                        reader.feed(text, number);
                        bytes_ += static_cast<double>(text.size() + 1);
                        if (number % lines_at_a_time != 0 && bytes_ < handed_over + bytes_at_a_time)
                          return;
                        handed_over = bytes_;
                        parsers::Parsed parsed = catch_up();
                        parsing = std::async(reader.put_off_taking());
                        take(std::move(parsed));
                      });
    take(catch_up());
    parsers::Input last = reader.finish();
    if (intake_.judge(path, last)) take(std::move(last));
    linter_.end_file();
  }

 private:
  void take(parsers::Parsed parsed) {
    for (AppLog& log : parsed.logs) linter_.add(std::move(log));
    // What a report lacks is nothing to a linter.
    std::erase_if(parsed.warnings, [](const Warning& warning) {
      return warning.code != "partly_understood" && warning.code != "past_limit";
    });
    intake_.warn(std::move(parsed.warnings));
    bar_.show(fmt::format("linting, {:.0f} MiB", bytes_ / 1024 / 1024),
              bytes_ <= expected_bytes_ ? bytes_ / expected_bytes_ : 0);
  }

  Intake& intake_;
  analysis::lint::Linter& linter_;
  ProgressBar bar_;
  double expected_bytes_;
  double bytes_ = 0;
};

Lint lint_logs(Intake& intake) {
  analysis::lint::Linter linter(intake.schema, server_facts_from(intake.options));
  Feeder feeder(intake, linter);
  for (const Path& path : intake.logs) feeder.feed(path);

  Lint lint = linter.finish();
  lint.inputs = intake.files;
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

void confirm(Lint& lint, const remedy::Sources& sources, const lab::LabOptions& lab_options) {
  std::vector<Case> cases;
  for (const Finding& finding : lint.findings) {
    Case& subject =
        cases.emplace_back(Case{remedy::build_scenarios(finding, sources), {lint.framework}});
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
  const auto baseline = baseline_from(options.input, "lint");
  Intake intake(options);
  Lint lint = lint_logs(intake);
  std::erase_if(lint.findings, [&](const Finding& finding) {
    return has(options.ignored_rules, name_of(finding.rule));
  });
  if (options.output.redact) analysis::redact(lint.warnings);
  tell_warnings(lint.warnings);
  const remedy::Sources sources{intake.schema, rows_from(options),
                                server_facts_from(options.input)};
  for (Finding& finding : lint.findings)
    finding.remedies = remedy::advise(finding, sources, lint.framework);
  if (options.confirm) confirm(lint, sources, lab_options);

  analysis::Redactor redactor;
  for (Finding& finding : lint.findings) {
    if (baseline) finding.in_baseline = baseline->contains(finding.fingerprint);
    if (options.output.redact) analysis::redact(finding, redactor);
  }
  io::write_output(options.output.path, format.lint(lint, style_for(options, lint.inputs)));
  return std::ranges::none_of(lint.findings, &Finding::fails);
}

}  // namespace unknot::app
