// The remedies that cut a message up by key.

#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "remedy/naming.hpp"
#include "remedy/remedies/remedies.hpp"
#include "remedy/turns.hpp"
#include "sql/ddl.hpp"

namespace unknot::remedy {
namespace {

/// All of one message's statements for one key. A key that the message names twice must be in one
/// batch, or its marker would hide the second.
struct Batch {
  std::vector<sql::Value> key;
  TransactionSteps steps;

  [[nodiscard]] std::string name() const {
    std::vector<std::string> parts;
    parts.reserve(key.size());
    for (const sql::Value& value : key) parts.push_back(value.text);
    return join(parts, ":");
  }
};

std::vector<Batch> batches_of(const Actor& actor, const std::vector<std::string>& key) {
  if (actor.transactions.size() != 1 || actor.transactions[0].back().kind != StepKind::commit) {
    throw DoesNotFit("a message is not one committed transaction");
  }
  std::vector<Batch> batches;
  TransactionSteps
      unkeyed;  // Plain reads and checks, which go with the statement before them or the first.
  std::size_t current = 0;
  for (const ParsedStep& step :
       parse_steps({actor.transactions[0].begin(), actor.transactions[0].end() - 1})) {
    const std::vector<sql::Value> values = values_for(step, key);
    if (!values.empty()) {
      current = static_cast<std::size_t>(std::ranges::find(batches, values, &Batch::key) -
                                         batches.begin());
      if (current == batches.size()) batches.push_back({values, std::exchange(unkeyed, {})});
    }
    (batches.empty() ? unkeyed : batches[current].steps).push_back(step.step);
  }
  if (batches.empty()) throw DoesNotFit("a message names no key");
  return batches;
}

/// The key by which the messages can be cut, and whether any has more than one.
std::pair<std::vector<std::string>, bool> cut_key(const Scenario& scenario) {
  const std::vector<std::string> key = common_key(scenario);
  if (key.empty()) throw DoesNotFit("no WHERE clause has a key that all the writes share");
  bool several = false;
  for (const Actor& actor : scenario.actors) {
    const std::vector<Batch> batches = batches_of(actor, key);
    if (batches.size() == 1) continue;
    several = true;
    const Steps steps = parse_steps(actor.transactions[0]);
    if (std::ranges::none_of(steps,
                             [](const ParsedStep& step) { return step.statement.writes(); })) {
      throw DoesNotFit(
          "a transaction only reads, and cut up it would lose its one view of the rows");
    }
    if (moves_an_amount(steps))
      throw DoesNotFit("a message moves an amount between rows, so it must commit whole");
    for (const ParsedStep& read : steps) {
      const bool feeds_another = std::ranges::any_of(steps, [&](const ParsedStep& user) {
        return user.statement.writes() && user.mentions(read.statement.query.into) &&
               values_for(user, key) != values_for(read, key);
      });
      if (feeds_another) throw DoesNotFit("a value read for one key is written to another");
    }
  }
  return {key, several};
}

/// `finish` turns a batch's statements into its transaction.
Scenario per_batch(Scenario scenario, const std::function<void(Batch&)>& finish) {
  const auto [key, several] = cut_key(scenario);
  if (!several) throw DoesNotFit("each message has only one key already");
  for (Actor& actor : scenario.actors) {
    std::vector<TransactionSteps> transactions;
    for (Batch& batch : batches_of(actor, key)) {
      finish(batch);
      transactions.push_back(std::move(batch.steps));
    }
    actor.transactions = std::move(transactions);
  }
  scenario.split = true;
  return scenario;
}

Standing if_independent(const Scenario& scenario, Standing standing) {
  return has_independent_turns(scenario) ? standing : Standing::harmful;
}

std::string ledger_name(std::string_view table) {
  constexpr std::size_t room = 55;  // A name has at most 64 characters.
  return table.size() <= room ? fmt::format("{}_done", table) : "message_done";
}

}  // namespace

std::string add_ledger(Scenario& scenario, const std::vector<std::string>& key) {
  const Steps steps = all_steps(scenario);
  const auto write = std::ranges::find_if(
      steps, [](const ParsedStep& step) { return step.is(sql::Verb::update); });
  Table ledger{.name = ledger_name(write == steps.end() ? "message" : write->table),
               .indexes = {{"PRIMARY", {{"message_key"}}, true}}};
  if (find_table(scenario, ledger.name) != nullptr)
    throw DoesNotFit("there is a table of markers already");
  // Bytes compare exactly, where a collation could take one key for another.
  ledger.columns.push_back(sql::make_column("message_key", "varbinary", {128}));
  const Table* written = write == steps.end() ? nullptr : find_table(scenario, write->table);
  for (const std::string& name : key) {
    const Column* column = written != nullptr ? written->column(name) : nullptr;
    ledger.columns.push_back(
        sql::make_column(column != nullptr ? column->name : name, "varbinary", {255}));
    ledger.indexes[0].parts.push_back({ledger.columns.back().name});
  }
  scenario.tables.push_back(ledger);
  return sql::readable_name(ledger.name);
}

Change per_batch_ledger(const Scenario& scenario) {
  Scenario with_ledger = scenario;
  const std::vector<std::string> key = common_key(scenario);
  const std::string ledger = add_ledger(with_ledger, key);
  // The marker goes last: written first, three copies of a message can deadlock on it.
  const auto finish = [&](Batch& batch) {
    std::string values;
    for (const sql::Value& value : batch.key) values += ", " + sql::quote_string(value.text);
    batch.steps.push_back(
        {StepKind::sql, fmt::format("INSERT INTO {} VALUES (@message_id{})", ledger, values)});
    batch.steps.push_back({StepKind::commit});
  };
  const std::string name = key_name(key, scenario);
  return {
      per_batch(std::move(with_ledger), finish),
      fmt::format(
          "commit once per {0}, writing a marker row last in each transaction, so that "
          "a second run of the same work skips the keys that are done (marker: message id + {0})",
          name),
      if_independent(scenario, Standing::foremost),
      {fmt::format("one transaction for each {}, with all of the message's statements for it",
                   name),
       "if the marker's INSERT gets error 1062, that key was done before: ROLLBACK and go on"},
      name};
}

Change per_batch_redis(const Scenario& scenario) {
  const auto finish = [](Batch& batch) {
    const std::string marker = "done:{message}:" + batch.name();
    batch.steps.insert(batch.steps.begin(), {StepKind::skip_if_set, marker});
    batch.steps.push_back({StepKind::commit});
    batch.steps.push_back({StepKind::set, marker});
  };
  const std::string name = key_name(common_key(scenario), scenario);
  return {
      per_batch(scenario, finish),
      fmt::format("commit once per {0}, and set a Redis key (message id + {0}) after each commit",
                  name),
      if_independent(scenario, Standing::direct),
      {fmt::format("one transaction for each {}, with all of the message's statements for it",
                   name)},
      name};
}

Change partition(const Scenario& scenario) {
  const auto [key, several] = cut_key(scenario);
  Scenario routed = scenario;
  routed.split = several;
  routed.actors.clear();
  for (const Actor& actor : scenario.actors) {
    std::vector<Batch> batches = batches_of(actor, key);
    for (std::size_t i = 0; i < batches.size(); ++i) {
      batches[i].steps.push_back({StepKind::commit});
      routed.actors.push_back(
          {batches.size() == 1 ? actor.name : fmt::format("{}_{}", actor.name, i + 1),
           actor.message_id,
           {batches[i].steps},
           batches[i].name()});
    }
  }
  const std::string name = key_name(key, scenario);
  return {
      std::move(routed),
      fmt::format(
          "route work by {} to one serial worker, so that one key is never handled twice at once",
          name),
      several ? if_independent(scenario, Standing::outside) : Standing::outside,
      {fmt::format("on the one worker for this {}", name)},
      name};
}

}  // namespace unknot::remedy
