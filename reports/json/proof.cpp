#include <cmath>
#include <functional>

#include "reports/json/values.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

/// 2 and not 2.0, which a script with types would refuse where it expects a count.
Json amount_json(double amount) {
  constexpr double max_exact = 1e15;
  const bool is_whole = amount == std::round(amount) && std::abs(amount) <= max_exact;
  return is_whole ? Json(std::llround(amount)) : Json(amount);
}

Json run_step_json(const RunStep& step) {
  return object({
      {"actor", step.actor},
      {"step", step.text},
      {"result", text_or_null(step.result)},
  });
}

Json miscount_json(const Miscount& miscount) {
  return object({
      {"table", miscount.table},
      {"key", miscount.key()},
      {"column", text_or_null(miscount.column)},
      {"expected", miscount.expected},
      {"found", miscount.found},
      {"over", amount_json(std::max(0.0, miscount.excess))},
      {"under", amount_json(std::max(0.0, -miscount.excess))},
  });
}

Json verdict_json(const DataVerdict& verdict) {
  return object({
      {"runs", verdict.runs},
      {"miscounts", array_of(verdict.miscounts, miscount_json)},
      {"counter_example", array_of(verdict.counter_example, run_step_json)},
  });
}

/// A member for each fault.
Json by_fault(const Trial& trial, const auto& convert) {
  Json faults = Json::object();
  for (const Fault fault : all_faults)
    faults[std::string(name_of(fault))] = json_of(std::invoke(convert, trial.under(fault)));
  return faults;
}

Json load_json(const LoadResult& load) {
  return object({
      {"messages", load.messages},
      {"per_second", amount_json(std::round(load.per_second))},
      {"deadlocks", load.deadlocks},
      {"retries", load.retries},
  });
}

Json trial_json(const std::optional<Trial>& maybe) {
  static const Trial none;
  const Trial& trial = maybe ? *maybe : none;
  const auto if_run = [&](auto value) { return maybe ? Json(std::move(value)) : Json(); };
  return object({
      {"deadlock_free", if_run(trial.deadlocks == 0)},
      {"interleavings", if_run(trial.interleavings)},
      {"deadlocks", if_run(trial.deadlocks)},
      {"exhaustive", if_run(trial.exhaustive)},
      {"counter_example", array_of(trial.counter_example, run_step_json)},
      {"exact", maybe ? by_fault(trial, &DataVerdict::exact) : Json()},
      {"faults", maybe ? by_fault(trial, verdict_json) : Json()},
      {"load", or_null(trial.load, load_json)},
  });
}

Json reach_json(const RemedyResult& result) {
  if (!result.fails_on) return {};
  return object({
      {"fails_on_histories", array_of(*result.fails_on)},
      {"other_transactions", result.bystanders},
      {"new_deadlocks_with", array_of(result.trades)},
  });
}

Json remedy_json(const RemedyResult& result) {
  Json remedy = advice_json(result.advice);
  remedy["applicable"] = result.trial.has_value();
  remedy["reason"] = text_or_null(result.obstacle.text());
  remedy.update(trial_json(result.trial));
  remedy["reach"] = reach_json(result);
  return remedy;
}

Json history_json(const Scenario& scenario) {
  return object({{"assumptions", array_of(texts_of(scenario.assumptions))}});
}

}  // namespace

Json verification_json(const Verification& verification) {
  const Scenario& scenario = verification.scenario;
  const bool is_a_deadlock = scenario.expectation == Expectation::deadlock;
  return object({
      {"fingerprint", text_or_null(scenario.fingerprint)},
      {"title", scenario.title},
      {"pattern", text_or_null(is_a_deadlock ? name_of(scenario.pattern) : "")},
      {"reproduced", verification.reproduced},
      {"passed", verification.passed()},
      {"isolation", text_or_null(verification.original ? name_of(scenario.isolation) : "")},
      {"assumptions", array_of(texts_of(scenario.assumptions))},
      {"attempts", array_of(texts_of(verification.attempts))},
      {"missing", array_of(texts_of(verification.missing))},
      {"reproduction", array_of(verification.reproduction, run_step_json)},
      {"other_histories", array_of(verification.other_histories, history_json)},
      {"original", trial_json(verification.original)},
      {"recommended", text_or_null(verification.recommended)},
      {"recommended_all_or_nothing", text_or_null(verification.all_or_nothing)},
      {"remedies", array_of(verification.remedies, remedy_json)},
  });
}

std::string proof_as_json(const Proof& proof, const Style& /*style*/) {
  return as_document(object({
      {"schema_version", schema_version},
      {"warnings", array_of(proof.analysis.warnings, warning_json)},
      {"server", text_or_null(proof.server)},
      {"server_settings", array_of(proof.settings)},
      {"verifications", array_of(proof.verifications, verification_json)},
  }));
}

}  // namespace unknot::reports
