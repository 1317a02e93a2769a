#include "reports/json/writer.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

using Text = std::optional<std::string>;

Text to_the_second(const std::optional<Timestamp>& time) {
  return time ? Text(format_time(time->wall, 0, 'T')) : std::nullopt;
}

/// A guess has a field of its own, so that no script takes it for a fact.
void write_key(JsonWriter& json, const Key* key) {
  json.object_or_null("key", key != nullptr && !key->guessed ? key : nullptr,
                      [](JsonWriter& out, const Key& known) {
                        for (const KeyPart& part : known.parts) {
                          if (!part.partial) out.escaped_key(part.column).value(part.value);
                        }
                      });
  if (key == nullptr || !key->guessed) {
    json.field("key_guess", std::nullopt);
    return;
  }
  json.objects("key_guess", key->parts, [](JsonWriter& out, const KeyPart& part) {
    out.text_or_null("column", part.column);
    out.field("value", part.value);
    out.field("cut", part.partial);
  });
}

void write_lock_on(JsonWriter& json, const Lock& lock, const Record* record, const Source& source) {
  json.field("schema", lock.schema);
  json.field("table", lock.table);
  json.field("partition", lock.partition);
  json.field("index", lock.index);
  json.word("mode", name_of(lock.mode));
  json.text_or_null("kind",
                    lock.summarised && lock.kind != LockKind::table ? "" : name_of(lock.kind));
  json.field("heap_no", record != nullptr ? std::optional(record->heap_no) : std::nullopt);
  write_key(json, record != nullptr ? record->key.get() : nullptr);
  json.field("source", source);
}

void write_lock(JsonWriter& json, const Lock& lock) {
  write_lock_on(json, lock, lock.record(), lock.source);
}

/// One entry for each record, so that a held lock has the same fields as an awaited one.
void write_holds(JsonWriter& json, const std::vector<Lock>& locks) {
  json.key("holds").open('[');
  for (const Lock& lock : locks) {
    if (lock.records.empty()) json.object([&] { write_lock(json, lock); });
    for (const Record& record : lock.records)
      json.object([&] { write_lock_on(json, lock, &record, record.source); });
  }
  json.close(']');
}

void write_delivery(JsonWriter& json, const Delivery& delivery) {
  json.field("time", to_the_millisecond(delivery.time));
  json.field("attempt", delivery.message->attempt);
  json.text_or_null("trace_id", delivery.trace.text());
  json.text_or_null("outcome",
                    delivery.outcome == Outcome::unknown ? "" : name_of(delivery.outcome));
  json.field("source", delivery.source);
}

void write_contender(JsonWriter& json, const Contender& contender) {
  json.text_or_null("trace_id", contender.trace);
  json.text_or_null("message_id", contender.message_id);
  json.field("source", contender.source);
}

void write_retry(JsonWriter& json, const Retry& retry) {
  json.field("succeeded", retry.succeeded ? std::optional(true) : std::nullopt);
  write_claim(json, retry.claim_about("its"));
}

void write_error(JsonWriter& json, const VictimError& error) {
  json.text_or_null("mapper", error.mapper);
  json.text_or_null("sql", error.sql);
  json.text_or_null("frame", error.frame);
  json.field("source", error.source);
}

void write_party(JsonWriter& json, const Party& party) {
  static const Link none;
  const Link& link = party.link ? *party.link : none;
  json.text_or_null("trace_id", link.transaction.trace.text());
  json.object_or_null("message", link.message, [&](JsonWriter& out, const Message& message) {
    out.text_or_null("id", message.id);
    out.field("broker", message.broker);
    out.text_or_null("topic", message.topic);
    out.field("attempt", message.attempt);
    out.objects("deliveries", link.deliveries, write_delivery);
  });
  json.field("statement_count", link.count_known ? std::optional(link.blocked + 1) : std::nullopt);
  json.object_or_null("error", link.transaction.error, write_error);
  json.object_or_null("retry", link.retry, write_retry);
  json.objects("match_reasons", link.reasons, write_claim);
  json.objects("candidates", party.contenders, write_contender);
}

void write_transaction(JsonWriter& json, const Transaction& transaction) {
  json.field("trx_id", transaction.trx_id);
  json.field("thread_id", transaction.thread_id);
  json.text_or_null("user", transaction.user);
  json.text_or_null("host", transaction.host);
  json.text_or_null("ip", transaction.ip);
  json.field("active_seconds", transaction.active_seconds);
  json.field("row_locks", transaction.row_locks);
  json.field("undo_entries",
             transaction.lock_structs ? std::optional(transaction.undo_entries) : std::nullopt);
  json.field("statement", transaction.statement);
  json.field("statement_cut", transaction.statement_cut);
  json.object_or_null("waits_for", transaction.waits_for, write_lock);
  write_holds(json, transaction.holds);
  json.field("source", transaction.source);
}

void write_story(JsonWriter& json, const Story& story) {
  json.field("summary", story.headline);
  json.key("root_cause").object([&] { write_claim(json, story.root_cause); });
  json.objects("causes", story.causes, [](JsonWriter& out, const Cause& cause) {
    out.field("id", cause.id);
    write_claim(out, cause.claim);
  });
  json.objects("targets", story.targets, [](JsonWriter& out, const Target& target) {
    out.field("label", target.label);
    out.field("description", target.description);
    out.values("waiters", target.waiters);
  });
  json.values("shared_keys", story.shared_keys);
  json.objects("timeline", story.timeline, [](JsonWriter& out, const TimelineEntry& entry) {
    out.field("time", to_the_millisecond(entry.time));
    out.field("transaction", entry.transaction);
    out.field("statement", entry.sql);
    out.text_or_null("result", entry.result);
    out.field("took_blocking_lock", entry.essential && entry.result == "ok");
    out.field("source", entry.source);
  });
  json.objects("claims", story.claims, write_claim);
  json.values("capture_next", story.to_capture);
}

void write_deadlock(JsonWriter& json, const Deadlock& deadlock) {
  const Report& report = deadlock.report;
  const bool has_fraction = report.time && report.time->resolution < std::chrono::seconds(1);
  json.field("time", to_the_second(report.time));
  json.field("microsecond",
             has_fraction ? std::optional(report.time->wall.count() % 1'000'000) : std::nullopt);
  json.field("zone", report.time && report.time->zone ? Text(format_zone(*report.time->zone))
                                                      : std::nullopt);
  json.field("source", report.source);
  json.field("victim", report.victim);
  json.field("victim_in_application", deadlock.failed_party());
  json.word("pattern", name_of(deadlock.pattern));
  json.field("fingerprint", deadlock.fingerprint);
  json.field("in_baseline", deadlock.in_baseline);
  json.objects("edges", deadlock.edges, [](JsonWriter& out, const Edge& edge) {
    out.field("from", edge.from);
    out.field("to", edge.to);
    out.word("evidence", name_of(edge.basis));
    out.field("queued", edge.queued);
  });
  const std::span parties(deadlock.parties);
  json.objects("transactions", parties.first(report.transactions.size()),
               [&](JsonWriter& out, const Party& party) {
                 out.field("number", party.number);
                 write_transaction(out, *report.find(party.number));
                 write_party(out, party);
               });
  json.objects("hidden_transactions", parties.subspan(report.transactions.size()),
               [](JsonWriter& out, const Party& party) {
                 out.field("number", party.number);
                 if (party.link)
                   out.field("statement",
                             party.link->transaction.statements[party.link->blocked].sql);
                 write_party(out, party);
               });
  write_story(json, deadlock.story);
}

void write_group(JsonWriter& json, const Group& group) {
  json.field("fingerprint", group.fingerprint);
  json.word("pattern", name_of(group.pattern));
  json.field("count", group.count);
  json.field("in_baseline", group.example.in_baseline);
  json.field("first_seen", to_the_second(group.first_seen));
  json.field("last_seen", to_the_second(group.last_seen));
  json.field("example", group.example_position);
  json.objects("hottest_keys", group.hottest_keys, [](JsonWriter& out, const HotKey& key) {
    out.field("key", key.key);
    out.field("count", key.deadlocks);
  });
  json.objects("remedies", group.remedies, write_advice);
}

void write_victim(JsonWriter& json, const UnreportedVictim& victim) {
  json.field("time", to_the_millisecond(victim.time));
  json.text_or_null("trace_id", victim.trace);
  json.text_or_null("message_id", victim.message_id);
  json.text_or_null("statement", victim.statement);
  json.object_or_null("retry", victim.retry, write_retry);
  json.objects("likely_other_side", victim.other_side, write_contender);
  json.field("source", victim.source);
}

void write_victim_group(JsonWriter& json, const VictimGroup& group) {
  json.text_or_null("statement", group.statement);
  json.text_or_null("mapper", group.mapper);
  json.text_or_null("frame", group.frame);
  json.field("fingerprint", group.fingerprint);
  json.field("in_baseline", group.in_baseline);
  json.field("count", group.victims.size());
  json.field("at_commit", group.at_commit);
  json.objects("victims", group.victims, write_victim);
}

void write_clock(JsonWriter& json, const ClockReading& clock) {
  json.values("files", clock.files);
  json.field("zone", clock.zone ? Text(format_zone(*clock.zone)) : std::nullopt);
  json.field("offset_from_reports", format_zone(clock.offset));
  json.field("skew_ms", in_milliseconds(clock.skew));
  json.field("uncertainty_ms", in_milliseconds(clock.uncertainty));
  json.field("support", clock.support);
}

/// A writer that stands in the list of deadlocks, after `written` of them.
JsonWriter among_deadlocks(std::size_t written) {
  if (written > 0) return {2, true};
  JsonWriter json;
  json.open('{');
  json.field("schema_version", schema_version);
  json.key("deadlocks").open('[');
  return json;
}

}  // namespace

void write_claim(JsonWriter& json, const Claim& claim) {
  json.word("evidence", name_of(claim.basis));
  json.field("text", claim.text);
  json.values("sources", claim.sources);
}

std::string deadlock_as_json(const Deadlock& deadlock, std::size_t position,
                             const Style& /*style*/) {
  JsonWriter json = among_deadlocks(position);
  json.object([&] { write_deadlock(json, deadlock); });
  return json.so_far();
}

std::string analysis_as_json(const Analysis& analysis, const Style& /*style*/) {
  JsonWriter json = among_deadlocks(analysis.count);
  json.close(']');
  json.objects("groups", analysis.groups, write_group);
  json.objects("unreported_victims", analysis.unreported_victims, write_victim_group);
  write_lock_waits(json, analysis);
  json.objects("clocks", analysis.clocks, write_clock);
  json.field("inconclusive", analysis.incomplete && !analysis.found_any());
  json.objects("warnings", analysis.warnings, write_warning);
  json.close('}');
  return json.finish();
}

std::string deadlock_as_ndjson(const Deadlock& deadlock, std::size_t /*position*/,
                               const Style& /*style*/) {
  JsonWriter json(JsonWriter::Layout::one_line);
  json.object([&] {
    json.field("schema_version", schema_version);
    write_deadlock(json, deadlock);
  });
  return json.finish();
}

}  // namespace unknot::reports
