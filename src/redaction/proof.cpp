#include <fmt/core.h>

#include "model/text.hpp"
#include "redaction/redactor.hpp"

namespace unknot::redaction {
namespace {

void redact(Remark& remark, Redactor& redactor) {
  remark.rewrite_quotes([&](UserData::Kind kind, const std::string& text) {
    return kind == UserData::Kind::sql ? redactor.sql(text) : "(redacted)";
  });
}

void redact(Remarks& remarks, Redactor& redactor) {
  for (Remark& remark : remarks) redact(remark, redactor);
}

void redact(std::vector<RunStep>& steps, Redactor& redactor) {
  for (RunStep& step : steps) {
    if (!step.kind) continue;
    const std::string_view name = *step.kind == StepKind::sql ? "" : name_of(*step.kind);
    const std::string argument(trim(std::string_view(step.text).substr(name.size())));
    step.text = trim(concat(
        {name, " ",
         *step.kind > StepKind::rollback ? redactor.stand_in(argument) : redactor.sql(argument)}));
  }
}

void redact(Miscount& miscount, Redactor& redactor) {
  for (auto& [column, value] : miscount.row) value = redactor.stand_in(value);
  if (miscount.column.empty()) return;
  miscount.expected = miscount.excess != 0 ? "n" : redactor.stand_in(miscount.expected);
  miscount.found = miscount.excess != 0 ? fmt::format("n{:+g}", miscount.excess)
                                        : redactor.stand_in(miscount.found);
}

void redact(Trial& trial, Redactor& redactor) {
  redact(trial.counter_example, redactor);
  for (DataVerdict& verdict : trial.data) {
    redact(verdict.counter_example, redactor);
    for (Miscount& miscount : verdict.miscounts) redact(miscount, redactor);
  }
}

/// A report has no use for the rest of a scenario, so that goes.
void redact(Scenario& scenario, Redactor& redactor) {
  redact(scenario.assumptions, redactor);
  scenario.rows.clear();
  scenario.gates.clear();
  scenario.counters.clear();
  for (Actor& actor : scenario.actors) actor = {actor.name};
}

}  // namespace

void redact(Verification& verification, Redactor& redactor) {
  redact(verification.scenario, redactor);
  redact(verification.attempts, redactor);
  redact(verification.missing, redactor);
  for (Scenario& other : verification.other_histories) redact(other, redactor);
  redact(verification.reproduction, redactor);
  if (verification.original) redact(*verification.original, redactor);
  for (RemedyResult& result : verification.remedies) {
    redact(result.scenario, redactor);
    redact(result.obstacle, redactor);
    if (result.trial) redact(*result.trial, redactor);
  }
}

}  // namespace unknot::redaction
