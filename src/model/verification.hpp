#pragma once

// Everything that `verify` reports.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/analysis.hpp"
#include "model/scenario.hpp"

namespace unknot {

enum class Fault { none, mid_message, crash, duplicate };

constexpr std::array all_faults{Fault::none, Fault::mid_message, Fault::crash, Fault::duplicate};

constexpr std::string_view name_of(Fault fault) {
  constexpr std::array names{"no_fault", "mid_message", "crash", "duplicate"};
  return names.at(static_cast<std::size_t>(fault));
}

/// A value that differs from that of a serial run in which each message is handled once.
struct Miscount {
  std::string table{};
  std::vector<std::pair<std::string, std::string>>
      row{};             ///< The columns that name it, and their values.
  std::string column{};  ///< Empty for a row too many or too few.
  std::string expected{};
  std::string found{};
  double excess = 0;  ///< Above 0 if applied too often, below if too seldom; 0 if just different.

  /// "sku = A, day = 3"
  [[nodiscard]] std::string key() const;
};

/// One step of a run, as it happened.
struct RunStep {
  std::string actor{};
  std::string text{};
  std::string result{};            ///< Empty, "waits", "deadlock", "fails", ...
  std::optional<StepKind> kind{};  ///< None if `text` only tells what happened.
};

struct DataVerdict {
  std::size_t runs = 0;
  std::vector<Miscount> miscounts{};  ///< Of the first run that had any.
  std::vector<RunStep> counter_example{};

  [[nodiscard]] bool exact() const { return miscounts.empty(); }
};

struct LoadResult {
  std::size_t messages = 0;
  double per_second = 0;
  std::size_t deadlocks = 0;
  std::size_t retries = 0;
};

/// What a scenario did on the server.
struct Trial {
  std::size_t interleavings = 0;  ///< Distinct ones.
  std::size_t deadlocks = 0;
  bool exhaustive = true;  ///< Every planned interleaving was run.
  std::vector<RunStep> counter_example{};
  std::array<DataVerdict, all_faults.size()> data{};
  std::optional<LoadResult> load{};

  [[nodiscard]] const DataVerdict& under(Fault fault) const {
    return data.at(static_cast<std::size_t>(fault));
  }
  /// No deadlock, and right data while nothing else goes wrong.
  [[nodiscard]] bool holds() const { return deadlocks == 0 && under(Fault::none).exact(); }
};

/// How readily a remedy is chosen for a given deadlock, the readiest first.
enum class Standing : std::uint8_t {
  planned,  ///< It agrees with what all the other transactions are to do.
  foremost,
  direct,  ///< It is small, and aimed at the very mechanism.
  general,
  possible,  ///< It keeps the meaning too, but is larger, or rests on a guess.
  changes_meaning,
  outside,  ///< It needs more than the database that there is.
  last_resort,
  harmful,  ///< It is tried if it can be, and never advised.
};

struct RemedyResult {
  Advice advice{};
  Remark obstacle{};  ///< Why it does not fit, if it does not.
  std::optional<Trial> trial{};
  Scenario scenario{};
  Standing standing = Standing::harmful;
  bool leaves_a_gap = false;  ///< Work on other keys can still meet in a gap.
  std::optional<std::vector<std::size_t>>
      fails_on{};              ///< Which `other_histories`, if it was tried.
  std::size_t bystanders = 0;  ///< Other logged transactions against which it was tried,
  std::vector<std::string>
      trades{};  ///< and those with which it deadlocks, as the original did not.
};

struct Verification {
  Scenario scenario{};
  std::size_t occurrences = 0;  ///< How many logged deadlocks it stands for.
  bool reproduced = false;
  bool interrupted = false;
  Remarks attempts{};  ///< What was tried in vain.
  Remarks missing{};   ///< What might have made it work.
  std::vector<RunStep> reproduction{};
  std::vector<Scenario> other_histories{};  ///< With other earlier statements, and the same report.
  std::optional<Trial> original{};
  std::vector<RemedyResult> remedies{};
  std::string recommended{};
  std::string
      all_or_nothing{};  ///< The best that keeps a message whole, if `recommended` does not.

  [[nodiscard]] const RemedyResult* remedy(std::string_view id) const {
    for (const RemedyResult& result : remedies) {
      if (result.advice.id == id) return &result;
    }
    return nullptr;
  }
  void note_interrupt() {
    attempts.emplace_back("the run was interrupted before this was done");
    for (RemedyResult& result : remedies) {
      if (!result.trial && result.obstacle.text().empty()) result.obstacle = "it was interrupted";
    }
    interrupted = true;
  }
  [[nodiscard]] bool passed() const {
    if (scenario.expectation == Expectation::safe) return original && original->holds();
    return reproduced && !recommended.empty();
  }
};

struct Proof {
  std::string server{};                 ///< Its version.
  std::vector<std::string> settings{};  ///< Those that bear on the verdicts.
  std::vector<Verification> verifications{};
  Analysis analysis{};  ///< Of the logs that it started from, with their warnings.
};

}  // namespace unknot
