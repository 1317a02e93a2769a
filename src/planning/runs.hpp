#pragma once

// The runs that stand for a workload. Those of a real log seldom meet on a row, so they are moved
// onto a few.

#include "planning/ties.hpp"

namespace unknot::planning {

struct Run {
  std::size_t kind = 0;
  std::size_t form = 0;
  workload::Values values{};
};

/// Several of each form, by kind. `ties` are by kind and form.
std::vector<Run> runs_of(const std::vector<workload::Kind>& kinds,
                         const std::vector<std::vector<std::vector<Tie>>>& ties,
                         const sql::Catalog& catalog);

/// A slug or a pattern that began with another value of `logged` begins with its new one.
void carry_prefixes(const workload::Values& logged, workload::Values& values);

/// The table whose root rows own the rows of `table`, as a process owns its tasks; null if none
/// does.
const Table* family_of(const Table& table, const sql::Catalog& catalog);

}  // namespace unknot::planning
