#pragma once

// Values for the columns that nothing in the evidence decides.

#include <map>
#include <set>

#include "locking/ranges.hpp"
#include "remedy/steps.hpp"

namespace unknot::remedy {

/// A value that `column` accepts, for when any will do.
sql::Value any_value(const Column& column);

/// `value` if it is within `bound`, or if that cannot be told; otherwise one that is.
sql::Value within(const sql::Value& value, const locking::Comparison& bound, const Column& column);

/// A value just after all that are within `bound`; nothing if it has no upper end.
std::optional<sql::Value> just_above(const locking::Comparison& bound, const Column& column);

/// Gives numbers to the columns of `condition` that `row` lacks, so that it holds, if some do.
void satisfy(const sql::Expression& condition, const Table& table, sql::Row& row);

/// Rows are numbered from 1 in each table. Up to `first_filler` they are those that matter.
class ValueMaker {
 public:
  static constexpr int first_filler = 21;

  ValueMaker(const sql::Catalog& catalog, const Steps& steps, int fillers);

  [[nodiscard]] int fillers() const { return fillers_; }

  /// The made-up values keep clear of these, and so split none of the gaps between them.
  void note(const Table& table, const sql::Row& row);
  /// None is to sort above those that were noted.
  void keep_top_free(const Table& table) { top_free_.insert(&table); }

  /// None is to sort below them in that column.
  void keep_bottom_free(const Table& table, const Column& column) {
    bottom_free_.emplace(&table, &column);
  }

  /// Different in each row. That of a foreign key is the key of one of the parent's fillers.
  [[nodiscard]] sql::Value distinct(const Table& table, const Column& column, int serial) const;

  /// With a value for each column that is indexed, counted in or required.
  [[nodiscard]] sql::Row completed(const Table& table, sql::Row row, int serial) const;

 private:
  using Place = std::pair<const Table*, const Column*>;

  /// The column that it refers to in the end; itself, if it is no foreign key.
  [[nodiscard]] Place root_of(Place place) const;
  [[nodiscard]] sql::Value distinct_number(Place place, int serial) const;
  [[nodiscard]] bool is_assigned(const Table& table, const Column& column) const;

  [[nodiscard]] bool is_set_to(const Column& column, const sql::Value& value) const;

  const sql::Catalog& catalog_;
  int fillers_;
  std::map<Place, std::set<long double>> noted_;
  std::set<std::pair<std::string, std::string>> assigned_;  ///< Tables and columns, in lower case.
  std::map<std::string, std::vector<sql::Value>> new_values_;  ///< By column.
  std::set<const Table*> top_free_;
  std::set<Place> bottom_free_;
};

}  // namespace unknot::remedy
