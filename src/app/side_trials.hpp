#pragma once

// Whether a fix that ends its own deadlock does harm beside the application's other transactions.

#include <set>

#include "app/console.hpp"
#include "app/labs.hpp"
#include "remedy/judging.hpp"

namespace unknot::app {

/// The pairs of transactions beside which a fix has done no harm, by their code before and after
/// it. Groups that one fix ends have most of those in common.
using ClearedPairs = std::set<std::string>;

bool can_deadlock(Labs& labs, const Scenario& scenario);

/// Those of one case.
class SideTrials {
 public:
  SideTrials(Labs& labs, ProgressBar& bar, ClearedPairs& cleared)
      : labs_(labs), bar_(bar), cleared_before_(cleared), cleared_(cleared) {}

  /// Each changed transaction runs against itself, and against each other kind in the log. The
  /// server is spared the pairs that the lock model clears, unless the fix could change what they
  /// write.
  void run(const remedy::Subject& reproduced, const remedy::Proposal& proposal,
           RemedyResult& result);

 private:
  /// Two transactions, without the fix and with it.
  struct Pair {
    Scenario before;
    Scenario after;
    std::string other;
    std::string other_in_words;
    bool compares_data;
  };

  void try_pair(const Pair& pair, RemedyResult& result);
  void try_new_pair(const Pair& pair, RemedyResult& result);

  Labs& labs_;
  ProgressBar& bar_;
  const ClearedPairs cleared_before_;  ///< By other cases. This one's rows are each worth a trial.
  ClearedPairs& cleared_;
};

}  // namespace unknot::app
