// A row for each transaction, in pt-deadlock-logger's columns.

#include "model/text.hpp"
#include "reports/phrases.hpp"
#include "reports/renderers.hpp"

namespace unknot::reports {
namespace {

constexpr std::string_view headings =
    "server\tts\tthread\ttxn_id\ttxn_time\tuser\thostname\tip\tdb\ttbl\tidx\tlock_type\tlock_"
    "mode\twait_hold\tvictim\tquery\n";

/// A spreadsheet would run a cell that starts like a formula, and unquote one that starts with ".
std::string cell(std::string_view text) {
  const std::string clean = printable(squeezed(text));
  return !clean.empty() && has(std::string_view("=+-@\""), clean.front()) ? "'" + clean : clean;
}

std::string number(const std::optional<std::uint64_t>& value) {
  return value ? std::to_string(*value) : "";
}

/// The lock that it waits for or, failing that, one that it holds.
TextRow lock_cells(const Transaction& transaction) {
  if (!transaction.waits_for && transaction.holds.empty()) return TextRow(6);
  const Lock& lock = transaction.waits_for ? *transaction.waits_for : transaction.holds.front();
  return {lock.schema.value_or(""),        lock.table,
          lock.index.value_or(""),         lock.kind == LockKind::table ? "TABLE" : "RECORD",
          std::string(name_of(lock.mode)), transaction.waits_for ? "w" : "h"};
}

/// Without a `waiter`, it is the blocker's.
std::string line_of(const LockWait& wait, const Waiter* waiter, const Style& style) {
  const Client& client = waiter != nullptr ? waiter->client : wait.blocker.client;
  const Waiter& about = waiter != nullptr ? *waiter : wait.first();
  const std::optional<Micros> age = waiter != nullptr ? waiter->waited : wait.blocker.open_for;
  TextRow row{style.server.empty() ? std::string(client.source.file) : style.server,
              about.since ? format_time(*about.since, 0, 'T') : "",
              number(client.thread_id),
              client.trx_id,
              age ? std::to_string(*age / std::chrono::seconds(1)) : "",
              client.user,
              client.host,
              "",
              about.schema,
              about.table,
              about.lock ? about.lock->index.value_or("") : "",
              about.kind == WaitKind::row ? "ROW WAIT" : "METADATA WAIT",
              std::string(waiter != nullptr && waiter->lock ? name_of(waiter->lock->mode) : ""),
              waiter != nullptr ? "w" : "h",
              wait.deadlock ? std::to_string(int{waiter == nullptr}) : "",
              waiter != nullptr || wait.blocker.took_lock.empty() ? client.statement
                                                                  : wait.blocker.took_lock};
  std::ranges::transform(row, row.begin(), cell);
  return join(row, "\t") + "\n";
}

}  // namespace

std::string deadlock_as_tsv(const Deadlock& deadlock, std::size_t position, const Style& style) {
  const Report& report = deadlock.report;
  std::string text(position == 0 ? headings : "");
  for (const Transaction& transaction : report.transactions) {
    TextRow row{style.server.empty() ? std::string(report.source.file) : style.server,
                report.time ? format_time(report.time->wall, 0, 'T') : "",
                number(transaction.thread_id),
                transaction.trx_id.value_or(""),
                number(transaction.active_seconds),
                transaction.user,
                transaction.host,
                transaction.ip};
    append(row, lock_cells(transaction));
    row.push_back(report.victim ? std::to_string(int{report.victim == transaction.number}) : "");
    row.push_back(transaction.statement.value_or(""));
    std::ranges::transform(row, row.begin(), cell);
    text += join(row, "\t") + "\n";
  }
  return text;
}

std::string lock_wait_as_tsv(const LockWait& wait, const Style& style) {
  std::string text = wait.blocker.evidence == Basis::unknown ? "" : line_of(wait, nullptr, style);
  for (const Waiter& waiter : wait.waiters) text += line_of(wait, &waiter, style);
  return text;
}

std::string analysis_as_tsv(const Analysis& analysis, const Style& style) {
  std::string text(analysis.count == 0 ? headings : "");
  for (const LockWait& wait : analysis.lock_waits)
    text += style.with_waits ? lock_wait_as_tsv(wait, style) : "";
  return text;
}

}  // namespace unknot::reports
