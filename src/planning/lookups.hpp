#pragma once

// Cuts down the reads that find the keys for a lock. Each is a round trip in the application.

#include "remedy/remedies/lock_first.hpp"

namespace unknot::planning {

/// Adds the stretches of its table's primary key that `example` comes to. They take the place of
/// the reads that would find their keys.
void add_stretches(remedy::WantedLock& lock, const remedy::Example& example,
                   const sql::Catalog& catalog);

/// Reads of one table become one. Those by the key of a new row go, and those for a poll, which
/// would find other rows by the time that it runs.
void condense(std::vector<remedy::WantedLock::Lookup>& lookups, const remedy::Subject& subject,
              const remedy::Example& example);

}  // namespace unknot::planning
