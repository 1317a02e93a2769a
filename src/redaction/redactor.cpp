#include "redaction/redactor.hpp"

#include <fmt/core.h>

#include "sql/literals.hpp"
#include "sql/prepared.hpp"
#include "sql/value.hpp"

namespace unknot::redaction {
namespace {

using Kind = Redactor::Kind;

bool is_number(std::string_view text) {
  return !text.empty() && !is_letter(text.front()) && !is_letter(text.back()) &&
         to_number<double>(text).has_value();
}

/// InnoDB cuts a key at 30 bytes. A statement may have the rest, which then gives the same
/// stand-in.
void complete(KeyPart& part, const std::vector<std::string>& literals) {
  const auto whole = std::ranges::find_if(
      literals, [&](const std::string& text) { return text.starts_with(part.value.value_or("")); });
  if (part.partial && part.value != "" && whole != literals.end()) part.value = *whole;
}

std::vector<std::string> literals_in(const Report& report) {
  std::vector<std::string> literals;
  sql::Normalized normalized;
  for (const Transaction& transaction : report.transactions) {
    normalized.read(transaction.text());
    std::ranges::transform(normalized.literals, std::back_inserter(literals), sql::text_in);
  }
  return literals;
}

void redact(Lock& lock, const std::vector<std::string>& literals, Redactor& redactor) {
  for (Record& record : lock.records) {
    if (!record.key) continue;
    Key& key = record.own_key();
    for (std::vector<KeyPart>* parts : {&key.parts, &key.rest}) {
      for (KeyPart& part : *parts) {
        if (!part.value) continue;
        complete(part, literals);
        part.value = redactor.stand_in(*part.value);
        part.quoted |= !is_number(*part.value);
      }
    }
  }
}

void redact(Message& message, Redactor& redactor) {
  message.id =
      redactor.stand_in(message.id, Kind::message);  // RocketMQ's holds the sender's address.
  message.contents.clear();
  message.body_bytes.clear();
}

void redact(std::vector<Contender>& contenders, Redactor& redactor) {
  for (Contender& contender : contenders)
    contender.message_id = redactor.stand_in(contender.message_id, Kind::message);
}

void redact(Link& link, Redactor& redactor) {
  for (AppStatement& statement : link.transaction.statements)
    statement.sql = redactor.sql(statement.sql);
  if (auto& error = link.transaction.error) {
    error->sql = redactor.sql(error->sql);
    error->frame = without_home(error->frame);
  }
  if (link.message) redact(*link.message, redactor);
  for (Delivery& delivery : link.deliveries) {
    auto own = std::make_shared<Message>(*delivery.message);
    redact(*own, redactor);
    delivery.message = std::move(own);
  }
}

void redact(Client& client, Redactor& redactor) {
  client.user = redactor.stand_in(client.user, Kind::user);
  client.host = redactor.stand_in(client.host, Kind::host);
  client.message_id = redactor.stand_in(client.message_id, Kind::message);
  client.statement = redactor.sql(client.statement);
}

/// In GBK or Shift JIS the second byte of a character may be a backslash.
bool may_hide_its_end(std::string_view literal) {
  for (std::size_t at = 0; at + 1 < literal.size();
       at += std::max<std::size_t>(utf8_length(literal.substr(at)), 1)) {
    if (static_cast<unsigned char>(literal[at]) >= 0x80 && literal[at + 1] == '\\') return true;
  }
  return false;
}

/// How much of `text` is surely cut into words and values as the server would cut it. Past a
/// string that is in doubt, what looks like a word may be part of a value.
std::size_t sure_length(std::string_view text, sql::Templates& templates) {
  if (text.find_first_of("'\"") == std::string_view::npos) return text.size();
  const sql::Prepared prepared = templates.prepare(text);
  const bool is_misread =
      !prepared.tree().problem.empty() && prepared.tree().verb != sql::Verb::other;
  for (const sql::Token& token : sql::tokenize(text)) {
    if (token.kind != sql::TokenKind::string && token.kind != sql::TokenKind::binary) continue;
    const auto start = static_cast<std::size_t>(token.text.data() - text.data());
    const std::string_view rest = text.substr(start + token.text.size());
    const bool touches_a_word = !rest.empty() && sql::is_word_character(rest[0]);
    if (is_misread || touches_a_word || may_hide_its_end(token.text)) return start;
  }
  return text.size();
}

}  // namespace

std::string Redactor::stand_in(std::string_view original, Kind kind) {
  constexpr std::array names{"value", "user", "host", "message", "thread"};
  constexpr std::uint32_t first_number = 9'000'000;
  std::string text(sql::canonical({sql::Value::Kind::string, std::string(original)}));
  if (text.empty()) return text;
  const auto position = static_cast<std::size_t>(kind);
  const auto [entry, is_new] = numbers_.try_emplace(quick_hash(text, position));
  if (is_new) entry->second = ++counts_.at(position);
  if (kind == Kind::value && is_number(text)) return std::to_string(first_number + entry->second);
  return fmt::format("{}-{}", names.at(position), entry->second);
}

bool Redactor::is_sure_of(std::string_view text) {
  return sure_length(text, templates_) == text.size();
}

std::string Redactor::sql(std::string_view text) {
  const std::size_t sure = sure_length(text, templates_);
  const std::vector<const char*> kept = sql::grammar_numbers_in(text.substr(0, sure));
  const std::string redacted =
      sql::with_literals(text.substr(0, sure), [&](const sql::Token& literal) {
        if (literal.kind == sql::TokenKind::placeholder) return std::string("?");
        if (std::ranges::binary_search(kept, literal.text.data())) return std::string(literal.text);
        const std::string replaced = stand_in(sql::text_in(literal));
        return literal.kind == sql::TokenKind::number && is_number(replaced) ? replaced
                                                                             : "'" + replaced + "'";
      });
  return sure < text.size() ? redacted + "'...'" : redacted;
}

void Redactor::forget_old() {
  constexpr std::uint32_t remembered = 100'000;
  if (numbers_.size() < std::size_t{4} * remembered) return;
  const std::uint32_t newest = std::ranges::max(counts_);
  std::erase_if(numbers_, [&](const auto& entry) {
    return entry.second > remembered / 10 &&
           entry.second + remembered < newest;  // Users and hosts are few.
  });
}

void redact(Deadlock& deadlock, Redactor& redactor) {
  Report& report = deadlock.report;
  const std::vector<std::string> literals = literals_in(report);
  for (Transaction& transaction : report.transactions) {
    transaction.user = redactor.stand_in(transaction.user, Kind::user);
    transaction.host = redactor.stand_in(transaction.host, Kind::host);
    transaction.ip = redactor.stand_in(transaction.ip, Kind::host);
    if (transaction.statement) transaction.statement = redactor.sql(*transaction.statement);
    transaction.as_pasted.reset();
    if (transaction.waits_for) redact(*transaction.waits_for, literals, redactor);
    for (Lock& lock : transaction.holds) redact(lock, literals, redactor);
  }
  if (!report.text.empty()) report.text = reprint(report);
  for (Party& party : deadlock.parties) {
    if (party.link) redact(*party.link, redactor);
    redact(party.contenders, redactor);
    if (!party.run_alike) continue;
    auto alike = std::make_shared<Link>(*party.run_alike);
    redact(*alike, redactor);
    party.run_alike = std::move(alike);
  }
}

void redact(VictimGroup& group, Redactor& redactor) {
  group.frame = without_home(group.frame);
  for (CodeLine& line : group.stack) line.path = without_home(line.path);
  for (UnreportedVictim& victim : group.victims) {
    victim.message_id = redactor.stand_in(victim.message_id, Kind::message);
    victim.statement = redactor.sql(victim.statement);
    victim.other_statement = redactor.sql(victim.other_statement);
    redact(victim.other_side, redactor);
  }
}

void redact(LockWait& wait, Redactor& redactor) {
  redact(wait.blocker.client, redactor);
  wait.blocker.took_lock = redactor.sql(wait.blocker.took_lock);
  for (Client& other : wait.blocker.others) redact(other, redactor);
  for (Waiter& waiter : wait.waiters) {
    redact(waiter.client, redactor);
    if (waiter.lock) redact(*waiter.lock, {}, redactor);
  }
}

void redact(Finding& finding, Redactor& redactor) {
  for (Witness& witness : finding.witnesses) {
    witness.message_id = redactor.stand_in(witness.message_id, Kind::message);
    witness.thread = redactor.stand_in(witness.thread, Kind::thread);  // Dubbo's has an address.
    for (WitnessStep& step : witness.steps) {
      step.reads_before.clear();
      step.row = redactor.sql(step.row);
      step.sql = redactor.sql(step.sql);
    }
  }
  if (finding.confirmation) redact(*finding.confirmation, redactor);
}

void redact(std::vector<Warning>& warnings) {
  for (Warning& warning : warnings) {
    if (!warning.quote.empty()) warning.quote = "(redacted)";
  }
}

}  // namespace unknot::redaction
