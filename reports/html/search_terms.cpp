#include "reports/html/search_terms.hpp"

#include "model/text.hpp"

namespace unknot::reports::html {
namespace {

void add_statement(TextRow& terms, std::string_view statement) {
  constexpr std::size_t max_searched = 3000;
  add_once(terms, shortened(squeezed(statement), max_searched));
}

void add_terms(TextRow& terms, const CallSite& site) {
  add_once(terms, site.name);
  for (const CodeLine& line : site.lines) add_once(terms, to_string(line) + " " + line.function);
  for (const CodeLine& line : site.others) add_once(terms, to_string(line));
}

void add_terms(TextRow& terms, const Client& client) {
  append(terms, {client.trace, client.message_id, client.trx_id,
                 client.thread_id ? std::to_string(*client.thread_id) : ""});
  add_statement(terms, client.statement);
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

void add_terms(TextRow& terms, const Party& party) {
  if (party.link) terms.push_back(party.link->transaction.trace);
  if (party.link && party.link->message) terms.push_back(party.link->message->id);
  for (const Contender& contender : party.contenders)
    append(terms, {contender.trace, contender.message_id});
  if (!party.code) return;
  add_terms(terms, party.code->waits);
  add_terms(terms, party.code->took_lock);
}

}  // namespace

TextRow terms_of(const Group& group) {
  constexpr std::size_t max_terms = 200;
  const Deadlock& deadlock = group.example;
  TextRow terms{std::string(name_of(group.pattern)), group.fingerprint};
  for (const Transaction& side : deadlock.report.transactions) add_terms(terms, side);
  for (const Party& party : deadlock.parties) {
    add_statement(terms, deadlock.statement_of(party));
    add_terms(terms, party);
  }
  for (const Advice& advice : group.remedies) {
    for (const AdvisedEdit& edit : advice.edits) add_terms(terms, edit.code);
  }
  for (const TimelineEntry& entry : deadlock.story.timeline) {
    if (entry.essential || terms.size() < max_terms) add_statement(terms, entry.sql);
  }
  return terms;
}

TextRow terms_of(const VictimGroup& group) {
  const UnreportedVictim& first = group.victims.front();
  TextRow terms{group.mapper, group.frame, group.fingerprint};
  if (group.victims.size() == 1) append(terms, {first.trace, first.message_id});
  add_statement(terms, group.statement);
  add_terms(terms, CallSite{.lines = group.stack});
  return terms;
}

TextRow terms_of(const Occurrence& occurrence) {
  TextRow terms;
  for (const Occurrence::Side& side : occurrence.sides) {
    append(terms, {side.awaited, side.statement, side.took_lock});
    for (const Contender& request : side.requests)
      append(terms, {request.trace, request.message_id});
  }
  return terms;
}

TextRow terms_of(const LockWait& wait) {
  TextRow terms{wait.fingerprint};
  add_terms(terms, wait.blocker.client);
  add_statement(terms, wait.blocker.took_lock);
  for (const Waiter& waiter : wait.waiters) {
    add_terms(terms, waiter.client);
    append(terms, {waiter.table, waiter.target});
  }
  return terms;
}

TextRow terms_of(const Finding& finding) {
  TextRow terms{std::string(name_of(finding.rule)), finding.fingerprint};
  append(terms, finding.tables);
  for (const Witness& witness : finding.witnesses) {
    append(terms, {witness.trace, witness.message_id, witness.thread});
    for (const WitnessStep& step : witness.steps) {
      add_statement(terms, step.sql);
      add_terms(terms, step.code);
    }
  }
  return terms;
}

}  // namespace unknot::reports::html
