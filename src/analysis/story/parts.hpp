#pragma once

// The parts of a story, one file each.

#include <vector>

#include "analysis/story/cast.hpp"
#include "model/schema.hpp"

namespace unknot::analysis {

/// Sets the headline, the place, the shared keys and the root cause.
void summarise(const Cast& cast, Story& story);

/// The statements of all linked sides, in the order in which they were sent.
std::vector<TimelineEntry> timeline_of(const Cast& cast);

/// Who waits for what, who holds it, and which statement took it.
std::vector<Claim> lock_claims(const Cast& cast, const Schema& schema);

/// Who was rolled back, why, where in the code, and what became of the work.
std::vector<Claim> victim_claims(const Cast& cast);

/// Scans, index merges, foreign keys and long transactions.
std::vector<Cause> hidden_causes(const Cast& cast, const Schema& schema);

/// The table whose foreign key refers to `parent`, if the schema has one.
const Table* child_of(const Schema& schema, std::string_view parent);

}  // namespace unknot::analysis
