#include "lab/observer.hpp"

#include <fmt/core.h>

#include <set>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "sql/ddl.hpp"
#include "sql/token.hpp"

namespace unknot::lab {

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
  } catch (const SqlError&) {
    return {};
  }
}

}  // namespace unknot::lab
