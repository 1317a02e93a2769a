#pragma once

#include <vector>

#include "app/console.hpp"
#include "lab/lab.hpp"
#include "remedy/building/builder.hpp"
#include "remedy/catalogue.hpp"

namespace unknot::app {

/// One thing to prove: a group of logged deadlocks, or a scenario file.
struct Case {
  remedy::Candidates candidates{};
  remedy::Subject subject{};
  const Deadlock* logged = nullptr;
  std::size_t occurrences = 0;
};

/// Reproduces a case, and then tries each remedy on it.
class Prover {
 public:
  Prover(lab::Lab& lab, std::vector<const remedy::Remedy*> remedies, bool with_load)
      : lab_(lab), remedies_(std::move(remedies)), with_load_(with_load) {}

  Verification prove(const Case& subject);

 private:
  void reproduce_deadlock(const Case& subject, Verification& verification);
  Trial examine(const Scenario& scenario, const lab::Reference& reference, std::string_view label,
                bool thorough);
  RemedyResult try_remedy(const remedy::Remedy& remedy, const Case& subject,
                          const Scenario& scenario, const lab::Reference& reference);

  lab::Lab& lab_;
  std::vector<const remedy::Remedy*> remedies_;
  bool with_load_;
  ProgressBar bar_;
};

/// The verification of a case for which no scenario could be built, or none has been tried yet.
Verification unproved(const Case& subject);

}  // namespace unknot::app
