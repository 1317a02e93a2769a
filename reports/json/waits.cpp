#include "reports/json/values.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

std::string_view name_of(WaitKind kind) {
  return kind == WaitKind::row ? "row" : "metadata";
}

Json client_json(const Client& client) {
  return object({
      {"thread_id", client.thread_id},
      {"trx_id", text_or_null(client.trx_id)},
      {"user", text_or_null(client.user)},
      {"host", text_or_null(client.host)},
      {"trace_id", text_or_null(client.trace)},
      {"message_id", text_or_null(client.message_id)},
      {"statement", text_or_null(client.statement)},
      {"source", client.source},
  });
}

Json took_lock_json(const Blocker& blocker) {
  if (blocker.took_lock.empty()) return {};
  return object({{"statement", blocker.took_lock}, {"source", blocker.took_lock_source}});
}

Json blocker_json(const Blocker& blocker) {
  const bool is_known = blocker.evidence != Basis::unknown;
  Json details = object({
      {"evidence", name_of(blocker.evidence)},
      {"idle", blocker.idle},
      {"open_ms", in_milliseconds(blocker.open_for)},
      {"rows_locked", blocker.rows_locked},
      {"rows_changed", blocker.rows_changed},
      {"took_lock", took_lock_json(blocker)},
      {"other_holders", is_known ? array_of(blocker.others, client_json) : Json::array()},
      {"candidates", is_known ? Json::array() : array_of(blocker.others, client_json)},
  });
  return joined(client_json(blocker.client), std::move(details));
}

Json waiter_json(const Waiter& waiter) {
  Json details = object({
      {"timed_out", waiter.timed_out},
      {"since", to_the_millisecond(waiter.since)},
      {"waited_ms", in_milliseconds(waiter.waited)},
      {"kind", name_of(waiter.kind)},
      {"table", text_or_null(waiter.table)},
      {"index", waiter.lock ? waiter.lock->index : std::nullopt},
      {"row", text_or_null(waiter.target)},
      {"behind", waiter.behind},
  });
  return joined(client_json(waiter.client), std::move(details));
}

}  // namespace

Json lock_wait_json(const LockWait& wait) {
  return object({
      {"kind", name_of(wait.first().kind)},
      {"schema", text_or_null(wait.first().schema)},
      {"table", text_or_null(wait.first().table)},
      {"time", to_the_millisecond(wait.first().since)},
      {"deadlock", wait.deadlock},
      {"victim", wait.deadlock ? wait.blocker.client.thread_id : std::nullopt},
      {"pattern", wait.pattern()},
      {"fingerprint", wait.fingerprint},
      {"in_baseline", wait.in_baseline},
      {"headline", wait.headline},
      {"blocker", blocker_json(wait.blocker)},
      {"waiters", array_of(wait.waiters, waiter_json)},
      {"claims", array_of(wait.claims, claim_json)},
      {"capture_next", array_of(wait.to_capture)},
      {"kill", text_or_null(wait.kill)},
      {"remedies", array_of(wait.remedies, advice_json)},
  });
}

Json wait_group_json(const WaitGroup& group, const LockWait& example) {
  return object({
      {"fingerprint", example.fingerprint},
      {"pattern", example.pattern()},
      {"count", group.count},
      {"waiters", group.waiters},
      {"timeouts", group.timeouts},
      {"waited_ms", in_milliseconds(group.waited)},
      {"first_seen", to_the_millisecond(group.first_seen)},
      {"last_seen", to_the_millisecond(group.last_seen)},
      {"example", group.example},
  });
}

std::string lock_wait_as_ndjson(const LockWait& wait, const Style& /*style*/) {
  return as_one_line(
      object({{"schema_version", schema_version}, {"lock_wait", lock_wait_json(wait)}}));
}

}  // namespace unknot::reports
