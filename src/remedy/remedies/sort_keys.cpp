// One lock order everywhere.

#include <fmt/core.h>

#include <map>

#include "model/text.hpp"
#include "remedy/naming.hpp"
#include "remedy/prediction.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/turns.hpp"
#include "sql/signature.hpp"

namespace unknot::remedy {
namespace {

/// Steps that move together: a write, with the read of its own row and the checks between them.
struct StepGroup {
  Steps steps;
  std::string kind;  ///< Only neighbours of one kind change places; an empty kind never moves.
};

/// Any other read may feed any later write, and an insert may need the one before it.
std::string kind_of(const ParsedStep& step) {
  if (step.statement.inserts())
    return step.statement.rows.size() == 1 ? "insert " + lowered(step.table) : "";
  if (!step.on_one_table() || step.equalities.empty()) return "";
  if (step.statement.writes()) return "write";
  return step.locks() ? "locking read" : "";
}

std::vector<StepGroup> blocks_of(const Steps& steps) {
  std::vector<StepGroup> blocks;
  for (auto at = steps.begin(); at != steps.end();) {
    const auto write = std::find_if(at + 1, steps.end(), [](const ParsedStep& next) {
      return next.step.kind != StepKind::require;
    });
    const bool read_then_write = at->is(sql::Verb::select) && write != steps.end() &&
                                 write->statement.writes() && write->same_row(*at) &&
                                 std::none_of(write + 1, steps.end(), [&](const ParsedStep& later) {
                                   return later.mentions(at->statement.query.into);
                                 });
    const auto end = read_then_write ? write + 1 : at + 1;
    blocks.push_back({{at, end}, read_then_write ? "read, then write" : kind_of(*at)});
    at = end;
  }
  return blocks;
}

/// The values of the contested index, where the step has them; otherwise all that it names.
std::vector<sql::Value> sort_key(const ParsedStep& step, const Scenario& scenario) {
  for (const Table& table : scenario.tables) {
    for (const Index& index : table.indexes) {
      if (!step.uses(table.name) || !has(scenario.indexes, lowered(table.name + "." + index.name)))
        continue;
      std::vector<std::string> columns = index.columns();
      for (std::string& column : columns) column = lowered(column);
      if (auto values = values_for(step, columns); !values.empty()) return values;
    }
  }
  std::vector<sql::Value> values = values_for(step, identifying_columns({step}));
  if (!values.empty()) return values;
  for (const sql::Binding& binding : step.bindings()) values.push_back(binding.value);
  return values;
}

void sort_steps(Steps& steps, const Scenario& scenario) {
  const auto locks_earlier = [&](const StepGroup& a, const StepGroup& b) {
    const std::string x = lowered(a.steps[0].table);
    const std::string y = lowered(b.steps[0].table);
    if (x != y) return x < y;
    return has_lower_key(sort_key(a.steps[0], scenario), sort_key(b.steps[0], scenario));
  };
  std::vector<StepGroup> blocks = blocks_of(steps);
  for (auto run = blocks.begin(); run != blocks.end();) {
    const auto end = std::find_if(run, blocks.end(),
                                  [&](const StepGroup& block) { return block.kind != run->kind; });
    if (!run->kind.empty()) std::stable_sort(run, end, locks_earlier);
    run = end;
  }
  steps.clear();
  for (const StepGroup& block : blocks)
    steps.insert(steps.end(), block.steps.begin(), block.steps.end());
}

/// The places of the statements that a loop over `key` repeats, by digest. There are none if
/// anything else between them uses `table` or a variable.
std::map<std::string, std::vector<std::size_t>> places_in_loop(
    const Steps& steps, const std::string& table, const std::vector<std::string>& key) {
  std::map<std::string, std::vector<std::size_t>> places;
  std::vector<std::size_t> obstacles;
  std::vector<std::size_t> turns;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].mentions_a_variable()) return {};
    const bool has_key = !values_for(steps[i], key).empty();
    if (has_key) places[sql::signature_of(steps[i].step.text).digest].push_back(i);
    if (steps[i].uses(table)) (has_key ? turns : obstacles).push_back(i);
  }
  const bool is_broken = std::ranges::any_of(obstacles, [&](std::size_t at) {
    return !turns.empty() && at > turns.front() && at < turns.back();
  });
  if (is_broken) places.clear();
  return places;
}

/// Sorts the turns of a loop that runs `write` for each key, with all that else a turn does.
void sort_turns(Steps& steps, const ParsedStep& write) {
  const std::vector<std::string> key = identifying_columns({write});
  const auto loop = places_in_loop(steps, write.table, key);
  const auto writes = loop.find(sql::signature_of(write.step.text).digest);
  if (writes == loop.end() || writes->second.size() < 2) return;
  for (const auto& [digest, places] : loop) {
    Steps turns;
    for (const std::size_t place : places) turns.push_back(steps[place]);
    std::ranges::stable_sort(turns, has_lower_key,
                             [&](const ParsedStep& step) { return values_for(step, key); });
    for (std::size_t i = 0; i < places.size(); ++i) steps[places[i]] = turns[i];
  }
}

/// The first write by key that some transaction repeats.
std::optional<ParsedStep> repeated_write(const Scenario& scenario) {
  for (const Actor& actor : scenario.actors) {
    std::map<std::string, std::string> rows;
    for (const ParsedStep& step : parse_steps(actor.transactions[0])) {
      if (!step.keyed() || !step.statement.writes()) continue;
      const auto first =
          rows.try_emplace(sql::signature_of(step.step.text).digest, step.row_name()).first;
      if (first->second != step.row_name()) return step;
    }
  }
  return std::nullopt;
}

}  // namespace

Change sort_keys(const Scenario& scenario) {
  if (const std::optional<ParsedStep> write = repeated_write(scenario)) {
    const std::string key = key_name(identifying_columns({*write}), scenario);
    Change change{
        rewrite_transactions(scenario, [&](Steps& steps) { sort_turns(steps, *write); }),
        fmt::format("lock {} rows in ascending {} everywhere", name_in_sql(write->table), key),
        moves_an_amount(all_steps(scenario)) || has_independent_turns(scenario) ? Standing::possible
                                                                                : Standing::direct,
        {fmt::format("sort the items by {} before the loop", key)},
        key};
    if (change.scenario.actors != scenario.actors && outlook_of(change.scenario).is_safe())
      return change;
  }
  Change change{if_changed(
      rewrite_transactions(scenario, [&](Steps& steps) { sort_steps(steps, scenario); }), scenario,
      "the statements are in order already, or a read that may feed a write keeps them in place")};
  std::vector<std::string> tables;
  for (const ParsedStep& step : all_steps(scenario)) {
    if (step.locks() && !step.table.empty()) add_once(tables, name_in_sql(step.table));
  }
  std::ranges::sort(tables, {}, lowered);
  change.summary =
      fmt::format("reorder the statements, so that every path writes {}, in ascending key",
                  join(tables, ", then "));
  change.notes = {"statements on one table go in ascending order of their keys"};
  return change;
}

Change sort_keys_ledger(const Scenario& scenario) {
  Change change = sort_keys(scenario);
  const std::string ledger = add_ledger(change.scenario, {});
  for (Actor& actor : change.scenario.actors) {
    if (actor.transactions.size() != 1) throw DoesNotFit("a message is not one transaction");
    TransactionSteps& transaction = actor.transactions[0];
    transaction.insert(transaction.end() - 1,
                       {StepKind::sql, fmt::format("INSERT INTO {} VALUES (@message_id)", ledger)});
  }
  change.summary += ", and write one marker row per message last";
  change.notes.emplace_back(
      "if the marker's INSERT gets error 1062, the message was done before: ROLLBACK and "
      "acknowledge");
  // Elsewhere the markers mend a fault that nobody has reported.
  change.standing = has_independent_turns(scenario) ? Standing::direct : Standing::changes_meaning;
  return change;
}

}  // namespace unknot::remedy
