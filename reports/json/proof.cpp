#include <cmath>

#include "reports/json/writer.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

void write_step(JsonWriter& json, const RunStep& step) {
  json.field("actor", step.actor);
  json.field("step", step.text);
  json.text_or_null("result", step.result);
}

void write_miscount(JsonWriter& json, const Miscount& miscount) {
  json.field("table", miscount.table);
  json.field("key", miscount.key());
  json.text_or_null("column", miscount.column);
  json.field("expected", miscount.expected);
  json.field("found", miscount.found);
  json.field("over", std::max(0.0, miscount.excess));
  json.field("under", std::max(0.0, -miscount.excess));
}

/// A field for each fault.
void write_faults(JsonWriter& json, Name name, const std::optional<Trial>& maybe,
                  const auto& write) {
  json.object_or_null(name, maybe, [&](JsonWriter& out, const Trial& trial) {
    for (const Fault fault : all_faults) write(out.escaped_key(name_of(fault)), trial.under(fault));
  });
}

void write_trial(JsonWriter& json, const std::optional<Trial>& maybe) {
  static const Trial none;
  const Trial& trial = maybe ? *maybe : none;
  const auto if_run = [&](auto value) { return maybe ? std::optional(value) : std::nullopt; };
  json.field("deadlock_free", if_run(trial.deadlocks == 0));
  json.field("interleavings", if_run(trial.interleavings));
  json.field("deadlocks", if_run(trial.deadlocks));
  json.field("exhaustive", if_run(trial.exhaustive));
  json.objects("counter_example", trial.counter_example, write_step);
  write_faults(json, "exact", maybe,
               [](JsonWriter& out, const DataVerdict& verdict) { out.value(verdict.exact()); });
  write_faults(json, "faults", maybe, [](JsonWriter& out, const DataVerdict& verdict) {
    out.object([&] {
      out.field("runs", verdict.runs);
      out.objects("miscounts", verdict.miscounts, write_miscount);
      out.objects("counter_example", verdict.counter_example, write_step);
    });
  });
  json.object_or_null("load", trial.load, [](JsonWriter& out, const LoadResult& load) {
    out.field("messages", load.messages);
    out.field("per_second", std::round(load.per_second));
    out.field("deadlocks", load.deadlocks);
    out.field("retries", load.retries);
  });
}

void write_remedy(JsonWriter& json, const RemedyResult& result) {
  write_advice(json, result.advice);
  json.field("applicable", result.trial.has_value());
  json.text_or_null("reason", result.obstacle.text());
  write_trial(json, result.trial);
  json.object_or_null("reach", result.fails_on,
                      [&](JsonWriter& out, const std::vector<std::size_t>& failures) {
                        out.values("fails_on_histories", failures);
                        out.field("other_transactions", result.bystanders);
                        out.values("new_deadlocks_with", result.trades);
                      });
}

}  // namespace

void write_verification(JsonWriter& json, const Verification& verification) {
  const Scenario& scenario = verification.scenario;
  json.text_or_null("fingerprint", scenario.fingerprint);
  json.field("title", scenario.title);
  json.text_or_null("pattern",
                    scenario.expectation == Expectation::deadlock ? name_of(scenario.pattern) : "");
  json.field("reproduced", verification.reproduced);
  json.field("passed", verification.passed());
  json.text_or_null("isolation", verification.original ? name_of(scenario.isolation) : "");
  json.values("assumptions", texts_of(scenario.assumptions));
  json.values("attempts", texts_of(verification.attempts));
  json.values("missing", texts_of(verification.missing));
  json.objects("reproduction", verification.reproduction, write_step);
  json.objects("other_histories", verification.other_histories,
               [](JsonWriter& out, const Scenario& other) {
                 out.values("assumptions", texts_of(other.assumptions));
               });
  json.key("original").object([&] { write_trial(json, verification.original); });
  json.text_or_null("recommended", verification.recommended);
  json.text_or_null("recommended_all_or_nothing", verification.all_or_nothing);
  json.objects("remedies", verification.remedies, write_remedy);
}

std::string proof_as_json(const Proof& proof, const Style& /*style*/) {
  JsonWriter json;
  json.object([&] {
    json.field("schema_version", schema_version);
    json.objects("warnings", proof.analysis.warnings, write_warning);
    json.text_or_null("server", proof.server);
    json.values("server_settings", proof.settings);
    json.objects("verifications", proof.verifications, write_verification);
  });
  return json.finish();
}

}  // namespace unknot::reports
