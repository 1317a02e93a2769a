#pragma once

// The isolation level at which a deadlock happened.

#include "remedy/building/history.hpp"

namespace unknot::remedy {

/// As it was stated, or as a log shows it.
std::optional<Isolation> known_level(const Deadlock& deadlock, const ServerFacts& server);

/// Each with its cost. The lock model says which would have asked for the report's kinds of lock.
std::vector<std::pair<Isolation, int>> likely_levels(const std::vector<ReportedSide>& sides);

/// Whether the report has a lock that READ COMMITTED does not take: on a gap, by a search, or on
/// the rows that a write only reads. Checks of keys lock gaps at any level.
bool shows_more_than_read_committed(const Deadlock& deadlock);

}  // namespace unknot::remedy
