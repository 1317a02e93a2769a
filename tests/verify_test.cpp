// `unknot verify`, through the real binary and on real servers.

#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/servers.hpp"
#include "support/support.hpp"
#include "support/verdicts.hpp"

namespace unknot::test {
namespace {

using nlohmann::json;

void check_founding_verdicts(const std::string& flags) {
  const json founding = verification_of("samples/sms-callback --all-remedies " + flags);
  CHECK(founding["reproduced"] == true);
  CHECK(founding["isolation"] == "READ COMMITTED");
  CHECK(verdict_of(founding["original"]) == "deadlocks ==xx");
  for (const auto& expected :
       std::vector<std::pair<std::string, std::string>>{{"per_batch_redis", "free ==xx"},
                                                        {"per_batch_ledger", "free ===="},
                                                        {"sort_keys", "free ==xx"},
                                                        {"sort_keys_ledger", "free ===="},
                                                        {"redis_lock", "free ==xx"},
                                                        {"partition", "free ==xx"},
                                                        {"pessimistic_lock", "deadlocks ==xx"},
                                                        {"optimistic_lock", "deadlocks ==xx"},
                                                        {"retry", "deadlocks ==xx"},
                                                        {"upsert", "no fit"}}) {
    CHECK_MESSAGE(verdict_of(founding, expected.first) == expected.second, expected.first);
  }
  CHECK(founding["recommended"] == "per_batch_ledger");
  CHECK(founding["recommended_all_or_nothing"] == "sort_keys_ledger");
}

TEST_SUITE_BEGIN("verify");

TEST_CASE("the founding incident on a private MariaDB") {
  check_founding_verdicts("--mysqld mariadbd");
}

TEST_CASE(
    "unless all are asked for, it stops at the same remedies as a trial of all would choose") {
  const json founding = verification_of("samples/sms-callback " + flags_for(mariadb()));
  CHECK(founding["recommended"] == "per_batch_ledger");
  CHECK(founding["recommended_all_or_nothing"] == "sort_keys_ledger");
  CHECK(verdict_of(founding, "per_batch_ledger") == "free ====");
  const auto retry = std::ranges::find(founding["remedies"], json("retry"),
                                       [](const json& remedy) { return remedy["id"]; });
  CHECK((*retry)["deadlock_free"].is_null());
  CHECK_SAYS((*retry)["reason"].dump(), "--all-remedies");
}

TEST_CASE("each result is told at once, and an interrupt keeps those that are known") {
  const std::string told = scratch("told.txt");
  const Result result = shell(fmt::format(
      "unknot verify tests/data/workloads/*-0[1-4]/report.log --all-remedies --format json {0} 2> "
      "{1} & "
      "until grep -q 'case 1 of' {1} || ! kill -0 $!; do sleep 0.01; done; kill -TERM $!; wait $!",
      flags_for(mariadb()), told));
  CHECK(result.status == 143);
  const json all = json::parse(result.out)["verifications"];
  CHECK(all.front()["reproduced"] == true);
  CHECK(all.back()["passed"] == false);
  CHECK_SAYS(all.back()["attempts"].dump(), "interrupted");
}

TEST_CASE("READ COMMITTED leaves the founding deadlock in place") {
  const json verification = verification_of(
      "tests/data/servers/batch_counter_loop/mariadb-10.11.log --remedy read_committed " +
          flags_for(mariadb()),
      1);
  CHECK(verdict_of(verification, "read_committed") == "deadlocks ==xx");
  CHECK(verification["remedies"][0]["counter_example"].size() >= 4);
  CHECK(verification["recommended"].is_null());
}

TEST_CASE("the other incidents are reproduced and mended") {
  for (const auto& incident : std::vector<std::pair<std::string, std::string>>{
           {"coupon-http", "insert_first"},
           {"orders-kafka", "lock_in_order"},
           {"quota-spy-log", "pessimistic_lock"},
           {"sms-jdbc-batch", "per_batch_ledger"},
           {"sms-two-instances", "per_batch_ledger"}}) {
    const json verification = verification_of(fmt::format(
        "tests/data/incidents/{0}/*.log --schema tests/data/incidents/{0}/schema.sql {1}",
        incident.first, flags_for(mariadb())));
    CHECK(verification["recommended"].dump() == json(incident.second).dump());
  }
}

TEST_CASE("a ring of three, of which the server printed two") {
  const json ring = verification_of(
      "samples/sms-callback --since '2026-12-25 11:48:56' --until '2026-12-25 11:48:57' --remedy "
      "sort_keys,pessimistic_lock " +
      flags_for(mariadb()));
  CHECK(ring["reproduction"].size() == 8);
  CHECK(std::ranges::count(ring["reproduction"], json("waits"),
                           [](const json& step) { return step["result"]; }) == 2);
  CHECK(verdict_of(ring, "pessimistic_lock") == "deadlocks ==xx");
  CHECK(ring["recommended"] == "sort_keys");
}

TEST_CASE("MariaDB's reports are reproduced from the schema alone") {
  CHECK(count_reproduced("mariadb-10.11", flags_for(mariadb())) == 16);
}

TEST_CASE("each race fails first and is then mended") {
  struct Race {
    std::string name;
    std::vector<std::string> mended_by;
  };
  for (const Race& race :
       {Race{"lost-count", {"atomic_update", "optimistic_lock", "pessimistic_lock", "partition"}},
        Race{"overwritten-edit", {"last_write_wins"}},
        Race{"oversold-stock", {"atomic_update", "redis_atomic"}},
        Race{"one-per-customer", {"unique_key", "redis_lock"}},
        Race{"events-out-of-order", {"partition"}}}) {
    INFO(race.name);
    const json verification = verification_of(fmt::format(
        "samples/races/{}.scenario --all-remedies {}", race.name, flags_for(mariadb())));
    CHECK(verdict_of(verification["original"]).starts_with("free x"));
    CHECK(verdict_of(verification, "read_committed").starts_with("free x"));
    for (const std::string& id : race.mended_by)
      CHECK_MESSAGE(verdict_of(verification, id).starts_with("free ="), id);
    CHECK(verification["recommended"] == race.mended_by[0]);
    if (race.name == "one-per-customer")
      CHECK(verdict_of(verification, "optimistic_lock") == "no fit");
    if (race.name == "events-out-of-order")
      CHECK(verification["remedies"].dump().find(R"("id":"partition","interleavings":1,)") ==
            std::string::npos);
  }
}

TEST_CASE("what is emitted runs again: the original fails, and the fix passes until it is broken") {
  const std::string folder = scratch("emitted");
  const std::string flags = " --remedy per_batch_redis " + flags_for(mariadb());
  const json first = verification_of("samples/sms-callback --emit " + folder + flags);
  const json again = verification_of(folder + "/original.scenario" + flags);
  CHECK(again["fingerprint"] == first["fingerprint"]);
  CHECK(verdict_of(again, "per_batch_redis") == "free ==xx");
  CHECK(verdict_of(verification_of(folder + "/fixed.scenario" + flags)["original"]) == "free ==xx");
  CHECK_SAYS(read(folder + "/repro.sql"), "-- 4. terminal T2 (deadlock) UPDATE `msg`");
  CHECK_SAYS(read(folder + "/sketch.txt"), "redis.hasKey(marker)");

  // Each delivery has a new id, so a marker keyed on that one is never found again.
  const std::string on_delivery =
      write_scratch("delivery.scenario",
                    replace_all(read(folder + "/fixed.scenario"), "{message}", "{delivery}"));
  CHECK(verdict_of(verification_of(on_delivery + flags)["original"]) == "free =xxx");
  const std::string unfixed = write_scratch(
      "unfixed.scenario",
      replace_all(read(folder + "/original.scenario"),
                  "expect deadlock opposite_order 'msg.ix_batch_name'", "expect safe"));
  CHECK(verification_of(unfixed + flags, 1)["passed"] == false);
}

TEST_CASE("the emitted migration and set-up are SQL that the client runs") {
  const std::string folder = scratch("by-hand");
  verification_of(fmt::format("samples/sms-callback --remedy per_batch_ledger --emit {} {}", folder,
                              flags_for(mariadb())));
  const Result result =
      shell(fmt::format("(cat {0}/repro.sql {0}/migration.sql; echo 'SHOW TABLES; DROP DATABASE "
                        "unknot_repro') | mariadb --no-defaults -S {1} -N",
                        folder, mariadb().socket()));
  CHECK(result.err + result.out == "msg\nmsg_done\n");
}

std::string scenario_with(const std::string& table, const std::string& a, const std::string& b,
                          const std::string& expectation) {
  return write_scratch(
             "own.scenario",
             fmt::format(
                 "unknot-scenario 1; expect {}; {}; message A; {}; COMMIT; message B; {}; COMMIT;",
                 expectation, table, a, b)) +
         " " + flags_for(mariadb());
}

TEST_CASE("guards and flags in a WHERE are no part of the key") {
  const auto take = [](const char* sku) {
    return fmt::format(
        "UPDATE stock SET qty = qty - 1 WHERE qty >= 1 AND deleted = b'0' AND sku = '{}'", sku);
  };
  const json verification = verification_of(
      scenario_with("CREATE TABLE stock (sku CHAR(1) PRIMARY KEY, qty INT, deleted BIT(1) NOT NULL "
                    "DEFAULT b'0'); INSERT INTO stock VALUES ('A', 9, 0), ('B', 9, 0)",
                    take("A") + ";" + take("B"), take("B") + ";" + take("A"), "deadlock") +
      " --all-remedies");
  CHECK(verdict_of(verification, "redis_lock") == "free ==xx");
  CHECK(verdict_of(verification, "optimistic_lock") == "deadlocks ==xx");
  CHECK_SAYS(verification["remedies"].dump(), "commit once per sku,");
}

TEST_CASE("plain writes are not split up when sorting does as well") {
  const json verification = verification_of(scenario_with(
      "CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0), (2, 0)",
      "UPDATE t SET n = 70 WHERE k = 1; UPDATE t SET n = 130 WHERE k = 2",
      "UPDATE t SET n = 5 WHERE k = 2; UPDATE t SET n = 6 WHERE k = 1", "deadlock"));
  CHECK(verification["recommended"] == "sort_keys");
}

TEST_CASE("a run that could not have gone wrong is not called safe") {
  const auto outcome = [](const std::string& columns, const std::string& steps) {
    const Result result = shell("unknot verify " +
                                scenario_with("CREATE TABLE t (k INT PRIMARY KEY, n DOUBLE" +
                                                  columns + "); INSERT INTO t (k, n) VALUES (1, 0)",
                                              steps, steps, "safe"));
    CHECK(result.status == 1);
    return result.out;
  };
  CHECK_SAYS(outcome("", "UPDATE t SET n = n + 1 WHERE k = 2"), "no statement changes a row of t");
  CHECK_SAYS(outcome("", "UPDATE t SET n = n + RAND() WHERE k = 1"), "t.n differs from run to run");
  CHECK_SAYS(outcome(", g INT AS (k + 1), UNIQUE KEY (g)", "UPDATE t SET n = n + 1 WHERE k = 1"),
             "t.g is not generated here");
  CHECK_SAYS(outcome(", at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP",
                     "SELECT n INTO @n FROM t WHERE k = 1; UPDATE t SET n = @n + 1 WHERE k = 1 AND "
                     "at <= NOW()"),
             "counted 1 too few");
}

TEST_CASE("a cycle among Redis locks is a deadlock too") {
  const std::string scenario =
      write_scratch("locks.scenario",
                    "unknot-scenario 1; expect safe; CREATE TABLE t (k INT PRIMARY KEY);"
                    "message A; take_lock 'a'; take_lock 'b'; COMMIT; message B; take_lock 'b'; "
                    "take_lock 'a'; COMMIT;");
  CHECK(verdict_of(verification_of(scenario + " " + flags_for(mariadb()), 1)["original"]) ==
        "deadlocks ====");
}

TEST_CASE("what cannot be reproduced proves nothing, and says what was tried") {
  // With this WHERE, one side has nothing to lock.
  const std::string folder = "tests/data/servers/two_tables";
  const std::string log = write_scratch(
      "plain-read.log", replace_all(server_report("two_tables", "mariadb-10.11"),
                                    "UPDATE stock SET quantity = quantity - 2 WHERE",
                                    "UPDATE stock SET quantity = quantity - 2 WHERE 1 = 0 AND"));
  const Result result = shell(
      fmt::format("unknot verify {} --schema {}/schema.sql {}", log, folder, flags_for(mariadb())));
  CHECK(result.status == 1);
  CHECK_SAYS(result.out, "not reproduced[opposite_order]");
  CHECK_SAYS(result.out, "in several orders, levels and sets of rows: no deadlock");
  CHECK_SAYS(result.out, "missing the application's SQL log");
  CHECK_OMITS(result.out, "fix");
  CHECK(shell("unknot verify tests/data/servers/search_too_deep/mysql-5.7.log").status == 1);
  CHECK(shell("unknot verify tests/data/forms/status_no_deadlock_mysql-8.4.log").status == 2);
}

TEST_CASE("under load the original retries and the remedy does not") {
  const json verification = verification_of(
      "samples/sms-callback --load --remedy per_batch_ledger " + flags_for(mariadb()));
  CHECK(verification["original"]["load"]["retries"] > 0);
  CHECK(verification["remedies"][0]["load"]["retries"] == 0);
  CHECK(verification["remedies"][0]["load"]["per_second"] > 0);
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("mysql");

TEST_CASE("MySQL 8.4") {
  const std::string program = mysql_program();
  if (program.empty()) return;
  check_founding_verdicts("--mysqld " + shell_word(program));
  const lab::PrivateMysql server(program, {"--innodb-autoinc-lock-mode=1"});
  CHECK(count_reproduced("mysql-8.4", flags_for(server)) == 16);
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
