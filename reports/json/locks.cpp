#include "reports/json/writer.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

void write_place(JsonWriter& json, const auto& lock) {
  json.field("table", lock.table);
  json.text_or_null("index", lock.index);
  json.field("mode", name_of(lock.mode));
  json.field("kind", name_of(lock.kind));
}

void write_listed(JsonWriter& json, const ListedLock& lock) {
  write_place(json, lock);
  json.text_or_null("rows", lock.rows);
  json.text_or_null("when", lock.when);
  json.field("reason", lock.reason);
  json.field("implicit", lock.implicit);
}

void write_run(JsonWriter& json, const ServerRun& run) {
  json.text_or_null("error", run.error);
  json.objects("locks", run.locks, [](JsonWriter& out, const TakenLock& lock) {
    write_place(out, lock);
    out.values("keys", lock.keys);
    out.field("predicted", lock.predicted);
  });
}

void write_statement(JsonWriter& json, const StatementLocks& entry) {
  json.field("statement", entry.statement);
  json.field("isolation", name_of(entry.isolation));
  if (entry.locks) {
    json.objects("locks", *entry.locks, write_listed);
  } else {
    json.field("locks", std::nullopt);
  }
  json.text_or_null("note", entry.note);
  json.object_or_null("taken", entry.run, write_run);
}

}  // namespace

std::string locks_as_json(const LockListing& listing, const Style& /*style*/) {
  JsonWriter json;
  json.object([&] {
    json.field("schema_version", schema_version);
    json.objects("warnings", listing.warnings, write_warning);
    json.field("server_version", name_of(listing.version));
    json.text_or_null("server", listing.server);
    json.values("assumptions", listing.assumptions);
    json.objects("statements", listing.statements, write_statement);
  });
  return json.finish();
}

}  // namespace unknot::reports
