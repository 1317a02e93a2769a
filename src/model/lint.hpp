#pragma once

// Everything that `lint` reports.

#include <optional>
#include <string>
#include <vector>

#include "model/verification.hpp"

namespace unknot {

enum class LintRule {
  lock_order,
  lock_upgrade,
  gap_insert,
  lost_update,
  check_then_insert,
  unguarded_decrement,
  broken_rule,
};

inline constexpr std::array all_lint_rules{
    LintRule::lock_order,  LintRule::lock_upgrade,      LintRule::gap_insert,
    LintRule::lost_update, LintRule::check_then_insert, LintRule::unguarded_decrement,
    LintRule::broken_rule};

constexpr std::string_view name_of(LintRule rule) {
  constexpr std::array names{"lock_order",  "lock_upgrade",      "gap_insert",
                             "lost_update", "check_then_insert", "unguarded_decrement",
                             "broken_rule"};
  return names.at(static_cast<std::size_t>(rule));
}

/// A note fails nothing.
enum class Severity { note, error };

constexpr std::string_view name_of(Severity severity) {
  return severity == Severity::note ? "note" : "error";
}

struct WitnessStep {
  std::string role{};   ///< "locks", "then locks"
  std::string table{};  ///< Of the row in question, which a foreign key's statement does not name.
  std::string row{};    ///< As an SQL condition; empty if the statement does not say.
  std::string sql{};
  Source source{};
  bool met_duplicate = false;  ///< The statement failed with error 1062.
  std::string database{};      ///< Only if the transaction has one table in several databases.
  std::vector<std::string> reads_before{};  ///< The last few since the step before it.
  CallSite code{};
};

/// A logged transaction that shows the hazard, cut down to the statements that matter.
struct Witness {
  std::string trace{};
  std::string thread{};
  std::string message_id{};
  std::vector<WitnessStep> steps{};
  std::optional<Isolation> isolation{};  ///< If the log has set one.
};

/// One of several findings that a single edit ends.
struct Symptom {
  LintRule rule = LintRule::lock_order;
  Severity severity = Severity::error;
  std::string fingerprint{};
  std::vector<std::string> tables{};
  std::string summary{};
  std::size_t count = 0;
  std::optional<bool> in_baseline{};
};

struct Finding {
  LintRule rule = LintRule::lock_order;
  Severity severity = Severity::error;
  std::string fingerprint{};
  std::string terms{};                 ///< What goes into that beside its rule, tables and columns.
  std::vector<std::string> tables{};   ///< For a cycle, in its order.
  std::vector<std::string> key{};      ///< The columns that pick the row.
  std::vector<std::string> columns{};  ///< Those whose values are at stake.
  std::vector<std::string>
      overwritten{};      ///< If it has any, they stand for those in the fingerprint.
  bool meets = false;     ///< The log shows that its transactions come to one row.
  bool at_a_gap = false;  ///< Their keys need only be neighbours.
  bool on_new_rows = false;
  bool is_ruled_out = false;  ///< As the log has its transactions, the lock model finds no cycle.
  bool inside_an_index = false;       ///< No order of the keys would mend it.
  std::string summary{};              ///< Like `hazard` and `doubts`, it holds no values.
  std::string hazard{};               ///< What two transactions at once would do. Inferred.
  std::vector<std::string> doubts{};  ///< What the log does not show.
  std::size_t count = 0;              ///< Of transactions.
  std::vector<Witness> witnesses{};   ///< For a cycle, first one for each of its edges.
  std::vector<Advice> remedies{};
  std::vector<Symptom> others{};  ///< Those that its first remedy ends too.
  std::optional<bool> in_baseline{};
  std::optional<Verification> confirmation{};  ///< From --confirm.

  [[nodiscard]] bool is_a_cycle() const { return rule < LintRule::lost_update; }
  [[nodiscard]] bool confirmed() const { return confirmation && confirmation->reproduced; }
  [[nodiscard]] bool fails() const { return severity == Severity::error && in_baseline != true; }
};

/// How far a log shows one step of a plan to be done.
struct StepProgress {
  enum class State : std::uint8_t { done, not_done, not_seen, not_checked };

  std::string summary{};
  State state = State::not_checked;

  [[nodiscard]] std::string_view state_name() const {
    constexpr std::array names{"done", "not_done", "not_seen", "not_checked"};
    return names.at(static_cast<std::size_t>(state));
  }
};

struct Lint {
  std::vector<std::string_view> inputs{};
  std::size_t statements = 0;
  std::size_t transactions = 0;
  std::size_t kinds = 0;  ///< Of those.
  Framework framework = Framework::unknown;
  std::string server{};  ///< On which findings were confirmed.
  std::vector<Finding> findings{};
  std::vector<StepProgress> steps{};  ///< Of the plan that was given.
  std::vector<Warning> warnings{};
};

}  // namespace unknot
