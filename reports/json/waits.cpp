#include "reports/json/writer.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

std::string_view name_of(WaitKind kind) {
  return kind == WaitKind::row ? "row" : "metadata";
}

void write_client(JsonWriter& json, const Client& client) {
  json.field("thread_id", client.thread_id);
  json.text_or_null("trx_id", client.trx_id);
  json.text_or_null("user", client.user);
  json.text_or_null("host", client.host);
  json.text_or_null("trace_id", client.trace);
  json.text_or_null("message_id", client.message_id);
  json.text_or_null("statement", client.statement);
  json.field("source", client.source);
}

void write_blocker(JsonWriter& json, const Blocker& blocker) {
  write_client(json, blocker.client);
  json.field("evidence", name_of(blocker.evidence));
  json.field("idle", blocker.idle);
  json.field("open_ms", in_milliseconds(blocker.open_for));
  json.field("rows_locked", blocker.rows_locked);
  json.field("rows_changed", blocker.rows_changed);
  json.object_or_null("took_lock", blocker.took_lock.empty() ? nullptr : &blocker,
                      [](JsonWriter& out, const Blocker& known) {
                        out.field("statement", known.took_lock);
                        out.field("source", known.took_lock_source);
                      });
  const std::vector<Client> none;
  const bool is_known = blocker.evidence != Basis::unknown;
  json.objects("other_holders", is_known ? blocker.others : none, write_client);
  json.objects("candidates", is_known ? none : blocker.others, write_client);
}

void write_waiter(JsonWriter& json, const Waiter& waiter) {
  write_client(json, waiter.client);
  json.field("timed_out", waiter.timed_out);
  json.field("since", to_the_millisecond(waiter.since));
  json.field("waited_ms", in_milliseconds(waiter.waited));
  json.field("kind", name_of(waiter.kind));
  json.text_or_null("table", waiter.table);
  json.field("index", waiter.lock ? waiter.lock->index : std::nullopt);
  json.text_or_null("row", waiter.target);
  json.field("behind", waiter.behind);
}

void write_lock_wait(JsonWriter& json, const LockWait& wait) {
  json.field("kind", name_of(wait.first().kind));
  json.text_or_null("schema", wait.first().schema);
  json.text_or_null("table", wait.first().table);
  json.field("time", to_the_millisecond(wait.first().since));
  json.field("deadlock", wait.deadlock);
  json.field("victim", wait.deadlock ? wait.blocker.client.thread_id : std::nullopt);
  json.field("pattern", wait.pattern());
  json.field("fingerprint", wait.fingerprint);
  json.field("in_baseline", wait.in_baseline);
  json.field("headline", wait.headline);
  json.key("blocker").object([&] { write_blocker(json, wait.blocker); });
  json.objects("waiters", wait.waiters, write_waiter);
  json.objects("claims", wait.claims, write_claim);
  json.values("capture_next", wait.to_capture);
  json.text_or_null("kill", wait.kill);
  json.objects("remedies", wait.remedies, write_advice);
}

}  // namespace

void write_lock_waits(JsonWriter& json, const Analysis& analysis) {
  json.objects("lock_waits", analysis.lock_waits, write_lock_wait);
  json.objects("wait_groups", analysis.wait_groups, [&](JsonWriter& out, const WaitGroup& group) {
    out.field("fingerprint", analysis.lock_waits[group.example].fingerprint);
    out.field("pattern", analysis.lock_waits[group.example].pattern());
    out.field("count", group.count);
    out.field("waiters", group.waiters);
    out.field("timeouts", group.timeouts);
    out.field("waited_ms", in_milliseconds(group.waited));
    out.field("first_seen", to_the_millisecond(group.first_seen));
    out.field("last_seen", to_the_millisecond(group.last_seen));
    out.field("example", group.example);
  });
}

std::string lock_wait_as_ndjson(const LockWait& wait, const Style& /*style*/) {
  JsonWriter json(JsonWriter::Layout::one_line);
  json.object([&] {
    json.field("schema_version", 1);
    json.key("lock_wait").object([&] { write_lock_wait(json, wait); });
  });
  return json.finish();
}

}  // namespace unknot::reports
