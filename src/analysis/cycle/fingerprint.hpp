#pragma once

#include <string>

#include "locking/model.hpp"
#include "model/report.hpp"

namespace unknot::analysis {

/// Sixteen hex digits that are equal for deadlocks between the same kinds of statement on the same
/// indexes. Users keep them in baselines, so what goes in must never change; docs/json.md lists it.
/// It comes from the report alone, so that adding logs or a schema leaves it as it was.
/// `waiting` has the statement of each of its transactions.
std::string fingerprint_of(const Report& report,
                           const std::vector<locking::PlannedStatement>& waiting);

/// The same for a victim of which there is no report.
std::string fingerprint_of_statement(std::string_view text);

}  // namespace unknot::analysis
