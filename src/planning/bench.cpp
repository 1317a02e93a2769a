#include "planning/bench.hpp"

#include <cmath>
#include <numeric>
#include <random>

namespace unknot::planning {
namespace {

/// Few rows are enough where no optimiser has to be convinced.
constexpr int few_fillers = 3;

/// For each contested table, the kinds that lock it.
std::vector<std::vector<std::size_t>> kinds_by_table(const Mix& mix, const Measures& measures) {
  std::map<const Table*, std::vector<std::size_t>> kinds;
  for (std::size_t i = mix.played_count(); i < mix.runs().size(); ++i) {
    for (const remedy::PlannedStep& step : mix.example(i).steps) {
      for (const locking::Access& access : step.plan.accesses) {
        if (access.locks()) add_once(kinds[access.definition], mix.runs()[i].kind);
      }
    }
  }
  std::vector<std::vector<std::size_t>> all;
  for (const Table* table : measures.contested()) all.push_back(std::move(kinds[table]));
  return all;
}

/// A kind that is rare in the log may be the one that deadlocks, so the counts are evened out.
std::vector<std::size_t> draw_runs(const Mix& mix, std::vector<std::size_t> kinds,
                                   std::minstd_rand& random) {
  constexpr std::size_t size = 2 * workload::Traffic::connections;
  const auto weight_of = [&](std::size_t kind) {
    return static_cast<std::size_t>(4 *
                                    std::pow(static_cast<double>(mix.kinds()[kind].count), 0.3));
  };
  std::vector<std::size_t> runs;
  while (runs.size() < size && !kinds.empty()) {
    std::size_t total = 0;
    for (const std::size_t kind : kinds) total += weight_of(kind);
    auto kind = kinds.begin();
    for (std::size_t rest = random() % total; rest >= weight_of(*kind); ++kind)
      rest -= weight_of(*kind);
    std::vector<std::size_t> free = mix.played(*kind);
    std::erase_if(free, [&](std::size_t run) { return has(runs, run); });
    runs.push_back(free[random() % free.size()]);
    if (free.size() == 1) kinds.erase(kind);
  }
  return runs;
}

/// Fewer where all the kinds write hundreds of rows, since each round then shows as much as many.
std::size_t usual_rounds_for(const Mix& mix) {
  constexpr std::size_t most = 240;
  constexpr std::size_t least = 24;
  constexpr std::size_t many_rows = 200;
  std::size_t fewest_rows = SIZE_MAX;
  for (std::size_t kind = 0; kind < mix.kinds().size(); ++kind) {
    std::size_t rows = 0;
    for (const remedy::PlannedStep& step : mix.example(mix.shown(kind)[0]).steps)
      rows += step.statement.rows.size();
    fewest_rows = std::min(fewest_rows, rows);
  }
  return std::max(least, most / std::max<std::size_t>(1, fewest_rows / many_rows));
}

}  // namespace

std::size_t Draft::deadlocks() const {
  std::size_t count = 0;
  for (const Outcome& outcome : outcomes) count += outcome.knots.size();
  return count;
}

std::vector<std::pair<Knot, std::size_t>> Draft::knots() const {
  std::map<Knot, std::size_t> counts;
  for (const Outcome& outcome : outcomes) {
    for (const Knot& knot : outcome.knots) ++counts[knot];
  }
  std::vector<std::pair<Knot, std::size_t>> all(counts.begin(), counts.end());
  std::ranges::stable_sort(all, std::greater(), &std::pair<Knot, std::size_t>::second);
  return all;
}

void Patch::apply_to(Draft& draft) && {
  for (auto& [kind, choice] : amendment) draft.choices[kind] = std::move(choice);
  for (auto& [round, outcome] : outcomes) draft.outcomes[round] = std::move(outcome);
  draft.lineup = std::move(lineup);
  draft.totals = totals;
}

Bench::Bench(const Mix& mix, const Measures& measures, const std::vector<Sighting>& sightings)
    : mix_(mix),
      measures_(measures),
      sightings_(sightings),
      guards_(mix),
      stages_(stages_for(mix, few_fillers)),
      plain_(mix, measures, stages_, {}),
      rounds_of_(mix.kinds().size()) {
  deal_rounds(measures);
  original_ = draft_of({}, std::vector<Choice>(mix.kinds().size()));
  probe(original_);
  emphasise();
  yardstick_ = original_.totals;
  constexpr double least_price = 0.3;
  constexpr double share_of_a_kinds = 0.012;
  price_of_an_edit_ =
      std::max(least_price, share_of_a_kinds * yardstick_.deadlocks /
                                std::max(8.0, static_cast<double>(mix.kinds().size())));
}

/// Of many kinds, those that share a table are played together.
void Bench::deal_rounds(const Measures& measures) {
  constexpr std::size_t few_kinds = 12;
  const std::size_t count = mix_.kinds().size();
  std::vector<std::vector<std::size_t>> companies = kinds_by_table(mix_, measures);
  if (count <= few_kinds && !companies.empty()) {
    companies.assign(1, std::vector<std::size_t>(count));
    std::iota(companies[0].begin(), companies[0].end(), 0);
  }
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a plan is repeatable.
  const std::size_t rounds = companies.empty() ? 0 : std::max(usual_rounds_for(mix_), 2 * count);
  for (std::size_t i = 0; i < rounds; ++i) {
    const std::size_t turn = i / companies.size();
    add({draw_runs(mix_, companies[i % companies.size()], random), turn % stages_.size()});
  }
}

void Bench::add(Round round) {
  for (const std::size_t run : round.runs) {
    std::vector<std::size_t>& own = rounds_of_[mix_.runs()[run].kind];
    if (own.empty() || own.back() != rounds_.size()) own.push_back(rounds_.size());
  }
  rounds_.push_back(std::move(round));
}

void Bench::add_indexes(const Edits& indexes) {
  judge_ = &indexed_.emplace(mix_, measures_, stages_, indexes);
}

bool Bench::was_logged(const Knot& knot) {
  const auto [known, is_new] = logged_.try_emplace(knot);
  if (is_new)
    known->second = std::ranges::any_of(
        sightings_, [&](const Sighting& sighting) { return sighting.resembles(knot); });
  return known->second;
}

bool Bench::has_played(const Sighting& sighting) const {
  return std::ranges::any_of(original_.outcomes, [&](const Outcome& outcome) {
    return std::ranges::any_of(outcome.knots,
                               [&](const Knot& knot) { return sighting.resembles(knot); });
  });
}

Outcome Bench::play(Judge& judge, std::size_t round, const Lineup& lineup) {
  Outcome outcome = judge.play(rounds_[round], mixed(round, 1), lineup);
  for (const Knot& knot : outcome.knots)
    outcome.weight += emphasis_ > 1 && was_logged(knot) ? emphasis_ : 1;
  return outcome;
}

/// The deadlocks that did happen outweigh all those that only can.
void Bench::emphasise() {
  double logged = 0;
  for (const auto& [knot, count] : original_.knots())
    logged += was_logged(knot) ? static_cast<double>(count) : 0;
  emphasis_ = logged > 0 ? 2 * (original_.totals.deadlocks - logged) / logged : 1;
  if (emphasis_ > 1) original_ = draft_of({}, original_.choices);
}

/// Plays the rounds that it has not been through.
void Bench::complete(Draft& draft, Judge& judge) {
  for (std::size_t i = draft.outcomes.size(); i < rounds_.size(); ++i) {
    const Outcome& outcome = draft.outcomes.emplace_back(play(judge, i, draft.lineup));
    draft.totals.deadlocks += outcome.weight;
    draft.totals.time += outcome.time;
  }
}

Draft Bench::draft_of(Order order, std::vector<Choice> choices) {
  Draft draft{std::move(order), std::move(choices)};
  for (std::size_t kind = 0; kind < draft.choices.size(); ++kind) {
    if (version_of(kind, draft.choices[kind], draft.order) == nullptr) draft.choices[kind] = {};
    draft.lineup.push_back(version_of(kind, draft.choices[kind], draft.order));
    draft.totals.edits += draft.lineup.back()->edits;
  }
  complete(draft, *judge_);
  return draft;
}

bool Bench::keeps_its_guards(const Lineup& lineup) const {
  for (std::size_t kind = 0; kind < lineup.size(); ++kind) {
    if (lineup[kind]->level != mix_.level_of(kind) && !guards_.allow_read_committed(kind, lineup))
      return false;
  }
  return true;
}

std::optional<Patch> Bench::patch_for(const Draft& draft, Amendment amendment, double limit) {
  Patch patch{std::move(amendment), draft.lineup, {}, draft.totals};
  std::set<std::size_t> affected;
  for (const auto& [kind, choice] : patch.amendment) {
    const Version* version = version_of(kind, choice, draft.order);
    if (version == nullptr) return std::nullopt;
    if (version != draft.lineup[kind])
      affected.insert(rounds_of_[kind].begin(), rounds_of_[kind].end());
    patch.totals.edits += version->edits - draft.lineup[kind]->edits;
    patch.lineup[kind] = version;
  }
  if (patch.lineup == draft.lineup || !keeps_its_guards(patch.lineup)) return std::nullopt;
  // At best, the rounds that are still to play have no deadlock and take a little less time.
  double time_to_play = 0;
  for (const std::size_t round : affected) {
    patch.totals.deadlocks -= draft.outcomes[round].weight;
    time_to_play += draft.outcomes[round].time;
  }
  for (const std::size_t round : affected) {
    Draft::Totals at_best = patch.totals;
    at_best.time -= 0.1 * time_to_play;
    if (cost_of(at_best) >= limit) return std::nullopt;
    Outcome outcome = play(*judge_, round, patch.lineup);
    patch.totals.deadlocks += outcome.weight;
    patch.totals.time += outcome.time - draft.outcomes[round].time;
    time_to_play -= draft.outcomes[round].time;
    patch.outcomes.emplace_back(round, std::move(outcome));
  }
  return cost_of(patch.totals) < limit ? std::optional(std::move(patch)) : std::nullopt;
}

void Bench::probe(Draft& draft) {
  constexpr std::size_t enough = 4;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> seen;
  for (const auto& [knot, count] : draft.knots()) seen[{knot[0].kind, knot[1].kind}] += count;
  std::vector<Crossing> crossings = judge_->crossings(draft.lineup);
  if (&draft == &original_) crossings_ = crossings;
  crossings.erase(std::ranges::unique(crossings, {}, &Crossing::kinds).begin(), crossings.end());
  for (const Crossing& crossing : crossings) {
    const Round& duel = crossing.duel;
    const std::pair kinds = crossing.kinds();
    const bool was_logged = std::ranges::any_of(sightings_, [&](const Sighting& sighting) {
      return sighting.involves(kinds.first) && sighting.involves(kinds.second);
    });
    if (seen[kinds] >= enough || !duelled_.emplace(duel.runs[0], duel.runs[1]).second) continue;
    for (std::size_t i = 0; i < (was_logged ? 4 : 2) * enough; ++i) add(duel);
  }
  complete(draft, *judge_);
  complete(original_, plain_);
}

double Bench::noise_in(const Draft& draft, const std::vector<std::size_t>& kinds) const {
  double variance = 0;
  for (const std::size_t kind : kinds) {
    double own = 0;
    for (const std::size_t round : rounds_of_[kind]) {
      const Outcome& outcome = draft.outcomes[round];
      if (!outcome.knots.empty()) own += outcome.weight * outcome.weight;
    }
    variance = std::max(variance, own);
  }
  return std::sqrt(variance);
}

double Bench::cost_of(const Draft::Totals& totals) const {
  // Up to a point, a tenth of the speed is worth as much as one deadlock in 700; then, one in 30.
  constexpr double bearable = 1.45;
  const double slowness = yardstick_.time > 0 ? totals.time / yardstick_.time : 1;
  const double delay = (0.015 * slowness) + (0.3 * std::max(0.0, slowness - bearable));
  return totals.deadlocks + (price_of_an_edit_ * totals.edits) + (delay * yardstick_.deadlocks);
}

}  // namespace unknot::planning
