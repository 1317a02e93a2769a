#include "reports/problems.hpp"

#include <fmt/core.h>

#include <ranges>

#include "model/text.hpp"
#include "reports/overview.hpp"
#include "reports/places.hpp"
#include "reports/plans.hpp"

namespace unknot::reports {
namespace {

std::string groups_of(const Problem& problem, const Analysis& analysis) {
  constexpr std::size_t max_named = 6;
  if (analysis.groups.size() == 1) return "";
  if (problem.groups.size() > max_named) return ", in " + counted(problem.groups.size(), "group");
  TextRow numbers;
  for (const std::size_t group : problem.groups)
    numbers.push_back(std::to_string(number_of_group(group, analysis)));
  return concat({numbers.size() == 1 ? ", in group " : ", in groups ", listed(numbers)});
}

std::string cause_of(const Problem& problem, const Analysis& analysis) {
  const Group& first = analysis.groups[problem.groups.front()];
  TextRow others;
  for (const std::size_t group : problem.groups) {
    const Pattern pattern = analysis.groups[group].pattern;
    if (pattern != first.pattern) add_once(others, std::string(in_a_few_words(pattern)));
  }
  return first.example.story.headline +
         (others.empty() ? "" : ". In others: " + join(others, "; "));
}

TextRow code_of(const Problem& problem, const Analysis& analysis) {
  constexpr std::size_t max_named = 3;
  std::vector<CallSite> sites;
  for (const std::size_t group : problem.groups) {
    for (const Party& party : analysis.groups[group].example.parties) {
      if (!party.code || party.code->waits.empty()) continue;
      const CallSite& site = party.code->waits;
      const auto same = std::ranges::find_if(sites, [&](const CallSite& known) {
        return to_string(site).starts_with(to_string(known)) ||
               to_string(known).starts_with(to_string(site));
      });
      if (same == sites.end()) {
        if (sites.size() < max_named) sites.push_back(site);
      } else if (site.basis == Basis::logged && site.lines.size() >= same->lines.size()) {
        *same = site;
      }
    }
  }
  TextRow places;
  for (const CallSite& site : sites) places.push_back("it waits " + describe(site));
  return places;
}

Task task_for(std::size_t position, const FixPlan& plan, const Style& style) {
  const PlanStep& step = plan.steps[position];
  Advice advice{.id = step.remedy,
                .summary = step.summary,
                .cost = step.cost,
                .diff = diff_of(step, plan, style)};
  for (const std::string& note : step.notes) advice.add_caveat(note);
  if (position + 1 == plan.steps.size() && step.share_left > 0)
    advice.add_caveat("some deadlocks can still happen after it, so keep a retry");
  return {plan.steps.size() == 1 ? "fix" : fmt::format("step {}", position + 1), std::move(advice)};
}

/// The groups may need the same remedy in different code.
Task task_for(const Problem& problem, const Analysis& analysis) {
  constexpr std::size_t max_caveat = 400;
  Advice advice = analysis.first_remedy_of(problem);
  TextRow diffs{advice.diff};
  for (const std::size_t group : problem.groups | std::views::drop(1)) {
    const Advice& other = analysis.groups[group].remedies.front();
    if (!contains(advice.caveat, other.caveat) && advice.caveat.size() < max_caveat)
      advice.add_caveat(other.caveat);
    if (has(diffs, other.diff)) continue;
    diffs.push_back(other.diff);
    advice.diff +=
        fmt::format("\n  -- for group {}\n{}", number_of_group(group, analysis), other.diff);
    append(advice.edits, other.edits);
    advice.sql += "\n" + other.sql;
  }
  return {"fix", std::move(advice)};
}

TextRow command_for(std::string_view name, const Style& style) {
  TextRow words{concat({"unknot ", name})};
  for (const std::string& argument : style.arguments) words.push_back(shell_word(argument));
  return words;
}

}  // namespace

ToldProblem tell(const Problem& problem, const Analysis& analysis, const Style& style) {
  ToldProblem told{fmt::format("Problem {}{}: {}{}", &problem - analysis.problems.data() + 1,
                               analysis.is_new(problem) ? " (new)" : "",
                               counted(problem.count, "deadlock"), groups_of(problem, analysis)),
                   cause_of(problem, analysis), code_of(problem, analysis)};
  for (const std::size_t step : problem.steps)
    told.tasks.push_back(task_for(step, analysis.plan, style));
  if (told.tasks.empty()) told.tasks.push_back(task_for(problem, analysis));
  return told;
}

std::vector<TextRow> problem_table(const Analysis& analysis, std::size_t most) {
  constexpr std::size_t summary_bytes = 120;
  std::vector<TextRow> rows{{"Problem", "Times", "Groups", "Fix"}};
  for (const Problem& problem :
       std::span(analysis.problems).first(std::min(most, analysis.problems.size()))) {
    const std::string& fix = problem.steps.empty()
                                 ? analysis.first_remedy_of(problem).summary
                                 : analysis.plan.steps[problem.steps.back()].summary;
    rows.push_back({std::to_string(rows.size()), std::to_string(problem.count),
                    std::to_string(problem.groups.size()), shortened(fix, summary_bytes)});
  }
  return rows;
}

std::vector<NextStep> ways_to_prove(const Analysis& analysis, const Style& style) {
  const bool can_verify = std::ranges::any_of(analysis.groups, [](const Group& group) {
    return group.pattern != Pattern::unknown && group.pattern != Pattern::search_too_deep;
  });
  if (!can_verify) return {};
  std::vector<NextStep> steps;
  const auto is_planned = [](const Problem& problem) { return !problem.steps.empty(); };
  if (!style.is_filtered && std::ranges::any_of(analysis.problems, is_planned)) {
    steps = {{"prove",
              "No fix has been run yet. This replays the workload with and without them, and "
              "counts the deadlocks:",
              command_for("plan", style)},
             {"check",
              "Ship all the changes of a fix together, and steps in their order. Given a test "
              "run's log, this exits with 0 once all are done:",
              {"unknot lint NEW.log", "--plan plan/plan.json"}}};
    steps[0].words.emplace_back("--emit plan/");
    for (auto word = style.arguments.begin(); word != style.arguments.end(); ++word) {
      if (*word == "--schema") append(steps[1].words, {*word, shell_word(word[1])});
    }
    if (std::ranges::all_of(analysis.problems, is_planned)) return steps;
  }
  steps.push_back({"verify",
                   steps.empty() ? "No fix has been run yet. This tries them on a test schema, and "
                                   "exits with 0 if it proves them:"
                                 : "This tries the fixes that are no step of that plan:",
                   command_for("verify", style)});
  const auto is_retried = [&](const Problem& problem) {
    return !is_planned(problem) && analysis.first_remedy_of(problem).id == "retry";
  };
  if (std::ranges::any_of(analysis.problems, is_retried)) {
    steps.push_back({"check",
                     "A retry leaves its deadlocks in the log. After the release, this says of "
                     "each whether its victim succeeded later:",
                     {"unknot analyze NEW.log", "NEW-APP.log", "--all"}});
  } else if (steps.size() == 1) {
    steps.push_back({"check",
                     "Ship all the changes of a fix together. Then give this a log of as much "
                     "traffic as the old one; it exits with 0 if that has no deadlock:",
                     {"unknot analyze NEW.log", "--allow-empty", "--fail-on any"}});
  }
  return steps;
}

}  // namespace unknot::reports
