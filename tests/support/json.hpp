#pragma once

#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace unknot::test {

using nlohmann::json;

/// Holds `documents` to docs/schemas/COMMAND.schema.json, or to its definition `part`, and allows
/// no field that the schema lacks.
void check_schema(const std::vector<json>& documents, const std::string& command,
                  const std::string& part = {});

std::vector<json> lines_of(const std::string& ndjson);

}  // namespace unknot::test
