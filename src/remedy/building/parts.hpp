#pragma once

// The stages of building a scenario, one file each.

#include <stdexcept>

#include "locking/origins.hpp"
#include "remedy/building/builder.hpp"
#include "remedy/steps.hpp"

namespace unknot::remedy {

/// What the evidence lacks.
struct Missing : std::runtime_error {
  explicit Missing(Remark what) : std::runtime_error(what.words()), remark(std::move(what)) {}
  Remark remark;
};

/// A lock of the report's, and the step that is to come to its record.
struct Aim {
  std::string step{};
  const Lock* lock = nullptr;
  bool waits = false;  ///< For this lock or, if it takes this one, for another.
  bool takes = false;
};

/// What a report leaves open about the rows.
struct RowChoice {
  enum class Keys { likely, present, absent };  ///< Those that the statements look for or insert.

  Keys keys = Keys::likely;
  int fillers = 60;  ///< On a handful of rows the optimiser scans instead of using an index.
  /// What can be one row is, and a row belongs to the parent that the statements name.
  bool related = false;
  /// A range ends before a row of its own, and what is searched for has the values of the dump.
  bool lifelike = false;
  /// Fillers that a waiting statement matches have the optimiser scan. They are like the row that
  /// it waits for, or like what it searches for if that is another.
  enum class Crowd { none, like_the_awaited, like_the_sought };
  Crowd crowd = Crowd::none;
  /// An ORM saves a row by writing all its columns, and no log shows which of those changed.
  enum class Unchanged { keys, none, all_indexed };
  Unchanged unchanged = Unchanged::keys;
  bool takers_meet_duplicates = false;  ///< An INSERT that took a lock has its key there already.
};

/// Logs hold no results, so replaying a literal would hide a lost update: a number that is written
/// after a read of its column becomes the value read plus 1, if the statements show that the column
/// counts, or if it is one of `counters`.
void model_reads(Scenario& scenario, const std::vector<std::string>& counters = {});

/// Why `step` may not be sent; empty if it may.
std::string refusal_of(const ParsedStep& step, const sql::Catalog& catalog);

/// Gives the actors of a finding the logged reads from which they may have their keys.
void add_sources_of_keys(const Finding& finding, Scenario& scenario);

/// A remedy that marks keys as done can lose the second mention of one, so there has to be one.
void name_a_key_twice(Scenario& scenario);

/// `schema`, with a table made up for each that `statements` or `report` have and it lacks.
sql::Catalog completed_schema(const sql::Catalog& catalog, const Report& report,
                              const Steps& statements, Pattern pattern);

/// The tables and triggers that the actors come to. `given` tells those that are not made up.
void add_tables(const sql::Catalog& catalog, const sql::Catalog& given, const std::string& database,
                Scenario& scenario);

/// The same, where there is no report.
void add_tables(const sql::Catalog& given, Scenario& scenario);

/// The user's rows, or else those that the report dumps and the statements match, and others around
/// them.
void add_rows(const Report& report, const std::vector<Aim>& aims, RowChoice choice,
              const std::vector<std::string>& given, Scenario& scenario);

}  // namespace unknot::remedy
