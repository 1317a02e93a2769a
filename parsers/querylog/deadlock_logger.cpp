#include "parsers/querylog/deadlock_logger.hpp"

#include <utility>

#include "model/text.hpp"
#include "sql/value.hpp"

namespace unknot::parsers {
namespace {

Transaction transaction_of(const ExportedRow& row) {
  Transaction transaction{.thread_id = to_number<std::uint64_t>(row["thread"]),
                          .active_seconds = to_number<std::uint64_t>(row["txn_time"]),
                          .host = std::string(row["hostname"]),
                          .ip = std::string(row["ip"]),
                          .user = std::string(row["user"]),
                          .statement = std::string(row["query"]),
                          .source = row.source};
  // It cannot read the ids of today's servers, and writes 0.
  if (!row["txn_id"].empty() && row["txn_id"] != "0") transaction.trx_id = row["txn_id"];
  if (row["tbl"].empty() || row["wait_hold"] == "h") return transaction;
  Lock& lock = transaction.waits_for.emplace(Lock{.schema = std::string(row["db"]),
                                                  .table = std::string(row["tbl"]),
                                                  .kind = LockKind::record,
                                                  .waiting = true,
                                                  .summarised = true,
                                                  .source = row.source});
  if (row["lock_mode"] == "S") lock.mode = LockMode::shared;
  if (row["lock_type"] == "TABLE") {
    lock.kind = LockKind::table;
    if (row["lock_mode"].starts_with('A')) lock.mode = LockMode::auto_inc;
  } else {
    lock.index = row["idx"];
  }
  return transaction;
}

}  // namespace

bool DeadlockLogger::has_its_columns(const std::vector<std::string>& columns) {
  return has(columns, "ts") && has(columns, "thread") && has(columns, "victim") &&
         has(columns, "query");
}

void DeadlockLogger::add(const ExportedRow& row) {
  Transaction transaction = transaction_of(row);
  const auto time = parse_timestamp(row["ts"]);
  if (!time || !transaction.thread_id) return;
  has_any_ = true;
  const std::string key = concat({row["server"], " ", row["ts"]});
  if (std::exchange(last_key_, key) != key || reports_.empty() ||
      reports_.back().transactions.size() == 2) {
    reports_.push_back(
        {.time = time, .from_error_log = true, .has_headings = true, .source = row.source});
  }
  Report& report = reports_.back();
  transaction.number = static_cast<int>(report.transactions.size()) + 1;
  if (row["victim"] == "1") {
    report.victim = transaction.number;
    report.victim_source = row.source;
  }
  report.transactions.push_back(std::move(transaction));
}

bool DeadlockLogger::feed_dump(std::string_view line, Source source) {
  if ((!line.starts_with("INSERT INTO `") && !line.starts_with("('")) ||
      (!contains(line, "','RECORD','") && !contains(line, "','TABLE','")))
    return false;
  ExportedRow row{{"server", "ts", "thread", "txn_id", "txn_time", "user", "hostname", "ip", "db",
                   "tbl", "idx", "lock_type", "lock_mode", "wait_hold", "victim", "query"},
                  {},
                  source};
  bool found = false;
  for (const sql::Token& token : sql::tokenize(line)) {
    if (token.is("(")) row.cells.clear();
    if (const sql::Value value = sql::value_of({&token, 1}); value.known())
      row.cells.push_back(value.text);
    if (!token.is(")") || row.cells.size() != row.columns.size()) continue;
    add(row);
    found = true;
  }
  return found;
}

std::vector<Report> DeadlockLogger::take(bool all) {
  std::vector<Report> taken = std::exchange(reports_, {});
  if (!all && !taken.empty() && taken.back().transactions.size() < 2) {
    reports_.push_back(std::move(taken.back()));
    taken.pop_back();
  }
  return taken;
}

}  // namespace unknot::parsers
