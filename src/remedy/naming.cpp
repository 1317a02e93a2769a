#include "remedy/naming.hpp"

namespace unknot::remedy {

std::string name_in_sql(std::string_view name) {
  return sql::readable_name(squeezed(name));
}

std::string key_name(const std::vector<std::string>& columns, const Scenario& scenario) {
  std::vector<std::string> names;
  for (const std::string& name : columns) {
    const auto table = std::ranges::find_if(
        scenario.tables, [&](const Table& other) { return other.column(name) != nullptr; });
    names.push_back(name_in_sql(table != scenario.tables.end() ? table->column(name)->name : name));
  }
  return names.size() == 1 ? names[0] : concat({"(", join(names, ", "), ")"});
}

Steps new_steps(const Scenario& before, const Scenario& after) {
  const TransactionSteps old = to_steps(all_steps(before));
  Steps steps = all_steps(after);
  std::erase_if(steps, [&](const ParsedStep& step) { return has(old, step.step); });
  return steps;
}

std::string changed_tables(const Scenario& before, const Scenario& after) {
  std::vector<std::string> names;
  for (const Steps& steps : {new_steps(before, after), new_steps(after, before)}) {
    for (const ParsedStep& step : steps) {
      if (!step.table.empty()) add_once(names, name_in_sql(step.table));
    }
  }
  std::ranges::sort(names);
  return listed(names);
}

}  // namespace unknot::remedy
