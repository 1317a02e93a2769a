#include "reports/trials.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>
#include <utility>

#include "model/text.hpp"

namespace unknot::reports {
namespace {

TextRow row_for(const Variant& variant) {
  const Trial& trial = *variant.trial;
  TextRow row{
      variant.name,
      fmt::format("{} in {}", trial.deadlocks == 0 ? "none" : std::to_string(trial.deadlocks),
                  trial.exhaustive ? counted(trial.interleavings, "run")
                                   : fmt::format("a sample of {}", trial.interleavings))};
  for (const Fault fault : all_faults) row.push_back(describe(trial.under(fault)));
  if (trial.load) {
    row.push_back(fmt::format("{:.0f}", trial.load->per_second));
    row.push_back(std::to_string(trial.load->retries));
  }
  return row;
}

std::string action_of(const RunStep& step) {
  if (!step.kind) return step.result == "crashes" ? "crashes here" : "fails here, and rolls back";
  if (step.kind == StepKind::sql) return squeezed(step.text);
  std::string argument = squeezed(step.text.substr(name_of(*step.kind).size()));
  switch (*step.kind) {
    case StepKind::collect: return argument;
    case StepKind::require:
    case StepKind::retry_unless: return "checks that " + argument;
    case StepKind::skip_if_set: return "looks for the Redis marker " + argument;
    case StepKind::set: return "sets the Redis marker " + argument;
    case StepKind::lock: return "takes the Redis lock " + argument;
    case StepKind::take: return "takes from the Redis counter " + argument;
    default: return step.text;
  }
}

std::string outcome_of(const RunStep& step) {
  if (!step.kind) return "will be run again";
  if (step.result == "skips") return "skips the rest";
  return step.result == "conflict" ? "has to start again" : step.result;
}

/// "T2 waits at UPDATE ..."
std::string where_it_deadlocks(const std::vector<RunStep>& steps) {
  const auto victim = std::ranges::find(steps, "deadlock", &RunStep::result);
  if (victim == steps.end()) return "";
  return fmt::format(": {} is rolled back at {}", victim->actor,
                     shortened(action_of(*victim), 120));
}

/// A miscount under a fault is not its failure if the original code has one there too.
std::string failure_of(const RemedyResult& result, const Trial& trial, const Trial& original) {
  if (trial.deadlocks > 0) {
    return fmt::format("it still deadlocks, in {} of {}{}", trial.deadlocks,
                       counted(trial.interleavings, "run"),
                       where_it_deadlocks(trial.counter_example));
  }
  if (!result.trades.empty())
    return "it ends this deadlock, but brings a new one with " + listed(result.trades);
  for (const Fault fault : all_faults) {
    const DataVerdict& verdict = trial.under(fault);
    if (verdict.exact() || (fault != Fault::none && !original.under(fault).exact())) continue;
    const Miscount& first = verdict.miscounts.front();
    return fmt::format("it ends the deadlock, but {}, {} is {} and should be {}",
                       occasion_of(fault), subject_of(first), first.found, first.expected);
  }
  return "";
}

}  // namespace

std::vector<std::pair<std::string, std::string>> failures_of(const Verification& verification) {
  std::vector<std::pair<std::string, std::string>> failures;
  for (const RemedyResult& result : verification.remedies) {
    const std::string& id = result.advice.id;
    if (!result.trial || id == verification.recommended || id == verification.all_or_nothing)
      continue;
    std::string why = failure_of(result, *result.trial, verification.original.value());
    if (!why.empty()) failures.emplace_back(id, std::move(why));
  }
  return failures;
}

std::string conclusion_on(const Verification& verification, const std::string& server) {
  const Expectation expectation = verification.scenario.expectation;
  if (verification.interrupted && !verification.passed())
    return verification.reproduced ? "It was reproduced, and the run was then interrupted."
                                   : "The run was interrupted before this was tried.";
  if (expectation == Expectation::safe) {
    if (!verification.original) return "The scenario could not be run, so nothing is proved.";
    return verification.passed()
               ? fmt::format(
                     "The scenario is safe: on {} it had no deadlock, and its data was correct.",
                     server)
               : fmt::format(
                     "The scenario is not safe: on {} it {}.", server,
                     verification.original->deadlocks > 0 ? "deadlocked" : "left wrong data");
  }
  const std::string_view subject = expectation == Expectation::race ? "The race" : "The deadlock";
  if (!verification.reproduced)
    return fmt::format("{} was not reproduced, so nothing is proved.", subject);
  const RemedyResult* best = verification.remedy(verification.recommended);
  if (best == nullptr)
    return fmt::format("{} was reproduced on {}, but no remedy held.", subject, server);
  return fmt::format("{} was reproduced on {}, and the fix to take is to {} (cost: {}).", subject,
                     server, best->advice.title, best->advice.cost);
}

std::vector<Variant> variants_of(const Verification& verification) {
  if (!verification.original) return {};
  std::vector<Variant> variants{{"your code today", &*verification.original}};
  for (const RemedyResult& result : verification.remedies) {
    if (result.trial) variants.push_back({result.advice.id, &*result.trial});
  }
  return variants;
}

std::vector<TextRow> remedy_table(const Verification& verification) {
  if (!verification.original) return {};
  std::vector<TextRow> rows{{"Remedy", "Deadlocks", "Normal run", "Failure midway",
                             "Crash after commit", "Delivered twice"}};
  if (verification.original->load) append(rows[0], {"Messages a second", "Retries"});
  for (const Variant& variant : variants_of(verification)) rows.push_back(row_for(variant));
  return rows;
}

std::string_view occasion_of(Fault fault) {
  constexpr std::array occasions{"in a normal run", "after a failure midway",
                                 "after a crash that follows a commit", "when delivered twice"};
  return occasions.at(static_cast<std::size_t>(fault));
}

/// Too many and too few stand apart, since a net sum can cancel.
std::string describe(const DataVerdict& verdict) {
  if (verdict.exact()) return "correct";
  double over = 0;
  double under = 0;
  for (const Miscount& miscount : verdict.miscounts)
    (miscount.excess > 0 ? over : under) += std::abs(miscount.excess);
  TextRow parts;
  if (over > 0) parts.push_back(fmt::format("{:g} too many", over));
  if (under > 0) parts.push_back(fmt::format("{:g} too few", under));
  return parts.empty() ? "wrong value" : "counted " + listed(parts);
}

std::string subject_of(const Miscount& miscount) {
  return fmt::format("{} of {} ({})",
                     miscount.column.empty() ? "the number of rows" : miscount.column,
                     miscount.table, miscount.key());
}

std::vector<ToldStep> told(const std::vector<RunStep>& steps) {
  std::vector<ToldStep> all;
  std::set<std::string> rerun;
  bool copy_came = false;
  for (const RunStep& step : steps) {
    std::string who = step.actor == "gate" ? "a third session" : step.actor;
    if (who.ends_with('\'')) {
      who.pop_back();
      if (!std::exchange(copy_came, true))
        all.push_back({.who = who, .what = "is delivered a second time", .is_fault = true});
      who += " (second copy)";
    }
    if (rerun.contains(step.actor)) who += " (again)";
    const bool ends_it = !step.kind || step.result == "deadlock";
    const bool is_sql =
        step.kind && (step.kind <= StepKind::collect || step.kind == StepKind::commit ||
                      step.kind == StepKind::rollback);
    all.push_back({who, action_of(step), outcome_of(step), is_sql, ends_it});
    if (ends_it) rerun.insert(step.actor);
  }
  return all;
}

}  // namespace unknot::reports
