#include "lab/observer.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "sql/ddl.hpp"
#include "sql/token.hpp"

namespace unknot::lab {

namespace {

constexpr std::string_view history_columns =
    "processlist_id, thread_id, event_id, event_name, timer_start, timer_end, mysql_errno, "
    "nesting_event_type, sql_text";

/// Timers count picoseconds from the server's start, so the query's own gives them a date. A victim
/// whose connection has gone is known only by its error.
std::string history_query(std::string_view table, std::string_view threads) {
  return fmt::format(
      "SELECT {0}, NOW(6) - INTERVAL (CAST(own_start DIV 1000000 AS SIGNED) - "
      "CAST(timer_end DIV 1000000 AS SIGNED)) MICROSECOND "
      "FROM {1}{2} LEFT JOIN performance_schema.threads USING (thread_id), "
      "(SELECT MAX(timer_start) AS own_start FROM {1}current JOIN performance_schema.threads "
      "USING (thread_id) WHERE processlist_id = CONNECTION_ID()) AS own "
      "WHERE processlist_id IN ({3}) OR (processlist_id IS NULL AND thread_id IN "
      "(SELECT thread_id FROM {1}{2} WHERE mysql_errno = 1213))",
      history_columns, "performance_schema.events_statements_", table, threads);
}

/// Access is denied: to a database, to a table, to a column, or for want of a global privilege.
constexpr std::array refusals{1044, 1142, 1143, 1227};

std::string_view grant_for(std::string_view query) {
  if (query.starts_with("SHOW CREATE")) return "REFERENCES on the application's tables";
  return contains(query, "performance_schema.") ? "SELECT ON performance_schema.*"
                                                : "PROCESS ON *.*";
}

std::string escaped(const std::optional<std::string>& cell) {
  if (!cell) return "NULL";
  return replace_all(replace_all(replace_all(*cell, "\\", "\\\\"), "\n", "\\n"), "\t", "\\t");
}

std::string line_of(const ResultRow& row) {
  std::string line;
  for (const std::optional<std::string>& cell : row) line += escaped(cell) + '\t';
  line.back() = '\n';
  return line;
}

}  // namespace

Observer::Observer(const MysqlAddress& address) : connection_(address) {
  run_if_allowed("SET SESSION TRANSACTION READ ONLY");
  // A definition can wait behind an ALTER TABLE, and ANSI_QUOTES would change how it is printed.
  run_if_allowed("SET SESSION lock_wait_timeout = 1, sql_mode = ''");
}

Observation Observer::observe() {
  Observation seen{.counted_before = deadlock_count()};
  try {
    seen.status = connection_.run("SHOW ENGINE INNODB STATUS").at(0).at(2).value_or("");
  } catch (const SqlError& error) {
    throw ServerError(fmt::format(
        "the server does not show its status ({}); it takes GRANT PROCESS ON *.*", error.what()));
  }
  seen.counted_after = deadlock_count();
  seen.uptime_seconds = number_from("SHOW GLOBAL STATUS LIKE 'Uptime'").value_or(0);
  return seen;
}

std::vector<Table> Observer::tables_of(const Report& report) {
  std::set<std::pair<std::string, std::string>> locked;
  for (const Transaction& transaction : report.transactions) {
    if (const auto& lock = transaction.waits_for)
      locked.emplace(lock->schema.value_or(""), lock->table);
    for (const Lock& lock : transaction.holds) locked.emplace(lock.schema.value_or(""), lock.table);
  }
  auto names = locked;
  for (const auto& [schema, table] : locked) {
    // In hex, so that a name is text whatever the session's mode.
    for (const ResultRow& child : run_if_allowed(
             fmt::format("SELECT table_name FROM information_schema.referential_constraints "
                         "WHERE constraint_schema = _utf8mb4 X'{}' AND referenced_table_name = "
                         "_utf8mb4 X'{}' LIMIT 20",
                         to_hex(schema), to_hex(table)))) {
      names.emplace(schema, child.at(0).value_or(""));
    }
  }
  std::vector<Table> tables;
  for (const auto& [schema, name] : names) {
    for (const ResultRow& row : run_if_allowed(fmt::format(
             "SHOW CREATE TABLE {}.{}", sql::quote_name(schema), sql::quote_name(name)))) {
      Schema created = sql::parse_schema(row.at(1).value_or(""));
      for (Table& table : created.tables) tables.emplace_back(std::move(table)).schema = schema;
    }
  }
  return tables;
}

std::string Observer::history_of(const Report& report) {
  std::vector<std::string> threads;
  for (const Transaction& transaction : report.transactions) {
    if (transaction.thread_id) threads.push_back(std::to_string(*transaction.thread_id));
  }
  if (threads.empty()) return "";
  std::string text;
  std::set<ResultRow> seen;
  for (const char* table : {"history_long", "history", "current"}) {
    for (const ResultRow& row : run_if_allowed(history_query(table, join(threads, ", ")))) {
      if (seen.insert({row.at(1), row.at(2)}).second) text += line_of(row);
    }
  }
  return text.empty() ? ""
                      : concat({replace_all(history_columns, ", ", "\t"), "\tend_time\n", text});
}

std::string Observer::table_of(std::string_view columns, const std::string& query) {
  std::string text;
  for (const ResultRow& row : run_if_allowed(query)) text += line_of(row);
  return text.empty() ? "" : concat({replace_all(columns, " ", "\t"), "\n", text});
}

std::string Observer::views_of_waits(bool has_row_waits) {
  constexpr std::string_view at_most =
      " LIMIT 100000";  // Each waiter is listed with all before it.
  const auto view = [&](std::string_view columns, std::string_view from) {
    return table_of(concat({columns, " now"}), concat({"SELECT ", replace_all(columns, " ", ", "),
                                                       ", NOW() FROM ", from, at_most}));
  };
  const std::string processes = view("id user host db command time state info",
                                     "information_schema.processlist WHERE id <> CONNECTION_ID()");
  const bool has_table_waits = contains(processes, "\tWaiting for table metadata lock\t");
  // MySQL's status leaves out a waiter that has written nothing.
  has_row_waits |= number_from("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'") > 0U;
  if (!has_row_waits && !has_table_waits) return "";
  std::string text =
      processes + view(
                      "trx_id trx_state trx_started trx_wait_started trx_requested_lock_id "
                      "trx_mysql_thread_id trx_rows_locked trx_rows_modified trx_query",
                      "information_schema.innodb_trx");
  if (has_row_waits) {
    text += view("requesting_engine_transaction_id blocking_engine_transaction_id",
                 "performance_schema.data_lock_waits") +
            view("requesting_trx_id blocking_trx_id blocking_lock_id",
                 "information_schema.innodb_lock_waits");
  }
  if (!has_table_waits) return text;
  const std::string listed = view(
      "processlist_id owner_thread_id object_type object_schema object_name lock_type lock_status",
      "performance_schema.metadata_locks JOIN performance_schema.threads ON thread_id = "
      "owner_thread_id WHERE processlist_id <> CONNECTION_ID()");
  return text + (listed.empty() ? view("thread_id lock_mode lock_duration table_schema table_name",
                                       "information_schema.metadata_lock_info")
                                : listed);
}

std::optional<std::uint64_t> Observer::number_from(const std::string& query) {
  const std::vector<ResultRow> rows = run_if_allowed(query);
  return rows.empty() ? std::nullopt : to_number<std::uint64_t>(rows[0].back().value_or(""));
}

/// MariaDB and Percona have a status variable, and MySQL has a metric.
std::optional<std::uint64_t> Observer::deadlock_count() {
  const auto count = number_from("SHOW GLOBAL STATUS LIKE 'Innodb_deadlocks'");
  return count ? count
               : number_from(
                     "SELECT `count` FROM information_schema.innodb_metrics "
                     "WHERE name = 'lock_deadlocks' AND status = 'enabled'");
}

std::vector<ResultRow> Observer::run_if_allowed(const std::string& query) {
  try {
    return connection_.run(query);
  } catch (const SqlError& error) {
    if (has(refusals, error.code) && refused_.insert(grant_for(query)).second) {
      warnings_.push_back({.code = "privilege_missing",
                           .text = fmt::format("the server refused a query, so the report may lack "
                                               "what it shows; it takes GRANT {}",
                                               grant_for(query)),
                           .quote = error.what()});
    }
    return {};
  }
}

std::vector<Warning> Observer::take_warnings() {
  return std::exchange(warnings_, {});
}

}  // namespace unknot::lab
