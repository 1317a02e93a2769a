#include "planning/steps.hpp"

#include <cmath>

namespace unknot::planning {
namespace {

Amendment amendment_for(const Kinds& kinds, const Draft& goal) {
  Amendment amendment;
  for (const std::size_t kind : kinds) amendment.emplace_back(kind, goal.choices[kind]);
  return amendment;
}

Instalment instalment_of(Kinds kinds, const Draft& reached) {
  std::ranges::sort(kinds);
  return {std::move(kinds), reached.knots()};
}

class Cutter {
 public:
  Cutter(const Draft& goal, Bench& bench)
      : goal_(goal),
        bench_(bench),
        reached_(bench.draft_of(goal.order, std::vector<Choice>(goal.choices.size()))) {}

  [[nodiscard]] const Draft& reached() const { return reached_; }

  /// Ships the best of `parts`, and returns its kinds; nothing if each would make things worse.
  /// If it `is_hasty`, it takes the first that is a gain.
  std::optional<Kinds> ship_one(std::vector<std::pair<double, Kinds>>& parts, bool is_hasty) {
    std::optional<Patch> best;
    auto chosen = parts.end();
    for (auto part = parts.begin(); part != parts.end() && !(best && is_hasty); ++part) {
      std::optional<Patch> patch =
          bench_.patch_for(reached_, amendment_for(part->second, goal_), HUGE_VAL);
      part->first = patch ? reached_.totals.deadlocks - patch->totals.deadlocks : -HUGE_VAL;
      if (!patch || !is_a_gain(*patch) ||
          (best && best->totals.deadlocks <= patch->totals.deadlocks))
        continue;
      best = std::move(patch);
      chosen = part;
    }
    if (!best) return std::nullopt;
    std::move(*best).apply_to(reached_);
    Kinds kinds = std::move(chosen->second);
    parts.erase(chosen);
    std::ranges::stable_sort(parts, std::greater(), &std::pair<double, Kinds>::first);
    return kinds;
  }

 private:
  /// By more than chance, in the rounds that it bears on.
  [[nodiscard]] bool is_a_gain(const Patch& patch) const {
    double before = 0;
    for (const auto& [round, outcome] : patch.outcomes) before += reached_.outcomes[round].weight;
    return reached_.totals.deadlocks - patch.totals.deadlocks >= std::sqrt(before);
  }

  const Draft& goal_;
  Bench& bench_;
  Draft reached_;
};

}  // namespace

std::vector<Instalment> instalments_of(const Draft& draft, std::vector<Kinds> parts,
                                       bool has_indexes, Bench& bench) {
  std::vector<std::pair<double, Kinds>> by_gain;
  by_gain.reserve(parts.size());
  for (Kinds& kinds : parts) by_gain.emplace_back(0, std::move(kinds));
  Cutter cutter(draft, bench);
  std::vector<Instalment> all;
  if (has_indexes) all.push_back(instalment_of({}, cutter.reached()));
  for (bool is_hasty = false; by_gain.size() > 1; is_hasty = bench.is_large()) {
    std::optional<Kinds> kinds = cutter.ship_one(by_gain, is_hasty);
    if (!kinds) break;
    all.push_back(instalment_of(std::move(*kinds), cutter.reached()));
  }
  Kinds rest;
  for (auto& [gain, kinds] : by_gain) append(rest, std::move(kinds));
  if (!rest.empty()) all.push_back(instalment_of(std::move(rest), draft));
  return all;
}

}  // namespace unknot::planning
