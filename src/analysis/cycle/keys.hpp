#pragma once

#include <vector>

#include "model/report.hpp"
#include "model/schema.hpp"

namespace unknot::analysis {

/// Sets the key of every dumped record: from the schema where it fits, and otherwise as a guess
/// that the report's own statements help to name. Returns a warning for each table that the schema
/// lacks or contradicts.
std::vector<Warning> decode_keys(Report& report, const Schema& schema, bool only_awaited = false);

/// Whether two records, one of them from a secondary index, are of one row. Nothing if the dumps do
/// not say.
std::optional<bool> same_row(const Lock& a, const Lock& b);

}  // namespace unknot::analysis
