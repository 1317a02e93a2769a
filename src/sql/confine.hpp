#pragma once

#include <stdexcept>

#include "model/scenario.hpp"
#include "sql/tree.hpp"

namespace unknot::sql {

/// Why a statement may not be replayed.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What a test schema has.
struct Confines {
  std::vector<std::string> tables{};
  std::vector<std::string> routines{};
};

Confines confines_of(const Scenario& scenario);

/// The temporary table that any CREATE TABLE ... SELECT fills instead of its own.
inline constexpr std::string_view scratch_table = "unknot_scratch";

/// The name of a routine in a test schema. Under its own, a call could reach a function of the
/// server's.
std::string confined_name(std::string_view routine);

/// Rewrites an untrusted statement so that it can reach nothing but `confines` in the connection's
/// default database. Throws Refused for anything but plain DML that was read to its end.
///
/// The result is printed afresh from the tree, with no database in it and every name in backticks.
/// So the server cannot read it differently than we did, provided that sql_mode has neither
/// ANSI_QUOTES nor NO_BACKSLASH_ESCAPES.
std::string confine(std::string_view text, const Confines& confines);

/// A CREATE TRIGGER under the same terms. It does nothing in a session that has set `unless`.
std::string confine(const Trigger& trigger, const Confines& confines,
                    const std::string& unless = {});

/// A CREATE FUNCTION or CREATE PROCEDURE under the same terms.
std::string confine(const Routine& routine, const Confines& confines);

/// The same with nothing confined, for a file.
std::string create_routine(const Routine& routine);

/// An expression of a table's definition under the same terms; empty if it may not be run.
std::string confine_expression(std::string_view text);

}  // namespace unknot::sql
