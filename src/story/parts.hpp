#pragma once

// The parts of a story, one file each.

#include <vector>

#include "story/sides.hpp"
#include "story/story.hpp"

namespace unknot::story {

/// Sets the headline and the shared keys.
void summarise(const Sides& sides, Story& story);

/// The pattern in the deadlock's own terms, and the mechanisms that the SQL does not show.
Claim root_cause_of(const Sides& sides);

/// The statements of all linked sides, in the order in which they were sent.
std::vector<TimelineEntry> timeline_of(const Sides& sides);

/// Who waits for what, who holds it, and which statement took it.
std::vector<Claim> lock_claims(const Sides& sides);

/// Who was rolled back, why, where in the code, and what became of the work.
void add_victim_claims(const Sides& sides, std::vector<Claim>& claims);

/// Scans, index merges, foreign keys, cascades, triggers and long transactions.
std::vector<Cause> hidden_causes(const Sides& sides);

/// The cheapest sources that would answer what is still open, and how to get each.
std::vector<std::string> worth_capturing(const Sides& sides, LogsGiven logs);

}  // namespace unknot::story
