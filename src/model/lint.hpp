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
};

inline constexpr std::array all_lint_rules{
    LintRule::lock_order,  LintRule::lock_upgrade,      LintRule::gap_insert,
    LintRule::lost_update, LintRule::check_then_insert, LintRule::unguarded_decrement};

constexpr std::string_view name_of(LintRule rule) {
  constexpr std::array names{"lock_order",  "lock_upgrade",      "gap_insert",
                             "lost_update", "check_then_insert", "unguarded_decrement"};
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

struct Finding {
  LintRule rule = LintRule::lock_order;
  Severity severity = Severity::error;
  std::string fingerprint{};
  std::string terms{};                 ///< What goes into that beside its rule, tables and columns.
  std::vector<std::string> tables{};   ///< For a cycle, in its order.
  std::vector<std::string> key{};      ///< The columns that pick the row.
  std::vector<std::string> columns{};  ///< Those whose values are at stake.
  bool inside_an_index = false;        ///< No order of the keys would mend it.
  std::string summary{};               ///< Like `hazard` and `doubts`, it holds no values.
  std::string hazard{};                ///< What two transactions at once would do. Inferred.
  std::vector<std::string> doubts{};   ///< What the log does not show.
  std::size_t count = 0;               ///< Of transactions.
  std::vector<Witness> witnesses{};    ///< For a cycle, first one for each of its edges.
  std::vector<Advice> remedies{};
  std::optional<bool> in_baseline{};
  std::optional<Verification> confirmation{};  ///< From --confirm.

  [[nodiscard]] bool confirmed() const { return confirmation && confirmation->reproduced; }
  [[nodiscard]] bool fails() const { return severity == Severity::error && in_baseline != true; }
};

struct Lint {
  std::vector<std::string_view> inputs{};
  std::size_t statements = 0;
  std::size_t transactions = 0;
  std::size_t kinds = 0;  ///< Of those.
  Framework framework = Framework::unknown;
  std::string server{};  ///< On which findings were confirmed.
  std::vector<Finding> findings{};
  std::vector<Warning> warnings{};
};

}  // namespace unknot
