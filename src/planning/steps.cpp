#include "planning/steps.hpp"

#include <cmath>

namespace unknot::planning {
namespace {

using Kinds = std::vector<std::size_t>;

Amendment amendment_for(const Kinds& kinds, const Draft& goal) {
  Amendment amendment;
  for (const std::size_t kind : kinds) amendment.emplace_back(kind, goal.choices[kind]);
  return amendment;
}

Instalment instalment_of(Kinds kinds, const Draft& reached) {
  std::ranges::sort(kinds);
  Instalment instalment{std::move(kinds), {}, reached.deadlocks()};
  for (auto& [knot, count] : reached.knots()) instalment.knots_left.push_back(std::move(knot));
  return instalment;
}

class Cutter {
 public:
  Cutter(const Draft& goal, Bench& bench)
      : goal_(goal), bench_(bench), reached_(bench.draft_of(goal.order, std::vector<Choice>(goal.choices.size()))) {}

  [[nodiscard]] const Draft& reached() const { return reached_; }

  /// Ships the best of `parts`, and returns its kinds; nothing if each would make things worse.
  /// `effort` is how many of them it looks at again.
  std::optional<Kinds> ship_one(std::vector<std::pair<double, Kinds>>& parts, std::size_t effort) {
    std::optional<Patch> best;
    auto chosen = parts.end();
    for (auto part = parts.begin(); part != parts.end() && (!best || effort > 0); ++part) {
      effort -= std::min<std::size_t>(effort, 1);
      std::optional<Patch> patch = bench_.patch_for(reached_, amendment_for(part->second, goal_), HUGE_VAL);
      part->first = patch ? reached_.totals.deadlocks - patch->totals.deadlocks : -HUGE_VAL;
      if (!patch || !is_a_gain(*patch) || (best && best->totals.deadlocks <= patch->totals.deadlocks)) continue;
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

std::vector<Instalment> instalments_of(const Draft& draft, const std::vector<std::string>& labels,
                                       bool has_indexes, Bench& bench) {
  constexpr std::size_t few_parts = 12;
  std::map<std::string, Kinds> by_label;
  for (std::size_t kind = 0; kind < labels.size(); ++kind) {
    if (!labels[kind].empty()) by_label[labels[kind]].push_back(kind);
  }
  std::vector<std::pair<double, Kinds>> parts;
  parts.reserve(by_label.size());
  for (auto& [label, kinds] : by_label) parts.emplace_back(0, std::move(kinds));
  Cutter cutter(draft, bench);
  std::vector<Instalment> all;
  if (has_indexes) all.push_back(instalment_of({}, cutter.reached()));
  for (std::size_t effort = parts.size(); parts.size() > 1; effort = parts.size() > few_parts ? 1 : few_parts) {
    std::optional<Kinds> kinds = cutter.ship_one(parts, effort);
    if (!kinds) break;
    all.push_back(instalment_of(std::move(*kinds), cutter.reached()));
  }
  Kinds rest;
  for (auto& [gain, kinds] : parts) append(rest, std::move(kinds));
  if (!rest.empty()) all.push_back(instalment_of(std::move(rest), draft));
  return all;
}

}  // namespace unknot::planning
