#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/lint.hpp"
#include "sql/catalog.hpp"

namespace unknot::remedy {

struct Sources {
  sql::Catalog catalog{};
  std::vector<std::string> rows{};  ///< The user's INSERT statements.
  ServerFacts server{};
  std::optional<int>
      fillers{};  ///< How many rows to add to those that matter, if not enough for an optimiser.
};

/// One way in which a deadlock may have come about. Most are never tried, so it is built on demand.
struct Candidate {
  std::function<Scenario()> build{};
  std::size_t history = 0;  ///< The same for those that have the same statements,
  std::size_t setting = 0;  ///< and for those that have the same kind of rows, at the same level.
  bool fits_report = true;  ///< Nothing in the inputs speaks against its statements.
};

struct Candidates {
  std::vector<Candidate> all{};  ///< The likeliest is first.
  Remarks missing{};             ///< What would make more, or better ones, possible.
};

Candidates only_candidate(Scenario scenario);

/// Scenarios that may reproduce `deadlock`. A side whose statements are logged runs those; for any
/// other, each kind of statement that can have left its lock is tried.
Candidates build_scenarios(const Deadlock& deadlock, const Sources& sources);

/// The witnesses of `finding`, made to run at once and on the same rows.
Candidates build_scenarios(const Finding& finding, const Sources& sources);

/// The same for advice, which can do with less. It has no actors if there is too little even for
/// that.
Scenario outline_scenario(const Finding& finding, const Sources& sources);

/// The other kinds in the log, with the keys of `scenario` in place of their own. Each actor is
/// named after its place in the log, and the rows can be added to those of `scenario`.
Scenario build_bystanders(const Deadlock& deadlock, const Scenario& scenario,
                          const Sources& sources);

/// A statement as a scenario has it: as any server reads it, and with its views merged, since a
/// test schema has only tables.
std::string as_replayed(const AppStatement& sent, const Sources& sources,
                        const std::string& database = {});

/// One transaction of `statements`, with the tables that they come to and rows for their keys.
/// Throws InputError if there is too little to go by.
Scenario build_scenario(const std::vector<std::string>& statements, const Sources& sources);

/// The INSERT statements of a dump; everything else in it is passed over.
std::vector<std::string> inserts_in(std::string_view dump);

}  // namespace unknot::remedy
