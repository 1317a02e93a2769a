#include "reports/html/search_terms.hpp"

#include "model/text.hpp"

namespace unknot::reports::html {
namespace {

constexpr std::size_t max_statement_searched = 600;

void add_terms(TextRow& terms, const Client& client) {
  append(terms, {client.trace, client.message_id, client.trx_id,
                 client.thread_id ? std::to_string(*client.thread_id) : ""});
}

TextRow terms_of(const LockWait& wait) {
  TextRow terms;
  add_terms(terms, wait.blocker.client);
  for (const Waiter& waiter : wait.waiters) {
    add_terms(terms, waiter.client);
    append(terms, {waiter.table, waiter.target});
  }
  return terms;
}

void add_terms(TextRow& terms, const Transaction& side) {
  append(terms, {side.trx_id.value_or(""), side.thread_id ? std::to_string(*side.thread_id) : "",
                 side.user});
  if (!side.waits_for) return;
  const Lock& lock = *side.waits_for;
  append(terms, {concat({lock.schema.value_or(""), ".", lock.table}), lock.index.value_or("")});
  if (lock.key() == nullptr) return;
  for (const KeyPart& part : lock.key()->parts)
    append(terms, {part.column, part.value.value_or("")});
}

}  // namespace

SearchTerms terms_of(const Group& group) {
  const Deadlock& deadlock = group.example;
  TextRow terms{std::string(name_of(group.pattern)), group.fingerprint};
  for (const Transaction& side : deadlock.report.transactions) add_terms(terms, side);
  for (const Party& party : deadlock.parties) {
    terms.push_back(shortened(squeezed(deadlock.statement_of(party)), max_statement_searched));
    if (party.link) terms.push_back(party.link->transaction.trace);
    if (party.link && party.link->message) terms.push_back(party.link->message->id);
    for (const Contender& contender : party.contenders)
      append(terms, {contender.trace, contender.message_id});
  }
  return {terms, {group.search_terms.begin(), group.search_terms.end()}};
}

SearchTerms terms_of(const VictimGroup& group) {
  SearchTerms terms{{shortened(group.statement, max_statement_searched), group.mapper, group.frame,
                     group.fingerprint}};
  for (const UnreportedVictim& victim : group.victims)
    append(&victim == group.victims.data() ? terms.shown : terms.others,
           {victim.trace, victim.message_id});
  return terms;
}

SearchTerms terms_of(const LockWait& example, const std::vector<LockWait>& all) {
  SearchTerms terms{terms_of(example)};
  append(terms.shown,
         {example.fingerprint, shortened(example.blocker.took_lock, max_statement_searched),
          shortened(example.first().client.statement, max_statement_searched)});
  for (const LockWait& wait : all) {
    if (&wait != &example && wait.fingerprint == example.fingerprint)
      append(terms.others, terms_of(wait));
  }
  return terms;
}

SearchTerms terms_of(const Finding& finding) {
  TextRow terms{std::string(name_of(finding.rule)), finding.fingerprint};
  append(terms, finding.tables);
  for (const Witness& witness : finding.witnesses) {
    append(terms, {witness.trace, witness.message_id, witness.thread});
    for (const WitnessStep& step : witness.steps)
      terms.push_back(shortened(squeezed(step.sql), max_statement_searched));
  }
  return {terms};
}

}  // namespace unknot::reports::html
