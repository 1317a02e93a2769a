#pragma once

// Which of a kind's literals are one value, and where each value comes from.

#include "workload/kind.hpp"

namespace unknot::workload {

/// One statement of an example, with its own values.
struct SentStatement {
  std::size_t position = 0;  ///< In the kind.
  sql::Statement tree{};     ///< It is bound.
};

/// Fills in the `parameters` of `kind` and of its statements.
void find_parameters(Kind& kind, const std::vector<std::vector<SentStatement>>& examples);

}  // namespace unknot::workload
