#pragma once

// What the reports for people say of a problem, in the same words. None of it is escaped.

#include "reports/phrases.hpp"

namespace unknot::reports {

/// One change to make: a step of the plan, or a remedy.
struct Task {
  std::string label{};  ///< "step 2" or "fix"
  Advice advice{};
};

struct ToldProblem {
  std::string title{};  ///< "Problem 1: 31 deadlocks, in groups 1, 2 and 5"
  std::string cause{};
  TextRow code{};  ///< Where its transactions wait.
  std::vector<Task> tasks{};
};

ToldProblem tell(const Problem& problem, const Analysis& analysis, const Style& style);

/// A row for each of the first few problems, after the headings.
std::vector<TextRow> problem_table(const Analysis& analysis, std::size_t most);

/// A command, and what it is for.
struct NextStep {
  std::string label{};
  std::string purpose{};
  TextRow words{};
};

/// How to know that the fixes work. Empty if there is none to try.
std::vector<NextStep> ways_to_prove(const Analysis& analysis, const Style& style);

}  // namespace unknot::reports
