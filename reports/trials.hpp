#pragma once

// What the reports for people say of `verify`'s runs. None of it is escaped.

#include "reports/phrases.hpp"

namespace unknot::reports {

/// One sentence: what was reproduced, which fix to take, and what it costs.
std::string conclusion_on(const Verification& verification, const std::string& server);

/// The code as it stands, or with one remedy.
struct Variant {
  std::string name{};
  const Trial* trial = nullptr;
};

/// The original first, and then each remedy that was run.
std::vector<Variant> variants_of(const Verification& verification);

/// The headings, and a row for each variant: its name, its deadlocks, then its data under each
/// fault.
std::vector<TextRow> remedy_table(const Verification& verification);

constexpr std::string_view remedy_table_key =
    "Each run puts the statements in another order. A sample means that not every order was run. "
    "The other columns say whether the data ends up right: when nothing goes wrong, when the work "
    "fails midway and is run again, when it crashes just after a commit and is run again, and when "
    "it is delivered twice";

/// "after a crash"
std::string_view occasion_of(Fault fault);

/// "correct", "counted 3 too many", ...
std::string describe(const DataVerdict& verdict);

/// "success_count of msg (batch_name = 7)"
std::string subject_of(const Miscount& miscount);

/// A step of a run, as it is told.
struct ToldStep {
  std::string who{};
  std::string what{};
  std::string outcome{};
  bool is_sql = false;
  bool is_fault = false;  ///< Here it went wrong, or was made to.
};

std::vector<ToldStep> told(const std::vector<RunStep>& steps);

/// For each remedy that was tried and does not hold: its id, and what went wrong.
std::vector<std::pair<std::string, std::string>> failures_of(const Verification& verification);

}  // namespace unknot::reports
