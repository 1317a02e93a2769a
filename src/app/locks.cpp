#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "app/commands.hpp"
#include "app/console.hpp"
#include "app/inputs/schemas.hpp"
#include "app/settings.hpp"
#include "app/taken_locks.hpp"
#include "io/lines.hpp"
#include "io/output.hpp"
#include "io/stream.hpp"
#include "lab/interrupt.hpp"
#include "locking/listing.hpp"
#include "model/errors.hpp"
#include "remedy/building/builder.hpp"

namespace unknot::app {
namespace {

struct SqlInput {
  std::string text;
  std::string_view name;
};

/// The argument is SQL, unless it is "-" or names a file.
SqlInput script_from(const Options& options) {
  constexpr io::SizeLimit limit{1, "the SQL for `locks`", "a whole log is for `unknot lint`"};
  const std::string path = options.sql.empty() ? "-" : options.sql;
  if (std::error_code ignored; path != "-" && !std::filesystem::exists(path, ignored)) {
    if (path.ends_with(".sql")) throw InputError(fmt::format("{}: there is no such file", path));
    return {options.sql, "argument"};
  }
  refuse_to_overwrite(path, options.output.path);
  return {io::read_text(path, options.input.encoding_of(path), limit),
          lasting_name(io::display_name(path))};
}

void refuse_if_unreadable(const LockListing& listing, std::string_view name) {
  if (listing.statements.empty())
    throw InputError(
        fmt::format("{}: it has no statement; pass one, as in unknot locks 'DELETE FROM t "
                    "WHERE id = 1' --schema schema.sql",
                    name));
  if (std::ranges::any_of(listing.statements,
                          [](const StatementLocks& entry) { return entry.locks.has_value(); }))
    return;
  const Warning& first = listing.warnings.front();
  throw InputError(
      fmt::format("{}: {}; pass whole statements, and a --schema that has what they call",
                  to_string(first.source), first.text));
}

void load(lab::LockProbe& probe, const remedy::Sources& sources, LockListing& listing) {
  std::vector<std::string> statements;
  for (const StatementLocks& entry : listing.statements) {
    if (!entry.to_run.empty()) statements.push_back(entry.to_run);
  }
  const Scenario scenario = remedy::build_scenario(statements, sources);
  listing.assumptions = texts_of(scenario.assumptions);
  try {
    probe.load(scenario);
  } catch (const lab::Unrunnable& error) {
    throw InputError(fmt::format("--confirm: {}", error.what()));
  }
}

void confirm(lab::LockProbe& probe, const remedy::Sources& sources, LockListing& listing) {
  load(probe, sources, listing);
  listing.server = name_of(probe.version());
  LockRecorder recorder(probe, sources.catalog);
  bool open = false;
  for (StatementLocks& entry : listing.statements) {
    open &= !entry.ends_transaction;
    if (entry.to_run.empty() || !entry.locks) continue;
    if (!std::exchange(open, true)) recorder.begin(entry.isolation);
    entry.run = recorder.run(entry.to_run, *entry.locks);
  }
  if (recorder.missed_some()) {
    listing.warnings.push_back(
        {"past_limit",
         "this server lists only ten locks of a transaction, so some that were "
         "taken are not shown; MySQL 8 lists all (--mysqld)"});
  }
}

}  // namespace

bool locks(const Options& options) {
  const reports::Format& format = format_named(options.output.format);
  if (!options.confirm && (!options.lab.mysqld.empty() || !options.lab.data.empty()))
    throw InputError("--mysqld and --data are of use only with --confirm");
  SchemaFiles schema_files(options);
  remedy::Sources sources{sql::Catalog(schema_files.finish()), rows_from(options),
                          server_facts_from(options.input)};
  const SqlInput script = script_from(options);
  const auto list = [&] {
    return locking::list_locks(script.text, script.name, sources.catalog, sources.server);
  };
  LockListing listing = list();
  refuse_if_unreadable(listing, script.name);
  if (options.confirm) {
    lab::defer_interrupts();
    lab::LockProbe probe(options.lab.mysqld);
    if (!sources.server.version) {
      sources.server.version = probe.version();
      listing = list();
    }
    confirm(probe, sources, listing);
  }
  listing.warnings.insert(listing.warnings.begin(), schema_files.warnings.begin(),
                          schema_files.warnings.end());
  tell_warnings(listing.warnings);
  io::write_output(options.output.path, format.locks(listing, style_for(options)));
  return true;
}

}  // namespace unknot::app
