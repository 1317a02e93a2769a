#pragma once

// Remedies as they apply to one example or one step. A plan puts them together for a workload.

#include "remedy/remedies/lock_first.hpp"

namespace unknot::remedy {

/// The root of the example's own tree or, without `by_tree`, one that stands for all. Throws
/// DoesNotFit.
WantedLock root_lock_of(const Table& table, const Subject& subject, const Example& example,
                        bool by_tree);

/// A column by which a table refers to itself, and which others have too, names the root of a
/// family of rows: a process, a thread of replies. Empty if there is none.
std::string root_column_of(const Table& owner, const sql::Catalog& catalog);

/// The root of the rows of `members` that the example locks. Throws DoesNotFit.
WantedLock family_lock_of(const Table& owner, const Tables& members, const Subject& subject,
                          const Example& example);

/// For the loops of an example over the rows of `table`; none if they cannot be sorted.
Edits sorted_loops(const Subject& subject, std::size_t example, const Table& table);

/// For an INSERT of several rows, and those like it that follow.
Edits sorted_rows(const Subject& subject, Place at);

/// Takes out each locking read that only checks for the row which the example then inserts.
Edits unchecked_inserts(const Subject& subject, std::size_t example);
inline constexpr std::string_view on_a_duplicate =
    "if the INSERT gets error 1062, run your code for \"the row exists already\"";

inline constexpr std::string_view on_a_fixed_root =
    "that root has to stay: while it is deleted or moved, or the table is empty, nothing keeps "
    "them apart";

bool has_skip_locked(const ServerVersion& version);

/// For a poll of a queue: SKIP LOCKED or, on a server that lacks it, a read of the keys first. None
/// for any other step, or if it must not miss a row.
Edits unblocked_poll(const Subject& subject, Place at);

/// The index that would serve `access`, if `table` has none that does.
std::optional<Index> missing_index(const locking::Access& access, const Table& table);

}  // namespace unknot::remedy
