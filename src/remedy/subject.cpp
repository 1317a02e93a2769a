#include "remedy/subject.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "remedy/steps.hpp"
#include "sql/signature.hpp"

namespace unknot::remedy {
namespace {

std::string name_in_sql(std::string_view name) {
  return sql::readable_name(squeezed(name));
}

/// Only letters and digits survive, so no name from a log can break out of the code.
std::string camel_case(std::string_view name) {
  std::string result;
  bool new_word = false;
  for (const char c : name) {
    if (is_letter(c) || (is_digit(c) && !result.empty())) {
      const bool raise = new_word && !result.empty() && c >= 'a';
      result += raise ? static_cast<char>(c - 32) : c;
    }
    new_word = !is_letter(c) && !is_digit(c);
  }
  if (result.empty()) return "key";
  result[0] = to_lower(result[0]);
  return result;
}

/// The step of a counter is part of the statement; other values are parameters.
std::string as_template(const ParsedStep& step) {
  const std::string& text = step.step.text;
  const std::vector<sql::Token> tokens = sql::tokenize_with_comments(text);
  const std::size_t where = sql::find_top_level(tokens, {"where"});
  const std::vector<sql::Assignment>& assignments = step.statement.assignments;
  const bool counts = !assignments.empty() && std::ranges::all_of(assignments, sql::is_relative);
  if (where == tokens.size() || !counts ||
      std::ranges::find(tokens, sql::TokenKind::comment, &sql::Token::kind) != tokens.end())
    return shortened(squeezed(sql::without_values(text)), 400);
  const auto at = static_cast<std::size_t>(tokens[where].text.data() - text.data());
  return shortened(squeezed(text.substr(0, at) + sql::without_values(text.substr(at))), 400);
}

/// An INSERT has no WHERE, but the search before it has.
std::vector<std::string> key_of(const ParsedStep& contested, const Steps& steps) {
  const auto search = std::ranges::find_if(steps, [&](const ParsedStep& other) {
    return other.table == contested.table && !other.where_columns.empty();
  });
  if (search == steps.end()) return {};
  const std::vector<std::string> key = identifying_columns({*search});
  return key.empty() ? search->where_columns : key;
}

/// The first write among `texts` is the contested one.
Subject subject_from(const std::vector<std::string>& texts) {
  Steps steps(texts.begin(), texts.end());
  std::erase_if(steps, [](const ParsedStep& step) { return step.table.empty(); });
  std::ranges::stable_partition(steps,
                                [](const ParsedStep& step) { return step.statement.writes(); });
  Subject subject;
  if (steps.empty()) return subject;
  const sql::Statement& contested = steps[0].statement;
  subject.table = name_in_sql(steps[0].table);
  subject.ledger = name_in_sql(ledger_name(steps[0].table));
  subject.write = as_template(steps[0]);
  if (!contested.assignments.empty())
    subject.counter = name_in_sql(contested.assignments[0].column());
  if (contested.inserts())
    std::ranges::transform(contested.columns, std::back_inserter(subject.inserted), name_in_sql);
  std::ranges::transform(key_of(steps[0], steps), std::back_inserter(subject.key), name_in_sql);
  for (const ParsedStep& step : steps) {
    if (step.locks()) add_once(subject.tables, name_in_sql(step.table));
  }
  std::ranges::sort(subject.tables);
  return subject;
}

}  // namespace

std::string Subject::key_name() const {
  if (key.empty()) return "key";
  return key.size() == 1 ? key[0] : "(" + join(key, ", ") + ")";
}

std::string Subject::key_condition() const {
  return key.empty() ? "..." : join(key, " = ? AND ") + " = ?";
}

std::string Subject::key_variable() const {
  return key.size() == 1 ? camel_case(key[0]) : "key";
}

std::string Subject::java_call() const {
  const auto parts = split(mapper, '.');
  if (parts.size() < 2) return camel_case(table + " mapper") + ".update";
  return camel_case(parts[parts.size() - 2]) + "." + camel_case(parts.back());
}

std::string Subject::java_listener() const {
  if (broker == "kafka") {
    return "void onMessage(ConsumerRecord<String, String> message) {\n"
           "  String messageKey = message.topic() + \"-\" + message.partition() + \"@\" + "
           "message.offset();";
  }
  if (broker == "rocketmq") {
    return "void onMessage(MessageExt message) {\n"
           "  String messageKey = message.getProperty(\"UNIQ_KEY\");  // a retry keeps it";
  }
  return "void onMessage(Message message) {\n"
         "  String messageKey = stableId(message);  // one that a retry keeps; RocketMQ: UNIQ_KEY";
}

std::string Subject::message_key_name() const {
  if (broker == "kafka") return "topic-partition@offset";
  return broker == "rocketmq" ? "UNIQ_KEY" : "message id";
}

Subject subject_of(const Deadlock& deadlock) {
  std::vector<std::string> texts;
  for (const Transaction& transaction : deadlock.report.transactions)
    texts.push_back(transaction.statement.value_or(""));
  const Link* informant = nullptr;
  for (const Party& party : deadlock.parties) {
    if (!party.link) continue;
    const Link& link = *party.link;
    if (link.took_lock) texts.push_back(link.transaction.statements[*link.took_lock].sql);
    if (informant == nullptr || link.transaction.error) informant = &link;
  }
  Subject subject = subject_from(texts);
  for (const Transaction& transaction : deadlock.report.transactions) {
    if (subject.write.empty() && transaction.waits_for)
      subject.table = name_in_sql(transaction.waits_for->table);
  }
  if (subject.write.empty()) subject.write = "-- the write";
  if (informant != nullptr && informant->message) subject.broker = informant->message->broker;
  if (informant != nullptr && informant->transaction.error)
    subject.mapper = informant->transaction.error->mapper;
  return subject;
}

Subject subject_of(const Scenario& scenario) {
  std::vector<std::string> texts;
  for (const Actor& actor : scenario.actors) {
    for (const TransactionSteps& transaction : actor.transactions) {
      for (const Step& step : transaction) {
        if (step.kind == StepKind::sql) texts.push_back(step.text);
      }
    }
  }
  std::ranges::stable_partition(texts, [](const std::string& text) {
    return sql::parse_statement(text).verb == sql::Verb::update;
  });
  return subject_from(texts);
}

Subject subject_of(const Finding& finding) {
  std::vector<std::string> texts;
  for (const Witness& witness : finding.witnesses) {
    for (const WitnessStep& step : witness.steps) texts.push_back(step.sql);
  }
  std::ranges::stable_partition(texts, [&](const std::string& text) {
    return equal_ignoring_case(ParsedStep(text).table, finding.tables.front());
  });
  if (finding.rule == LintRule::gap_insert)
    std::swap(texts[0], texts[1]);  // The search may be a write.
  Subject subject = subject_from(texts);
  if (!finding.columns.empty()) subject.counter = name_in_sql(finding.columns.front());
  if (finding.tables.size() > 1) {  // A trigger's table is in no statement's text.
    subject.tables.clear();
    std::ranges::transform(finding.tables, std::back_inserter(subject.tables), name_in_sql);
    std::ranges::sort(subject.tables);
  }
  if (!finding.key.empty()) {
    subject.key.clear();
    std::ranges::transform(finding.key, std::back_inserter(subject.key), name_in_sql);
  }
  return subject;
}

std::string ledger_name(std::string_view table) {
  constexpr std::size_t room = 55;  // A name has at most 64 characters.
  return table.size() <= room ? fmt::format("{}_done", table) : "message_done";
}

}  // namespace unknot::remedy
