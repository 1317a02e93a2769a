#include "planning/ties.hpp"

#include <ranges>

namespace unknot::planning {
namespace {

using workload::Parameter;

/// Null unless it is the whole primary key of a row that is there already.
const Table* table_keyed_by(const Parameter& parameter, const sql::Catalog& catalog) {
  const Table* table = catalog.table(parameter.label.domain.table);
  const Index* primary = table != nullptr ? table->clustered_index() : nullptr;
  const bool is_its_key = primary != nullptr && primary->parts.size() == 1 &&
                          primary->has_column(parameter.label.domain.column);
  return parameter.picks_rows && !parameter.is_new && is_its_key ? table : nullptr;
}

/// Then it is not known to be a value of any row that is there.
bool is_put_into(const Table& table, std::size_t parameter, const workload::Form& form) {
  return std::ranges::any_of(form.statements, [&](const workload::FormStatement& statement) {
    const sql::Statement& tree = statement.plan->tree();
    return tree.verb == sql::Verb::insert && !tree.upsert &&
           equal_ignoring_case(tree.into.name, table.name) && has(statement.parameters, parameter);
  });
}

}  // namespace

std::vector<Tie> ties_in(const workload::Form& form, const sql::Catalog& catalog) {
  constexpr std::size_t max_parameters = 300;
  const std::size_t count = std::min(form.parameters.size(), max_parameters);
  std::vector<Tie> ties;
  for (std::size_t key = 0; key < count; ++key) {
    const Table* table = table_keyed_by(form.parameters[key], catalog);
    for (const Column& column :
         table != nullptr ? std::span(table->columns) : std::span<const Column>()) {
      if (table->clustered_index()->has_column(column.name)) continue;
      const workload::Domain domain = workload::domain_of(*table, column.name, catalog);
      const bool refers = domain != workload::Domain{lowered(table->name), lowered(column.name)};
      const auto is_taken = [&](std::size_t cell) {
        return !refers && has(ties | std::views::transform(&Tie::cell), cell);
      };
      for (std::size_t cell = 0; cell < count; ++cell) {
        const Parameter& other = form.parameters[cell];
        const bool is_a_new_value = other.label.use == workload::Label::Use::assigned;
        const bool is_its_column = domain.table != lowered(table->name) ||
                                   equal_ignoring_case(other.label.column, column.name);
        if (cell == key || !other.picks_rows || other.is_new || other.label.domain != domain ||
            other.is_constant != form.parameters[key].is_constant || is_a_new_value ||
            !is_its_column || is_taken(cell) || (!refers && is_put_into(*table, cell, form)) ||
            !form.determines({key}, cell))
          continue;
        ties.push_back({table, key, lowered(column.name), cell, refers});
        break;
      }
    }
  }
  return ties;
}

sql::Value value_spelled(std::string_view literal) {
  return sql::value_of(sql::tokenize(literal));
}

}  // namespace unknot::planning
