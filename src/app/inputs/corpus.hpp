#pragma once

#include <deque>

#include "analysis/analyze.hpp"
#include "app/console.hpp"
#include "app/inputs/intake.hpp"
#include "app/inputs/kinds.hpp"
#include "reading/time_index.hpp"
#include "reading/unique_reports.hpp"

namespace unknot::app {

struct Budget {
  /// The `weight_of` the application's lines that are parsed and held at one time.
  std::uint64_t weight = std::uint64_t{40} * 1024 * 1024;
  std::size_t block_bytes = reading::Survey::usual_block_bytes;
};

/// All the logs of one run. It reads their reports first, and the applications' lines later, in
/// windows around those.
class Corpus {
 public:
  /// Reads every report, and has `intake` judge every log. With `keep_text`, reports keep their
  /// lines.
  Corpus(Intake& intake, bool keep_text, Budget budget = {});

  /// One that comes from no file.
  void add(const Report& report);

  /// A history of statements, which every batch of reports is shown.
  void add(AppLog history);

  void add(Snapshot snapshot);

  /// Remedies are filled in. `listener` must not write to the terminal without `wipe_progress`.
  Analysis analyze(analysis::Settings options, analysis::Listener listener = {});

  /// The same, without the remedies.
  Analysis find_deadlocks(analysis::Settings options, analysis::Listener listener = {});

  /// Reads all the logs again, whole and one after another. It stops once `is_enough`.
  void read_statements(workload::Census& census, const std::function<bool()>& is_enough) const;

  /// Null unless the logs show whole transactions. It points into `analysis`.
  std::shared_ptr<planning::Planner> planner_of(Analysis& analysis, const remedy::Sources& sources,
                                                bool redacts) const;

  /// Reads all the inputs again, and warns of any sign of a deadlock that `analysis` lacks.
  void audit(Analysis& analysis) const;

  void wipe_progress() { bar_.wipe(); }

 private:
  void read(const InputPath& path, reading::Survey& survey, bool every_block);

  /// Returns whether it had events, which are read again when they are needed.
  bool take(parsers::Parsed parsed);

  Intake& intake_;
  bool keep_text_;
  Budget budget_;
  ProgressBar bar_;
  io::Spool spool_;
  std::deque<reading::Survey> surveys_;
  reading::UniqueReports reports_;
  reading::TimeIndex index_;
  bool has_replays_ = false;
  bool has_unread_ = false;  ///< The first reading passed over blocks that have times.
  story::LogsGiven logs_given_ = story::LogsGiven::none;
  std::vector<AppLog> histories_;
  std::size_t history_events_ = 0;
  std::vector<Snapshot> snapshots_;
  std::size_t sessions_ = 0;  ///< In all the snapshots so far.
  std::uint64_t bytes_ = 0;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace unknot::app
