#include "remedy/advisor.hpp"

#include <fmt/core.h>

#include <set>

#include "remedy/editor.hpp"
#include "remedy/judging.hpp"
#include "remedy/naming.hpp"
#include "remedy/ranking.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/turns.hpp"
#include "remedy/wait_advice.hpp"
#include "remedy/writing/advice.hpp"

namespace unknot::remedy {
namespace {

constexpr std::size_t max_builds = 30;
constexpr std::size_t max_histories = 8;
constexpr std::size_t max_advised = 3;

struct Histories {
  Scenario likeliest;
  std::vector<Scenario> others{};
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
  if (found.empty()) return {candidates[0].build()};
  std::ranges::stable_partition(found, has_independent_turns);
  return {found[0], {found.begin() + 1, found.end()}};
}

struct Option {
  const Remedy* remedy;
  Proposal proposal;
  std::optional<std::vector<std::size_t>> fails_on{};  ///< Once that has been worked out.
  std::string doubt{};  ///< Why the reasoner cannot say that it ends the deadlock.
};

/// The best few remedies for a deadlock of `pattern`.
class Chooser {
 public:
  Chooser(Histories histories, Scenario bystanders, Pattern pattern, const PartOfPlan& plan)
      : subject_(
            std::make_shared<const Subject>(std::move(histories.likeliest), std::move(bystanders))),
        others_(std::move(histories.others)),
        is_a_tally_(has_independent_turns(subject_->scenario())),
        planned_(plan ? plan(*subject_) : std::nullopt) {
    for (const Remedy& remedy : catalogue()) {
      // Where the reasoner cannot replay the cycle, any change would pass for a cure.
      if (planned_ && planned_->remedy.id == remedy.id) continue;
      if (has_cycle() || contains(remedy.patterns, name_of(pattern))) consider(remedy);
    }
  }

  /// The model is asked only about a remedy that would otherwise be the next best.
  std::vector<Advice> advise(const Application& application) {
    std::vector<Advice> all;
    if (planned_) {
      const auto& [remedy, whole] = *planned_;
      all.emplace_back(write_advice(remedy, *whole, remedy.apply(*whole), application)).is_planned =
          true;
    }
    while (!options_.empty() && all.size() < max_advised) {
      const auto best = std::ranges::min_element(
          options_, {}, [this](const Option& option) { return rank(option); });
      const bool is_needless =
          std::ranges::find(all, best->remedy->extends, &Advice::id) != all.end();
      if (!is_needless && !best->fails_on && judge(*best)) continue;
      if (!is_needless && best->fails_on) {
        Advice advice = write(*best, application);
        if (advice.diff.empty() || std::ranges::find(all, advice.diff, &Advice::diff) == all.end())
          all.push_back(std::move(advice));
      }
      options_.erase(best);
    }
    return all;
  }

 private:
  [[nodiscard]] bool has_cycle() const { return subject_->outlook().has_witness; }

  void consider(const Remedy& remedy) {
    try {
      Fix fix = remedy.apply(*subject_);
      if (fix.standing < Standing::last_resort && !(planned_ && rivals_a_plan(fix)))
        options_.push_back({&remedy, {subject_, std::move(fix)}});
    } catch (const DoesNotFit&) {
      return;
    }
  }

  [[nodiscard]] Rank rank(const Option& option) const {
    const Fix& fix = option.proposal.fix;
    return rank_of(fix.standing, (option.fails_on && !option.fails_on->empty() && !is_a_tally_) ||
                                     !option.doubt.empty() ||
                                     leaves_a_gap(fix, subject_->scenario()));
  }

  /// False if it leaves the cycle, or brings another.
  bool judge(Option& option) const {
    const Fix own = option.proposal.fix;
    Outlook outlook = outlook_of(edited_scenario(*subject_, own.edits));
    if (outlook.has_witness) return false;
    option.proposal = widened(*option.remedy, subject_, own);
    if (!option.proposal.clashes.empty()) return false;
    option.doubt = std::move(outlook.doubt);
    option.fails_on.emplace();
    for (std::size_t i = 0; i < others_.size(); ++i) {
      const std::optional<Scenario> same = same_fix_in(others_[i], *option.remedy, *subject_, own);
      if (!same || !outlook_of(*same).is_safe()) option.fails_on->push_back(i);
    }
    return true;
  }

  [[nodiscard]] Advice write(const Option& option, const Application& application) const {
    const auto& [subject, fix, clashes] = option.proposal;
    Advice advice = write_advice(*option.remedy, *subject, fix, application);
    if (!has_cycle()) {
      advice.add_caveat(
          "unknot could not replay this cycle without a server, so the fix is unchecked; verify "
          "can "
          "check it");
    } else if (!option.doubt.empty()) {
      advice.add_caveat(fmt::format(
          "whether this ends the deadlock is not known: {}; verify can check it", option.doubt));
    } else {
      advice.add_caveat(describe_coverage(others_, *option.fails_on));
    }
    if (!subject_->scenario().provenance.made_up.empty() && advice.id != "read_committed")
      advice.add_caveat("the keys and indexes are guessed; --schema gives the real ones");
    return advice;
  }

  std::shared_ptr<const Subject> subject_;
  std::vector<Scenario> others_;
  bool is_a_tally_;
  std::optional<PlanPart> planned_;
  std::vector<Option> options_;
};

/// The rules about lost data have no cycle for the model to judge.
std::vector<std::string_view> remedies_for_race(const Finding& finding) {
  if (finding.rule == LintRule::check_then_insert) return {"unique_key", "redis_lock"};
  if (finding.severity == Severity::note) return {"optimistic_lock"};
  return {"atomic_update", "optimistic_lock"};
}

Advice advice_on(const Remedy& remedy, const Subject& subject, const Application& application) {
  try {
    return write_advice(remedy, subject, remedy.apply(subject), application);
  } catch (const DoesNotFit&) {
    return general_advice(remedy, application);
  }
}

Pattern pattern_of(const Finding& finding) {
  if (finding.rule == LintRule::lock_order)
    return finding.inside_an_index ? Pattern::index_order : Pattern::opposite_order;
  return finding.rule == LintRule::gap_insert ? Pattern::gap_insert : Pattern::lock_upgrade;
}

/// The plan may change the same code for the sake of another table.
bool sorts_only_others(const Advice& advice, const Finding& finding) {
  const auto is_named = [&](const std::string& table) {
    return contains(lowered(advice.summary), lowered(name_in_sql(table)) + " ");
  };
  return advice.is_planned && advice.id.starts_with("sort_") && !contains(advice.summary, "lock") &&
         std::ranges::none_of(finding.tables, is_named);
}

/// Few rows are enough where no optimiser has to be convinced.
Sources with_few_rows(Sources sources) {
  sources.fillers = 3;
  return sources;
}

}  // namespace

std::vector<Advice> advise(const Group& group, const Sources& sources, const PartOfPlan& plan) {
  const Sources small = with_few_rows(sources);
  const Application application = application_of(group.example);
  const Candidates candidates = build_scenarios(group.example, small);
  std::vector<Advice> remedies;
  if (group.pattern == Pattern::search_too_deep) {
    remedies = {general_advice(*find_remedy("partition"), application)};
  } else if (!candidates.all.empty()) {
    Histories histories = histories_of(candidates.all);
    Scenario bystanders = build_bystanders(group.example, histories.likeliest, small);
    remedies = Chooser(std::move(histories), std::move(bystanders), group.pattern, plan)
                   .advise(application);
  }
  remedies.push_back(general_advice(*find_remedy("retry"), application));
  if (remedies.size() > 1) return remedies;
  remedies[0].caveat =
      candidates.all.empty() && !candidates.missing.empty()
          ? "no other fix could be worked out: " + candidates.missing[0].words()
          : "no other fix that unknot knows both ends this deadlock and is safe for these "
            "statements; verify -v says why not";
  return remedies;
}

void advise(Analysis& analysis, const Sources& sources, const PartOfPlan& plan) {
  for (Group& group : analysis.groups) group.remedies = advise(group, sources, plan);
  const locking::LockModel model(sources.catalog, sources.server);
  for (LockWait& wait : analysis.lock_waits) wait.remedies = advise(wait, model);
}

std::vector<Advice> advise(const Finding& finding, const Sources& sources, Framework framework,
                           const PartOfPlan& plan) {
  const Application application{framework};
  if (finding.rule == LintRule::broken_rule) return finding.remedies;
  Scenario scenario = outline_scenario(finding, with_few_rows(sources));
  // Django sets that level on each connection, unless it is told otherwise.
  scenario.provenance.may_be_read_committed = framework == Framework::django &&
                                              !sources.server.isolation &&
                                              !finding.witnesses.at(0).isolation;
  if (finding.rule >= LintRule::lost_update) scenario.expectation = Expectation::race;
  if (finding.rule == LintRule::unguarded_decrement) {
    Remedy guard = *find_remedy("atomic_update");
    guard.make = guarded_decrement;
    return {advice_on(guard, scenario, application)};
  }
  std::vector<Advice> all;
  if (finding.rule >= LintRule::lost_update) {
    for (const std::string_view id : remedies_for_race(finding))
      all.push_back(advice_on(*find_remedy(id), scenario, application));
    // A key that does not fit the table would refuse rows which the code means to write.
    std::erase_if(all, [&](const Advice& advice) {
      return advice.id == "unique_key" && advice.diff.empty() &&
             sources.catalog.table(finding.tables[0]) != nullptr;
    });
  } else if (!scenario.actors.empty()) {
    all = Chooser({scenario}, {}, pattern_of(finding), plan).advise(application);
    if (!all.empty() && sorts_only_others(all[0], finding))
      all = Chooser({std::move(scenario)}, {}, pattern_of(finding), {}).advise(application);
    if (finding.on_new_rows && (all.empty() || (!all[0].is_planned && all[0].id != "sort_keys"))) {
      Advice& sort =
          *all.insert(all.begin(), general_advice(*find_remedy("sort_keys"), application));
      sort.summary = fmt::format("sort the new rows of {} by {}, and only then get or create each",
                                 name_in_sql(finding.tables[0]), listed(finding.key));
    }
    if (all.empty() && pattern_of(finding) == Pattern::opposite_order)
      all.push_back(general_advice(*find_remedy("sort_keys"), application));
  }
  if (all.empty()) all.push_back(general_advice(*find_remedy("retry"), application));
  return all;
}

}  // namespace unknot::remedy
