#pragma once

#include <span>

#include "model/verification.hpp"
#include "remedy/edits.hpp"

namespace unknot::remedy {

/// A remedy as it applies to one subject.
struct Fix {
  Edits edits{};
  std::string summary{};  ///< In the user's names.
  Standing standing = Standing::possible;
  std::vector<std::string> notes{};  ///< What the code around the SQL has to do.
  std::string key{};                 ///< By which that code sorts, groups or locks.
  bool serialises_by_key = false;    ///< So work on different keys can still meet.
  std::vector<std::string> caveats{};
  /// What it can do to the data. Then a test may show that, but it is never advised.
  std::string harm{};
};

struct Remedy {
  std::string_view id;
  std::function<Fix(const Subject&)> make;
  /// The patterns at which it is aimed. They decide where the lock model cannot.
  std::string_view patterns;
  std::string_view title;
  std::string_view summary;  ///< For when there are no statements to go by.
  std::string_view cost;
  std::string_view extends{};  ///< Where that one is advised, this one need not be.

  /// Checks its preconditions, and those of its edits. Throws DoesNotFit.
  [[nodiscard]] Fix apply(const Subject& subject) const;
};

/// What the plan for a whole workload asks of some transactions.
struct PlanPart {
  Remedy remedy;
  std::shared_ptr<const Subject> whole;  ///< Their kinds. A victim's own statements stop midway.
};

/// Nothing if the plan leaves them as they are.
using PartOfPlan = std::function<std::optional<PlanPart>(const Subject&)>;

/// Of two remedies that stand equally well, the earlier is chosen.
std::span<const Remedy> catalogue();
const Remedy* find_remedy(std::string_view id);

}  // namespace unknot::remedy
