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
struct KeyedBatch {
  std::vector<sql::Value> key;
  edit::Split::Batch part{};

  [[nodiscard]] std::string name() const {
    std::vector<std::string> parts;
    parts.reserve(key.size());
    for (const sql::Value& value : key) parts.push_back(value.text);
    return join(parts, ":");
  }
};

std::vector<KeyedBatch> batches_of(const Example& example, const std::vector<std::string>& key) {
  if (example.transaction > 0 || example.steps.back().step.kind != StepKind::commit)
    throw DoesNotFit("a message is not one committed transaction");
  std::vector<KeyedBatch> batches;
  // Plain reads and checks go with the statement before them, or with the first.
  std::vector<std::size_t> unkeyed;
  std::size_t current = 0;
  for (std::size_t i = 0; i + 1 < example.steps.size(); ++i) {
    const std::vector<sql::Value> values = values_for(example.steps[i], key);
    if (!values.empty() && example.steps[i].is_run) {
      current = static_cast<std::size_t>(std::ranges::find(batches, values, &KeyedBatch::key) -
                                         batches.begin());
      if (current == batches.size()) batches.push_back({values, {std::exchange(unkeyed, {})}});
    }
    (batches.empty() ? unkeyed : batches[current].part.steps).push_back(i);
  }
  if (batches.empty()) throw DoesNotFit("a message names no key");
  return batches;
}

void require_separable(const Example& example, const std::vector<std::string>& key) {
  const Steps steps(example.steps.begin(), example.steps.end());
  if (std::ranges::none_of(steps, [](const ParsedStep& step) { return step.statement.writes(); }))
    throw DoesNotFit("a transaction only reads, and cut up it would lose its one view of the rows");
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

/// `finish` gives a batch its commit, and what else goes around its statements.
Edits split_by_key(const Subject& subject, const std::string& words,
                   const std::function<void(KeyedBatch&)>& finish) {
  const std::vector<std::string> key = common_key(subject.scenario());
  if (key.empty()) throw DoesNotFit("no WHERE clause has a key that all the writes share");
  Edits edits;
  for (std::size_t i = 0; i < subject.examples().size(); ++i) {
    edit::Split split{{i, 0}, {}, words};
    for (KeyedBatch& batch : batches_of(subject.examples()[i], key)) {
      finish(batch);
      split.batches.push_back(std::move(batch.part));
    }
    if (split.batches.size() > 1) require_separable(subject.examples()[i], key);
    edits.emplace_back(std::move(split));
  }
  return edits;
}

Edits per_batch(const Subject& subject, const std::function<void(KeyedBatch&)>& finish) {
  const Scenario& scenario = subject.scenario();
  Edits edits = split_by_key(
      subject,
      fmt::format("one transaction for each {}, with all of the message's statements for it",
                  key_name(common_key(scenario), scenario)),
      finish);
  if (!cuts_any(edits)) throw DoesNotFit("each message has only one key already");
  return edits;
}

Fix if_independent(const Subject& subject, Fix fix) {
  if (cuts_any(fix.edits) && !has_independent_turns(subject.scenario()))
    fix.harm = "it splits a transaction whose parts are not shown to be independent";
  return fix;
}

std::string ledger_name(std::string_view table) {
  constexpr std::size_t room = 55;  // A name has at most 64 characters.
  return table.size() <= room ? fmt::format("{}_done", table) : "message_done";
}

}  // namespace

Table ledger_for(const Subject& subject, const std::vector<std::string>& key) {
  const Steps steps = all_steps(subject.scenario());
  const auto write = std::ranges::find_if(
      steps, [](const ParsedStep& step) { return step.is(sql::Verb::update); });
  Table ledger{.name = ledger_name(write == steps.end() ? "message" : write->table),
               .indexes = {{"PRIMARY", {{"message_key"}}, true}}};
  if (subject.catalog().table(ledger.name) != nullptr)
    throw DoesNotFit("there is a table of markers already");
  // Bytes compare exactly, where a collation could take one key for another.
  ledger.columns.push_back(sql::make_column("message_key", "varbinary", {128}));
  const Table* written = write == steps.end() ? nullptr : subject.catalog().table(write->table);
  for (const std::string& name : key) {
    const Column* column = written != nullptr ? written->column(name) : nullptr;
    ledger.columns.push_back(
        sql::make_column(column != nullptr ? column->name : name, "varbinary", {255}));
    ledger.indexes[0].parts.push_back({ledger.columns.back().name});
  }
  return ledger;
}

Fix per_batch_ledger(const Subject& subject) {
  const std::vector<std::string> key = common_key(subject.scenario());
  const Table ledger = ledger_for(subject, key);
  // The marker goes last: written first, three copies of a message can deadlock on it.
  const auto finish = [&](KeyedBatch& batch) {
    std::string values;
    for (const sql::Value& value : batch.key) values += ", " + sql::quote_string(value.text);
    batch.part.after = {{StepKind::sql, fmt::format("INSERT INTO {} VALUES (@message_id{})",
                                                    sql::readable_name(ledger.name), values)},
                        {StepKind::commit}};
  };
  Edits edits = per_batch(subject, finish);
  edits.emplace_back(edit::AddTable{ledger});
  const std::string name = key_name(key, subject.scenario());
  return if_independent(
      subject,
      {std::move(edits),
       fmt::format(
           "commit once per {0}, writing a marker row last in each transaction, so that "
           "a second run of the same work skips the keys that are done (marker: message id + {0})",
           name),
       Standing::foremost,
       {"if the marker's INSERT gets error 1062, that key was done before: ROLLBACK and go on"},
       name});
}

Fix per_batch_redis(const Subject& subject) {
  const auto finish = [](KeyedBatch& batch) {
    const std::string marker = "done:{message}:" + batch.name();
    batch.part.before = {{StepKind::skip_if_set, marker}};
    batch.part.after = {{StepKind::commit}, {StepKind::set, marker}};
  };
  const std::string name = key_name(common_key(subject.scenario()), subject.scenario());
  return if_independent(
      subject,
      {per_batch(subject, finish),
       fmt::format("commit once per {0}, and set a Redis key (message id + {0}) after each commit",
                   name),
       Standing::direct,
       {},
       name});
}

Fix partition(const Subject& subject) {
  const Scenario& scenario = subject.scenario();
  const std::string name = key_name(common_key(scenario), scenario);
  Edits edits = split_by_key(subject, fmt::format("on the one worker for this {}", name),
                             [](KeyedBatch& batch) {
                               batch.part.after = {{StepKind::commit}};
                               batch.part.lane = batch.name();
                             });
  return if_independent(
      subject,
      {std::move(edits),
       fmt::format(
           "route work by {} to one serial worker, so that one key is never handled twice at once",
           name),
       Standing::outside,
       {},
       name});
}

}  // namespace unknot::remedy
