#include "app/inputs/kinds.hpp"

#include <fmt/core.h>

#include "redaction/redactor.hpp"

namespace unknot::app {

bool is_too_large_for_parts(std::uint64_t bytes, const workload::Census& census) {
  constexpr std::uint64_t max_bytes = std::uint64_t{64} * 1024 * 1024;
  constexpr std::size_t max_kinds = 2000;  // With those that only read.
  return bytes > max_bytes || census.size() > max_kinds;
}

std::vector<workload::Kind> kinds_to_plan(const workload::Census& census, bool redacts,
                                          std::vector<Warning>& warnings) {
  std::vector<workload::Kind> kinds = census.kinds();
  redaction::Redactor redactor;
  const auto is_in_doubt = [&](const workload::Form& form) {
    return std::ranges::any_of(form.statements, [&](const workload::FormStatement& statement) {
      return !redactor.is_sure_of(statement.example.sql);
    });
  };
  const std::size_t dropped = std::erase_if(kinds, [&](const workload::Kind& kind) {
    return redacts && std::ranges::any_of(kind.forms, is_in_doubt);
  });
  if (dropped > 0) {
    warnings.push_back(
        {"not_planned", fmt::format("the plan leaves out {} of transaction whose values --redact "
                                    "cannot be sure to find; check --encoding",
                                    counted(dropped, "kind"))});
  }
  return kinds;
}

std::shared_ptr<planning::Planner> planner_for(const std::optional<workload::Census>& census,
                                               const Analysis& analysis,
                                               const remedy::Sources& sources, bool redacts,
                                               std::size_t problems,
                                               std::vector<Warning>& warnings) {
  constexpr std::size_t max_kinds = 250;
  std::vector<Warning> for_plan_to_give;
  std::vector<workload::Kind> kinds;
  if (census) kinds = kinds_to_plan(*census, redacts, for_plan_to_give);
  if (census && kinds.empty()) return {};
  if (census && kinds.size() <= max_kinds)
    return std::make_shared<planning::Planner>(std::move(kinds), analysis, sources);
  if (problems > 1) {
    warnings.push_back({"not_planned",
                        "the workload is large, so each fix is worked out by itself, and two may "
                        "disagree; `unknot plan` takes it whole"});
  }
  return {};
}

}  // namespace unknot::app
