#include "analysis/analyze.hpp"

#include <fmt/core.h>

#include "analysis/cycle/fingerprint.hpp"
#include "analysis/cycle/graph.hpp"
#include "analysis/cycle/keys.hpp"
#include "analysis/cycle/pattern.hpp"
#include "analysis/cycle/repeats.hpp"
#include "analysis/cycle/weights.hpp"
#include "analysis/groups.hpp"
#include "analysis/linking/linker.hpp"
#include "analysis/story/story.hpp"
#include "model/text.hpp"

namespace unknot::analysis {
namespace {

Deadlock examine(Report report, const Schema& schema, std::vector<Warning>& warnings) {
  for (Warning& warning : decode_keys(report, schema)) {
    if (std::ranges::find(warnings, warning.text, &Warning::text) == warnings.end())
      warnings.push_back(std::move(warning));
  }
  Deadlock deadlock{.edges = build_edges(report), .fingerprint = fingerprint_of(report)};
  for (const Transaction& transaction : report.transactions)
    deadlock.parties.push_back({.number = transaction.number});
  deadlock.report = std::move(report);
  return deadlock;
}

bool victim_is_doubtful(const Deadlock& deadlock) {
  const Report& report = deadlock.report;
  if (!report.mariadb || report.layout != Layout::whole_cycle || report.victim_source.line == 0)
    return false;
  if (const auto failed = deadlock.failed_party()) return failed != report.victim;
  const std::vector<int> lightest = lightest_transactions(report);
  // MariaDB prints first the transaction that closed the cycle, and a tie goes against that one.
  return !report.victim || (!lightest.empty() && !has(lightest, *report.victim)) ||
         (report.transactions.size() == 2 && has(lightest, 1) && report.victim != 1);
}

bool is_unmatched(const Deadlock& deadlock) {
  return std::ranges::any_of(
      deadlock.parties, [](const Party& party) { return !party.link && party.contenders.empty(); });
}

bool has_no_trace(const Deadlock& deadlock) {
  return !deadlock.parties.empty() && std::ranges::all_of(deadlock.parties, [](const Party& party) {
    return party.link && party.link->transaction.trace.empty() && !party.link->message;
  });
}

bool is_ambiguous(const Deadlock& deadlock) {
  return !std::ranges::all_of(deadlock.parties, &std::vector<Contender>::empty, &Party::contenders);
}

/// One warning for all the deadlocks to which `applies` does, at the first of them.
void warn_of(Analysis& analysis, bool (*applies)(const Deadlock&), std::string code,
             std::string_view text) {
  const auto count = static_cast<std::size_t>(std::ranges::count_if(analysis.deadlocks, applies));
  if (count == 0) return;
  analysis.warnings.push_back(
      {std::move(code),
       count == 1 ? std::string(text) : fmt::format("{} ({} reports)", text, count),
       std::ranges::find_if(analysis.deadlocks, applies)->report.source});
}

}  // namespace

Analysis analyze(std::vector<Report> reports, std::vector<AppLog> logs, const Options& options) {
  Analysis analysis;
  for (Report& report : without_repeats(std::move(reports))) {
    analysis.deadlocks.push_back(examine(std::move(report), options.schema, analysis.warnings));
  }
  const bool has_app_logs = !logs.empty();
  apply_zones(logs, options.zone_of);
  link_to_application(analysis, std::move(logs), options.max_skew);
  apply_filter(options.filter, analysis);
  for (Deadlock& deadlock : analysis.deadlocks) name_pattern(deadlock);

  analysis.groups = group_deadlocks(analysis.deadlocks);
  for (const Group& group : analysis.groups) {
    for (const std::size_t member : options.tell_all ? group.members : std::vector{group.example}) {
      analysis.deadlocks[member].story =
          tell_story(analysis.deadlocks[member], options.schema, has_app_logs);
    }
  }

  warn_of(analysis, may_hide_a_party, "hidden_participant",
          "MySQL before 8.0.18 and MariaDB before 10.6 print two transactions of any cycle, so a "
          "third may be hidden");
  warn_of(analysis, victim_is_doubtful, "doubtful_victim",
          "some releases of MariaDB name the wrong victim (MDEV-29187, MDEV-37977); go by which "
          "client got error 1213");
  if (has_app_logs) {
    warn_of(analysis, is_unmatched, "unmatched",
            "a transaction is not in the application logs; do they cover that time and every "
            "instance? p6spy hides JDBC batches unless `batch` is taken out of excludecategories");
    warn_of(analysis, has_no_trace, "no_trace",
            "no trace id was recognised; if the log has one, describe it with --log-format");
    warn_of(
        analysis, is_ambiguous, "ambiguous",
        "the logs do not single out a transaction's trace; --tz and --max-skew narrow the choice");
  }
  return analysis;
}

}  // namespace unknot::analysis
