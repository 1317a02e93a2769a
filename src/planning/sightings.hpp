#pragma once

// The deadlocks that were logged, in terms of the kinds of a mix.

#include "model/analysis.hpp"
#include "planning/judge.hpp"

namespace unknot::planning {

struct Sighting {
  struct Party {
    std::vector<std::size_t> kinds{};  ///< Those that have its waiting statement.
    const Table* table = nullptr;

    [[nodiscard]] bool is(const Waiter& waiter) const {
      return waiter.table == table && has(kinds, waiter.kind);
    }
  };

  const Group* group = nullptr;
  std::vector<Party> parties{};

  /// Whether two of its parties are in `knot`.
  [[nodiscard]] bool resembles(const Knot& knot) const;
  [[nodiscard]] bool involves(std::size_t kind) const;
};

/// Its verb and table. That serves for one that is cut short, or has a list of another length.
std::string outline_of(const sql::Statement& statement);

std::vector<Sighting> sightings_in(const Analysis& analysis, const Mix& mix);

}  // namespace unknot::planning
