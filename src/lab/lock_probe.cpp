#include "lab/lock_probe.hpp"

#include <fmt/core.h>

#include "lab/interrupt.hpp"
#include "model/text.hpp"

namespace unknot::lab {
namespace {

/// "X,REC_NOT_GAP"
TakenLock lock_of(const ResultRow& row) {
  const std::string mode = row.at(2).value_or("");
  const std::vector<std::string_view> flags = split(mode, ',');
  TakenLock lock{row.at(0).value_or(""), row.at(1).value_or("")};
  for (const LockMode known :
       {LockMode::shared, LockMode::intention_shared, LockMode::intention_exclusive}) {
    if (flags.at(0) == name_of(known)) lock.mode = known;
  }
  if (flags.at(0) == "AUTO_INC") lock.mode = LockMode::auto_inc;
  lock.kind = has(flags, "REC_NOT_GAP") ? LockKind::record : LockKind::next_key;
  const bool at_end = row.at(3) == "supremum pseudo-record";
  if (has(flags, "GAP") || at_end) lock.kind = LockKind::gap;
  if (has(flags, "INSERT_INTENTION")) lock.kind = LockKind::insert_intention;
  if (lock.index.empty()) lock.kind = LockKind::table;
  if (row.at(3))
    lock.keys = {at_end ? std::string(TakenLock::end_of_page) : row.at(3).value_or("")};
  return lock;
}

}  // namespace

LockProbe::LockProbe(const std::string& program)
    : server_(program, {"--performance-schema=1", "--innodb-status-output-locks=1"}),
      sandbox_(server_.address(), std::nullopt, ""),
      session_(sandbox_.connect()),
      version_(
          parse_server_version(session_->value("SELECT VERSION()")).value_or(ServerVersion{})) {}

void LockProbe::load(const Scenario& scenario) {
  session_->run("ROLLBACK");
  sandbox_.load({});  // The session may have committed.
  sandbox_.load({.tables = scenario.tables,
                 .triggers = scenario.triggers,
                 .routines = scenario.routines,
                 .rows = scenario.rows});
}

void LockProbe::begin(Isolation isolation) {
  session_->run("ROLLBACK");
  session_->run(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}", name_of(isolation)));
  const bool hides_readers = !version_.mariadb && !version_.is_mysql_from(80000);
  if (hides_readers) session_->run(fmt::format("CREATE TABLE IF NOT EXISTS {} (n INT)", own_table));
  session_->run("BEGIN");
  if (hides_readers) session_->run(fmt::format("INSERT INTO {} VALUES (1)", own_table));
}

LocksHeld LockProbe::run(const std::string& statement) {
  check_interrupt();
  LocksHeld held;
  try {
    run_confined(*session_, sandbox_.confine(statement));
  } catch (const SqlError& error) {
    held.error = replace_all(error.what(), sandbox_.database(), "test");
  } catch (const Unrunnable& error) {
    held.error = error.what();
  }
  Connection& observer = sandbox_.control();
  if (!version_.is_mysql_from(80000)) {
    held.status = observer.run("SHOW ENGINE INNODB STATUS").at(0).at(2).value_or("");
    return held;
  }
  for (const ResultRow& row :
       observer.run(fmt::format("SELECT OBJECT_NAME, INDEX_NAME, LOCK_MODE, LOCK_DATA FROM "
                                "performance_schema.data_locks "
                                "WHERE OBJECT_SCHEMA = '{}'",
                                sandbox_.database())))
    held.listed.push_back(lock_of(row));
  return held;
}

}  // namespace unknot::lab
