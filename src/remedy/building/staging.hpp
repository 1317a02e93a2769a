#pragma once

// Who runs what in a scenario, and in which order.

#include "remedy/building/history.hpp"

namespace unknot::remedy {

using Order = std::vector<std::size_t>;

/// A transaction of one statement that the report does not print, and that goes first.
struct Third {
  std::string statement{};
  StepKind ending = StepKind::commit;
  bool is_awaited = true;  ///< It ends only when all the others wait for it.
  std::string_view what{};
};

/// A history for each party.
struct Combination {
  std::vector<const History*> histories{};
  int cost = 0;
  std::optional<Third> third{};
  bool is_bare = false;  ///< Before a side waits, it locks only what the other side waits for.
};

struct Staging {
  Order waits{};  ///< The order in which they come to wait; empty for the logged one.
  std::string gate{};
  bool opens_early = false;  ///< The gate, before the statements that wait are sent.
  int cost = 0;
};

/// Gives `scenario` its actors, its schedule and its gate.
void stage(const std::vector<Party>& parties, const Combination& combination,
           const Staging& staging, Scenario& scenario);

/// An INSERT that fails on a duplicate keeps a lock on it, and a server's log shows no errors.
void let_takers_meet_duplicates(const Combination& combination, Scenario& scenario);

/// On made-up rows the other earlier statements can come to rows that they never had, and so keep
/// the sides from meeting.
void leave_out_other_locks(const Combination& combination, Scenario& scenario);

}  // namespace unknot::remedy
