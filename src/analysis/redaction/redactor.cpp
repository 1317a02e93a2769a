#include "analysis/redaction/redactor.hpp"

#include <fmt/core.h>

#include <map>

#include "sql/literals.hpp"
#include "sql/value.hpp"

namespace unknot::analysis {
namespace {

using Kind = Redactor::Kind;

bool is_number(std::string_view text) {
  return text.find_first_not_of("-.0123456789") == std::string_view::npos &&
         std::ranges::any_of(text, is_digit);
}

std::string value_in(const sql::Token& literal) {
  if (literal.kind == sql::TokenKind::string) return literal.unquoted();
  const std::vector<sql::Token> tokens = sql::tokenize(literal.text);
  const sql::Value value = sql::value_of(tokens);
  return value.known() ? value.text : std::string(literal.text);
}

void redact(Lock& lock, Redactor& redactor) {
  for (Record& record : lock.records) {
    if (!record.key) continue;
    for (std::vector<KeyPart>* parts : {&record.key->parts, &record.key->rest}) {
      for (KeyPart& part : *parts) {
        if (!part.value) continue;
        part.value = redactor.stand_in(*part.value);
        part.quoted |= !is_number(*part.value);
      }
    }
  }
}

void redact(Message& message, Redactor& redactor) {
  message.id =
      redactor.stand_in(message.id, Kind::message);  // RocketMQ's holds the sender's address.
  message.values.clear();
}

void redact(std::vector<Contender>& contenders, Redactor& redactor) {
  for (Contender& contender : contenders)
    contender.message_id = redactor.stand_in(contender.message_id, Kind::message);
}

void redact(Link& link, Redactor& redactor) {
  for (AppStatement& statement : link.transaction.statements)
    statement.sql = redactor.sql(statement.sql);
  if (auto& error = link.transaction.error) error->sql = redactor.sql(error->sql);
  if (link.message) redact(*link.message, redactor);
  for (Delivery& delivery : link.deliveries) redact(delivery.message, redactor);
}

/// The lab's texts are sentences with SQL in them, so the scenario's own values are looked for.
class ProofRedactor {
 public:
  ProofRedactor(const Scenario& scenario, Redactor& redactor) : redactor_(redactor) {
    for (const std::string& insert : scenario.rows) learn(insert);
    for (const Actor& actor : scenario.actors) {
      if (actor.message_id != actor.name)
        stand_ins_[actor.message_id] = redactor.stand_in(actor.message_id, Kind::message);
      for (const Unit& unit : actor.units) {
        for (const Step& step : unit) learn(step.text);
      }
    }
  }

  void prose(std::string& text) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
      const bool starts_a_word = at == 0 || !sql::is_word_character(text[at - 1]);
      const auto found = std::ranges::find_if(stand_ins_, [&](const auto& entry) {
        const std::size_t end = at + entry.first.size();
        return starts_a_word && text.compare(at, entry.first.size(), entry.first) == 0 &&
               (end == text.size() || !sql::is_word_character(text[end]));
      });
      result += found == stand_ins_.end() ? text.substr(at, 1) : stand_in_for(*found);
      at += found == stand_ins_.end() ? 1 : found->first.size();
    }
    text = std::move(result);
  }

  void steps(std::vector<RunStep>& all) {
    for (RunStep& step : all) {
      const std::vector<sql::Token> tokens = sql::tokenize(step.text);
      if (std::ranges::any_of(tokens, [](const sql::Token& token) {
            return token.is_any({"from", "set", "into"});
          })) {
        step.text = redactor_.sql(step.text);
      } else {
        prose(step.text);
      }
      prose(step.result);
    }
  }

  void trial(Trial& trial) {
    steps(trial.counter_example);
    for (DataVerdict& verdict : trial.data) {
      steps(verdict.counter_example);
      for (Miscount& miscount : verdict.miscounts) {
        miscount.key = redactor_.sql(miscount.key);
        prose(miscount.key);
        if (miscount.column.empty()) continue;
        miscount.expected = redactor_.stand_in(miscount.expected);
        miscount.found = redactor_.stand_in(miscount.found);
      }
    }
  }

 private:
  /// A short number in a sentence is more likely one of the sentence's own.
  void learn(std::string_view text) {
    sql::Skeleton skeleton;
    skeleton.read(text);
    for (const sql::Token& literal : skeleton.literals) {
      const std::string value = value_in(literal);
      if (value.size() > 2) stand_ins_.try_emplace(value);
      if (literal.kind != sql::TokenKind::number && literal.text.size() > 2)
        stand_ins_.try_emplace(std::string(literal.text));
    }
  }

  std::string stand_in_for(const std::pair<const std::string, std::string>& entry) {
    if (!entry.second.empty()) return entry.second;
    return entry.first.ends_with('\'') ? redactor_.sql(entry.first)
                                       : redactor_.stand_in(entry.first);
  }

  Redactor& redactor_;
  std::map<std::string, std::string, std::greater<>>
      stand_ins_;  ///< A longer one before its start.
};

}  // namespace

std::string Redactor::stand_in(std::string_view original, Kind kind) {
  constexpr std::array names{"value", "user", "host", "message"};
  constexpr std::uint32_t first_number = 9'000'000;
  std::string text = sql::canonical({sql::Value::Kind::string, std::string(original)});
  if (text.empty() || (kind == Kind::value && (text == "0" || text == "1"))) return text;
  const auto position = static_cast<std::size_t>(kind);
  const auto [entry, is_new] = numbers_.try_emplace(quick_hash(text, position));
  if (is_new) entry->second = ++counts_.at(position);
  if (kind == Kind::value && is_number(text)) return std::to_string(first_number + entry->second);
  return fmt::format("{}-{}", names.at(position), entry->second);
}

std::string Redactor::sql(std::string_view text) {
  return sql::with_literals(text, [this](const sql::Token& literal) {
    if (literal.kind == sql::TokenKind::placeholder) return std::string("?");
    const std::string replaced = stand_in(value_in(literal));
    return literal.kind == sql::TokenKind::number && is_number(replaced) ? replaced
                                                                         : "'" + replaced + "'";
  });
}

void Redactor::forget_old() {
  constexpr std::uint32_t remembered = 100'000;
  if (numbers_.size() < std::size_t{4} * remembered) return;
  std::erase_if(numbers_, [this](const auto& entry) {
    return entry.second > remembered / 10 && entry.second + remembered < std::ranges::max(counts_);
  });
}

void redact(Deadlock& deadlock, Redactor& redactor) {
  Report& report = deadlock.report;
  for (Transaction& transaction : report.transactions) {
    transaction.user = redactor.stand_in(transaction.user, Kind::user);
    transaction.host = redactor.stand_in(transaction.host, Kind::host);
    transaction.ip = redactor.stand_in(transaction.ip, Kind::host);
    if (transaction.statement) transaction.statement = redactor.sql(*transaction.statement);
    if (transaction.waits_for) redact(*transaction.waits_for, redactor);
    for (Lock& lock : transaction.holds) redact(lock, redactor);
  }
  if (!report.text.empty()) report.text = reprint(report);
  for (Party& party : deadlock.parties) {
    if (party.link) redact(*party.link, redactor);
    redact(party.contenders, redactor);
  }
}

void redact(VictimGroup& group, Redactor& redactor) {
  for (UnreportedVictim& victim : group.victims) {
    victim.message_id = redactor.stand_in(victim.message_id, Kind::message);
    victim.statement = redactor.sql(victim.statement);
    victim.other_statement = redactor.sql(victim.other_statement);
    redact(victim.other_side, redactor);
  }
}

void redact(Finding& finding, Redactor& redactor) {
  for (Witness& witness : finding.witnesses) {
    witness.message_id = redactor.stand_in(witness.message_id, Kind::message);
    for (WitnessStep& step : witness.steps) {
      step.row = redactor.sql(step.row);
      step.sql = redactor.sql(step.sql);
    }
  }
  if (finding.confirmation) redact(*finding.confirmation, redactor);
}

void redact(Verification& verification, Redactor& redactor) {
  ProofRedactor proof(verification.scenario, redactor);
  proof.prose(verification.scenario.title);
  for (auto* texts :
       {&verification.scenario.assumptions, &verification.attempts, &verification.missing}) {
    for (std::string& text : *texts) proof.prose(text);
  }
  proof.steps(verification.reproduction);
  if (verification.original) proof.trial(*verification.original);
  for (RemedyResult& result : verification.remedies) {
    proof.prose(result.obstacle);
    proof.prose(result.advice.sql);
    if (result.trial) proof.trial(*result.trial);
  }
}

void redact(std::vector<Warning>& warnings) {
  for (Warning& warning : warnings) {
    if (!warning.quote.empty()) warning.quote = "(redacted)";
  }
}

}  // namespace unknot::analysis
