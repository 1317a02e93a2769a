#include "app/inputs/schemas.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "app/inputs/migrations.hpp"
#include "app/settings.hpp"
#include "io/lines.hpp"
#include "io/stream.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"

namespace unknot::app {
namespace {

/// A full dump is mostly rows, which are passed over; but a trigger's INSERT can look like them.
class DumpRows {
 public:
  /// Is given each line, trimmed.
  bool is_row(std::string_view line) {
    if (lowered(line.substr(0, 10)) == "delimiter ") in_program_ = trim(line.substr(10)) != ";";
    const bool holds_rows =
        (after_statement_ && !in_program_ && !in_block_ && line.starts_with("INSERT INTO `") &&
         !contains(line, "CREATE TABLE")) ||
        (in_insert_ && line.starts_with('('));
    in_insert_ = holds_rows && !line.ends_with(';');
    if (!line.empty() && !line.starts_with("--")) after_statement_ = line.ends_with(';');
    // A migration's programs need no DELIMITER, and a dump has BEGIN in nothing else.
    const bool begins =
        line.size() >= 5 && equal_ignoring_case(line.substr(line.size() - 5), "begin");
    in_block_ |= begins && !in_program_ && !line.starts_with("--");
    return holds_rows;
  }

 private:
  bool in_insert_ = false;
  bool in_program_ = false;
  bool in_block_ = false;
  bool after_statement_ = true;
};

[[noreturn]] void refuse_as_schema(const std::string& path, const std::vector<Warning>& warnings) {
  throw InputError(fmt::format(
      "{}: it has no CREATE TABLE{}; pass the output of mysqldump --no-data, or a folder with all "
      "the migrations",
      io::display_name(path), warnings.empty() ? "" : " that could be followed"));
}

}  // namespace

SchemaFiles::SchemaFiles(const Options& options)
    : options_(options), reader_(server_facts_from(options.input).version) {}

bool SchemaFiles::apply(const std::string& path) {
  constexpr io::SizeLimit limit{16, "a schema", "pass the output of mysqldump --no-data"};
  DumpRows rows;
  Sections sections;
  std::size_t kept = 0;
  std::size_t left_out = 0;
  std::map<std::size_t, std::size_t> left_out_before{{0, 0}};  // By the number of a kept line.
  const auto passes_over = [&](std::string_view line) {
    const bool passes = sections.is_down(trim(line)) || rows.is_row(trim(line));
    if (passes) left_out_before[kept + 1] = ++left_out;
    kept += passes ? 0 : 1;
    return passes;
  };
  sql::SchemaReader::Outcome outcome =
      reader_.read(io::read_text(path, options_.input.encoding_of(path), limit, passes_over));
  for (Warning& warning : outcome.warnings) {
    warning.source.file = lasting_name(io::display_name(path));
    warning.source.line += std::prev(left_out_before.upper_bound(warning.source.line))->second;
    warnings.push_back(std::move(warning));
  }
  if (outcome.has_ddl) refuse_to_overwrite(path, options_.output.path);
  return outcome.has_ddl;
}

bool SchemaFiles::apply_folder(const std::string& folder) {
  const std::vector<std::string> files = sql_files_in(folder);
  for (const std::string& path : files) refuse_to_overwrite(path, options_.output.path);
  bool has_ddl = false;
  for (const std::string& path : in_order_of_application(files, folder)) has_ddl |= apply(path);
  return has_ddl;
}

Schema SchemaFiles::finish() {
  const std::vector<std::string>& paths = options_.input.schemas;
  for (const std::string& path : paths) {
    refuse_to_overwrite(path, options_.output.path);
    const std::size_t earlier = warnings.size();
    std::error_code ignored;
    const bool has_ddl =
        std::filesystem::is_directory(path, ignored) ? apply_folder(path) : apply(path);
    if (!has_ddl && warnings.size() == earlier) refuse_as_schema(path, {});
  }
  Schema schema = std::move(reader_).schema();
  if (!paths.empty() && schema.tables.empty() && schema.triggers.empty() && schema.views.empty() &&
      schema.routines.empty())
    refuse_as_schema(paths[0], warnings);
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
