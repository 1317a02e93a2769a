#include "linking/victim_order.hpp"

namespace unknot::linking {
namespace {

constexpr std::size_t max_run = 100;  // In a longer one, one lost line would shift too many.

/// Reports whose victims ran one kind of statement, and that share errors as candidates.
struct VictimRun {
  std::vector<std::pair<std::size_t, std::size_t>> victims{};  ///< A deadlock, and its side.
  std::set<std::size_t> errors{};                              ///< Transactions.
};

bool has_only_errors(const SideMatch& side) {
  return !side.candidates.empty() && std::ranges::all_of(side.candidates, &LogCandidate::died);
}

/// Then their victims may have logged in either order.
bool came_together(const Report& a, const Report& b) {
  return a.time && b.time && a.time->resolution < slack &&
         abs(a.time->instant() - b.time->instant()) < slack;
}

std::vector<VictimRun> runs_in(const std::vector<Deadlock>& deadlocks,
                               const std::vector<std::vector<SideMatch>>& matches) {
  std::vector<VictimRun> runs;
  std::map<std::string, std::size_t> latest;  // By digest.
  for (std::size_t i = 0; i < deadlocks.size(); ++i) {
    const Report& report = deadlocks[i].report;
    const auto victim = std::ranges::find_if(matches[i], has_only_errors);
    if (!report.from_error_log || victim == matches[i].end())
      continue;  // Else some may be missing.
    const auto side = static_cast<std::size_t>(victim - matches[i].begin());
    const auto [entry, is_new] =
        latest.try_emplace(sql::signature_of(report.transactions[side].text()).digest);
    if (is_new || std::ranges::none_of(
                      victim->candidates, [&, last = entry->second](const LogCandidate& candidate) {
                        return runs[last].errors.contains(candidate.place.transaction);
                      })) {
      entry->second = runs.size();
      runs.emplace_back();
    }
    VictimRun& run = runs[entry->second];
    run.victims.emplace_back(i, side);
    for (const LogCandidate& candidate : victim->candidates)
      run.errors.insert(candidate.place.transaction);
  }
  return runs;
}

}  // namespace

std::vector<std::size_t> pair_in_order(
    const Activity& activity, const std::vector<Deadlock>& deadlocks,
    const std::vector<std::vector<SideMatch>>& matches,
    std::vector<std::vector<std::vector<LogCandidate>>>& candidates) {
  const auto time_of = [&](std::size_t id) {
    return activity.transactions[id].statements.back().end;
  };
  const auto instance_of = [&](std::size_t id) { return activity.transactions[id].instance; };
  std::vector<std::size_t> changed;
  for (const VictimRun& run : runs_in(deadlocks, matches)) {
    std::vector<std::size_t> errors(run.errors.begin(), run.errors.end());
    const Instance& log = activity.instances[instance_of(errors.front())];
    if (errors.size() < 2 || errors.size() > max_run || errors.size() != run.victims.size() ||
        !log.timed || instance_of(errors.front()) != instance_of(errors.back()))
      continue;
    std::ranges::stable_sort(errors, {}, time_of);
    const auto fits = [&](const std::pair<std::size_t, std::size_t>& victim, std::size_t error) {
      return std::ranges::any_of(
          matches[victim.first][victim.second].candidates,
          [&](const LogCandidate& candidate) { return candidate.place.transaction == error; });
    };
    if (!std::ranges::equal(run.victims, errors, fits)) continue;
    for (std::size_t rank = 0; rank < errors.size(); ++rank) {
      const auto [deadlock, side] = run.victims[rank];
      std::set<std::size_t> possible;
      for (std::size_t other = 0; other < errors.size(); ++other) {
        if (abs(time_of(errors[other]) - time_of(errors[rank])) <= slack + log.resolution ||
            came_together(deadlocks[deadlock].report, deadlocks[run.victims[other].first].report))
          possible.insert(errors[other]);
      }
      std::erase_if(candidates[deadlock][side], [&](const LogCandidate& candidate) {
        return !possible.contains(candidate.place.transaction);
      });
      changed.push_back(deadlock);
    }
  }
  return changed;
}

}  // namespace unknot::linking
