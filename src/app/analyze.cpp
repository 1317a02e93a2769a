#include <fmt/core.h>

#include "app/commands.hpp"
#include "app/inputs/corpus.hpp"
#include "app/settings.hpp"
#include "app/watching/live_views.hpp"
#include "io/output.hpp"
#include "lab/interrupt.hpp"
#include "lab/observer.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::app {
namespace {

/// The user's own --schema stands, where it has the table.
void add_snapshot(const lab::MysqlAddress& address, bool keep_text, Intake& intake,
                  Corpus& corpus) {
  lab::Observer observer(address);
  parsers::Input status =
      parsers::read_string(observer.observe().status, "status", intake.rules, keep_text);
  intake.judge({"status", true}, status);
  intake.warn(std::move(status.warnings));
  const std::vector<Snapshot> snapshots = snapshots_with(std::move(status.snapshots), observer);
  for (const Snapshot& snapshot : snapshots) corpus.add(snapshot);
  std::vector<Report> subjects = status.reports;
  if (!snapshots.empty()) subjects.push_back(as_report(snapshots));
  for (const Report& report : subjects) {
    std::vector<Table> tables = observer.tables_of(report);
    std::erase_if(tables, [&](const Table& table) {
      return intake.catalog.table(table.name, table.schema) != nullptr;
    });
    intake.catalog = intake.catalog.with_tables(std::move(tables));
    for (AppLog& log : parsers::read_string(observer.history_of(report), "history").logs) {
      log.serial = static_cast<std::size_t>(&report - subjects.data());
      corpus.add(std::move(log));
    }
  }
  for (const Report& report : status.reports) corpus.add(report);
  intake.warn(observer.take_warnings());
}

/// Whether nothing that was found would trip the gate, if there is one.
bool finds_nothing(const Analysis& analysis, std::string_view fail_on) {
  const auto passes = [&](std::optional<bool> in_baseline) {
    return fail_on == "new" && in_baseline == true;
  };
  return std::ranges::all_of(
             analysis.groups,
             [&](const Group& group) { return passes(group.example.in_baseline); }) &&
         std::ranges::all_of(analysis.unreported_victims, passes, &VictimGroup::in_baseline) &&
         std::ranges::all_of(analysis.lock_waits, [&](const LockWait& wait) {
           return wait.deadlock ? passes(wait.in_baseline) : fail_on != "waits";
         });
}

bool gate_holds(const Analysis& analysis, std::string_view fail_on) {
  if (fail_on.empty()) return true;
  const bool holds = finds_nothing(analysis, fail_on) && !analysis.has_unread_victim;
  if (holds && analysis.incomplete)
    throw InputError(
        "--fail-on cannot pass an input from which a deadlock may be missing; see the warning");
  return holds;
}

}  // namespace

bool analyze(const Options& options) {
  if (options.fail_on == "new" && options.input.baseline.empty())
    throw InputError("--fail-on new needs --baseline FILE, an earlier report in JSON");
  const reports::Format& format = format_named(options.output.format);
  if (!options.output.groups.empty() && (format.name != "text" || options.output.every_deadlock))
    throw InputError("--group is for the text report, and does not go with --all");
  const std::optional<lab::MysqlAddress> server = mysql_from(options.server);
  Intake intake(options, !server);
  if (intake.logs.empty() && !intake.scenarios.empty())
    throw InputError("a scenario is not a log; run it with `unknot verify`");
  redaction::Redactor redactor;
  analysis::Settings settings = analysis_options_from(options.input, intake.names());
  settings.with_waits = true;
  settings.for_browsing = format.for_browsing;
  if (options.output.redact) settings.redactor = &redactor;
  Corpus corpus(intake, format.for_browsing);
  if (server) add_snapshot(*server, format.for_browsing, intake, corpus);

  reports::Style style = style_for(options, intake.files);

  if (server) style.server = name_of(*server, settings.redactor);
  io::Output output(options.output.path);
  if (!options.output.path.empty()) lab::defer_interrupts();  // So that no draft is left behind.
  std::size_t position = 0;
  const analysis::Listener write = [&](const Deadlock& deadlock) {
    lab::check_interrupt();
    if (style.colour) corpus.wipe_progress();
    if (!output.abandoned()) output.write(format.deadlock(deadlock, position++, style));
  };
  const bool streams =
      format.deadlock != nullptr && (format.name != "text" || style.every_deadlock);
  Analysis analysis = corpus.analyze(std::move(settings), streams ? write : nullptr);
  if (finds_nothing(analysis, options.fail_on)) corpus.audit(analysis);

  tell_warnings(analysis.warnings);
  if (!format.shows_victims && !analysis.unreported_victims.empty())
    tell(
        fmt::format("warning: some victims have no InnoDB report, and {} does not show those; "
                    "--format json does",
                    format.name));
  if (!shows_waits(format, style) && !analysis.lock_waits.empty())
    tell(fmt::format("warning: there are lock waits too; --waits adds them to {}", format.name));
  output.write(format.analysis(analysis, style));
  lab::check_interrupt();
  output.finish();
  return gate_holds(analysis, options.fail_on);
}

}  // namespace unknot::app
