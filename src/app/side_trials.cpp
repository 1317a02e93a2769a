#include "app/side_trials.hpp"

#include <fmt/core.h>

#include <numeric>

#include "model/text.hpp"
#include "remedy/editor.hpp"
#include "remedy/meaning.hpp"
#include "sql/signature.hpp"

namespace unknot::app {
namespace {

std::string code_in(const Scenario& scenario) {
  std::string code(name_of(scenario.isolation));
  for (const Actor& actor : scenario.actors) {
    for (const TransactionSteps& transaction : actor.transactions) {
      for (const Step& step : transaction) code += sql::signature_of(step.text).digest + ";";
    }
    code += "\n";
  }
  return code;
}

/// A bystander is named after its place in the log.
std::string in_words(const std::string& actor, const remedy::Subject& reproduced) {
  const std::vector<Actor>& parties = reproduced.scenario().actors;
  const bool is_a_party = std::ranges::find(parties, actor, &Actor::name) != parties.end();
  return (is_a_party ? "a second run of " : "the transaction at ") + actor;
}

/// Whether the fix does more to one of two actors than to add locks and to sort.
bool may_change_data(remedy::Edits edits, const remedy::Subject& subject, std::size_t a,
                     std::size_t b) {
  std::erase_if(edits, [&](const remedy::Edit& edit) {
    const auto place = remedy::place_of(edit);
    return place && !has(std::array{a, b}, subject.examples()[place->example].actor);
  });
  return !remedy::only_restricts(edits, subject);
}

/// A search ends at its first deadlock, so the one that is likelier to have any goes first.
bool brings_a_deadlock(Labs& labs, const Scenario& before, const Scenario& after) {
  if (remedy::outlook_of(after).is_safe()) return false;
  if (remedy::outlook_of(before).has_witness)
    return !can_deadlock(labs, before) && can_deadlock(labs, after);
  return can_deadlock(labs, after) && !can_deadlock(labs, before);
}

}  // namespace

bool can_deadlock(Labs& labs, const Scenario& scenario) {
  return labs.suiting(scenario)
      .provoke(scenario, true, [](const lab::Run&) { return true; })
      .has_value();
}

void SideTrials::try_pair(const Pair& pair, RemedyResult& result) {
  const auto& [before, after, other, other_in_words, compares_data] = pair;
  if (brings_a_deadlock(labs_, before, after)) add_once(result.trades, other);
  if (!compares_data || !result.trial->holds()) return;
  const lab::SerialResults reference = labs_.main().reference_for(before);
  const auto verdict_on = [&](const Scenario& scenario) {
    return labs_.suiting(scenario)
        .explore(scenario, reference, lab::Depth::glance, [](double) {})
        .under(Fault::none);
  };
  DataVerdict verdict = verdict_on(after);
  if (verdict.exact() || !verdict_on(before).exact()) return;
  result.trial->data[0] = std::move(verdict);
  result.advice.add_caveat(
      fmt::format("beside {} it leaves data that your code never does", other_in_words));
}

void SideTrials::try_new_pair(const Pair& pair, RemedyResult& result) {
  std::string code = concat({result.advice.id, code_in(pair.before), code_in(pair.after)});
  if (cleared_before_.contains(code)) return;
  try_pair(pair, result);
  if (result.trades.empty() && result.trial->holds()) cleared_.insert(std::move(code));
}

void SideTrials::run(const remedy::Subject& reproduced, const remedy::Proposal& proposal,
                     RemedyResult& result) {
  const auto& [wider, fix, clashes] = proposal;
  const Scenario& others = wider->bystanders();
  std::vector<std::size_t> all(others.actors.size());
  std::iota(all.begin(), all.end(), 0);
  const Scenario before = remedy::joined(remedy::edited_scenario(*wider, {}), others, all);
  const Scenario after = remedy::joined(remedy::edited_scenario(*wider, fix.edits), others, all);
  // Work that is routed by key has no second run beside it.
  if (after.actors.size() != before.actors.size() || after.ordered) return;
  const std::size_t parties = reproduced.scenario().actors.size();
  // Two workers of a queue never have the same name, as two runs here do.
  const bool polls = wider->anyone(
      [&](const remedy::PlannedStep& step) { return remedy::polls_a_queue(step, reproduced); });
  for (std::size_t b = 0; b < after.actors.size(); ++b) {
    bar_.show(result.advice.id + ", against other transactions",
              static_cast<double>(b) / static_cast<double>(after.actors.size()));
    const std::string& other = after.actors[b].name;
    try {
      for (std::size_t a = b < parties ? b : 0; a < std::min(parties, b + 1); ++a) {
        const bool compares_data =
            !after.split && (a != b || !polls) && may_change_data(fix.edits, *wider, a, b);
        try_new_pair({remedy::pair_in(before, a, b), remedy::pair_in(after, a, b), other,
                      in_words(other, reproduced), compares_data},
                     result);
      }
      result.bystanders += b < parties ? 0 : 1;
    } catch (const lab::Unrunnable& error) {
      bar_.tell(fmt::format("warning: {} could not be run beside the fix (error {})",
                            in_words(other, reproduced), error.server_code));
    }
  }
  for (const std::string& other : result.trades)
    result.advice.add_caveat("it brings a new deadlock with " + in_words(other, reproduced));
}

}  // namespace unknot::app
