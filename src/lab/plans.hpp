#pragma once

#include <set>
#include <vector>

#include "lab/run.hpp"

namespace unknot::lab {

struct Plans {
  std::vector<RunPlan> plans{};
  bool exhaustive = true;  ///< Otherwise they are an even sample.
};

/// The interleavings to explore.
///
/// In a deadlock every message has got to some point and holds its locks, and those locks do not
/// conflict, so the messages could have got there one after another. Hence: for each order of the
/// messages and each choice of a stopping point in every one, run them to those points and then let
/// them take turns. The same family has both read before either writes, which shows a lost update.
/// It is run again with each gate closed until they have all got there, or to the gate.
Plans interleavings(const Scenario& scenario);

/// Tells which of those plans would only repeat a run. Once a message waits, the further steps that
/// a schedule gives it are not taken, so all schedules that differ only in those are one. And if
/// the other then runs to its end with no wait, it does not matter how far it had got by then.
class RepeatFilter {
 public:
  explicit RepeatFilter(const Scenario& scenario);

  [[nodiscard]] bool is_new(const RunPlan& plan) const;
  void note(const RunPlan& plan, const Run& run);

 private:
  using Order = std::vector<std::size_t>;

  struct Party {
    std::size_t moves;
    std::size_t waits_show_conflicts;  ///< In so many of them.
  };

  /// After `lead` moves of the leader, the other came to wait in its move `waits_at`.
  struct ClearRun {
    std::size_t leader;
    std::size_t lead;
    std::size_t waits_at;
  };

  [[nodiscard]] std::pair<Order, Order> effect_of(const RunPlan& plan) const;
  [[nodiscard]] bool is_overtaken(const RunPlan& plan) const;
  void note_if_clear(const Run& run);

  std::vector<Party> pair_;  ///< Empty unless there are two, each with one transaction of SQL.
  std::vector<ClearRun> clear_runs_;
  std::set<Order> ending_in_a_wait_;
  std::set<std::pair<Order, Order>> run_;
};

/// The scenario's own schedule.
RunPlan scheduled(const Scenario& scenario);

/// Every order in which the messages may run one at a time, or for many an even sample.
std::vector<RunPlan> serial_orders(const Scenario& scenario);

/// A run for each place at which `fault` can strike.
std::vector<RunPlan> fault_plans(const Scenario& scenario, Fault fault);

}  // namespace unknot::lab
