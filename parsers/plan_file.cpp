#include "parsers/plan_file.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "model/errors.hpp"

namespace unknot::parsers {

FixPlan read_plan(std::string_view text, std::string_view name) {
  constexpr int newest_plan = 1;
  const auto refuse = [&](std::string_view cause) {
    return InputError(
        fmt::format("{}: {}; --plan takes the plan.json of `unknot plan --emit`", name, cause));
  };
  FixPlan plan;
  try {
    const nlohmann::json file = nlohmann::json::parse(text);
    if (file.at("schema_version").get<int>() > newest_plan) throw refuse("a newer unknot wrote it");
    for (const nlohmann::json& step : file.at("steps"))
      plan.steps.push_back({.remedy = step.at("remedy"),
                            .summary = step.at("summary"),
                            .cost = step.at("cost"),
                            .schema_changes = step.at("schema_changes")});
    for (const nlohmann::json& clause : file.at("clauses")) {
      const auto* type =
          std::ranges::find(Clause::type_names, clause.at("type").get<std::string>());
      plan.clauses.push_back(
          {static_cast<Clause::Type>(type - Clause::type_names.begin()), clause.at("table"),
           clause.at("other").is_null() ? "" : clause.at("other"),
           clause.at("step").is_null() ? 0 : clause.at("step").get<std::size_t>()});
      if (type == Clause::type_names.end() || plan.clauses.back().step > plan.steps.size())
        throw refuse("a clause has a type or a step that there is not");
    }
  } catch (const nlohmann::json::exception&) {
    throw refuse("it is cut short, or is no plan in JSON");
  }
  return plan;
}

}  // namespace unknot::parsers
