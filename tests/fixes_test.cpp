// The advice, judged by real servers.

#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "remedy/building/builder.hpp"
#include "remedy/scenario_file.hpp"
#include "remedy/writing/advice.hpp"
#include "sql/ddl.hpp"
#include "sql/parser.hpp"
#include "sql/signature.hpp"
#include "support/servers.hpp"
#include "support/support.hpp"
#include "support/verdicts.hpp"

namespace unknot::test {
namespace {

using nlohmann::json;

std::vector<Scenario> sample_scenarios() {
  std::vector<Scenario> scenarios;
  for (const std::string& path : files_under("samples/races", ".scenario"))
    scenarios.push_back(remedy::read_scenario(read(path), path));
  const auto add = [&](const Names& logs, const std::string& ddl) {
    const Analysed analysis = analyze_texts(logs, ddl);
    scenarios.push_back(remedy::build_scenarios(analysis.groups.at(0).example,
                                                {sql::Catalog(sql::parse_schema(ddl))})
                            .all.at(0)
                            .build());
  };
  add({read("samples/sms-callback/innodb.log"), read("samples/sms-callback/app.log")}, "");
  for (const std::filesystem::path report : files_under("tests/data/workloads", "report.log"))
    add({read(report), read(report.parent_path() / "slow.txt")},
        read(report.parent_path() / "schema.sql"));
  for (const std::filesystem::path log : files_under("tests/data/captures", "/app.log"))
    add({read(log.parent_path() / "error.log"), read(log)}, read(log.parent_path() / "schema.sql"));
  return scenarios;
}

/// A migration is run, and the rest is prepared.
void check_prepares(const std::string& script, const Scenario& scenario, lab::Connection& server) {
  Names unplayed;  // The test schema lacks their tables.
  for (const remedy::ParsedStep& step : remedy::all_steps(scenario)) {
    for (const std::string& read : step.step.wording.reads_before)
      unplayed.push_back(sql::signature_of(read).digest);
  }
  for (const std::string_view text : sql::split_statements(script)) {
    const std::string statement(text);
    if (sql::tokenize(text).empty() || has(unplayed, sql::signature_of(text).digest)) continue;
    const bool is_dml = sql::parse_statement(text).verb != sql::Verb::other;
    CHECK_NOTHROW_MESSAGE(
        server.run(is_dml ? "PREPARE p FROM " + sql::quote_string(statement) : statement),
        statement);
  }
}

void create_tables(const Scenario& scenario, lab::Connection& server) {
  for (const char* statement : {"DROP DATABASE IF EXISTS app", "CREATE DATABASE app", "USE app",
                                "SET foreign_key_checks = 0"})
    server.run(statement);
  for (const Table& table : scenario.tables) server.run(sql::create_table(table));
}

TEST_SUITE_BEGIN("fixes_mysql");

TEST_CASE("the server takes all the SQL that any remedy prints") {
  const std::string program = mysql_program();
  if (program.empty()) return;
  const lab::PrivateMysql server(program);
  lab::Connection connection(server.address());
  std::set<std::string_view> printed;
  for (const Scenario& scenario : sample_scenarios()) {
    create_tables(scenario, connection);
    for (const remedy::Remedy& remedy : remedy::catalogue()) {
      try {
        const std::string script =
            remedy::write_advice(remedy, scenario, remedy.apply(scenario), {}).sql;
        if (!script.empty()) printed.insert(remedy.id);
        check_prepares(script, scenario, connection);
        if (contains(script, "CREATE TABLE")) create_tables(scenario, connection);
      } catch (const remedy::DoesNotFit&) {
        continue;
      }
    }
  }
  CHECK(printed.size() ==
        remedy::catalogue().size() - 2);  // `retry` and `upgrade_server` have none.
}

TEST_CASE("the first advice from a report holds on the application's true transactions") {
  const std::string program = mysql_program();
  if (program.empty()) return;
  const lab::PrivateMysql server(program);
  for (const std::filesystem::path truth : files_under("tests/data/workloads", "true.scenario")) {
    const std::string id = json::parse(
        output_of(fmt::format("unknot analyze {0}/report.log {0}/schema.sql --format json",
                              truth.parent_path().string())))["groups"][0]["remedies"][0]["id"];
    const json verification =
        verification_of(fmt::format("{} --remedy {} {}", truth.string(), id, flags_for(server)));
    CHECK_MESSAGE(verdict_of(verification, id).starts_with("free ="), truth.string(), id);
  }
}

TEST_CASE("a fix that would set a trap for another logged transaction changes that too") {
  const std::string program = mysql_program();
  if (program.empty()) return;  // On MariaDB the two deadlock before the fix too.
  const lab::PrivateMysql server(program);
  const std::string folder = "tests/data/workloads/shop-07";
  std::string log = read(folder + "/slow.txt");
  for (const char* statement :
       {"begin", "update product set stock=7 where id=142",
        "select id from customer where id=92 lock in share mode", "commit"}) {
    log += fmt::format(
        "# Time: 2026-12-26T19:37:05.900000Z\n# User@Host: app[app] @ localhost []  Id:   700\n"
        "# Query_time: 0.000012  Lock_time: 0.000000 Rows_sent: 0  Rows_examined: 0\n"
        "SET timestamp=1798313825;\n{};\n",
        statement);
  }
  const json remedy = verification_of(
      fmt::format("{0}/report.log {0}/schema.sql {1} --remedy lock_in_order {2}", folder,
                  write_scratch("slow.log", log), flags_for(server)))["remedies"][0];
  CHECK(remedy["reach"]["other_transactions"] == 1);
  CHECK(remedy["reach"]["new_deadlocks_with"].empty());
  // The plan takes the bystander's order, so that has no need to follow.
  const std::string sql = remedy["sql"];
  CHECK(sql.find("update product") < sql.find("insert into orders"));
  CHECK_OMITS(sql, "update product set stock=? where id=?");
}

TEST_CASE("an upgrade is tried on the later server") {
  const char* old_server = std::getenv("UNKNOT_TEST_MYSQLD_5_7");
  if (mysql_program().empty() || old_server == nullptr || *old_server == '\0') return;
  const std::string cache = scratch("later");
  std::filesystem::create_directories(cache + "/unknot/mysql-8.4/bin");
  std::filesystem::create_symlink(mysql_program(), cache + "/unknot/mysql-8.4/bin/mysqld");
  const std::string scenario = write_scratch(
      "raise.scenario",
      "unknot-scenario 1; CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0);"
      "message A; SELECT * FROM t WHERE k = 1 LOCK IN SHARE MODE; UPDATE t SET n = n + 1 WHERE k = "
      "1; COMMIT;"
      "message B; UPDATE t SET n = n + 1 WHERE k = 1; COMMIT;");
  const json proof = json::parse(output_of(fmt::format(
      "XDG_CACHE_HOME={} unknot verify {} --remedy upgrade_server --mysqld {} --format json", cache,
      scenario, old_server)));
  CHECK_SAYS(proof["server"].dump(), "MySQL 5.7");
  CHECK(proof["verifications"][0]["recommended"] == "upgrade_server");
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("fixes");

TEST_CASE("a fix from a report alone is run on every history") {
  const json verification = verification_of(
      "tests/data/servers/two_tables/mariadb-10.11.log --schema "
      "tests/data/servers/two_tables/schema.sql "
      "--remedy sort_keys,lock_in_order " +
      flags_for(mariadb()));
  CHECK(verification["recommended"] == "lock_in_order");
  CHECK(verification["remedies"][1]["reach"]["fails_on_histories"] == json::array());
  CHECK_FALSE(verification["other_histories"].empty());
}

TEST_CASE("two transfers that undo each other still change rows") {
  const std::string scenario = write_scratch(
      "swap.scenario",
      "unknot-scenario 1; CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 5), "
      "(2, 5);"
      "message A; UPDATE t SET n = n - 1 WHERE k = 1; UPDATE t SET n = n + 1 WHERE k = 2; COMMIT;"
      "message B; UPDATE t SET n = n - 1 WHERE k = 2; UPDATE t SET n = n + 1 WHERE k = 1; COMMIT;");
  CHECK(verification_of(scenario + " --remedy lock_in_order " + flags_for(mariadb()),
                        0)["recommended"] == "lock_in_order");
}

TEST_CASE("a fix is rejected if it allows data that the original did not, if only beside itself") {
  // Each run takes the least used row. Beside B that stays so; two at once both read the same key.
  const std::string scenario = write_scratch(
      "least.scenario",
      "unknot-scenario 3; CREATE TABLE pool (id INT PRIMARY KEY, zone INT, used INT, KEY (zone));"
      "INSERT INTO pool VALUES (1, 1, 0), (2, 1, 0), (3, 1, 9), (4, 2, 0), (5, 3, 0), (6, 4, 0), "
      "(7, 5, 0);"
      "message A; UPDATE pool FORCE INDEX (zone) SET used = used + 1 WHERE zone = 1 ORDER BY used, "
      "id LIMIT 1; COMMIT;"
      "message B; SELECT * FROM pool WHERE id = 3 FOR UPDATE; DELETE FROM pool WHERE id = 3; "
      "COMMIT;");
  const json verification =
      verification_of(scenario + " --remedy by_primary_key " + flags_for(mariadb()), 1);
  const json& tried = verification["remedies"][0];
  CHECK(tried["deadlock_free"] == true);
  CHECK(tried["exact"]["no_fault"] == false);
  CHECK_SAYS(tried["caveat"].dump(),
             "beside a second run of A it leaves data that your code never does");
}

TEST_CASE("a trial in which no statement changes a row is not counted") {
  const std::string scenario = write_scratch("idle.scenario",
                                             "unknot-scenario 1; CREATE TABLE t (k INT PRIMARY "
                                             "KEY, n INT); INSERT INTO t VALUES (1, 0), (2, 0);"
                                             "message A; UPDATE t SET n = 1 WHERE k = 1 AND n > 5; "
                                             "UPDATE t SET n = 1 WHERE k = 2 AND n > 5; COMMIT;"
                                             "message B; UPDATE t SET n = 1 WHERE k = 2 AND n > 5; "
                                             "UPDATE t SET n = 1 WHERE k = 1 AND n > 5; COMMIT;");
  const json verification =
      verification_of(scenario + " --remedy read_committed " + flags_for(mariadb()), 1);
  CHECK(verification["reproduced"] == true);
  CHECK_SAYS(verification["remedies"][0]["reason"].dump(), "a trial would prove nothing");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
