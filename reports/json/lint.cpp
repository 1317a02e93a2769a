#include "model/text.hpp"
#include "reports/json/values.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

Json witness_step_json(const WitnessStep& step) {
  return object({
      {"role", step.role},
      {"table", step.table},
      {"row", text_or_null(step.row)},
      {"statement", step.sql},
      {"source", step.source},
      {"call_site", step.code},
  });
}

Json witness_json(const Witness& witness) {
  return object({
      {"trace_id", text_or_null(witness.trace)},
      {"thread", text_or_null(witness.thread)},
      {"message_id", text_or_null(witness.message_id)},
      {"steps", array_of(witness.steps, witness_step_json)},
  });
}

Json symptom_json(const Symptom& symptom) {
  return object({
      {"rule", name_of(symptom.rule)},
      {"severity", name_of(symptom.severity)},
      {"fingerprint", symptom.fingerprint},
      {"in_baseline", symptom.in_baseline},
      {"summary", symptom.summary},
      {"tables", array_of(symptom.tables)},
      {"count", symptom.count},
  });
}

Json progress_json(const StepProgress& step) {
  return object({{"summary", step.summary}, {"state", step.state_name()}});
}

Json finding_json(const Finding& finding) {
  std::vector<std::string> tables = finding.tables;
  for (const Symptom& other : finding.others) {
    for (const std::string& table : other.tables) add_once(tables, table);
  }
  return object({
      {"rule", name_of(finding.rule)},
      {"severity", name_of(finding.severity)},
      {"fingerprint", finding.fingerprint},
      {"in_baseline", finding.in_baseline},
      {"summary", finding.summary},
      {"tables", array_of(tables)},
      {"key", array_of(finding.key)},
      {"columns", array_of(finding.columns)},
      {"count", finding.count},
      {"witnesses", array_of(finding.witnesses, witness_json)},
      {"same_cause", array_of(finding.others, symptom_json)},
      {"hazard", finding.hazard},
      {"unknowns", array_of(finding.doubts)},
      {"remedies", array_of(finding.remedies, advice_json)},
      {"confirmed", finding.confirmation ? Json(finding.confirmed()) : Json()},
      {"verification", or_null(finding.confirmation, verification_json)},
  });
}

}  // namespace

std::string lint_as_json(const Lint& lint, const Style& /*style*/) {
  return as_document(object({
      {"schema_version", schema_version},
      {"warnings", array_of(lint.warnings, warning_json)},
      {"statements", lint.statements},
      {"transactions", lint.transactions},
      {"kinds", lint.kinds},
      {"server", text_or_null(lint.server)},
      {"findings", array_of(lint.findings, finding_json)},
      {"plan_steps", array_of(lint.steps, progress_json)},
  }));
}

std::string lint_as_ndjson(const Lint& lint, const Style& /*style*/) {
  std::string lines;
  for (const Finding& finding : lint.findings)
    lines +=
        as_one_line(joined(object({{"schema_version", schema_version}}), finding_json(finding)));
  return lines;
}

}  // namespace unknot::reports
