#pragma once

// The trace that sqlcommenter, marginalia or Rails's query logs put in a statement's comment.

#include <vector>

#include "model/activity.hpp"

namespace unknot::workload {

/// Empty if it has none.
std::string trace_in_comments(std::string_view statement);

/// That of the last statement that has one.
std::string trace_in_comments(const std::vector<AppStatement>& statements);

}  // namespace unknot::workload
