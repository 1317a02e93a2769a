#include "workload/folding.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace unknot::workload {
namespace {

constexpr std::size_t longest_turn = 100;

/// What is left of `rest` once each run of equal turns of `size` statements is one turn.
std::vector<std::size_t> fold_turns(std::span<const std::size_t> rest, std::size_t size,
                                    const std::vector<std::uint64_t>& shapes,
                                    std::vector<std::size_t>& stands_for) {
  const auto shape_of = [&](std::size_t statement) { return shapes[statement]; };
  std::vector<std::size_t> kept;
  while (!rest.empty()) {
    const auto turn = rest.first(std::min(size, rest.size()));
    std::size_t turns = 1;
    for (; (turns + 1) * size <= rest.size(); ++turns) {
      const auto next = rest.subspan(turns * size, size);
      if (!std::ranges::equal(turn, next, {}, shape_of, shape_of)) break;
      for (std::size_t i = 0; i < size; ++i) stands_for[next[i]] = turn[i];
    }
    kept.insert(kept.end(), turn.begin(), turns > 1 ? turn.end() : turn.begin() + 1);
    rest = rest.subspan(turns > 1 ? turns * size : 1);
  }
  return kept;
}

/// For each statement: itself, or one of an earlier turn. Short turns go first, so that an inner
/// loop is folded before the turns of an outer one are compared.
std::vector<std::size_t> repeats_in(const std::vector<std::uint64_t>& shapes) {
  std::vector<std::size_t> left(shapes.size());
  std::iota(left.begin(), left.end(), 0);
  std::vector<std::size_t> stands_for = left;
  for (std::size_t size = 1; size <= std::min(longest_turn, left.size() / 2); ++size)
    left = fold_turns(left, size, shapes, stands_for);
  return stands_for;
}

}  // namespace

Folding fold(const std::vector<std::uint64_t>& shapes) {
  const std::vector<std::size_t> stands_for = repeats_in(shapes);
  Folding folding;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    folding.positions.push_back(stands_for[i] == i ? folding.shapes.size()
                                                   : folding.positions[stands_for[i]]);
    if (stands_for[i] == i) folding.shapes.push_back(shapes[i]);
  }
  return folding;
}

}  // namespace unknot::workload
