#include "reports/json/writer.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

void write_witness(JsonWriter& json, const Witness& witness) {
  json.text_or_null("trace_id", witness.trace);
  json.text_or_null("thread", witness.thread);
  json.text_or_null("message_id", witness.message_id);
  json.objects("steps", witness.steps, [](JsonWriter& out, const WitnessStep& step) {
    out.field("role", step.role);
    out.field("table", step.table);
    out.text_or_null("row", step.row);
    out.field("statement", step.sql);
    out.field("source", step.source);
  });
}

void write_finding(JsonWriter& json, const Finding& finding) {
  json.field("rule", name_of(finding.rule));
  json.field("severity", name_of(finding.severity));
  json.field("fingerprint", finding.fingerprint);
  json.field("in_baseline", finding.in_baseline);
  json.field("summary", finding.summary);
  json.values("tables", finding.tables);
  json.values("key", finding.key);
  json.values("columns", finding.columns);
  json.field("count", finding.count);
  json.objects("witnesses", finding.witnesses, write_witness);
  json.field("hazard", finding.hazard);
  json.values("unknowns", finding.doubts);
  json.objects("remedies", finding.remedies, write_advice);
  json.field("confirmed", finding.confirmation ? std::optional(finding.confirmed()) : std::nullopt);
  json.object_or_null("verification", finding.confirmation, write_verification);
}

}  // namespace

std::string lint_as_json(const Lint& lint, const Style& /*style*/) {
  JsonWriter json;
  json.object([&] {
    json.field("schema_version", schema_version);
    json.objects("warnings", lint.warnings, write_warning);
    json.field("statements", lint.statements);
    json.field("transactions", lint.transactions);
    json.text_or_null("server", lint.server);
    json.objects("findings", lint.findings, write_finding);
  });
  return json.finish();
}

std::string lint_as_ndjson(const Lint& lint, const Style& /*style*/) {
  std::string lines;
  for (const Finding& finding : lint.findings) {
    JsonWriter json(JsonWriter::Layout::one_line);
    json.object([&] {
      json.field("schema_version", schema_version);
      write_finding(json, finding);
    });
    lines += json.finish();
  }
  return lines;
}

}  // namespace unknot::reports
