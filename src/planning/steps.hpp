#pragma once

// A draft, cut into steps of which each can ship without the later ones.

#include "planning/bench.hpp"

namespace unknot::planning {

struct Instalment {
  std::vector<std::size_t> kinds{};
  std::vector<Knot> knots_left{};  ///< After it and those before it,
  std::size_t deadlocks_left = 0;       ///< and how many times they occur.
};

/// The most valuable is first. Kinds that have the same `label` ship together, and so do those of
/// which one alone would make things worse. With `has_indexes`, the first has no kinds.
std::vector<Instalment> instalments_of(const Draft& draft, const std::vector<std::string>& labels,
                                       bool has_indexes, Bench& bench);

}  // namespace unknot::planning
