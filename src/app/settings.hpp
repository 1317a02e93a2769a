#pragma once

// From what the user typed to what the layers take. Each throws InputError.

#include "analysis/analyze.hpp"
#include "app/options.hpp"
#include "lab/lab.hpp"
#include "parsers/applog/format.hpp"

namespace unknot::app {

/// The user's rules, then the built-in ones.
parsers::Rules rules_from(const InputOptions& options);

ServerFacts server_facts_from(const InputOptions& options);

/// All but the schema and the redactor. `files` are the inputs, which --tz may name.
analysis::Settings analysis_options_from(const InputOptions& options,
                                         const std::vector<std::string_view>& files);

/// The fingerprints in the --baseline of `command`, if there is one.
std::optional<Baseline> baseline_from(const InputOptions& options, std::string_view command,
                                      const sql::Catalog& catalog = {});

/// Nothing, if no server is named: there is no default host or socket to fall back on.
std::optional<lab::MysqlAddress> mysql_from(const ServerOptions& options);

/// "db1:3306", for a report to show.
std::string name_of(const lab::MysqlAddress& address, redaction::Redactor* redactor);

lab::LabOptions lab_options_from(const Options& options);

/// The INSERT statements of --data.
std::vector<std::string> rows_from(const Options& options);

}  // namespace unknot::app
