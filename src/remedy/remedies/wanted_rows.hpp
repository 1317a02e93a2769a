#pragma once

// The rows that a transaction comes to, as a lock that it can take first.

#include "remedy/remedies/lock_first.hpp"

namespace unknot::remedy {

/// The foreign keys of `child` to `parent`, whether they are declared or not.
std::vector<ForeignKey> references(const Table& child, const Table& parent,
                                   const sql::Catalog& catalog);

/// Whether it locks other rows than a read of their keys can give: it scans, walks a range of a
/// secondary index, or takes the first that it finds.
bool outruns_its_keys(const locking::Access& access);

struct RowsWanted {
  WantedLock lock{};
  Edits confinements{};  ///< A poll of a queue would go on to other rows, if those were taken.
};

/// Those of `table` that an example locks, or whose children it names. `inserted` are primary keys
/// that may be absent.
RowsWanted rows_wanted(const Table& table, const std::vector<sql::Row>& inserted,
                       const Subject& subject, std::size_t example);

/// Reads of the keys in `owner` that the rows of `children` have, where `example` locks those
/// without naming their owner.
std::vector<WantedLock::Lookup> lookups_of_owners(const Table& owner, const Tables& children,
                                                  const Subject& subject, const Example& example);

}  // namespace unknot::remedy
