#pragma once

// The analysis layer's front door: reports and events in, explained deadlocks out.

#include <functional>
#include <map>
#include <set>

#include "analysis/filter.hpp"
#include "analysis/groups.hpp"
#include "analysis/victims.hpp"
#include "cycle/fingerprint.hpp"
#include "linking/bystanders.hpp"
#include "linking/instances.hpp"
#include "locating/locator.hpp"
#include "locking/model.hpp"
#include "redaction/redactor.hpp"
#include "story/story.hpp"
#include "waits/wait_finder.hpp"

namespace unknot::analysis {

struct Settings {
  sql::Catalog catalog{};
  ServerFacts server{};
  linking::ZoneOverride zone_of{};
  std::optional<Micros> max_skew{};  ///< Without one, enough evidence can show any skew.
  Filter filter{};
  std::optional<Baseline> baseline{};
  redaction::Redactor* redactor = nullptr;
  locating::Locator* locator = nullptr;
  bool for_browsing = false;  ///< Groups list their members, and records their ranks.
  bool live = false;          ///< The logs go on, so a retry that is not seen may be yet to come.
  story::LogsGiven logs =
      story::LogsGiven::none;       ///< Even if none of them reaches the time of some report.
  std::vector<AppLog> histories{};  ///< Logs that have no times to find a report by.
  /// If it is given, other reports only lend their evidence.
  std::function<bool(const Report&)> is_news{};
  bool with_waits = false;
  std::vector<Snapshot> snapshots{};
};

/// Is shown each deadlock, with its story. Without one, only the groups' examples get a story.
using Listener = std::function<void(const Deadlock&)>;

/// Takes its input in batches, and keeps little of each.
class Analyzer {
 public:
  explicit Analyzer(Settings settings, Listener listener = {})
      : settings_(std::move(settings)), listener_(std::move(listener)) {}
  Analyzer(const Analyzer&) = delete;
  Analyzer& operator=(const Analyzer&) = delete;

  /// Reports that have no repeats, and the logs around them. It decodes and redacts the reports
  /// where they are. Throws InputError.
  void add(std::span<Report> reports, std::vector<AppLog> logs);

  Analysis finish();

 private:
  struct Doubt {
    std::size_t count = 0;
    Source first{};
  };

  /// The statement of each transaction of a report, into whose text it points.
  using Waiting = std::vector<locking::PlannedStatement>;

  Waiting examine(Deadlock& deadlock);
  void explain(Deadlock& deadlock, Waiting waiting);
  void note_if_unreadable(const locking::Plan& plan, const Source& source);
  void note_clocks(std::vector<ClockReading> readings);
  void finish_victims(const std::vector<waits::WaitTree>& trees);
  void finish_waits(std::vector<waits::WaitTree> trees);
  void warn_once(Warning warning);

  Settings settings_;
  locking::LockModel model_{settings_.catalog, settings_.server};
  Listener listener_;
  cycle::Fingerprints fingerprints_;
  Grouper grouper_{settings_.for_browsing};
  VictimList victims_;
  linking::Bystanders bystanders_;
  Servers servers_;
  waits::WaitFinder waits_{std::move(settings_.snapshots), servers_, model_};
  std::vector<Source> errors_in_baseline_;  ///< Of metadata deadlocks.
  Analysis analysis_;
  bool has_p6spy_ = false;
  Doubt unreadable_;                     ///< Statements of deadlocks.
  std::map<std::size_t, Doubt> doubts_;  ///< By position in the table of doubts.
};

/// All in one batch, of reports that have no repeats.
Analysis analyze(std::vector<Report> reports, std::vector<AppLog> logs, Settings settings = {},
                 Listener listener = {});

}  // namespace unknot::analysis
