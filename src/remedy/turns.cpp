#include "remedy/turns.hpp"

#include "remedy/trees.hpp"

namespace unknot::remedy {
namespace {

/// It adds to the row of its key, whatever that holds. Where the rest of the transaction is not
/// known, only adding 1 shows that this is all there is to a turn.
bool is_a_count(const ParsedStep& step, const std::vector<std::string>& key, bool only_by_one) {
  const std::vector<sql::Assignment>& assignments = step.statement.assignments;
  const auto counts = [&](const sql::Assignment& assignment) {
    const std::optional<sql::Value> amount = sql::increment_of(assignment);
    return amount && amount->known() && (!only_by_one || amount->text == "1");
  };
  const auto is_a_stamp = [](const sql::Assignment& assignment) {
    return has_word(assignment.target.name, {"at", "time", "updated", "modified"});
  };
  return step.is(sql::Verb::update) && step.keyed() && sql::has_only_equalities(step.statement) &&
         identifying_columns({step}).size() == key.size() &&
         std::ranges::none_of(
             step.where_columns,
             [&](const std::string& name) { return sql::assigns(step.statement, name); }) &&
         std::ranges::any_of(assignments, counts) &&
         (!only_by_one || std::ranges::all_of(assignments, [&](const sql::Assignment& assignment) {
           return counts(assignment) || is_a_stamp(assignment);
         }));
}

}  // namespace

bool moves_an_amount(const Steps& steps) {
  std::vector<std::string> added;
  std::vector<std::string> taken;
  for (const ParsedStep& step : steps) {
    for (const sql::Assignment& assignment : step.statement.assignments) {
      const std::optional<sql::Value> amount = sql::increment_of(assignment);
      if (!amount) continue;
      const bool takes = amount->known() ? amount->text.starts_with('-')
                                         : assignment.value.is(sql::Operator::minus);
      (takes ? taken : added).push_back(assignment.column());
    }
  }
  return std::ranges::find_first_of(added, taken) != added.end();
}

bool has_independent_turns(const Scenario& scenario) {
  const std::vector<std::string> key = common_key(scenario);
  Steps steps = all_steps(scenario);
  // A whole turn may also add a row that has its key.
  std::erase_if(steps, [&](const ParsedStep& step) {
    return !step.locks() ||
           (step.is(sql::Verb::insert) && !step.statement.upsert && !scenario.provenance.partial);
  });
  // One write and then an addition may as well be a move from one row to another.
  if (key.empty() || steps.empty() || moves_an_amount(steps) ||
      scenario.provenance.too_short_for_a_loop)
    return false;
  const auto has_its_tree = [&](const Table& table) {
    return equal_ignoring_case(table.name, steps[0].table) && is_a_tree(table);
  };
  if (std::ranges::any_of(scenario.tables, has_its_tree)) return false;
  // Rows of two tables that share only a column's name are no turns of one loop.
  const bool all_count = std::ranges::all_of(steps, [&](const ParsedStep& step) {
    return equal_ignoring_case(step.table, steps[0].table) &&
           is_a_count(step, key, scenario.provenance.partial);
  });
  return all_count && std::ranges::any_of(
                          steps, [&](const ParsedStep& step) { return !step.same_row(steps[0]); });
}

}  // namespace unknot::remedy
