#pragma once

#include <span>
#include <vector>

#include "locking/model.hpp"
#include "model/report.hpp"
#include "sql/catalog.hpp"

namespace unknot::cycle {

/// Sets the key of each record that has none yet: from the schema where it fits, and
/// otherwise as a guess that the report's own statements help to name. Returns a warning for each
/// table that the schema lacks or contradicts. `waiting` has those statements, if they are planned
/// already.
std::vector<Warning> decode_keys(Report& report, const sql::Catalog& catalog,
                                 std::span<const locking::PlannedStatement> waiting = {});

/// Whether two records, one of them from a secondary index, are of one row. Nothing if the dumps do
/// not say.
std::optional<bool> same_row(const Lock& a, const Lock& b);

}  // namespace unknot::cycle
