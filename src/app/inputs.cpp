#include "app/inputs.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "app/settings.hpp"
#include "io/lines.hpp"
#include "io/stream.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "parsers/input.hpp"
#include "remedy/catalogue.hpp"
#include "remedy/scenario_file.hpp"
#include "sql/ddl.hpp"

namespace unknot::app {
namespace {

namespace fs = std::filesystem;

struct Path {
  std::string name;
  bool named;  ///< By the user, rather than found in a folder.
};

std::vector<Path> files_in(const std::string& folder) {
  std::vector<Path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::error_code ignored; entry->is_regular_file(ignored)) {
      files.push_back({entry->path().string(), false});
    }
  }
  if (error) throw InputError(fmt::format("{}: cannot list it: {}", folder, error.message()));
  if (files.empty()) throw InputError(fmt::format("{}: the folder has no files", folder));
  std::ranges::sort(files, {}, &Path::name);
  return files;
}

/// A file that is named twice is read once: its transactions would otherwise all be ambiguous.
std::vector<Path> expand(const std::vector<std::string>& arguments) {
  std::vector<Path> paths;
  std::vector<fs::path> seen;
  for (const std::string& argument :
       arguments.empty() ? std::vector<std::string>{"-"} : arguments) {
    std::error_code ignored;
    for (const Path& path : fs::is_directory(argument, ignored)
                                ? files_in(argument)
                                : std::vector<Path>{{argument, true}}) {
      const fs::path real = fs::is_regular_file(path.name, ignored)
                                ? fs::canonical(path.name, ignored)
                                : fs::path(path.name);
      if (!has(seen, real)) paths.push_back(path);
      add_once(seen, real);
    }
  }
  return paths;
}

/// Only for a regular file: a pipe cannot be read twice.
bool holds_scenario(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) &&
         remedy::is_scenario(
             replace_all(io::as_utf8(io::open_file(path), "")->peek(4096), "\uFEFF", ""));
}

class Collector {
 public:
  explicit Collector(const InputOptions& options)
      : options_(options), rules_(rules_from(options)) {}

  void read_schema(const std::string& path) {
    if (!try_schema(path))
      throw InputError(
          fmt::format("{}: it has no CREATE TABLE; pass the output of mysqldump --no-data",
                      io::display_name(path)));
  }

  void read(const Path& path) {
    if (holds_scenario(path.name)) {
      inputs_.scenarios.push_back(
          remedy::read_scenario(io::read_text(path.name, options_.encoding), path.name));
      return;
    }
    parsers::Input input = parsers::read_file(path.name, options_.encoding, rules_);
    if (input.content == parsers::Content::useful) {
      take(std::move(input));
    } else if (path.name.ends_with(".sql") && try_schema(path.name)) {
      return;
    } else if (path.named && input.content != parsers::Content::idle_application) {
      throw InputError(fmt::format("{}: {}", input.name, input.problem));
    } else {
      warnings_.push_back({"skipped_file", "skipped: " + input.problem, {input.name}});
      if (first_problem_.empty()) first_problem_ = fmt::format("{}: {}", input.name, input.problem);
    }
  }

  Inputs finish(const analysis::Filter& filter, bool tell_all) {
    if (files_.empty() && inputs_.scenarios.empty()) {
      throw InputError(
          first_problem_.empty()
              ? "there is a schema but no log; pass an InnoDB report or an application log too"
              : first_problem_);
    }
    Analysis& analysis = inputs_.analysis =
        analysis::analyze(std::move(reports_), std::move(logs_),
                          {.schema = inputs_.schema,
                           .zone_of = zones_from(options_, files_),
                           .max_skew = max_skew_from(options_),
                           .filter = filter,
                           .tell_all = tell_all});
    analysis.inputs = files_;
    analysis.incomplete = incomplete_;
    analysis.has_server_output = has_server_output_;
    analysis.warnings.insert(analysis.warnings.begin(), warnings_.begin(), warnings_.end());
    for (Group& group : analysis.groups)
      group.remedies = remedy::advise(analysis.deadlocks[group.example]);
    return std::move(inputs_);
  }

 private:
  bool try_schema(const std::string& path) {
    const std::vector<Table> tables = sql::parse_tables(io::read_text(path, options_.encoding));
    for (const Table& table : tables) {
      std::erase_if(inputs_.schema.tables, [&](const Table& earlier) {
        return earlier.name == table.name && earlier.schema == table.schema;
      });
      inputs_.schema.tables.push_back(table);
    }
    return !tables.empty();
  }

  void take(parsers::Input input) {
    files_.push_back(input.name);
    incomplete_ |= input.incomplete;
    has_server_output_ |= input.from_server;
    std::ranges::move(input.reports, std::back_inserter(reports_));
    std::ranges::move(input.logs, std::back_inserter(logs_));
    std::ranges::move(input.warnings, std::back_inserter(warnings_));
  }

  const InputOptions& options_;
  parsers::Rules rules_;
  Inputs inputs_;
  std::vector<std::string_view> files_;
  std::vector<Report> reports_;
  std::vector<AppLog> logs_;
  std::vector<Warning> warnings_;
  std::string first_problem_;
  bool incomplete_ = false;
  bool has_server_output_ = false;
};

}  // namespace

Inputs read_inputs(const InputOptions& options, bool tell_all) {
  const analysis::Filter filter = filter_from(options);
  Collector collector(options);
  for (const Path& path : expand(options.paths)) collector.read(path);
  for (const std::string& path : options.schemas) collector.read_schema(path);
  return collector.finish(filter, tell_all);
}

}  // namespace unknot::app
