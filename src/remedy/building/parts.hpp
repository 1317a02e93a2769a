#pragma once

// The stages of building a scenario, one file each.

#include <stdexcept>

#include "locking/origins.hpp"
#include "remedy/building/builder.hpp"
#include "remedy/steps.hpp"

namespace unknot::remedy {

/// What the evidence lacks.
struct Missing : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Actors and schedule from the linked transactions. With `cut_down`, without the turns of a loop
/// that play no part.
void actors_from_logs(const Deadlock& deadlock, bool cut_down, Scenario& scenario);

/// Actors and schedule from the report: the waiting statements, and before each a statement that
/// would have taken the lock that it holds.
void actors_from_report(const Deadlock& deadlock, const locking::LockModel& model,
                        Scenario& scenario);

/// Logs hold no results, so replaying a literal would hide a lost update: a number that is written
/// after a read of its column becomes the value read plus 1.
void model_reads(Scenario& scenario);

/// The tables that the actors use, from the schema or else made up to fit their statements.
void add_tables(const Report& report, const Schema& schema, Scenario& scenario);

/// The rows that the report and the statements name, and others around them.
void add_rows(const Report& report, const std::vector<std::string>& given, Scenario& scenario);

/// A value that `column` accepts, for when any will do.
sql::Value any_value(const Column& column);

}  // namespace unknot::remedy
