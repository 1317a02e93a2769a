// One lock order everywhere.

#include <fmt/core.h>

#include "model/text.hpp"
#include "remedy/remedies/remedies.hpp"
#include "sql/collation.hpp"

namespace unknot::remedy {
namespace {

/// Steps that move together: a write, with the read of its own row and the checks between them.
struct Block {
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

std::vector<Block> blocks_of(const Steps& steps) {
  std::vector<Block> blocks;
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
  const auto locks_earlier = [&](const Block& a, const Block& b) {
    const std::string x = lowered(a.steps[0].table);
    const std::string y = lowered(b.steps[0].table);
    if (x != y) return x < y;
    return std::ranges::lexicographical_compare(sort_key(a.steps[0], scenario),
                                                sort_key(b.steps[0], scenario), sql::sorts_before);
  };
  std::vector<Block> blocks = blocks_of(steps);
  for (auto run = blocks.begin(); run != blocks.end();) {
    const auto end = std::find_if(run, blocks.end(),
                                  [&](const Block& block) { return block.kind != run->kind; });
    if (!run->kind.empty()) std::stable_sort(run, end, locks_earlier);
    run = end;
  }
  steps.clear();
  for (const Block& block : blocks)
    steps.insert(steps.end(), block.steps.begin(), block.steps.end());
}

std::string order_of(const Subject& subject) {
  if (subject.tables.size() > 1)
    return fmt::format("keep one lock order everywhere: {}, each by key",
                       join(subject.tables, ", then "));
  return fmt::format("lock {} rows in ascending {} everywhere", subject.table, subject.key_name());
}

std::string sorted_loop(const Subject& subject) {
  if (subject.tables.size() > 1) return "";
  return fmt::format(
      "items.sort(comparing(Item::{}));  // the same order in every code path\nitems.forEach(item "
      "-> {}(item));",
      subject.key_variable(), subject.java_call());
}

}  // namespace

Advice describe_sort_keys(const Subject& subject) {
  return {.summary = order_of(subject),
          .cost = "every code path has to keep that order, and locks are still held to the end",
          .java = sorted_loop(subject)};
}

Scenario apply_sort_keys(const Scenario& scenario) {
  return if_changed(
      rewrite_transactions(scenario, [&](Steps& steps) { sort_steps(steps, scenario); }), scenario,
      "the statements are in order already, or a read that may feed a write keeps them in place");
}

Advice describe_sort_keys_ledger(const Subject& subject) {
  const std::string loop = sorted_loop(subject);
  return {
      .summary = order_of(subject) + ", and write one marker row per message last",
      .cost = "a message stays all-or-nothing, but every code path has to keep that order",
      .sql = fmt::format(
          "CREATE TABLE {0} (message_key VARCHAR(128) PRIMARY KEY);\n"
          "BEGIN;\n"
          "-- the message's statements, in lock order\n"
          "INSERT INTO {0} VALUES (?);  -- error 1062: done before, so ROLLBACK and acknowledge\n"
          "COMMIT;",
          subject.ledger),
      .java = (loop.empty() ? "" : loop + "\n") +
              "markerMapper.insert(messageKey);  // last, in the same transaction"};
}

Scenario apply_sort_keys_ledger(const Scenario& scenario) {
  Scenario sorted = apply_sort_keys(scenario);
  const std::string ledger = add_ledger(sorted, {});
  for (Actor& actor : sorted.actors) {
    if (actor.transactions.size() != 1) throw DoesNotFit("a message is not one transaction");
    TransactionSteps& transaction = actor.transactions[0];
    transaction.insert(transaction.end() - 1,
                       {StepKind::sql, fmt::format("INSERT INTO {} VALUES (@message_id)", ledger)});
  }
  return sorted;
}

}  // namespace unknot::remedy
