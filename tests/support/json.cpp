#include "support/json.hpp"

#include <fmt/core.h>

namespace unknot::test {
namespace {

void close_objects(json& schema) {
  if (!schema.is_structured()) return;
  for (json& part : schema) close_objects(part);
  if (schema.is_object() && schema.contains("required")) schema["additionalProperties"] = false;
}

}  // namespace

void check_schema(const std::vector<json>& documents, const std::string& command,
                  const std::string& part) {
  REQUIRE_FALSE(documents.empty());
  json schema = json::parse(read(fmt::format("docs/schemas/{}.schema.json", command)));
  close_objects(schema);
  const json list{{"$schema", schema["$schema"]},
                  {"$defs", schema.value("$defs", json::object())},
                  {"items", part.empty() ? schema : json{{"$ref", "#/$defs/" + part}}}};
  output_of(
      fmt::format("/usr/bin/jsonschema -F '{{error.json_path}}: {{error.message:.300}} ' -i {} {}",
                  write_scratch("documents.json", json(documents).dump()),
                  write_scratch("schema.json", list.dump())));
}

std::vector<json> lines_of(const std::string& ndjson) {
  std::vector<json> lines;
  for (const std::string_view line : split(ndjson, '\n')) {
    if (!line.empty()) lines.push_back(json::parse(line));
  }
  return lines;
}

}  // namespace unknot::test
