#include <fmt/core.h>

#include <functional>

#include "model/text.hpp"
#include "reports/json/values.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

Json to_the_second(const std::optional<Timestamp>& time) {
  return time ? Json(format_time(time->wall, 0, 'T')) : Json();
}

Json zone_json(const std::optional<Micros>& zone) {
  return zone ? Json(format_zone(*zone)) : Json();
}

Json key_json(const Key& key) {
  Json columns = Json::object();
  for (const KeyPart& part : key.parts) {
    if (!part.partial) columns[part.column] = json_of(part.value);
  }
  return columns;
}

Json guess_json(const KeyPart& part) {
  return object({
      {"column", text_or_null(part.column)},
      {"value", part.value},
      {"cut", part.partial},
  });
}

Json lock_on(const Lock& lock, const Record* record, const Source& source) {
  const Key* key = record != nullptr ? record->key.get() : nullptr;
  const bool has_kind = !lock.summarised || lock.kind == LockKind::table;
  return object({
      {"schema", lock.schema},
      {"table", lock.table},
      {"partition", lock.partition},
      {"index", lock.index},
      {"mode", name_of(lock.mode)},
      {"kind", text_or_null(has_kind ? name_of(lock.kind) : "")},
      {"heap_no", record != nullptr ? Json(record->heap_no) : Json()},
      // A guess has a field of its own, so that no script takes it for a fact.
      {"key", key != nullptr && !key->guessed ? key_json(*key) : Json()},
      {"key_guess", key != nullptr && key->guessed ? array_of(key->parts, guess_json) : Json()},
      {"source", source},
  });
}

Json lock_json(const Lock& lock) {
  return lock_on(lock, lock.record(), lock.source);
}

/// One entry for each record, so that a held lock has the same fields as an awaited one.
Json holds_json(const std::vector<Lock>& locks) {
  Json holds = Json::array();
  for (const Lock& lock : locks) {
    if (lock.records.empty()) holds.push_back(lock_json(lock));
    for (const Record& record : lock.records)
      holds.push_back(lock_on(lock, &record, record.source));
  }
  return holds;
}

Json delivery_json(const Delivery& delivery) {
  return object({
      {"time", to_the_millisecond(delivery.time)},
      {"attempt", delivery.message->attempt},
      {"trace_id", text_or_null(delivery.trace.text())},
      {"outcome",
       text_or_null(delivery.outcome == Outcome::unknown ? "" : name_of(delivery.outcome))},
      {"source", delivery.source},
  });
}

Json message_json(const Message& message, const std::vector<Delivery>& deliveries) {
  return object({
      {"id", text_or_null(message.id)},
      {"broker", message.broker},
      {"topic", text_or_null(message.topic)},
      {"attempt", message.attempt},
      {"deliveries", array_of(deliveries, delivery_json)},
  });
}

Json contender_json(const Contender& contender) {
  return object({
      {"trace_id", text_or_null(contender.trace)},
      {"message_id", text_or_null(contender.message_id)},
      {"source", contender.source},
  });
}

Json retry_json(const Retry& retry) {
  return joined(object({{"succeeded", retry.succeeded ? Json(true) : Json()}}),
                claim_json(retry.claim_about("its")));
}

Json error_json(const VictimError& error) {
  return object({
      {"mapper", text_or_null(error.mapper)},
      {"sql", text_or_null(error.sql)},
      {"frame", text_or_null(error.frame)},
      {"source", error.source},
  });
}

Json party_json(const Party& party) {
  static const Link none;
  const Link& link = party.link ? *party.link : none;
  return object({
      {"trace_id", text_or_null(link.transaction.trace.text())},
      {"message", link.message ? message_json(*link.message, link.deliveries) : Json()},
      {"statement_count", link.count_known ? Json(link.blocked + 1) : Json()},
      {"error", or_null(link.transaction.error, error_json)},
      {"retry", or_null(link.retry, retry_json)},
      {"match_reasons", array_of(link.reasons, claim_json)},
      {"call_site", party.code ? json_of(party.code->waits) : Json()},
      {"took_lock_at", party.code ? json_of(party.code->took_lock) : Json()},
      {"candidates", array_of(party.contenders, contender_json)},
  });
}

Json hidden_party_json(const Party& party) {
  Json known = object({{"number", party.number}});
  if (party.link) known["statement"] = party.link->transaction.statements[party.link->blocked].sql;
  return joined(std::move(known), party_json(party));
}

Json transaction_json(const Transaction& transaction) {
  return object({
      {"number", transaction.number},
      {"trx_id", transaction.trx_id},
      {"thread_id", transaction.thread_id},
      {"user", text_or_null(transaction.user)},
      {"host", text_or_null(transaction.host)},
      {"ip", text_or_null(transaction.ip)},
      {"active_seconds", transaction.active_seconds},
      {"row_locks", transaction.row_locks},
      {"undo_entries", transaction.lock_structs ? Json(transaction.undo_entries) : Json()},
      {"statement", transaction.as_pasted ? transaction.as_pasted : transaction.statement},
      {"statement_cut", transaction.statement_cut},
      {"waits_for", or_null(transaction.waits_for, lock_json)},
      {"holds", holds_json(transaction.holds)},
      {"source", transaction.source},
  });
}

Json cause_json(const Cause& cause) {
  return joined(object({{"id", cause.id}}), claim_json(cause.claim));
}

Json target_json(const Target& target) {
  return object({
      {"label", target.label},
      {"description", target.description},
      {"waiters", array_of(target.waiters)},
  });
}

Json timeline_entry_json(const TimelineEntry& entry) {
  return object({
      {"time", to_the_millisecond(entry.time)},
      {"transaction", entry.transaction},
      {"statement", entry.sql},
      {"result", text_or_null(entry.result)},
      {"took_blocking_lock", entry.essential && entry.result == "ok"},
      {"source", entry.source},
  });
}

Json edge_json(const Edge& edge) {
  return object({
      {"from", edge.from},
      {"to", edge.to},
      {"evidence", name_of(edge.basis)},
      {"queued", edge.queued},
  });
}

Json deadlock_json(const Deadlock& deadlock) {
  const Report& report = deadlock.report;
  const Story& story = deadlock.story;
  const bool has_fraction = report.time && report.time->resolution < std::chrono::seconds(1);
  const std::span parties(deadlock.parties);
  const auto printed_party_json = [&](const Party& party) {
    return joined(transaction_json(*report.find(party.number)), party_json(party));
  };
  return object({
      {"time", to_the_second(report.time)},
      {"microsecond", has_fraction ? Json(report.time->wall.count() % 1'000'000) : Json()},
      {"zone", report.time ? zone_json(report.time->zone) : Json()},
      {"source", report.source},
      {"victim", report.victim},
      {"victim_in_application", deadlock.failed_party()},
      {"pattern", name_of(deadlock.pattern)},
      {"fingerprint", deadlock.fingerprint},
      {"in_baseline", deadlock.in_baseline},
      {"edges", array_of(deadlock.edges, edge_json)},
      {"transactions", array_of(parties.first(report.transactions.size()), printed_party_json)},
      {"hidden_transactions",
       array_of(parties.subspan(report.transactions.size()), hidden_party_json)},
      {"summary", story.headline},
      {"root_cause", claim_json(story.root_cause)},
      {"causes", array_of(story.causes, cause_json)},
      {"targets", array_of(story.targets, target_json)},
      {"shared_keys", array_of(story.shared_keys)},
      {"timeline", array_of(story.timeline, timeline_entry_json)},
      {"claims", array_of(story.claims, claim_json)},
      {"capture_next", array_of(story.to_capture)},
  });
}

Json hot_key_json(const HotKey& key) {
  return object({{"key", key.key}, {"count", key.deadlocks}});
}

Json group_json(const Group& group) {
  return object({
      {"fingerprint", group.fingerprint},
      {"pattern", name_of(group.pattern)},
      {"count", group.count},
      {"in_baseline", group.example.in_baseline},
      {"first_seen", to_the_second(group.first_seen)},
      {"last_seen", to_the_second(group.last_seen)},
      {"example", group.example_position},
      {"hottest_keys", array_of(group.hottest_keys, hot_key_json)},
      {"remedies", array_of(group.remedies, advice_json)},
  });
}

Json problem_json(const Analysis& analysis, const Problem& problem) {
  const Advice& advice = analysis.first_remedy_of(problem);
  const PlanStep* last =
      problem.steps.empty() ? nullptr : &analysis.plan.steps[problem.steps.back()];
  const auto fingerprint_of = [&](std::size_t group) { return analysis.groups[group].fingerprint; };
  return object({
      {"count", problem.count},
      {"fingerprints", array_of(problem.groups, fingerprint_of)},
      {"remedy", last != nullptr ? last->remedy : advice.id},
      {"summary", last != nullptr ? last->summary : advice.summary},
      {"plan_steps", array_of(problem.steps, [](std::size_t step) { return step + 1; })},
  });
}

Json victim_json(const UnreportedVictim& victim) {
  return object({
      {"time", to_the_millisecond(victim.time)},
      {"trace_id", text_or_null(victim.trace)},
      {"message_id", text_or_null(victim.message_id)},
      {"statement", text_or_null(victim.statement)},
      {"retry", or_null(victim.retry, retry_json)},
      {"likely_other_side", array_of(victim.other_side, contender_json)},
      {"source", victim.source},
  });
}

Json victim_group_json(const VictimGroup& group) {
  return object({
      {"statement", text_or_null(group.statement)},
      {"mapper", text_or_null(group.mapper)},
      {"frame", text_or_null(group.frame)},
      {"fingerprint", group.fingerprint},
      {"in_baseline", group.in_baseline},
      {"count", group.victims.size()},
      {"at_commit", group.at_commit},
      {"victims", array_of(group.victims, victim_json)},
  });
}

Json clock_json(const ClockReading& clock) {
  return object({
      {"files", array_of(clock.files)},
      {"zone", zone_json(clock.zone)},
      {"offset_from_reports", format_zone(clock.offset)},
      {"skew_ms", in_milliseconds(clock.skew)},
      {"uncertainty_ms", in_milliseconds(clock.uncertainty)},
      {"support", clock.support},
  });
}

/// The members that follow the deadlocks.
Json conclusion_json(const Analysis& analysis) {
  const auto with_its_example = [&](const WaitGroup& group) {
    return wait_group_json(group, analysis.lock_waits[group.example]);
  };
  return object({
      {"problems", array_of(analysis.problems, std::bind_front(problem_json, std::cref(analysis)))},
      {"groups", array_of(analysis.groups, group_json)},
      {"unreported_victims", array_of(analysis.unreported_victims, victim_group_json)},
      {"lock_waits", array_of(analysis.lock_waits, lock_wait_json)},
      {"wait_groups", array_of(analysis.wait_groups, with_its_example)},
      {"clocks", array_of(analysis.clocks, clock_json)},
      {"inconclusive", analysis.incomplete && !analysis.found_any()},
      {"warnings", array_of(analysis.warnings, warning_json)},
  });
}

/// Deadlocks are written as they pass, so the document around them is never one value.
std::string up_to_the_deadlocks() {
  return fmt::format("{{\n  \"schema_version\": {},\n  \"deadlocks\": [", schema_version);
}

}  // namespace

std::string deadlock_as_json(const Deadlock& deadlock, std::size_t position,
                             const Style& /*style*/) {
  constexpr std::string_view new_line = "\n    ";
  const std::string text = as_document(deadlock_json(deadlock));
  return concat({position == 0 ? up_to_the_deadlocks() : ",", new_line,
                 replace_all(trim(text), "\n", new_line)});
}

std::string analysis_as_json(const Analysis& analysis, const Style& /*style*/) {
  std::string text = as_document(conclusion_json(analysis));
  // In place of its opening brace.
  text.replace(0, 1, analysis.count == 0 ? up_to_the_deadlocks() + "]," : "\n  ],");
  return text;
}

std::string deadlock_as_ndjson(const Deadlock& deadlock, std::size_t /*position*/,
                               const Style& /*style*/) {
  return as_one_line(joined(object({{"schema_version", schema_version}}), deadlock_json(deadlock)));
}

}  // namespace unknot::reports
