#include "remedy/advisor.hpp"

#include <fmt/core.h>

#include <set>

#include "remedy/prediction.hpp"
#include "remedy/ranking.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/turns.hpp"
#include "remedy/wait_advice.hpp"
#include "remedy/writing/advice.hpp"

namespace unknot::remedy {
namespace {

constexpr std::size_t max_groups = 200;
constexpr std::size_t max_builds = 30;
constexpr std::size_t max_histories = 8;
constexpr std::size_t max_advised = 3;

struct Histories {
  Scenario likeliest;
  std::vector<Scenario> others{};
  bool has_cycle = true;  ///< The lock model finds one.
};

/// Those in which the model finds a cycle, on the first kind of rows on which it finds any.
Histories histories_of(const std::vector<Candidate>& candidates) {
  std::vector<Scenario> found;
  std::set<std::pair<std::size_t, std::size_t>> tried;
  std::optional<std::size_t> setting;
  for (const Candidate& candidate : candidates) {
    if (tried.size() == max_builds || found.size() == max_histories) break;
    if ((setting && (candidate.setting != setting || !candidate.fits_report)) ||
        !tried.emplace(candidate.history, candidate.setting).second)
      continue;
    Scenario scenario = candidate.build();
    if (!outlook_of(scenario).has_witness) continue;
    setting = candidate.setting;
    found.push_back(std::move(scenario));
  }
  if (found.empty()) return {.likeliest = candidates[0].build(), .has_cycle = false};
  std::ranges::stable_partition(found, has_independent_turns);
  return {found[0], {found.begin() + 1, found.end()}};
}

struct Option {
  const Remedy* remedy;
  Change change;
  std::optional<std::vector<std::size_t>> fails_on{};  ///< Once that has been worked out.
  std::string doubt{};  ///< Why the reasoner cannot say that it ends the deadlock.
};

std::vector<Option> options_for(const Scenario& scenario) {
  std::vector<Option> options;
  for (const Remedy& remedy : catalogue()) {
    try {
      Change change = remedy.apply(scenario);
      if (change.standing < Standing::last_resort) options.push_back({&remedy, std::move(change)});
    } catch (const DoesNotFit&) {
      continue;
    }
  }
  return options;
}

std::vector<std::size_t> failures_of(const Option& option, const std::vector<Scenario>& others) {
  std::vector<std::size_t> failures;
  for (std::size_t i = 0; i < others.size(); ++i) {
    const std::optional<Change> same = same_change_in(others[i], *option.remedy, option.change);
    if (!same || !outlook_of(same->scenario).is_safe()) failures.push_back(i);
  }
  return failures;
}

void add_caveats(Advice& advice, const Option& option, const Histories& histories) {
  if (!histories.has_cycle) {
    advice.add_caveat(
        "unknot could not replay this cycle without a server, so the fix is unchecked; verify can "
        "check it");
  } else if (!option.doubt.empty()) {
    advice.add_caveat(fmt::format(
        "whether this ends the deadlock is not known: {}; verify can check it", option.doubt));
  } else {
    advice.add_caveat(describe_coverage(histories.others, *option.fails_on));
  }
  if (!histories.likeliest.provenance.made_up.empty() &&
      option.change.scenario.isolation == histories.likeliest.isolation)
    advice.add_caveat("the keys and indexes are guessed; --schema gives the real ones");
}

/// The model is asked only about a remedy that would otherwise be the next best.
std::vector<Advice> advise(const Histories& histories, const Application& application) {
  const Scenario& scenario = histories.likeliest;
  const bool is_a_tally = has_independent_turns(scenario);
  std::vector<Option> options = options_for(scenario);
  std::vector<Advice> all;
  while (!options.empty() && all.size() < max_advised) {
    const auto best = std::ranges::min_element(options, {}, [&](const Option& option) {
      return rank_of(
          option.change.standing,
          (option.fails_on && !option.fails_on->empty() && !is_a_tally) || !option.doubt.empty());
    });
    if (std::ranges::find(all, best->remedy->extends, &Advice::id) != all.end()) {
      options.erase(best);
      continue;
    }
    if (best->fails_on) {
      all.push_back(write_advice(*best->remedy, scenario, best->change, application));
      add_caveats(all.back(), *best, histories);
    } else if (Outlook outlook = outlook_of(best->change.scenario); !outlook.has_witness) {
      best->doubt = std::move(outlook.doubt);
      best->fails_on = failures_of(*best, histories.others);
      continue;
    }
    options.erase(best);
  }
  return all;
}

/// The rules about lost data have no cycle for the model to judge.
std::vector<std::string_view> remedies_for_race(const Finding& finding) {
  if (finding.rule == LintRule::check_then_insert) return {"unique_key", "redis_lock"};
  if (finding.severity == Severity::note) return {"optimistic_lock", "atomic_update"};
  return {"atomic_update", "optimistic_lock"};
}

Advice advice_on(const Remedy& remedy, const Scenario& scenario, const Application& application) {
  try {
    return write_advice(remedy, scenario, remedy.apply(scenario), application);
  } catch (const DoesNotFit&) {
    return general_advice(remedy, application);
  }
}

/// Where the reasoner cannot replay a crossing of rows or tables, any change would pass for a cure.
/// Only an order can be one.
std::vector<Advice> advise_on_locks(const Finding& finding, const Scenario& scenario,
                                    const Application& application) {
  const bool has_cycle = outlook_of(scenario).has_witness;
  std::vector<Advice> all = advise({.likeliest = scenario, .has_cycle = has_cycle}, application);
  if (!has_cycle && finding.rule == LintRule::lock_order && !finding.inside_an_index) {
    std::erase_if(all, [](const Advice& advice) { return !advice.id.starts_with("sort_"); });
    if (all.empty()) all.push_back(general_advice(*find_remedy("sort_keys"), application));
    return all;
  }
  // The order of an INSERT's own key says nothing of the rows that its triggers lock.
  const WitnessStep& last = finding.witnesses.at(0).steps.back();
  if (finding.tables.size() == 1 && !ParsedStep(last.sql).uses(last.table))
    std::erase_if(all, [](const Advice& advice) { return advice.id == "sort_values"; });
  return all;
}

/// Few rows are enough where no optimiser has to be convinced.
Sources with_few_rows(Sources sources) {
  sources.fillers = 3;
  return sources;
}

}  // namespace

void advise(Analysis& analysis, const Sources& sources) {
  const Sources small = with_few_rows(sources);
  for (std::size_t i = 0; i < analysis.groups.size(); ++i) {
    Group& group = analysis.groups[i];
    const Application application = application_of(group.example);
    const Candidates candidates =
        i < max_groups ? build_scenarios(group.example, small) : Candidates();
    if (!candidates.all.empty()) group.remedies = advise(histories_of(candidates.all), application);
    if (group.pattern == Pattern::search_too_deep)
      group.remedies = {general_advice(*find_remedy("partition"), application)};
    group.remedies.push_back(general_advice(*find_remedy("retry"), application));
    if (group.remedies.size() == 1 && !candidates.missing.empty())
      group.remedies[0].caveat =
          "no other fix could be worked out: " + candidates.missing[0].words();
  }
  const locking::LockModel model(sources.catalog, sources.server);
  for (LockWait& wait : analysis.lock_waits) wait.remedies = advise(wait, model);
  if (analysis.groups.size() > max_groups) {
    analysis.warnings.push_back(
        {"past_limit", fmt::format("fixes are worked out for the {} most frequent groups; select "
                                   "another with --table, --since or --until",
                                   max_groups)});
  }
}

std::vector<Advice> advise(const Finding& finding, const Sources& sources, Framework framework) {
  const Application application{framework};
  const Scenario scenario = outline_scenario(finding, with_few_rows(sources));
  if (finding.rule == LintRule::unguarded_decrement) {
    Remedy guard = *find_remedy("atomic_update");
    guard.make = guarded_decrement;
    return {advice_on(guard, scenario, application)};
  }
  std::vector<Advice> all;
  if (finding.rule >= LintRule::lost_update) {
    for (const std::string_view id : remedies_for_race(finding))
      all.push_back(advice_on(*find_remedy(id), scenario, application));
  } else if (!scenario.actors.empty()) {
    all = advise_on_locks(finding, scenario, application);
  }
  if (all.empty()) all.push_back(general_advice(*find_remedy("retry"), application));
  return all;
}

}  // namespace unknot::remedy
