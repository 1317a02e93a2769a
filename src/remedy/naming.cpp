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

std::string table_names(const Tables& tables) {
  std::vector<std::string> names;
  for (const Table* table : tables) add_once(names, name_in_sql(table->name));
  return listed(names);
}

std::string changed_tables(const Edits& edits, const Subject& subject) {
  std::vector<std::string> names;
  for (const Edit& edit : edits) {
    const std::optional<Place> place = place_of(edit);
    if (!place || std::holds_alternative<edit::ReadFirst>(edit)) continue;
    const auto* add = std::get_if<edit::Add>(&edit);
    const std::string table = add != nullptr
                                  ? ParsedStep(add->step).table
                                  : subject.examples()[place->example].steps[place->step].table;
    const Table* known = subject.catalog().table(table);
    if (!table.empty()) add_once(names, name_in_sql(known != nullptr ? known->name : table));
  }
  std::ranges::sort(names);
  return listed(names);
}

}  // namespace unknot::remedy
