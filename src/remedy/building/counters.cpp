// Values that the code works out from what it has read.

#include <fmt/core.h>

#include "remedy/building/parts.hpp"
#include "sql/rewording.hpp"

namespace unknot::remedy {
namespace {

/// Whether the statements show that the code works out a column's new value from its old one: one
/// adds to it in place, or the read is for nothing but what is then written.
bool is_a_counter(const std::string& column, const ParsedStep& read, const ParsedStep& write,
                  const Steps& all) {
  const auto adds_to_it = [&](const ParsedStep& step) {
    return step.table == write.table &&
           std::ranges::any_of(step.statement.assignments, [&](const sql::Assignment& assignment) {
             return assignment.column() == column && sql::is_relative(assignment);
           });
  };
  const std::vector<std::string> selected = sql::selected_columns_of(read.statement);
  const auto numbers =
      std::ranges::count_if(write.statement.assignments, [](const sql::Assignment& assignment) {
        return assignment.value.value.kind == sql::Value::Kind::number;
      });
  // An ORM reads every column, and may write them all back.
  constexpr std::size_t few = 3;
  const bool is_read_for_it = has(selected, column) && (selected.size() <= few || numbers == 1);
  return std::ranges::any_of(all, adds_to_it) ||
         (is_read_for_it && !names_a_state(column) && !has_word(column, {"id", "at", "time"}));
}

void replay_as(Step& step, const sql::Statement& tree) {
  step.wording.text = step.as_written();
  step.text = sql::reworded(step.text, sql::parse_statement(step.text), tree);
}

class ReadModeller {
 public:
  ReadModeller(Scenario& scenario, const std::vector<std::string>& counters)
      : scenario_(scenario), all_(all_steps(scenario)), counters_(counters) {}

  void model(TransactionSteps& transaction) {
    const Steps steps = parse_steps(transaction);
    for (std::size_t at = 0; at < steps.size(); ++at) {
      if (!steps[at].is(sql::Verb::update)) continue;
      std::size_t after = at;
      while (after > 0 && !steps[after - 1].same_row(steps[at])) --after;
      if (after == 0) continue;
      const ParsedStep& read = steps[after - 1];
      const bool is_unguarded =
          read.is(sql::Verb::select) && steps[at].where_columns == read.where_columns;
      if (is_unguarded) model(read, steps[at], transaction[after - 1], transaction[at]);
    }
  }

 private:
  void model(const ParsedStep& select, const ParsedStep& update, Step& read_step,
             Step& write_step) {
    sql::Statement read = select.statement;
    sql::Statement write = update.statement;
    const std::vector<std::string> selected = sql::selected_columns_of(read);
    const bool only_a_lock =
        selected.empty() && sql::read_lock_of(read) == sql::ReadLock::exclusive;
    if (only_a_lock) return;
    for (sql::Assignment& assignment : write.assignments) {
      const std::string column = assignment.column();
      if (assignment.value.value.kind != sql::Value::Kind::number ||
          (!selected.empty() && !has(selected, column)) ||
          (!has_name(counters_, column) && !is_a_counter(column, select, update, all_)))
        continue;
      const std::string variable = std::ranges::all_of(column, sql::is_word_character)
                                       ? "@" + column
                                       : fmt::format("@value_{}", read.query.into.size() + 1);
      select_column(read, assignment.target.name, variable);
      add_once(scenario_.provenance.modelled, column);
      assignment.value =
          sql::operation(sql::Operator::plus,
                         {sql::variable(variable), sql::literal({sql::Value::Kind::number, "1"})});
      add_once(scenario_.assumptions,
               fmt::format("{}.{} is read and then written as a literal; that is modelled as the "
                           "value read plus 1",
                           update.table, column));
    }
    if (write == update.statement) return;
    replay_as(read_step, read);
    replay_as(write_step, write);
  }

  Scenario& scenario_;
  Steps all_;
  const std::vector<std::string>& counters_;
};

}  // namespace

void model_reads(Scenario& scenario, const std::vector<std::string>& counters) {
  ReadModeller modeller(scenario, counters);
  for (Actor& actor : scenario.actors) modeller.model(actor.transactions.at(0));
}

}  // namespace unknot::remedy
