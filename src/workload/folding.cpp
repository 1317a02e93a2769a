#include "workload/folding.hpp"

#include <numeric>

namespace unknot::workload {
namespace {

constexpr std::size_t longest_turn = 100;

/// By the numbers of the statements that were sent.
struct Repeat {
  std::size_t first;
  std::size_t last;
  std::size_t turns;
};

struct Repeats {
  std::vector<std::size_t> stands_for;  ///< For each statement: itself, or one of an earlier turn.
  std::vector<Repeat> found{};
};

/// What is left of `rest` once each run of equal turns of `size` statements is one turn.
std::vector<std::size_t> fold_turns(std::span<const std::size_t> rest, std::size_t size,
                                    const std::vector<std::uint64_t>& shapes, Repeats& repeats) {
  const auto shape_of = [&](std::size_t statement) { return shapes[statement]; };
  std::vector<std::size_t> kept;
  while (!rest.empty()) {
    const auto turn = rest.first(std::min(size, rest.size()));
    std::size_t turns = 1;
    for (; (turns + 1) * size <= rest.size(); ++turns) {
      const auto next = rest.subspan(turns * size, size);
      if (!std::ranges::equal(turn, next, {}, shape_of, shape_of)) break;
      for (std::size_t i = 0; i < size; ++i) repeats.stands_for[next[i]] = turn[i];
    }
    if (turns > 1) repeats.found.push_back({turn.front(), turn.back(), turns});
    kept.insert(kept.end(), turn.begin(), turns > 1 ? turn.end() : turn.begin() + 1);
    rest = rest.subspan(turns > 1 ? turns * size : 1);
  }
  return kept;
}

/// Short turns go first, so that an inner loop is folded before the turns of an outer one are
/// compared.
Repeats repeats_in(const std::vector<std::uint64_t>& shapes) {
  std::vector<std::size_t> left(shapes.size());
  std::iota(left.begin(), left.end(), 0);
  Repeats repeats{left};
  for (std::size_t size = 1; size <= std::min(longest_turn, left.size() / 2); ++size)
    left = fold_turns(left, size, shapes, repeats);
  return repeats;
}

}  // namespace

Folding fold(const std::vector<std::uint64_t>& shapes) {
  const auto [stands_for, repeats] = repeats_in(shapes);
  Folding folding;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    folding.positions.push_back(stands_for[i] == i ? folding.shapes.size()
                                                   : folding.positions[stands_for[i]]);
    if (stands_for[i] == i) folding.shapes.push_back(shapes[i]);
  }
  for (const auto& [first, last, turns] : repeats) {
    const std::size_t start = folding.positions[first];
    if (folding.positions[last] < start) continue;  // A longer turn has cut it in two.
    const Loop loop{start, folding.positions[last] + 1 - start, turns, turns};
    const auto same = std::ranges::find_if(folding.loops, [&](const Loop& other) {
      return other.first == loop.first && other.size == loop.size;
    });
    Loop& known = same != folding.loops.end() ? *same : folding.loops.emplace_back(loop);
    known.fewest_turns = std::min(known.fewest_turns, turns);
    known.most_turns = std::max(known.most_turns, turns);
  }
  return folding;
}

}  // namespace unknot::workload
