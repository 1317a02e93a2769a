#pragma once

// The choice of index. The optimiser goes by statistics, which a schema lacks; so this goes by the
// usual ones, and keeps every path that others would favour.

#include "locking/plan.hpp"

namespace unknot::locking {

struct IndexSearch {
  const Index* index = nullptr;  ///< Null for the hidden one of a table with no primary key.
  Search search = Search::scan;
  KeyRanges ranges = every_key;
};

struct Path {
  std::vector<IndexSearch> searches{};  ///< Several for an OR, which may take several indexes.
  double rows = 0;                      ///< A guess, for a table of a thousand.
  bool ordered = false;                 ///< It meets the rows in the order that is asked for.
  Likelihood likelihood = Likelihood::expected;
  bool reordered = false;  ///< It is the path if the tables are joined in another order.
};

/// What a query asks of one table.
struct Wanted {
  KeyRanges filter = every_key;
  std::vector<std::string> order{};  ///< The columns of its ORDER BY.
  bool limited = false;
  std::optional<std::vector<std::string>> columns{};  ///< Those that it reads, unless that is all.
  std::optional<std::vector<std::string>> only{};     ///< Indexes, by a hint.
  std::vector<std::string> never{};
};

/// Real statistics can favour a path that is guessed to read this many times the rows of the best.
constexpr double rival_factor = 8;

/// The expected one is first.
std::vector<Path> paths_for(const Table& table, const Wanted& wanted);

/// Whether the entries of `index` hold all that is wanted, so that the row need not be read.
bool is_covering(const Table& table, const Index& index, const Wanted& wanted);

}  // namespace unknot::locking
