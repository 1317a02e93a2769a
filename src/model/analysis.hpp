#pragma once

// Everything that `analyze` reports.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "model/deadlock.hpp"
#include "model/histogram.hpp"
#include "model/lock_wait.hpp"
#include "model/plan.hpp"

namespace unknot {

struct HotKey {
  std::string key{};
  std::size_t deadlocks = 0;
};

/// What tells one deadlock from the others of its group.
struct Occurrence {
  struct Side {
    int number = 0;
    bool is_victim = false;
    std::vector<Contender> requests{};  ///< More than one, if the logs leave it open.
    bool is_certain = false;
    std::string took_lock{};
    std::string statement{};
    std::string awaited{};
  };

  std::optional<Micros> time{};
  Source source{};
  std::vector<Side> sides{};
};

struct Group {
  std::string fingerprint{};
  Pattern pattern = Pattern::unknown;
  std::size_t count = 0;
  Deadlock example{};                ///< The member about which most is known,
  std::size_t example_position = 0;  ///< and how many deadlocks came before it.
  std::optional<Timestamp> first_seen{};
  std::optional<Timestamp> last_seen{};
  Histogram over_time{};  ///< On the reports' wall clock.
  std::vector<HotKey> hottest_keys{};
  std::vector<Occurrence> members{};  ///< If they are asked for, and as far as there is room.
  std::size_t retries_succeeded = 0;
  std::size_t retries_unseen = 0;
  std::vector<std::string> never_succeeded{};  ///< The messages of the first of those.
  std::vector<Advice> remedies{};
};

/// The groups that one change ends.
struct Problem {
  std::vector<std::size_t> groups{};  ///< The most frequent first.
  std::size_t count = 0;
  /// Those of the plan that are the change. Without any, it is the first remedy of each group.
  std::vector<std::size_t> steps{};
};

/// A "Deadlock found" in the application's log for which there is no report.
struct UnreportedVictim {
  std::optional<Micros> time{};  ///< As its log has it.
  std::string trace{};
  std::string message_id{};
  std::string statement{};
  std::optional<Retry> retry{};
  std::vector<Contender> other_side{};
  std::string other_statement{};
  Source source{};
};

struct VictimGroup {
  std::string statement{};  ///< Without values.
  std::string mapper{};
  std::string frame{};
  std::vector<CodeLine> stack{};
  std::string fingerprint{};  ///< Of the statement alone.
  std::optional<bool> in_baseline{};
  bool at_commit = false;
  std::optional<std::size_t> like_group{};  ///< The first group that waits in this statement too.
  std::vector<UnreportedVictim> victims{};
};

/// How one application log's clock stands to the reports'.
struct ClockReading {
  std::vector<std::string_view> files{};
  std::optional<Micros> zone{};  ///< East of UTC, where it can be known.
  Micros offset{};               ///< The whole quarter hours by which it is ahead of the reports.
  Micros skew{};                 ///< And the rest.
  Micros uncertainty{};
  std::size_t support = 0;  ///< How many transactions agree on it.
};

/// It holds one deadlock of each group. The others pass by one at a time, so that their number does
/// not matter.
struct Analysis {
  std::vector<std::string_view> inputs{};
  bool incomplete = false;  ///< Some input was a fragment, so finding nothing proves nothing.
  bool has_unread_victim = false;  ///< A line tells of one, and nothing more is known.
  std::size_t filtered_out = 0;
  bool only_statements = false;  ///< The inputs are a server's logs of statements, and no more.
  bool only_views = false;       ///< They are views of its sessions, which show no past deadlock.
  bool has_server_output = false;
  std::size_t count = 0;
  std::vector<Group> groups{};
  std::vector<Problem> problems{};  ///< In the order of work.
  FixPlan plan{};                   ///< The model's, if any remedy is a part of it.
  std::vector<VictimGroup> unreported_victims{};
  std::vector<LockWait> lock_waits{};
  std::vector<WaitGroup> wait_groups{};
  std::vector<ClockReading> clocks{};
  std::vector<Warning> warnings{};

  [[nodiscard]] const Advice& first_remedy_of(const Problem& problem) const {
    return groups[problem.groups.front()].remedies.front();
  }

  /// Whether there is a baseline, and it lacks one of the problem's groups.
  [[nodiscard]] bool is_new(const Problem& problem) const {
    return std::ranges::any_of(problem.groups, [&](std::size_t group) {
      return groups[group].example.in_baseline == false;
    });
  }

  /// Whether there is a deadlock of any kind.
  [[nodiscard]] bool found_any() const {
    return !groups.empty() || !unreported_victims.empty() ||
           std::ranges::any_of(lock_waits, &LockWait::deadlock);
  }
};

}  // namespace unknot
