#include "lint/findings.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "sql/signature.hpp"

namespace unknot::lint {

std::string fingerprint_of(const Finding& finding, const Naming& naming) {
  std::vector<std::string> tables;
  for (const std::string& table : finding.tables) tables.push_back(naming.table(table));
  std::ranges::sort(tables);
  return fingerprint_from(
      fmt::format("{} {} [{}] [{}]", name_of(finding.rule), join(tables, ","),
                  naming.part_of(lowered(finding.tables.at(0)), finding.terms),
                  join(finding.overwritten.empty() ? finding.columns : finding.overwritten, ",")));
}

bool are_alike(const Witness& a, const Witness& b) {
  const auto shape = [](const WitnessStep& step) { return sql::without_values(step.sql); };
  return std::ranges::equal(a.steps, b.steps, {}, shape, shape);
}

void merge_into(std::vector<Finding>& findings, Finding finding) {
  const auto same = std::ranges::find(findings, finding.fingerprint, &Finding::fingerprint);
  if (same == findings.end()) {
    findings.push_back(std::move(finding));
    return;
  }
  if (finding.severity > same->severity) std::swap(*same, finding);
  same->count += finding.count;
  same->meets |= finding.meets;
  for (Witness& witness : finding.witnesses) {
    const auto is_alike = std::bind_front(are_alike, std::cref(witness));
    if (same->witnesses.size() < max_witnesses && std::ranges::none_of(same->witnesses, is_alike))
      same->witnesses.push_back(std::move(witness));
  }
}

void doubt_the_bounds(Finding& finding, Basis transaction) {
  if (transaction != Basis::inferred) return;
  add_once(
      finding.doubts,
      "where transactions end: the log has no commits, so each trace or message is taken for one");
}

std::string key_name(const std::vector<std::string>& columns) {
  if (columns.empty()) return "key";
  return columns.size() == 1 ? columns[0] : "(" + join(columns, ", ") + ")";
}

}  // namespace unknot::lint
