#include "lint/causes.hpp"

#include <map>

namespace unknot::lint {
namespace {

/// How often its code ran, and whether it came to one row.
std::size_t likelihood_of(const Finding& finding) {
  constexpr std::size_t on_one_row = 4;
  return finding.count * (finding.meets ? on_one_row : 1);
}

void take_in(Finding& cause, Finding other) {
  cause.others.push_back({other.rule, other.severity, std::move(other.fingerprint),
                          std::move(other.tables), std::move(other.summary), other.count,
                          other.in_baseline});
}

}  // namespace

std::vector<Finding> by_cause(std::vector<Finding> findings) {
  // The one that leads its cause is one that fails, if any does.
  std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
    return std::tuple(finding.severity, finding.fails(), likelihood_of(finding));
  });
  std::vector<std::pair<std::size_t, Finding>> causes;
  std::map<std::string, std::size_t> by_edit;
  for (Finding& finding : findings) {
    std::size_t position = causes.size();
    if (!finding.remedies.empty() && (finding.remedies[0].is_planned || finding.is_ruled_out))
      position = by_edit.try_emplace(finding.remedies[0].summary, position).first->second;
    if (position == causes.size()) {
      causes.emplace_back(likelihood_of(finding), std::move(finding));
      continue;
    }
    auto& [likelihood, cause] = causes[position];
    if (finding.severity == cause.severity) likelihood += likelihood_of(finding);
    take_in(cause, std::move(finding));
  }
  std::ranges::stable_sort(causes, std::greater{}, [](const auto& cause) {
    return std::tuple(cause.second.severity, cause.second.rule == LintRule::broken_rule,
                      cause.first);
  });
  findings.clear();
  for (auto& cause : causes) findings.push_back(std::move(cause.second));
  return findings;
}

}  // namespace unknot::lint
