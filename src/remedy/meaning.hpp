#pragma once

// What a statement counts on, and so what a remedy must leave it.

#include "remedy/subject.hpp"

namespace unknot::remedy {

/// The locking search of its own first table; null if it has none.
const locking::Access* search_of(const PlannedStep& step);

/// Whether it renumbers the rows of a range, as a move in a list or a tree does.
bool shifts_a_range(const PlannedStep& step);

/// Whether it is wrong if it misses one row: it shifts a range, locks one in order to sum it up, or
/// picks the least of one and then changes that.
bool needs_its_whole_range(const PlannedStep& step);

/// The same in words.
std::string missing_a_row(const PlannedStep& step);

/// The table in which the step at `position` counts on its locks to keep others out of what it has
/// searched; null if there is none. The transaction goes on to put a row there, and no unique key
/// would refuse a second; or it changes the row that it has copied; or it deletes the parent of the
/// rows that it has deleted.
const Table* guarded_table(const Example& example, std::size_t position);

/// Whether `write` may put a row among those that `search` wants, or change one of them.
bool intrudes_on(const locking::Access& search, const locking::Access& write);

/// Whether it takes the first rows of a table, and somebody makes those match no longer.
bool polls_a_queue(const PlannedStep& step, const Subject& subject);

/// Whether no row that it has written still matches it.
bool uses_up_its_rows(const PlannedStep& step);

/// Whether it is a tree, or has a list that somebody shifts. No order of keys helps there.
bool is_renumbered(const Table& table, const Subject& subject);

/// Throws DoesNotFit if the transactions wait in such a table.
void require_no_renumbering(const Subject& subject);

/// Whether two steps do the same in either order, and the code can do without the earlier one's
/// result until the later has run.
bool may_swap(const Subject& subject, const Example& example, std::size_t earlier,
              std::size_t later);

}  // namespace unknot::remedy
