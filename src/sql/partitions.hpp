#pragma once

#include <string>

#include "sql/token.hpp"

namespace unknot::sql {

/// The PARTITION BY clause among a table's `options`, written afresh with no subpartitions, files
/// or engines. Empty if it is not understood.
std::string partition_clause(Tokens options);

/// Such a `clause` after an ADD, DROP, COALESCE or REORGANIZE PARTITION, or else empty.
std::string repartitioned(const std::string& clause, Tokens change);

}  // namespace unknot::sql
