#pragma once

#include "model/deadlock.hpp"
#include "reports/text/page.hpp"

namespace unknot::reports {

// The parts of the text reports, which JUnit's failures are made of too.

/// Its headline, keys, cycle, timeline and claims.
void add_deadlock(Page& page, const Deadlock& deadlock);

/// An example and the tally; and the same with the remedies.
void add_evidence(Page& page, const Group& group);
void add_group(Page& page, const Group& group);
void add_wait_group(Page& page, const Analysis& analysis, const WaitGroup& group);
void add_victim_group(Page& page, const VictimGroup& group);
/// With the tally of its `group`, if there is one.
void add_lock_wait(Page& page, const LockWait& wait, const WaitGroup* group);
void add_finding(Page& page, const Finding& finding);
void add_verification(Page& page, const std::string& server, const Verification& verification);
void add_steps(Page& page, std::string_view label, const std::vector<RunStep>& steps);

}  // namespace unknot::reports
