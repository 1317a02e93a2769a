#pragma once

// Everything that `plan` reports. Its statements have a name in the place of each value that
// varies.

#include <optional>
#include <string>
#include <vector>

#include "model/advice.hpp"
#include "model/clause.hpp"
#include "model/evidence.hpp"
#include "model/server.hpp"

namespace unknot {

struct PlannedSql {
  std::string sql{};
  std::string into{};  ///< The name for the keys that it gives.
  bool tolerates_a_duplicate = false;
  bool precedes_begin = false;
};

/// One form of one kind of transaction, as it is and as it is to be.
struct Change {
  std::size_t kind = 0;  ///< From 1.
  Source source{};       ///< Where a run of it begins.
  std::size_t count = 0;
  bool varies = false;  ///< Its loops and lists have other lengths too.
  std::vector<std::string> before{};
  std::vector<PlannedSql> after{};
  /// For each loop or list: the names of each item, whose values are to be in ascending order.
  std::vector<std::vector<std::vector<std::string>>> sort{};
  std::optional<Isolation> isolation{};
  std::vector<std::string> notes{};  ///< What SQL cannot show.
  std::vector<AdvisedEdit> edits{};  ///< Their statements have values, and are never shown.
  std::string diff{};  ///< The lines that change, each with the one that it is beside.
};

struct PlanStep {
  std::string remedy{};
  std::string summary{};
  std::string cost{};
  std::vector<std::size_t> changes{};
  std::vector<std::string> schema_changes{};
  std::vector<std::string> notes{};
  std::vector<std::string> fingerprints{};  ///< Of the logged deadlocks that it ends,
  std::size_t logged = 0;                   ///< and how many those are.
  /// Of the deadlocks in the model's mix, the share that is left after it. Nothing if the step is
  /// worked out from a report alone, and then `diff` has its change.
  std::optional<double> share_left{};
  std::string diff{};
  std::vector<AdvisedEdit> edits{};  ///< Of that.
};

/// Deadlocks that a plan leaves.
struct Leftover {
  std::string summary{};
  std::string reason{};
  std::vector<std::string> fingerprints{};
};

struct PlanProof {
  std::string server{};
  std::size_t transactions = 0;
  std::size_t deadlocks_before = 0;
  std::size_t deadlocks_after = 0;
  double speed = 0;  ///< Against the original's.
  bool same_data = false;
  std::string doubt{};  ///< Why it proves nothing; empty if it does.
};

struct FixPlan {
  std::vector<Warning> warnings{};
  std::size_t transactions = 0;
  std::size_t kinds = 0;
  std::size_t logged = 0;  ///< Deadlocks.
  bool can_deadlock = false;
  std::vector<std::string> rules{};
  std::vector<Clause> clauses{};
  std::vector<PlanStep> steps{};
  std::vector<Change> changes{};
  std::vector<Leftover> unresolved{};
  std::optional<PlanProof> proof{};
  std::string no_proof{};  ///< Why there is none.

  [[nodiscard]] std::vector<std::string> schema_changes() const {
    std::vector<std::string> all;
    for (const PlanStep& step : steps)
      all.insert(all.end(), step.schema_changes.begin(), step.schema_changes.end());
    return all;
  }
};

}  // namespace unknot
