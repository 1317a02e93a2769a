#include <fmt/core.h>

#include "model/text.hpp"
#include "redaction/redactor.hpp"
#include "story/wording.hpp"

// Filtering the report's own lines would let through whatever a damaged one holds.

namespace unknot::redaction {
namespace {

std::string_view qualifier_of(const Lock& lock) {
  switch (lock.kind) {
    case LockKind::record: return " locks rec but not gap";
    case LockKind::gap: return " locks gap before rec";
    case LockKind::insert_intention: return " insert intention";
    default: return "";
  }
}

std::string reprint(const Lock& lock) {
  const std::string place = lock.kind == LockKind::table
                                ? "TABLE LOCK"
                                : fmt::format("RECORD LOCKS space id {} page no {} index {} of",
                                              lock.space, lock.page, lock.index.value_or(""));
  std::string text =
      fmt::format("{} table {}{} trx id {} lock mode {}{}{}\n", place,
                  lock.schema ? code(*lock.schema) + "." : "", code(lock.table), lock.owner,
                  name_of(lock.mode), qualifier_of(lock), lock.waiting ? " waiting" : "");
  for (const Record& record : lock.records) {
    text += fmt::format("Record lock, heap no {}\n", record.heap_no);
    if (record.key) text += fmt::format(" (redacted) {}\n", story::describe_key(record.key->parts));
  }
  return text;
}

std::string reprint(const Transaction& transaction) {
  std::string text = fmt::format("*** ({}) TRANSACTION:\n", transaction.number);
  if (transaction.trx_id && transaction.active_seconds) {
    text += fmt::format("TRANSACTION {}, ACTIVE {} sec\n", *transaction.trx_id,
                        *transaction.active_seconds);
  }
  if (transaction.lock_structs && transaction.row_locks) {
    text +=
        fmt::format("{} lock struct(s), {} row lock(s), undo log entries {}\n",
                    *transaction.lock_structs, *transaction.row_locks, transaction.undo_entries);
  }
  if (transaction.thread_id) {
    text += fmt::format("MySQL thread id {}, {} {} {}\n", *transaction.thread_id, transaction.host,
                        transaction.ip, transaction.user);
  }
  if (transaction.statement) text += *transaction.statement + "\n";
  if (!transaction.holds.empty())
    text += fmt::format("*** ({}) HOLDS THE LOCK(S):\n", transaction.number);
  for (const Lock& lock : transaction.holds) text += reprint(lock);
  if (transaction.waits_for) {
    text += fmt::format("*** ({}) WAITING FOR THIS LOCK TO BE GRANTED:\n{}", transaction.number,
                        reprint(*transaction.waits_for));
  }
  return text;
}

}  // namespace

std::string reprint(const Report& report) {
  std::string text = "(redacted: printed anew from the facts of the report)\n";
  if (report.time) text += format_time(report.time->wall) + "\n";
  for (const Transaction& transaction : report.transactions) text += reprint(transaction);
  if (report.victim) text += fmt::format("*** WE ROLL BACK TRANSACTION ({})\n", *report.victim);
  return text;
}

}  // namespace unknot::redaction
