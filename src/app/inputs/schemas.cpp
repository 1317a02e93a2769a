#include "app/inputs/schemas.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "io/lines.hpp"
#include "io/stream.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "sql/ddl.hpp"

namespace unknot::app {

/// A full dump is mostly rows, which are passed over; but a trigger's INSERT can look like them.
Schema schema_in(const std::string& path, const std::string& encoding) {
  constexpr io::SizeLimit limit{16, "a schema", "pass the output of mysqldump --no-data"};
  bool in_insert = false;
  bool in_program = false;
  bool after_statement = true;
  return sql::parse_schema(io::read_text(path, encoding, limit, [&](std::string_view raw) {
    const std::string_view line = trim(raw);
    if (lowered(line.substr(0, 10)) == "delimiter ") in_program = trim(line.substr(10)) != ";";
    const bool holds_rows = (after_statement && !in_program && line.starts_with("INSERT INTO `") &&
                             !contains(line, "CREATE TABLE")) ||
                            (in_insert && line.starts_with('('));
    in_insert = holds_rows && !line.ends_with(';');
    if (!line.empty() && !line.starts_with("--")) after_statement = line.ends_with(';');
    return holds_rows;
  }));
}

Schema schema_from(const Options& options) {
  Schema schema;
  for (const std::string& path : options.input.schemas) {
    refuse_to_overwrite(path, options.output.path);
    Schema more = schema_in(path, options.input.encoding_of(path));
    if (more.tables.empty() && more.triggers.empty()) {
      throw InputError(
          fmt::format("{}: it has no CREATE TABLE; pass the output of mysqldump --no-data",
                      io::display_name(path)));
    }
    schema.define(std::move(more));
  }
  return schema;
}

void refuse_to_overwrite(const std::string& input, const std::string& output) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(input, ignored) &&
      std::filesystem::equivalent(input, output, ignored))
    throw InputError(
        fmt::format("{}: it is an input, and -o would write over it; name another file", input));
}

}  // namespace unknot::app
