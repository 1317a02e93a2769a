#include <cmath>

#include "model/text.hpp"
#include "reports/json/values.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

double rounded(double share) {
  return std::round(share * 1000) / 1000;
}

Json planned_sql_json(const PlannedSql& statement) {
  Json json = object({{"sql", statement.sql}});
  if (!statement.into.empty()) json["into"] = statement.into;
  if (statement.tolerates_a_duplicate) json["tolerate"] = {1062};
  if (statement.precedes_begin) json["before_begin"] = true;
  return json.size() == 1 ? Json(statement.sql) : json;
}

/// The places of the edits, each once.
Json code_json(const std::vector<AdvisedEdit>& edits) {
  Json places = Json::array();
  for (const AdvisedEdit& edit : edits) {
    if (edit.code.empty()) continue;
    const Json place = edit.code.lines.empty() ? edit.code.name : to_string(edit.code.lines[0]);
    if (!has(places, place)) places.push_back(place);
  }
  return places;
}

Json change_json(const Change& change) {
  return object({
      {"kind", change.kind},
      {"count", change.count},
      {"source", change.source},
      {"varies", change.varies},
      {"before", array_of(change.before)},
      {"after", array_of(change.after, planned_sql_json)},
      {"sort", Json(change.sort)},
      {"isolation",
       or_null(change.isolation, [](Isolation level) { return Json(name_of(level)); })},
      {"notes", array_of(change.notes)},
      {"call_sites", array_of(change.edits,
                              [](const AdvisedEdit& edit) {
                                return object({{"type", edit.type},
                                               {"call_site", edit.code},
                                               {"spelling", text_or_null(edit.spelling)}});
                              })},
      {"code", code_json(change.edits)},
  });
}

Json plan_step_json(const PlanStep& step) {
  return object({
      {"summary", step.summary},
      {"remedy", step.remedy},
      {"changes", array_of(step.changes)},
      {"schema_changes", array_of(step.schema_changes)},
      {"fingerprints", array_of(step.fingerprints)},
      {"deadlocks", step.logged},
      {"share_left", or_null(step.share_left, [](double share) { return Json(rounded(share)); })},
      {"cost", step.cost},
      {"notes", array_of(step.notes)},
      {"diff", text_or_null(step.diff)},
  });
}

Json plan_proof_json(const PlanProof& proof) {
  return object({
      {"server", proof.server},
      {"transactions", proof.transactions},
      {"deadlocks_before", proof.deadlocks_before},
      {"deadlocks_after", proof.deadlocks_after},
      {"speed", rounded(proof.speed)},
      {"same_data", proof.same_data},
      {"doubt", text_or_null(proof.doubt)},
  });
}

Json clause_json(const Clause& clause) {
  return object({
      {"type", clause.type_name()},
      {"table", clause.table},
      {"other", text_or_null(clause.other)},
      {"step", clause.step > 0 ? Json(clause.step) : Json()},
  });
}

Json leftover_json(const Leftover& leftover) {
  return object({
      {"summary", leftover.summary},
      {"reason", leftover.reason},
      {"fingerprints", array_of(leftover.fingerprints)},
  });
}

}  // namespace

std::string plan_as_json(const FixPlan& plan, const Style& /*style*/) {
  return as_document(object({
      {"schema_version", schema_version},
      {"warnings", array_of(plan.warnings, warning_json)},
      {"transactions", plan.transactions},
      {"kinds", plan.kinds},
      {"deadlocks", plan.logged},
      {"rules", array_of(plan.rules)},
      {"clauses", array_of(plan.clauses, clause_json)},
      {"schema_changes", array_of(plan.schema_changes())},
      {"steps", array_of(plan.steps, plan_step_json)},
      {"changes", array_of(plan.changes, change_json)},
      {"proof", or_null(plan.proof, plan_proof_json)},
      {"unresolved", array_of(plan.unresolved, leftover_json)},
  }));
}

}  // namespace unknot::reports
