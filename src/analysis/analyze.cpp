#include "analysis/analyze.hpp"

#include <fmt/core.h>

#include <span>
#include <utility>

#include "analysis/groups.hpp"
#include "cycle/graph.hpp"
#include "cycle/keys.hpp"
#include "cycle/pattern.hpp"
#include "cycle/record_order.hpp"
#include "cycle/weights.hpp"
#include "linking/linker.hpp"
#include "locking/wording.hpp"
#include "model/bytes.hpp"
#include "model/text.hpp"
#include "sql/signature.hpp"
#include "waits/wait_story.hpp"

namespace unknot::analysis {
namespace {

bool victim_is_doubtful(const Deadlock& deadlock) {
  const Report& report = deadlock.report;
  if (!report.mariadb || report.layout != Layout::whole_cycle || report.victim_source.line == 0)
    return false;
  if (const auto failed = deadlock.failed_party()) return failed != report.victim;
  const std::vector<int> lightest = cycle::lightest_transactions(report);
  // MariaDB prints first the transaction that closed the cycle, and a tie goes against that one.
  return !report.victim || (!lightest.empty() && !has(lightest, *report.victim)) ||
         (report.transactions.size() == 2 && has(lightest, 1) && report.victim != 1);
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  return (text.size() - replace_all(text, part, "").size()) / part.size();
}

/// Blogs and mail programs curl every quote. Beside a straight one, a curled one is data.
void straighten_quotes(Transaction& side) {
  if (!has_any<'\xE2'>(side.text()) || has_any<'\'', '"'>(side.text())) return;
  std::string text(side.text());
  for (const char* curled : {"‘", "’", "′"}) text = replace_all(text, curled, "'");
  // A closing double quote also stands for '', so one that closes nothing stays as damage.
  if (occurrences(text, "“") == occurrences(text, "”") + occurrences(text, "″")) {
    for (const char* curled : {"“", "”", "″"}) text = replace_all(text, curled, "\"");
  }
  if (text != side.text()) side.as_pasted = std::exchange(side.statement, std::move(text));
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

/// One warning stands for all the deadlocks to which it applies.
struct DoubtKind {
  std::string_view code;
  bool (*applies)(const Deadlock&);
  std::optional<story::LogsGiven> logs;  ///< If it applies only with those.
  std::string_view text;
  std::string_view for_p6spy{};
};

constexpr auto doubt_kinds = std::to_array<DoubtKind>({
    {"hidden_participant", story::may_hide_a_party, std::nullopt,
     "MySQL before 8.0.18 and MariaDB before 10.6 print two transactions of any cycle, so a third "
     "may be hidden"},
    {"doubtful_victim", victim_is_doubtful, std::nullopt,
     "some releases of MariaDB name the wrong victim (MDEV-29187, MDEV-37977); go by which client "
     "got error 1213"},
    {"unmatched", is_unmatched, story::LogsGiven::of_applications,
     "a transaction is not in the application logs; do they cover that time and every instance?",
     " p6spy hides JDBC batches unless `batch` is taken out of excludecategories"},
    {"unmatched", is_unmatched, story::LogsGiven::of_the_server,
     "a transaction is not in the server's logs of statements; do they cover that time? A binlog "
     "never has the victim, and a slow log has only what took longer than long_query_time"},
    {"no_trace", has_no_trace, story::LogsGiven::of_applications,
     "no trace id was recognised for the transactions of this report; if the log has one, describe "
     "it with "
     "--log-format"},
    {"ambiguous", is_ambiguous, story::LogsGiven::of_applications,
     "the logs do not single out a transaction's trace; --tz and --max-skew narrow the choice"},
});

/// Ties each group of victims to the first group of reports that waits in its statement.
void compare_victims(Analysis& analysis) {
  if (analysis.unreported_victims.empty()) return;
  std::map<std::string, std::size_t> waiting;
  for (std::size_t i = 0; i < analysis.groups.size(); ++i) {
    const Deadlock& example = analysis.groups[i].example;
    for (const Party& party : example.parties)
      waiting.try_emplace(sql::signature_of(example.statement_of(party)).digest, i);
  }
  waiting.erase("");
  for (VictimGroup& victims : analysis.unreported_victims) {
    const auto same = waiting.find(sql::signature_of(victims.statement).digest);
    if (same != waiting.end() && !victims.at_commit) victims.like_group = same->second;
  }
}

std::optional<bool> in_baseline(
    const Settings& settings, const std::string& fingerprint,
    const std::function<std::string(const Naming&)>& fingerprint_under) {
  if (!settings.baseline) return std::nullopt;
  return settings.baseline->covers(fingerprint, fingerprint_under);
}

}  // namespace

void Analyzer::add(std::span<Report> reports, std::vector<AppLog> logs) {
  logs.insert(logs.end(), settings_.histories.begin(), settings_.histories.end());
  for (const AppLog& log : logs) {
    settings_.logs = std::max(settings_.logs, story::logs_given(log));
    servers_.add(log);
    has_p6spy_ = has_p6spy_ ||
                 std::ranges::find(log.events, Logger::p6spy, &Event::logger) != log.events.end();
  }
  if (settings_.locator != nullptr) {
    settings_.locator->forget_runs();
    for (const AppLog& log : logs) settings_.locator->learn(log);
  }
  std::vector<Deadlock> deadlocks(reports.size());
  std::vector<Waiting> waiting;
  waiting.reserve(reports.size());
  for (std::size_t i = 0; i < reports.size(); ++i) {
    deadlocks[i].report = std::move(reports[i]);
    waiting.push_back(examine(deadlocks[i]));
  }
  linking::apply_zones(logs, settings_.zone_of);
  linking::Linkage linkage =
      linking::link_to_logs(deadlocks, std::move(logs), servers_, model_, settings_.max_skew,
                            bystanders_, [this](const linking::Activity& activity) {
                              if (settings_.with_waits) waits_.add(activity);
                            });
  victims_.add(std::move(linkage.unreported), linkage.reported);
  for (const std::size_t i : linkage.without_error) victims_.add_without_error(deadlocks[i].report);
  note_clocks(std::move(linkage.clocks));
  for (std::size_t i = 0; i < deadlocks.size(); ++i) {
    Deadlock deadlock = std::move(deadlocks[i]);  // So that it is freed while it is in the cache.
    waits_.leave_out(deadlock);
    if (!deadlock.report.time && (settings_.filter.since || settings_.filter.until)) {
      warn_once({"no_time", "reports that have no time are left out by --since and --until",
                 deadlock.report.source});
    }
    if (selects(settings_.filter, deadlock) &&
        (!settings_.is_news || settings_.is_news(deadlock.report))) {
      explain(deadlock, std::move(waiting[i]));
    } else {
      ++analysis_.filtered_out;
    }
    reports[i] = std::move(deadlock.report);
  }
}

Analysis Analyzer::finish() {
  analysis_.count = grouper_.count();
  analysis_.groups = grouper_.finish();
  for (Group& group : analysis_.groups) {
    if (settings_.for_browsing && settings_.redactor == nullptr)
      cycle::rank_records(group.example.report);
    if (!listener_) group.example.story = story::tell_story(group.example, model_, settings_.logs);
  }
  if (waits_.is_full())
    warn_once({"past_limit", "past a limit: only the first 25,000 waiters for locks are listed"});
  std::vector<waits::WaitTree> trees = waits_.finish();
  finish_victims(trees);
  compare_victims(analysis_);
  finish_waits(std::move(trees));
  for (const auto& [position, doubt] : doubts_) {
    const DoubtKind& kind = doubt_kinds.at(position);
    analysis_.warnings.push_back(
        {std::string(kind.code),
         concat({kind.text, has_p6spy_ ? kind.for_p6spy : "",
                 doubt.count == 1 ? "" : fmt::format(" ({} reports)", doubt.count)}),
         doubt.first});
  }
  if (unreadable_.count > 0)
    analysis_.warnings.push_back(locking::unreadable_warning(unreadable_.count, unreadable_.first));
  return std::move(analysis_);
}

Analyzer::Waiting Analyzer::examine(Deadlock& deadlock) {
  Report& report = deadlock.report;
  servers_.add(report);
  std::ranges::for_each(report.transactions, straighten_quotes);
  const locking::Session session = locking::session_of(report, model_);
  Waiting waiting;
  waiting.reserve(report.transactions.size());
  deadlock.parties.reserve(report.transactions.size());
  for (const Transaction& side : report.transactions) {
    waiting.push_back(model_.plan(side.text(), session, side.statement_cut));
    deadlock.parties.emplace_back().number = side.number;
  }
  for (Warning& warning : cycle::decode_keys(report, settings_.catalog, waiting))
    warn_once(std::move(warning));
  deadlock.edges = cycle::build_edges(report);
  deadlock.fingerprint = fingerprints_.of(report, waiting);
  deadlock.in_baseline = in_baseline(settings_, deadlock.fingerprint, [&](const Naming& naming) {
    return cycle::fingerprint_of(report, naming);
  });
  return waiting;
}

void Analyzer::explain(Deadlock& deadlock, Waiting waiting) {
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    const Transaction& side = deadlock.report.transactions[i];
    if (deadlock.link(side.number) == nullptr) note_if_unreadable(*waiting[i].plan, side.source);
  }
  cycle::name_pattern(deadlock, waiting, model_);
  const locking::Session session = locking::session_of(deadlock.report, model_);
  for (Party& party : deadlock.parties) {
    for (std::size_t i = 0; party.link && i < party.link->transaction.statements.size(); ++i) {
      const AppStatement& sent = party.link->transaction.statements[i];
      if (!sent.sql.empty()) note_if_unreadable(*model_.plan(sent, session).plan, sent.source);
    }
    if (settings_.live && party.link && party.link->retry && !party.link->retry->succeeded)
      party.link->retry.reset();
  }
  for (std::size_t i = 0; i < doubt_kinds.size(); ++i) {
    const DoubtKind& kind = doubt_kinds.at(i);
    if (kind.logs.value_or(settings_.logs) != settings_.logs || !kind.applies(deadlock)) continue;
    ++doubts_.try_emplace(i, Doubt{.first = deadlock.report.source}).first->second.count;
  }
  if (settings_.locator != nullptr) settings_.locator->locate(deadlock);
  // Before the story, so that no sentence of it can hold a real value.
  if (settings_.redactor != nullptr) {
    if (settings_.for_browsing) cycle::rank_records(deadlock.report);
    waiting.clear();  // They have the real values.
    redaction::redact(deadlock, *settings_.redactor);
  }
  if (listener_) {
    deadlock.story = story::tell_story(deadlock, model_, settings_.logs, waiting);
    listener_(deadlock);
  }
  grouper_.add(deadlock);
}

void Analyzer::note_if_unreadable(const locking::Plan& plan, const Source& source) {
  if (plan.complete() || (plan.tree().cut && plan.tree().problem.empty())) return;
  if (unreadable_.count++ == 0) unreadable_.first = source;
}

/// Of the batches that measured one clock, the one with most evidence speaks for it.
void Analyzer::note_clocks(std::vector<ClockReading> readings) {
  const std::size_t earlier = analysis_.clocks.size();
  for (ClockReading& reading : readings) {
    const std::span known = std::span(analysis_.clocks).first(earlier);
    const auto same = std::ranges::find(known, reading.files, &ClockReading::files);
    if (same == known.end()) {
      analysis_.clocks.push_back(std::move(reading));
    } else if (reading.support > same->support) {
      *same = std::move(reading);
    }
  }
}

void Analyzer::finish_waits(std::vector<waits::WaitTree> trees) {
  for (auto& [wait, errors] : trees) {
    if (!selects(settings_.filter, wait)) {
      ++analysis_.filtered_out;
      continue;
    }
    wait.fingerprint = waits::fingerprint_of(wait);
    wait.in_baseline = in_baseline(
        settings_, wait.fingerprint,
        [&own = wait](const Naming& naming) { return waits::fingerprint_of(own, naming); });
    // Earlier releases stored it as a victim with no report.
    if (std::ranges::find_first_of(errors, errors_in_baseline_) != errors.end())
      wait.in_baseline = true;
    if (settings_.redactor != nullptr) redaction::redact(wait, *settings_.redactor);
    waits::tell_story(wait, model_);
    analysis_.lock_waits.push_back(std::move(wait));
  }
  analysis_.wait_groups = waits::groups_of(analysis_.lock_waits);
}

void Analyzer::finish_victims(const std::vector<waits::WaitTree>& trees) {
  std::vector<Source> explained;
  for (const waits::WaitTree& tree : trees) append(explained, tree.errors);
  for (VictimGroup& group : victims_.finish(analysis_.clocks)) {
    group.in_baseline = in_baseline(settings_, group.fingerprint, [&](const Naming& naming) {
      return cycle::fingerprint_of_statement(group.statement, naming);
    });
    std::erase_if(group.victims, [&](const UnreportedVictim& victim) {
      const bool is_explained = has(explained, victim.source);
      if (is_explained && group.in_baseline == true) errors_in_baseline_.push_back(victim.source);
      return is_explained;
    });
    analysis_.filtered_out += std::erase_if(group.victims, [&](const UnreportedVictim& victim) {
      return !selects(settings_.filter, victim);
    });
    if (settings_.redactor != nullptr) redaction::redact(group, *settings_.redactor);
    if (!group.victims.empty()) analysis_.unreported_victims.push_back(std::move(group));
  }
  std::ranges::stable_sort(analysis_.unreported_victims, std::greater{},
                           [](const VictimGroup& group) { return group.victims.size(); });
}

void Analyzer::warn_once(Warning warning) {
  std::vector<Warning>& warnings = analysis_.warnings;
  if (std::ranges::find(warnings, warning.text, &Warning::text) == warnings.end())
    warnings.push_back(std::move(warning));
}

Analysis analyze(std::vector<Report> reports, std::vector<AppLog> logs, Settings settings,
                 Listener listener) {
  Analyzer analyzer(std::move(settings), std::move(listener));
  analyzer.add(reports, std::move(logs));
  return analyzer.finish();
}

}  // namespace unknot::analysis
