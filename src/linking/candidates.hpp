#pragma once

#include <set>
#include <string>
#include <vector>

#include "linking/clocks.hpp"
#include "linking/held_locks.hpp"

namespace unknot::linking {

/// A logged transaction that may be one side of a report, and the evidence for it.
struct LogCandidate {
  Place place{};
  std::size_t first = 0;       ///< Statements before this one belong to an earlier transaction.
  bool resumed = false;        ///< Or else it began with the one that it `resumes`.
  Span moment{};               ///< When the deadlock can have been, on its log's clock.
  Micros shift{};              ///< By which that clock is ahead of the report's, as it prints it.
  bool died = false;           ///< It got the error at this statement.
  bool stopped = false;        ///< It sent nothing more and did not commit.
  bool counted = false;        ///< Its writes could be compared with the report's undo log entries,
  bool counted_right = false;  ///< they are as many,
  bool undo_agrees = false;    ///< and such counts are not known to be misleading here.
  /// Of the row that the previous transaction in the ring waits for. It counts from its true start.
  Holding holding{};
};

/// Sets `stopped` and `died`.
LogCandidate candidate_at(const Activity& activity, Place place, Span moment);

/// Moves `first` past what cannot be of the transaction of `side`, and counts the rest's writes.
void weigh_undo(const Activity& activity, const Transaction& side, LogCandidate& candidate);

/// From its true start to the one that waits.
std::vector<locking::PlannedStatement> statements_of(const Activity& activity,
                                                     const LogCandidate& candidate);

/// Lists the candidates for one side, leaving out only those that the evidence rules out.
class CandidateFinder {
 public:
  CandidateFinder(const Activity& activity, const StatementIndex& index, const Clocks& clocks);

  [[nodiscard]] std::vector<LogCandidate> find(const Report& report, const Transaction& side) const;

  /// Whether the application logs an exception when this statement deadlocks.
  [[nodiscard]] bool would_log_error(const LogCandidate& candidate) const;

  /// p6spy logs no row counts. Matches that were made without counting show which statements
  /// change one row each; until there is one, counts are not used.
  void learn_undo(const LogCandidate& sure);

 private:
  enum class Trust { none, hint, full };
  struct UndoRecord {
    std::size_t agreed = 0;
    std::size_t differed = 0;
    bool differed_in_victim = false;
  };

  /// When one instance ran a hot statement.
  struct Timetable {
    std::multimap<Micros, Place> starts{};
    Micros longest{};
  };

  [[nodiscard]] std::vector<Place> near_in_time(const Report& report, const Places& places) const;
  [[nodiscard]] Trust trust_in_undo(const LogCandidate& candidate) const;
  [[nodiscard]] std::vector<LogCandidate> in_time(const Report& report,
                                                  const Transaction& side) const;
  [[nodiscard]] std::vector<std::string> write_digests(const LogCandidate& candidate) const;
  [[nodiscard]] bool repeats_itself(const LogCandidate& candidate) const;

  const Activity& activity_;
  const StatementIndex& index_;
  const Clocks& clocks_;
  mutable std::map<Places, std::map<std::size_t, Timetable>> timetables_;
  std::map<std::string, UndoRecord> undo_records_;                     ///< By digest.
  std::set<std::pair<std::size_t, std::string>> digests_with_errors_;  ///< By instance.
};

}  // namespace unknot::linking
