#include "reports/json/values.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

Json place_json(const auto& lock) {
  return object({
      {"table", lock.table},
      {"index", text_or_null(lock.index)},
      {"mode", name_of(lock.mode)},
      {"kind", name_of(lock.kind)},
  });
}

Json listed_lock_json(const ListedLock& lock) {
  Json details = object({
      {"rows", text_or_null(lock.rows)},
      {"when", text_or_null(lock.when)},
      {"reason", lock.reason},
      {"implicit", lock.implicit},
  });
  return joined(place_json(lock), std::move(details));
}

Json taken_lock_json(const TakenLock& lock) {
  return joined(place_json(lock),
                object({{"keys", array_of(lock.keys)}, {"predicted", lock.predicted}}));
}

Json server_run_json(const ServerRun& run) {
  return object({
      {"error", text_or_null(run.error)},
      {"locks", array_of(run.locks, taken_lock_json)},
  });
}

Json statement_locks_json(const StatementLocks& entry) {
  return object({
      {"statement", entry.statement},
      {"isolation", name_of(entry.isolation)},
      {"locks", entry.locks ? array_of(*entry.locks, listed_lock_json) : Json()},
      {"note", text_or_null(entry.note)},
      {"taken", or_null(entry.run, server_run_json)},
  });
}

}  // namespace

std::string locks_as_json(const LockListing& listing, const Style& /*style*/) {
  return as_document(object({
      {"schema_version", schema_version},
      {"warnings", array_of(listing.warnings, warning_json)},
      {"server_version", name_of(listing.version)},
      {"server", text_or_null(listing.server)},
      {"assumptions", array_of(listing.assumptions)},
      {"statements", array_of(listing.statements, statement_locks_json)},
  }));
}

}  // namespace unknot::reports
