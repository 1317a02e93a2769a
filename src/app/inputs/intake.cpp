#include "app/inputs/intake.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <set>
#include <utility>

#include "app/inputs/migrations.hpp"
#include "app/inputs/schemas.hpp"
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

/// Finds the files that the arguments name. One that is named twice is read once: its transactions
/// would otherwise all be ambiguous.
class Expander {
 public:
  void add_argument(const std::string& argument) {
    std::error_code ignored;
    const std::size_t first = paths.size();
    if (!fs::is_directory(argument, ignored)) {
      add_file({argument, true});
      return append(scripts, scripts_from(first));
    }
    add_folder(argument);
    append(scripts, in_order_of_application(scripts_from(first), argument));
    if (fs::is_empty(argument, ignored))
      throw InputError(fmt::format("{}: the folder has no files", argument));
  }

  std::vector<InputPath> paths;
  std::vector<std::string>
      scripts;  ///< Those named *.sql, as a tool for migrations would take them.
  std::vector<Warning> skipped;
  bool has_broken_link = false;

 private:
  [[nodiscard]] std::vector<std::string> scripts_from(std::size_t first) const {
    std::vector<std::string> names;
    for (const InputPath& path : std::span(paths).subspan(first)) {
      if (path.name.ends_with(".sql")) names.push_back(path.name);
    }
    return names;
  }

  void add_file(const InputPath& path) {
    std::error_code ignored;
    const bool is_file = fs::is_regular_file(path.name, ignored);
    if (seen_.insert(is_file ? fs::canonical(path.name, ignored) : fs::path(path.name)).second)
      paths.push_back(path);
  }

  void add_folder(const fs::path& folder) {
    std::error_code error;
    if (!folders_.insert(fs::canonical(folder, error)).second) return;  // A link may lead back.
    std::set<fs::path> entries;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error))
      entries.insert(entry->path());
    if (error)
      throw InputError(fmt::format("{}: cannot list it: {}", folder.string(), error.message()));
    for (const fs::path& entry : entries) add_entry(entry);
  }

  void add_entry(const fs::path& entry) {
    std::error_code ignored;
    const fs::file_status status = fs::status(entry, ignored);
    if (entry.filename().string().starts_with('.'))
      return skip(entry, "it is hidden; name it to have it read");
    if (fs::is_directory(status)) return add_folder(entry);
    if (fs::is_regular_file(status)) return add_file({entry.string(), false});
    has_broken_link |= !fs::exists(status);
    skip(entry, fs::exists(status) ? "it is not a regular file"
                                   : "it is a link to nothing that can be read; copy with cp -L");
  }

  void skip(const fs::path& entry, std::string_view reason) {
    skipped.push_back(
        {"skipped_file", fmt::format("skipped: {}", reason), {lasting_name(entry.string())}});
  }

  std::set<fs::path> seen_;
  std::set<fs::path> folders_;
};

/// Only for a regular file: a pipe cannot be read twice.
bool holds_scenario(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) &&
         remedy::is_scenario(
             replace_all(io::as_utf8(io::open_file(path), "", path)->peek(4096), "\uFEFF", ""));
}

/// A report may be saved as .sql too, with its tables beside it.
bool starts_like_a_log(const std::string& path, const InputOptions& options,
                       const parsers::Rules& rules) {
  const std::string head(
      io::open_text(path, options.encoding_of(path))->peek(std::size_t{256} * 1024));
  return parsers::read_string(head, path, rules).content == parsers::Content::useful;
}

void check_encodings(const Options& options, const std::vector<InputPath>& paths) {
  std::vector<std::string> files = options.input.schemas;
  append(files, options.lab.data);
  files.push_back(options.input.p6spy_format);
  for (const InputPath& path : paths) files.push_back(path.name);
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
    : options(all_options.input),
      rules(rules_from(options)),
      locator(options.sources, all_options.output.redact),
      output_(all_options.output) {
  for (const std::string& root : options.sources) {
    if (std::error_code ignored; !std::filesystem::is_directory(root, ignored))
      throw InputError(fmt::format("--source: {} is not a folder", root));
  }
  for (const auto* named : {&options.paths, &options.log_formats}) {
    for (const std::string& path : *named) refuse_to_overwrite(path, output_.path);
  }
  const bool from_stdin = options.paths.empty() && reads_stdin;
  Expander expander;
  for (const std::string& argument : from_stdin ? std::vector<std::string>{"-"} : options.paths)
    expander.add_argument(argument);
  const std::vector<InputPath>& paths = expander.paths;
  if (paths.empty() && !expander.skipped.empty())
    first_problem_ =
        fmt::format("{}: {}", expander.skipped[0].source.file, expander.skipped[0].text);
  incomplete = expander.has_broken_link;
  warn(std::move(expander.skipped));
  check_encodings(all_options, paths);
  std::set<std::string> ddl;
  for (const InputPath& path : paths) {
    if (holds_scenario(path.name)) {
      scenarios.push_back(remedy::read_scenario(
          io::read_text(path.name, options.encoding_of(path.name)), path.name));
    } else {
      logs.push_back(path);
      if (path.name.ends_with(".sql") && !starts_like_a_log(path.name, options, rules))
        ddl.insert(path.name);
    }
  }
  SchemaFiles schema_files(all_options);
  for (const std::string& script : expander.scripts) {
    if (ddl.contains(script) && !schema_files.apply(script)) ddl.erase(script);
  }
  std::erase_if(logs, [&](const InputPath& path) { return ddl.contains(path.name); });
  catalog = sql::Catalog(schema_files.finish());
  schema_warnings = std::move(schema_files.warnings);
  warn(schema_warnings);
}

bool Intake::judge(const InputPath& path, const parsers::InputVerdict& verdict) {
  using enum parsers::Content;
  if (verdict.content == useful) {
    refuse_to_overwrite(path.name, output_.path);
    if (!verdict.only_views)
      only_statements = verdict.only_statements && (only_statements || only_views || files.empty());
    only_views = verdict.only_views && (only_views || files.empty());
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
  const bool may_be_quiet = verdict.content == idle_application && options.allow_empty;
  has_empty_log_ |= may_be_quiet;
  if (first_problem_.empty() && !may_be_quiet) first_problem_ = refusal;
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
  for (const InputPath& path : logs) all.push_back(lasting_name(io::display_name(path.name)));
  return all;
}

ServerFacts Intake::server() const {
  constexpr std::string_view label = ", Version: ";
  ServerFacts facts = server_facts_from(options);
  for (const InputPath& path : logs) {
    if (std::error_code ignored; facts.version || !fs::is_regular_file(path.name, ignored))
      continue;
    const auto stream = io::open_text(path.name, options.encoding_of(path.name));
    std::string_view start = stream->peek(1024);
    const std::string_view line = io::take_line(start);
    if (!line.ends_with("started with:") || !contains(line, label)) continue;
    const std::string_view version = line.substr(line.find(label) + label.size());
    facts.version = parse_server_version(version.substr(0, version.find(' ')));
  }
  return facts;
}

std::uint64_t Intake::known_bytes() const {
  std::uint64_t bytes = 0;
  for (const InputPath& path : logs) {
    std::error_code error;
    const std::uint64_t size = fs::file_size(path.name, error);
    bytes += error ? 0 : size;
  }
  return bytes;
}

}  // namespace unknot::app
