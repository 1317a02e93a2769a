// The remedies that cut a message up by key.

#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "remedy/remedies/remedies.hpp"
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

std::string per_batch_java(const Subject& subject, std::string_view body) {
  return fmt::format(
      "// No @Transactional here: each {0} commits on its own.\n"
      "{1}\n"
      "  parse(message).stream().collect(groupingBy(Item::{0})).forEach(({0}, items) -> {{\n"
      "{2}\n"
      "  }});\n"
      "}}",
      subject.key_variable(), subject.java_listener(), body);
}

std::string not_whole(const Subject& subject) {
  return fmt::format("a message is no longer all-or-nothing, and there is a commit for each {}",
                     subject.key_name());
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

std::string add_ledger(Scenario& scenario, const std::vector<std::string>& key) {
  const Steps steps = all_steps(scenario);
  const auto write = std::ranges::find_if(
      steps, [](const ParsedStep& step) { return step.is(sql::Verb::update); });
  Table ledger{.name = ledger_name(write == steps.end() ? "message" : write->table),
               .indexes = {{"PRIMARY", {{"message_key"}}, true}}};
  if (find_table(scenario, ledger.name) != nullptr)
    throw DoesNotFit("there is a table of markers already");
  ledger.columns.push_back(sql::make_column("message_key", "varchar", {128}));
  for (const std::string& column : key) {
    ledger.columns.push_back(sql::make_column(column, "varchar", {128}));
    ledger.indexes[0].parts.push_back({column});
  }
  scenario.tables.push_back(ledger);
  return sql::readable_name(ledger.name);
}

Advice describe_per_batch_ledger(const Subject& subject) {
  const std::string columns = join(subject.key, ", ");
  return {.summary = fmt::format(
              "commit once per {0}, writing a marker row last in each transaction, so that a "
              "redelivery skips those done (key: {1} + {0})",
              subject.key_name(), subject.message_key_name()),
          .cost = not_whole(subject) + "; the markers need purging",
          .sql = fmt::format(
              "CREATE TABLE {0} (message_key VARCHAR(128), {1} VARCHAR(128),\n"
              "  PRIMARY KEY (message_key, {2}));\n"
              "BEGIN;  -- for each {3}, with all of the message's statements for it\n"
              "{4};\n"
              "INSERT INTO {0} VALUES (?{5});  -- error 1062: done before, so ROLLBACK\n"
              "COMMIT;",
              subject.ledger, join(subject.key, " VARCHAR(128), "), columns, subject.key_name(),
              subject.write, join(std::vector<std::string>(subject.key.size() + 1), ", ?")),
          .java = per_batch_java(
              subject,
              fmt::format(
                  "    try {{\n"
                  "      transactionTemplate.executeWithoutResult(tx -> {{\n"
                  "        items.forEach(item -> {}(item));\n"
                  "        markerMapper.insert(messageKey, {});\n"
                  "      }});\n"
                  "    }} catch (DuplicateKeyException doneBefore) {{ /* rolled back; go on */ }}",
                  subject.java_call(), subject.key_variable()))};
}

Scenario apply_per_batch_ledger(const Scenario& scenario) {
  Scenario with_ledger = scenario;
  const std::string ledger = add_ledger(with_ledger, common_key(scenario));
  // The marker goes last: written first, three copies of a message can deadlock on it.
  return per_batch(std::move(with_ledger), [&](Batch& batch) {
    std::string values;
    for (const sql::Value& value : batch.key) values += ", " + sql::quote_string(value.text);
    batch.steps.push_back(
        {StepKind::sql, fmt::format("INSERT INTO {} VALUES (@message_id{})", ledger, values)});
    batch.steps.push_back({StepKind::commit});
  });
}

Advice describe_per_batch_redis(const Subject& subject) {
  return {
      .summary =
          fmt::format("commit once per {0}, and set a Redis key ({1} + {0}) after each commit",
                      subject.key_name(), subject.message_key_name()),
      .cost =
          "no longer all-or-nothing; counts twice after a crash between commit and key, or when "
          "two consumers get one message",
      .sql = fmt::format(
          "BEGIN;  -- for each {}, with all of the message's statements for it\n{};\nCOMMIT;",
          subject.key_name(), subject.write),
      .java = per_batch_java(
          subject,
          fmt::format(
              "    String marker = messageKey + \":\" + {1};\n"
              "    if (redis.hasKey(marker)) return;\n"
              "    transactionTemplate.executeWithoutResult(tx -> items.forEach(item -> "
              "{0}(item)));\n"
              "    redis.opsForValue().set(marker, Instant.now().toString(), Duration.ofDays(3));",
              subject.java_call(), subject.key_variable()))};
}

Scenario apply_per_batch_redis(const Scenario& scenario) {
  return per_batch(scenario, [](Batch& batch) {
    const std::string marker = "done:{message}:" + batch.name();
    batch.steps.insert(batch.steps.begin(), {StepKind::skip_if_set, marker});
    batch.steps.push_back({StepKind::commit});
    batch.steps.push_back({StepKind::set, marker});
  });
}

Advice describe_partition(const Subject& subject) {
  return {
      .summary = fmt::format(
          "route work by {} to one serial worker, so that one key is never handled twice at once",
          subject.key_name()),
      .cost =
          "a hot key gets one worker's speed; a message with several keys must be split; every "
          "writer has to go through the router",
      .java =
          fmt::format("// Producer: one queue for each {0}. On Kafka, make it the record's key.\n"
                      "rocketMQTemplate.syncSendOrderly(topic, item, String.valueOf(item.{0}()));\n"
                      "// Consumer: one thread for each queue.\n"
                      "@RocketMQMessageListener(consumeMode = ConsumeMode.ORDERLY, ...)",
                      subject.key_variable())};
}

Scenario apply_partition(const Scenario& scenario) {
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
  return routed;
}

}  // namespace unknot::remedy
