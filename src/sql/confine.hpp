#pragma once

#include <stdexcept>

#include "sql/tree.hpp"

namespace unknot::sql {

/// Why a statement may not be replayed.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Rewrites an untrusted statement so that it can reach nothing but `tables` in the connection's
/// default database. Throws Refused for anything but plain DML that was read to its end.
///
/// The result is printed afresh from the tree, with no database in it and every name in backticks.
/// So the server cannot read it differently than we did, provided that sql_mode has neither
/// ANSI_QUOTES nor NO_BACKSLASH_ESCAPES.
std::string confine(std::string_view text, const std::vector<std::string>& tables);

/// A CREATE TRIGGER under the same terms. It does nothing in a session that has set `unless`.
std::string confine(const Trigger& trigger, const std::vector<std::string>& tables,
                    const std::string& unless = {});

/// An expression of a table's definition under the same terms; empty if it may not be run.
std::string confine_expression(std::string_view text);

}  // namespace unknot::sql
