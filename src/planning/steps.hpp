#pragma once

// A draft, cut into steps of which each can ship without the later ones.

#include "planning/bench.hpp"

namespace unknot::planning {

using Kinds = std::vector<std::size_t>;

struct Instalment {
  Kinds kinds{};
  std::vector<std::pair<Knot, std::size_t>>
      knots_left{};  ///< After it and those before it, with their counts.
};

/// The most valuable is first. The kinds of one part ship together, and so do the parts of
/// which one alone would make things worse. With `has_indexes`, the first has no kinds.
std::vector<Instalment> instalments_of(const Draft& draft, std::vector<Kinds> parts,
                                       bool has_indexes, Bench& bench);

}  // namespace unknot::planning
