#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/linking/clocks.hpp"
#include "analysis/linking/rows.hpp"

namespace unknot::analysis {

/// An application transaction that may be one side of a report, and the evidence for it.
struct Candidate {
  Place place{};
  std::size_t first = 0;  ///< Statements before this one belong to an earlier transaction.
  Span moment{};          ///< When the deadlock can have been, on its log's clock.
  bool died = false;      ///< It got the error at this statement.
  bool stopped = false;   ///< It sent nothing more and did not commit.
  bool undo_agrees = false;
  Holding holding{};  ///< Of the row that the previous transaction in the ring waits for.
};

/// Lists the candidates for one side, leaving out only those that the evidence rules out.
class CandidateFinder {
 public:
  CandidateFinder(const Activity& activity, const std::vector<Deadlock>& deadlocks,
                  const StatementIndex& index, const Clocks& clocks);

  [[nodiscard]] std::vector<Candidate> find(const Report& report, const Transaction& side) const;

  /// Whether the application logs an exception when this statement deadlocks.
  [[nodiscard]] bool would_log_error(const Candidate& candidate) const;

 private:
  [[nodiscard]] std::vector<Candidate> in_time(const Report& report, const Transaction& side) const;
  void weigh_undo(const Transaction& side, Candidate& candidate) const;
  [[nodiscard]] std::vector<std::string> write_shapes(const Candidate& candidate) const;
  [[nodiscard]] bool repeats_itself(const Candidate& candidate) const;

  const Activity& activity_;
  const StatementIndex& index_;
  const Clocks& clocks_;
  // p6spy logs no row counts. Victims that are beyond doubt show which statements change one row.
  std::set<std::string> one_row_shapes_;
  std::set<std::string> suspect_shapes_;
  std::set<std::pair<std::size_t, std::string>> shapes_with_errors_;  ///< By instance.
};

/// The row that `side` keeps the previous transaction in the ring from, if the report says.
std::optional<Row> row_held_by(const Report& report, const Transaction& side);

}  // namespace unknot::analysis
