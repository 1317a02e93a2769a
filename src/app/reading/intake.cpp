#include "app/reading/intake.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <set>
#include <utility>

#include "app/reading/schemas.hpp"
#include "app/settings.hpp"
#include "io/lines.hpp"
#include "io/stream.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/scenario_file.hpp"

namespace unknot::app {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_warnings_of_a_kind = 1000;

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
  std::set<fs::path> seen;
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    for (const Path& path : fs::is_directory(argument, ignored)
                                ? files_in(argument)
                                : std::vector<Path>{{argument, true}}) {
      const fs::path real = fs::is_regular_file(path.name, ignored)
                                ? fs::canonical(path.name, ignored)
                                : fs::path(path.name);
      if (seen.insert(real).second) paths.push_back(path);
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

/// A report may be saved as .sql too, with its tables beside it.
bool starts_like_a_log(const std::string& path, const InputOptions& options,
                       const parsers::Rules& rules) {
  const std::string head(
      io::open_text(path, options.encoding_of(path))->peek(std::size_t{256} * 1024));
  return parsers::read_string(head, path, rules).content == parsers::Content::useful;
}

void check_encodings(const Options& options, const std::vector<Path>& paths) {
  std::vector<std::string> files = options.input.schemas;
  append(files, options.lab.data);
  files.push_back(options.input.p6spy_format);
  for (const Path& path : paths) files.push_back(path.name);
  for (const std::string& argument : options.input.encodings) {
    const std::string wanted = argument.substr(0, argument.rfind('='));
    if (wanted != argument && std::ranges::none_of(files, [&](const std::string& file) {
          return names_file(wanted, file);
        }))
      throw InputError(fmt::format("--encoding: {} is not among the inputs", wanted));
  }
}

}  // namespace

Intake::Intake(const Options& all_options, bool reads_stdin)
    : options(all_options.input), rules(rules_from(options)), output_(all_options.output) {
  for (const auto* named : {&options.paths, &options.log_formats}) {
    for (const std::string& path : *named) refuse_to_overwrite(path, output_.path);
  }
  const bool from_stdin = options.paths.empty() && reads_stdin;
  const std::vector<Path> paths =
      expand(from_stdin ? std::vector<std::string>{"-"} : options.paths);
  check_encodings(all_options, paths);
  for (const Path& path : paths) {
    if (holds_scenario(path.name)) {
      scenarios.push_back(remedy::read_scenario(
          io::read_text(path.name, options.encoding_of(path.name)), path.name));
    } else if (!path.name.ends_with(".sql") || starts_like_a_log(path.name, options, rules) ||
               !try_schema(path.name)) {
      logs.push_back(path);
    }
  }
  schema.define(schema_from(all_options));
}

bool Intake::judge(const Path& path, const parsers::Verdict& verdict) {
  using enum parsers::Content;
  if (verdict.content == useful) {
    refuse_to_overwrite(path.name, output_.path);
    only_statements = verdict.only_statements && (only_statements || files.empty());
    files.push_back(verdict.name);
    incomplete |= verdict.incomplete;
    has_server_output |= verdict.from_server;
    return true;
  }
  if (verdict.content == empty && options.allow_empty) {
    has_empty_log_ = true;
    return false;
  }
  const Warning problem{.text = verdict.problem, .quote = output_.redact ? "" : verdict.quote};
  const std::string refusal = fmt::format("{}: {}", verdict.name, problem.message());
  if (path.named && verdict.content != idle_application) throw InputError(refusal);
  warn({{"skipped_file", "skipped: " + verdict.problem, {verdict.name}, verdict.quote}});
  if (first_problem_.empty()) first_problem_ = refusal;
  return false;
}

void Intake::warn(std::vector<Warning> more) {
  for (Warning& warning : more) {
    if (warnings_by_code_[warning.code]++ < max_warnings_of_a_kind)
      warnings_.push_back(std::move(warning));
  }
}

std::vector<Warning> Intake::conclude() {
  if (files.empty() && scenarios.empty() && (!has_empty_log_ || !first_problem_.empty())) {
    throw InputError(
        first_problem_.empty()
            ? "there is a schema but no log; pass an InnoDB report or an application log too"
            : first_problem_);
  }
  for (const auto& [code, count] : warnings_by_code_) {
    if (count > max_warnings_of_a_kind)
      warnings_.push_back({code, fmt::format("{} more of the kind {} are not listed",
                                             count - max_warnings_of_a_kind, code)});
  }
  return std::move(warnings_);
}

std::vector<std::string_view> Intake::names() const {
  std::vector<std::string_view> all;
  all.reserve(logs.size());
  for (const Path& path : logs) all.push_back(intern(io::display_name(path.name)));
  return all;
}

std::uint64_t Intake::known_bytes() const {
  std::uint64_t bytes = 0;
  for (const Path& path : logs) {
    std::error_code error;
    const std::uint64_t size = fs::file_size(path.name, error);
    bytes += error ? 0 : size;
  }
  return bytes;
}

bool Intake::try_schema(const std::string& path) {
  Schema more = schema_in(path, options.encoding_of(path));
  const bool found = !more.tables.empty() || !more.triggers.empty();
  schema.define(std::move(more));
  return found;
}

}  // namespace unknot::app
