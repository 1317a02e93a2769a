// The rules of `lint`, each with what must fire and what must not.

#include <fmt/core.h>

#include <set>

#include "lint/linter.hpp"
#include "sql/ddl.hpp"
#include "support/json.hpp"
#include "support/logs.hpp"
#include "support/servers.hpp"

namespace unknot::test {
namespace {

constexpr const char* ddl = R"(
CREATE TABLE orders (id INT PRIMARY KEY, no CHAR(8), total INT, status INT, version INT, UNIQUE KEY (no));
CREATE TABLE line (id INT PRIMARY KEY, order_id INT, n INT, FOREIGN KEY (order_id) REFERENCES orders (id));
CREATE TABLE stock (sku CHAR(36) PRIMARY KEY, n INT, spare INT UNSIGNED);
CREATE TABLE gift (id INT PRIMARY KEY, user_id INT, deleted INT NOT NULL DEFAULT 0, KEY (user_id));
CREATE TABLE a (id INT PRIMARY KEY, n INT); CREATE TABLE b (id INT PRIMARY KEY, n INT);
CREATE TABLE c (id INT PRIMARY KEY, n INT); CREATE TABLE d (id INT PRIMARY KEY, n INT);
CREATE TABLE mutex (name CHAR(8) PRIMARY KEY);)";

/// "a:1" stands for an update of that row.
std::string expanded(std::string_view text) {
  const auto parts = split(text, ':');
  if (parts.size() != 2 || contains(text, " ")) return std::string(text);
  return fmt::format("UPDATE {} SET n = n + 1 WHERE {} = {}", parts[0],
                     parts[0] == "stock" ? "sku" : "id", parts[1]);
}

/// Statements end in `;`, and transactions in `/`.
std::string spy_log(std::string_view script) {
  std::string log;
  for (const std::string_view transaction : split(script, '/')) {
    for (const std::string_view text : split(transaction, ';'))
      log += fmt::format("1741054502113|1|statement|connection0|{}\n", expanded(trim(text)));
    log += "1741054502113|1|commit|connection0|\n";
  }
  return log;
}

Lint lint_of(const std::string& log, const std::string& tables = ddl) {
  const sql::Catalog catalog(sql::parse_schema(tables));
  lint::Linter linter(catalog);
  for (AppLog& part : parsers::read_string(log, "spy.log").logs) linter.add(std::move(part));
  return linter.finish();
}

/// "lock_order lost_update?", where `?` marks a note.
std::string rules_in(const Lint& lint) {
  std::vector<std::string> names;
  for (const Finding& finding : lint.findings)
    names.push_back(std::string(name_of(finding.rule)) +
                    (finding.severity == Severity::note ? "?" : ""));
  return join(names, " ");
}

void check_all(std::string_view expected, std::initializer_list<const char*> scripts,
               const std::string& tables = ddl) {
  for (const std::string script : scripts)
    CHECK_MESSAGE(rules_in(lint_of(spy_log(script), tables)) == expected, script);
}

TEST_SUITE_BEGIN("lint");

TEST_CASE("lock_order fires, once for each code path") {
  check_all("lock_order",
            {"a:1; a:2 / a:2; a:1", "a:3; a:1; a:2", "a:1; a:2 / a:4; a:3",
             "a:1; a:2 / a:2; a:3 / a:3; a:1", "a:9; a:10 / a:10; a:9",
             "stock:'b'; stock:'a' / stock:'c'; stock:'d' / stock:'b'; stock:'a'",
             "a:1; b:1 / b:2; a:2", "a:1; b:1 / b:2; c:2 / c:3; a:3",
             "a:1; b:1 / b:2; c:2 / c:3; d:3 / d:4; a:4", "a:1; b:1; c:1 / c:2; b:2; a:2",
             "a:1; b:1; a:2 / a:2; b:1", "a:3; b:3; a:1; b:1; a:2; b:2 / a:2; b:2; a:3; b:3",
             "c:1; a:1; a:2 / c:2; a:2; a:1", "c:1; a:1; a:2 / c:2; a:4; a:3",
             "SELECT * FROM a WHERE id = 1 FOR UPDATE; b:1 / DELETE FROM b WHERE id = 2; a:2",
             "UPDATE a SET n = 0 WHERE id > 5; b:1 / b:2; a:2",
             ("INSERT INTO line VALUES (1, 7, 0); a:1 / a:1; UPDATE orders SET total = total + 1 "
              "WHERE id = 7"),
             "INSERT INTO a VALUES (2, 1), (1, 1), (3, 1) ON DUPLICATE KEY UPDATE n = n + 1"});
  check_all("lock_order lock_order", {"a:3; a:1; a:2 / b:3; b:1; b:2",
                                      "a:3; a:1; a:2 / DELETE FROM a WHERE id = 6; DELETE FROM a "
                                      "WHERE id = 4; DELETE FROM a WHERE id = 5"});
}

TEST_CASE("lock_order is silent") {
  check_all(
      "",
      {"a:2; a:9; a:10 / a:9; a:100",
       "a:-5; a:-2; a:3 / a:-10; a:-9",
       "a:10; a:9; a:2 / a:100; a:9",
       "stock:'10'; stock:'9' / stock:'2'; stock:'30'",
       "stock:'SKU-9'; stock:'SKU-10'; stock:'SKU-11'",
       ("stock:'9a000000-0000-0000-0000-000000000000'; "
        "stock:'f1000000-0000-0000-0000-000000000000'; "
        "stock:'0b000000-0000-0000-0000-000000000000'"),
       "a:1; a:2; a:1; a:3",
       "a:2 / a:1 / b:1 / a:2",
       "a:3; a:1; a:2 / a:3; a:1; a:2",
       "a:1; a:50 / a:99; a:50",
       "a:1; b:1; a:2; b:2 / a:2; b:2; a:3; b:3",
       "a:1; b:1 / b:2; c:2 / a:3; c:3",
       "SELECT n FROM a WHERE id = 1; b:1 / SELECT n FROM b WHERE id = 1; a:1",
       ("SELECT * FROM a WHERE id = 1 FOR SHARE; SELECT * FROM b WHERE id = 1 FOR SHARE / SELECT * "
        "FROM b WHERE id = 1 FOR SHARE; SELECT * FROM a WHERE id = 1 FOR SHARE"),
       "UPDATE a SET n = 0 WHERE id IN (3, 1, 2) / a:1; a:2",
       ("SELECT * FROM mutex WHERE name = 'x' FOR UPDATE; a:1; b:1 / SELECT * FROM mutex WHERE "
        "name "
        "= 'x' FOR UPDATE; b:1; a:1"),
       "SELECT GET_LOCK('x', 5); a:2; a:1; a:3",
       ("SELECT IF(GET_LOCK('x', 5), 1, NULL) / a:1; b:1 / b:1; a:1 / SELECT RELEASE_LOCK('x')"),
       "c:1; a:1; a:2 / c:1; a:2; a:1",
       "a:5; a:1; a:9 / a:5; a:9; a:1",
       "c:1; a:1; a:2 / c:1; a:2; a:1 / c:2; a:3; a:4 / c:2; a:4; a:3",
       "UPDATE orders SET total = total + 1 WHERE id = 1; line:3; line:1; line:2",
       ("INSERT INTO a VALUES (2, 0); INSERT INTO a VALUES (1, 0); INSERT INTO b VALUES (1, 0) / "
        "INSERT INTO b VALUES (2, 0); INSERT INTO a VALUES (3, 0)"),
       ("INSERT INTO line VALUES (1, 3, 0); INSERT INTO line VALUES (2, 1, 0); INSERT INTO line "
        "VALUES (3, 2, 0) / DELETE FROM orders WHERE id = 1; DELETE FROM orders WHERE id = 2"),
       "INSERT INTO a (n) VALUES (0); b:1; a:77 / a:1; b:1",
       "DELETE FROM b; DELETE FROM a / a:1; b:1",
       "b:1; SELECT id FROM a WHERE n = 0 LIMIT 1 FOR UPDATE SKIP LOCKED; a:4 / a:1; b:1",
       "b:1; START TRANSACTION; a:1 / a:1; b:1"});
}

TEST_CASE("lock_order goes by what is locked, however it is written") {
  check_all("lock_order",
            {"UPDATE a SET n = 1 WHERE 2 = id; UPDATE a SET n = 1 WHERE (1 = a.id) / a:1; a:2",
             "c:1; UPDATE a JOIN b ON b.id = a.n SET b.n = 0 WHERE a.id = 1 / b:1; c:1",
             "c:1; UPDATE a SET n = (SELECT n FROM b WHERE id = 1) WHERE id = 1 / b:1; c:1",
             "UPDATE a SET n = 0 WHERE id BETWEEN 1 AND 5 / a:4; a:2"});
  check_all(
      "", {"c:1; SELECT * FROM a JOIN b ON b.id = a.n WHERE a.id = 1 FOR UPDATE OF a / b:1; c:1"});
}

TEST_CASE("lock_order follows cascades, triggers and indexes, and names their tables") {
  const auto findings_for = [](const char* script) {
    const Lint lint = lint_of(spy_log(script), read("tests/data/locks.sql"));
    std::string text;
    for (const Finding& finding : lint.findings)
      text += fmt::format("{}: {}. ", name_of(finding.severity), finding.summary);
    return text;
  };
  CHECK(findings_for("tag:1; DELETE FROM item WHERE id = 1 / part:1; tag:1") ==
        "error: `part` and `tag` are locked in opposite orders. ");
  CHECK(findings_for("INSERT INTO payment VALUES (1, 7, 5); tag:1 / tag:1; owner:7") ==
        "error: `owner` and `tag` are locked in opposite orders. ");
  CHECK(findings_for("tag:1; UPDATE payment SET n = 3 WHERE id = 1 / owner:7; tag:1").empty());
  const char* by_entry = "UPDATE item SET n = 1 WHERE shelf = 5 / ";
  CHECK(
      findings_for(concat({by_entry, "item:1; UPDATE item SET shelf = 6 WHERE id = 1"}).c_str()) ==
      "error: `item` rows are locked before and after their entries in by_shelf. ");
  CHECK(findings_for(concat({by_entry, "UPDATE item SET shelf = 6 WHERE id = 1"}).c_str())
            .starts_with("note: "));
}

TEST_CASE("a crossing that only a trigger makes is not hidden by one in the text") {
  const Lint lint =
      lint_of(spy_log("INSERT INTO payment VALUES (1, 7, 5); log:1; tag:1 / tag:2; log:2; owner:8"),
              read("tests/data/locks.sql"));
  REQUIRE(rules_in(lint) == "lock_order lock_order");
  CHECK(has(lint.findings[0].tables, "owner") != has(lint.findings[1].tables, "owner"));
}

TEST_CASE("--isolation says what the log does not, and SQL that cannot be read is counted") {
  const std::string lint =
      "unknot lint " +
      write_scratch("spy.log",
                    spy_log("a:4; INSERT INTO a (id) VALUES (4) / CALL tidy(); UPDATE a WHERE"));
  CHECK_SAYS(output_of(lint, 1), "error[gap_insert]");
  const Result committed = shell(lint + " --isolation 'READ COMMITTED'");
  CHECK(committed.status == 0);
  CHECK_SAYS(committed.err, "spy.log:4: the locks of 2 statements are not all known");
}

TEST_CASE("lock_upgrade") {
  check_all("lock_upgrade",
            {"SELECT n FROM a WHERE id = 1 LOCK IN SHARE MODE; a:1",
             "SELECT n FROM a WHERE id = 1 FOR SHARE; SELECT n FROM a WHERE id = 1 FOR UPDATE; a:1",
             "INSERT INTO line VALUES (1, 7, 0); UPDATE orders SET total = total + 1 WHERE id = 7",
             "INSERT INTO b SELECT id, n FROM a WHERE id = 1; a:1",
             "INSERT IGNORE INTO a VALUES (1, 0); a:1"});
  check_all("",
            {"SELECT n FROM a WHERE id = 1 FOR SHARE; a:2",
             "SELECT n FROM a WHERE id = 1 FOR SHARE / a:1",
             "a:1; SELECT n FROM a WHERE id = 1 FOR SHARE; a:1",
             "UPDATE orders SET total = total + 1 WHERE id = 7; INSERT INTO line VALUES (1, 7, 0)",
             "SELECT id FROM orders WHERE no = 'N1' FOR UPDATE; INSERT INTO line VALUES (1, 7, 0); "
             "UPDATE orders SET total = total + 1 WHERE id = 7",
             "INSERT INTO orders (id) VALUES (7); INSERT INTO line VALUES (1, 7, 0); UPDATE orders "
             "SET total = 5 WHERE id = 7"});
}

TEST_CASE("gap_insert") {
  check_all("gap_insert",
            {"SELECT * FROM a WHERE id = 4 FOR UPDATE; INSERT INTO a (id, n) VALUES (4, 0)",
             "a:4; INSERT INTO a VALUES (4, 1)",
             "DELETE FROM gift WHERE user_id = 4 AND deleted = 0; INSERT INTO gift (id, user_id) "
             "VALUES (1, 4), (2, 4)",
             "SELECT * FROM a WHERE id = 4 FOR UPDATE; DELETE FROM gift WHERE user_id = 4; INSERT "
             "INTO gift (id, user_id) VALUES (1, 4)"});
  check_all("",
            {"SELECT * FROM a WHERE id = 4 FOR UPDATE; INSERT INTO a VALUES (5, 0)",
             "SELECT * FROM a WHERE id = 4 FOR UPDATE; INSERT INTO b VALUES (4, 0)",
             "SELECT * FROM a WHERE id = 4 FOR UPDATE / INSERT INTO a VALUES (4, 0)",
             "INSERT INTO a VALUES (4, 1) ON DUPLICATE KEY UPDATE n = n + 1",
             "SELECT * FROM mutex WHERE name = 'x' FOR UPDATE; a:4; INSERT INTO a VALUES (4, 1)",
             ("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED / a:4; INSERT INTO a VALUES "
              "(4, 1)")});
}

TEST_CASE("a range under a key is a search of that key, and an upsert has a key with no schema") {
  check_all("gap_insert",
            {"SELECT * FROM slot WHERE aisle = 4 AND place BETWEEN 1 AND 9 FOR UPDATE; INSERT INTO "
             "slot VALUES (4, 5, 0)"},
            read("tests/data/locks.sql"));
  check_all("lock_order",
            {"a:1; INSERT INTO a (id, n) VALUES (2, 1) ON DUPLICATE KEY UPDATE n = n + 1 / a:2; "
             "INSERT INTO a (id, n) VALUES (1, 1) ON DUPLICATE KEY UPDATE n = n + 1"},
            "");
}

TEST_CASE("the first release's baselines still cover their own deadlocks and findings") {
  const auto in_baseline = [](const json& entries) {
    std::set<std::string> fingerprints;
    for (const json& entry : entries) {
      if (entry["in_baseline"] != false)
        fingerprints.insert(entry["fingerprint"].get<std::string>());
      for (const json& other : entry.value("same_cause", json::array())) {
        if (other["in_baseline"] != false)
          fingerprints.insert(other["fingerprint"].get<std::string>());
      }
    }
    return fingerprints;
  };
  const std::string stored = "tests/data/stored/baselines/";
  output_of("unknot analyze tests/data/workloads/*/report.log --fail-on new --baseline " + stored +
            "deadlocks.json");
  const std::vector<std::string> baselines = files_under(stored, ".lint.json");
  REQUIRE(baselines.size() == 5);
  for (const std::string& baseline : baselines) {
    const std::string name = baseline.substr(stored.size(), baseline.find('.') - stored.size());
    const Result now =
        shell(fmt::format("unknot lint tests/data/workloads/{0}-*/serial.txt --schema "
                          "tests/data/workloads/{0}-01/schema.sql --format json --baseline {1}",
                          name, baseline));
    CHECK_MESSAGE(in_baseline(json::parse(now.out)["findings"]) ==
                      in_baseline(json::parse(read(baseline))["findings"]),
                  name);
  }
}

TEST_CASE("lost_update") {
  check_all("lost_update",
            {"SELECT n FROM a WHERE id = 1; UPDATE a SET n = 5 WHERE id = 1",
             "SELECT * FROM a WHERE id = 1; b:1; UPDATE a SET n = 5 WHERE id = 1 AND n > 0",
             "select a1_0.id,a1_0.n from a a1_0 join b b1_0 on b1_0.id=a1_0.n where a1_0.id=1; "
             "update a set n=5 where id=1",
             "SELECT id, total FROM orders WHERE no = 'N1'; UPDATE orders SET total = 5 WHERE id = "
             "7 AND status = 1",
             "SELECT n FROM a WHERE id = 1; SELECT id FROM a WHERE id = 1 FOR UPDATE; UPDATE a SET "
             "n = 5 WHERE id = 1"});
  check_all("lost_update?",
            {"SELECT status FROM orders WHERE id = 1; UPDATE orders SET status = 2 WHERE id = 1",
             "SELECT no FROM orders WHERE id = 1; UPDATE orders SET no = 'N2' WHERE id = 1"});
  check_all("", {"SELECT n FROM a WHERE id = 1; a:1",
                 "SELECT n FROM a WHERE id = 1; UPDATE a SET n = 5 WHERE id = 2",
                 "SELECT n FROM a WHERE id = 1 / UPDATE a SET n = 5 WHERE id = 1",
                 "SELECT n FROM a WHERE id = 1; UPDATE a SET n = 5 WHERE id = 1 AND n = 4",
                 "SELECT status FROM orders WHERE id = 1; UPDATE orders SET total = 5 WHERE id = 1",
                 "SELECT total, version FROM orders WHERE id = 1; UPDATE orders SET total = 5, "
                 "version = 3 WHERE id = 1 AND version = 2",
                 "SELECT n FROM a WHERE id = 1 FOR UPDATE; UPDATE a SET n = 5 WHERE id = 1",
                 "a:1; SELECT n FROM a WHERE id = 1; UPDATE a SET n = 5 WHERE id = 1",
                 "SELECT id FROM orders WHERE no = 'N1' FOR UPDATE; SELECT total FROM orders WHERE "
                 "id = 7; UPDATE orders SET total = 5 WHERE id = 7",
                 "SELECT * FROM mutex WHERE name = 'x' FOR UPDATE; SELECT n FROM a WHERE id = 1; "
                 "UPDATE a SET n = 5 WHERE id = 1"});
}

TEST_CASE("a guard compares with what was read, and the write changes that") {
  const auto with = [](std::string_view write) {
    return rules_in(
        lint_of(spy_log(concat({"SELECT total, version FROM orders WHERE id = 1; ", write}))));
  };
  for (const char* write :
       {"UPDATE orders SET total = 5 WHERE id = 1 AND version > 0",
        "UPDATE orders SET total = 5 WHERE id = 1 AND version IS NOT NULL",
        "UPDATE orders SET total = 5 WHERE id = 1 AND version = 3",
        "UPDATE orders SET total = 5, version = 3 WHERE id = 1 AND version = 3",
        "UPDATE orders SET total = CASE WHEN id = 1 THEN 5 ELSE NULL END WHERE id IN (1, 2)",
        "INSERT INTO orders (id, total) VALUES (1, 5) ON DUPLICATE KEY UPDATE total = "
        "VALUES(total)",
        "INSERT INTO orders (id, total) VALUES (1, 5) AS new ON DUPLICATE KEY UPDATE total = "
        "new.total",
        "REPLACE INTO orders (id, total) VALUES (1, 5)"})
    CHECK_MESSAGE(with(write) == "lost_update", std::string(write));
  for (const char* write :
       {"UPDATE orders SET total = 5, version = version + 1 WHERE id = 1 AND version = 3",
        "UPDATE orders SET total = CASE WHEN total < 5 THEN 5 ELSE total END WHERE id = 1",
        "INSERT INTO orders (id, total) VALUES (1, 5) ON DUPLICATE KEY UPDATE total = total + 5"})
    CHECK_MESSAGE(with(write) == "", std::string(write));
  check_all("lost_update", {"SELECT n FROM v WHERE id = 1; UPDATE a SET n = 5 WHERE id = 1"},
            concat({ddl, "CREATE VIEW v AS SELECT id, n FROM a;"}));
}

TEST_CASE("a lock that comes after the first plain read leaves later reads stale") {
  const std::string script =
      "SELECT n FROM b WHERE id = 2; SELECT * FROM mutex WHERE name = 'x' FOR UPDATE; "
      "SELECT n FROM a WHERE id = 1; UPDATE a SET n = 5 WHERE id = 1";
  CHECK(rules_in(lint_of(spy_log(script))) == "lost_update");
  CHECK(rules_in(lint_of(
            spy_log("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED / " + script))) == "");
}

TEST_CASE("a time, a copy and a number that owes nothing to the last are no counts") {
  const std::string tables =
      concat({ddl, "CREATE TABLE job (id INT PRIMARY KEY, end_time BIGINT, duration INT, w INT);"});
  check_all("",
            {"SELECT * FROM job WHERE id = 1; UPDATE job SET end_time = 1741054502, duration = 551 "
             "WHERE id = 1",
             "SELECT * FROM job WHERE id = 1; INSERT INTO a VALUES (1, 250); UPDATE job SET w = "
             "250 WHERE id = 1"},
            tables);
  const auto rules_for = [&](const auto& value) {
    std::vector<std::string> runs;
    runs.reserve(40);
    for (int i = 0; i < 40; ++i)
      runs.push_back(fmt::format(
          "SELECT * FROM job WHERE id = 1; UPDATE job SET w = {} WHERE id = 1", value(i)));
    return rules_in(lint_of(spy_log(join(runs, "/")), tables));
  };
  CHECK(rules_for([](int i) { return 100 - (2 * i); }) == "lost_update");
  CHECK(rules_for([](int i) { return i * 37 % 100; }) == "lost_update?");
}

TEST_CASE("with snapshot isolation a lost update is error 1020, which analyze knows too") {
  const std::string lint =
      "unknot lint " +
      write_scratch("spy.log",
                    spy_log("SELECT n FROM a WHERE id = 1; UPDATE a SET n = 5 WHERE id = 1"));
  CHECK_SAYS(output_of(lint + " --server-version mariadb-11.8", 1), "error 1020");
  CHECK_OMITS(output_of(lint + " --server-version mariadb-10.11", 1), "1020");
  const Result result =
      shell("unknot analyze " + write_scratch("app.log",
                                              "2026-03-02 10:00:01.020 [worker-1] ERROR Orders - "
                                              "Record has changed since last read in table 'a'\n"));
  CHECK(result.status == 0);
  CHECK_SAYS(result.err, "app.log:1: error 1020 is no deadlock");
}

TEST_CASE("new rows that are got or created in no fixed order") {
  const auto create = [](std::string_view numbers) {
    std::vector<std::string> turns;
    for (const char number : numbers)
      turns.push_back(fmt::format(
          "SELECT id FROM orders WHERE no = 'N{0}'; INSERT INTO orders (no) VALUES ('N{0}')",
          number));
    return join(turns, "; ");
  };
  CHECK(rules_in(lint_of(spy_log(create("12") + "/" + create("54")))) == "lock_order");
  CHECK(rules_in(lint_of(spy_log(create("12") + "/" + create("45")))) == "");
}

TEST_CASE("one row, and then a search that comes to its neighbours") {
  const std::string own = "UPDATE gift SET deleted = 1 WHERE id = 1";
  const std::string all = "SELECT id FROM gift WHERE user_id = 7 FOR UPDATE";
  const auto rules_for = [](const std::string& script) {
    return rules_in(lint_of(spy_log(script)));
  };
  CHECK(rules_for(own + ";" + all) == "lock_order");
  CHECK(rules_for(all + ";" + own) == "");
  CHECK(rules_for(all + ";" + own + "; UPDATE gift SET deleted = 0 WHERE user_id = 7") == "");
  CHECK(rules_for(own + ";" + all + " SKIP LOCKED") == "");
  CHECK(rules_for("SELECT 1 FROM mutex WHERE name = 'm' FOR UPDATE;" + own + ";" + all) == "");
}

TEST_CASE("a worker's poll crosses a write by id, even with autocommit") {
  const std::string poll = "UPDATE item SET n = 1 WHERE n = 0 ORDER BY shelf LIMIT 1\n";
  const std::string tables = read("tests/data/locks.sql");
  CHECK(rules_in(lint_of(general_log_of(poll + "DELETE FROM item WHERE id = 1"), tables)) ==
        "lock_order");
  CHECK(rules_in(lint_of(general_log_of(poll + "UPDATE item SET n = 2 WHERE id = 1"), tables)) ==
        "");
}

TEST_CASE(
    "a test's savepoints stand for transactions, and its fixtures for rows that others have") {
  const std::string fixtures = "BEGIN\nINSERT INTO a VALUES (1, 0)\nINSERT INTO b VALUES (1, 0)\n";
  const auto code = [](std::string_view first, std::string_view second) {
    return concat({expanded(first), "\n", expanded(second), "\n"});
  };
  const auto saved = [](const std::string& name, const std::string& statements) {
    return concat({"SAVEPOINT ", name, "\n", statements, "RELEASE SAVEPOINT ", name, "\n"});
  };
  const auto rules_for = [](const std::string& script) {
    return rules_in(lint_of(general_log_of(script)));
  };
  const std::string both = saved("s1", code("a:1", "b:1")) + saved("s1", code("b:1", "a:1"));
  CHECK(rules_for(fixtures + both + "ROLLBACK") == "lock_order");
  CHECK(rules_for(fixtures + "SAVEPOINT test\n" + both +
                  "ROLLBACK TO SAVEPOINT test\nRELEASE SAVEPOINT test\nROLLBACK") == "lock_order");
  CHECK(rules_for(fixtures + code("a:1", "b:1") + "ROLLBACK\n" + fixtures + code("b:1", "a:1") +
                  "ROLLBACK") == "lock_order");
  CHECK(rules_for(fixtures + both + "COMMIT") == "");
  CHECK(rules_for(fixtures + saved("s1", code("a:1", "b:1")) + saved("s1", code("b:1", "b:1")) +
                  saved("s1", code("a:1", "a:1")) + "ROLLBACK") == "");
}

std::string lint_command(std::string_view script, std::string_view tables = ddl) {
  return fmt::format("unknot lint {} --schema {}", write_scratch("spy.log", spy_log(script)),
                     write_scratch("schema.sql", tables));
}

TEST_CASE("crossings that one edit ends are one finding, which a baseline covers only whole") {
  const std::string line =
      "INSERT INTO line (order_id, n) VALUES ({0}, 0); UPDATE orders SET total = total + 1 WHERE "
      "id = {0}";
  const std::string upgrade = fmt::format(fmt::runtime(line), 7);
  const std::string crossing = upgrade + "; UPDATE orders SET total = total + 1 WHERE id = 8 / " +
                               fmt::format(fmt::runtime(line), 8) +
                               "; UPDATE orders SET total = total + 1 WHERE id = 7";
  const std::string stored = output_of(lint_command(crossing) + " --format json", 1);
  const json report = json::parse(stored);
  check_schema({report}, "lint");
  REQUIRE(report["findings"].size() == 1);
  CHECK_FALSE(report["findings"][0]["same_cause"].empty());
  output_of(lint_command(crossing) + " --baseline " + write_scratch("all.json", stored));
  const std::string part =
      write_scratch("part.json", output_of(lint_command(upgrade) + " --format json", 1));
  output_of(lint_command(crossing) + " --baseline " + part, 1);
}

TEST_CASE("the code that runs most comes first, with its names as the schema has them") {
  const json findings = json::parse(
      output_of(lint_command("a:3; a:1; a:2 / Big:3; Big:1; Big:2 / Big:2; Big:1 / Big:1; Big:3",
                             concat({ddl, "CREATE TABLE Big (ID INT PRIMARY KEY, n INT);"})) +
                    " --format json",
                1))["findings"];
  REQUIRE(findings.size() == 2);
  CHECK(findings[0]["summary"] == "`Big` rows are locked by ID in no fixed order");
}

TEST_CASE("the same crossing in each of several shards is one finding") {
  std::vector<std::string> runs;
  for (const char* shard : {"01", "02", "03"})
    runs.push_back(fmt::format("sale_{0}:1; item_{0}:1 / item_{0}:1; sale_{0}:1", shard));
  CHECK(rules_in(lint_of(spy_log(join(runs, "/")), "")) == "lock_order");
}

TEST_CASE("a parent's check for children finds none once the code has deleted them") {
  check_all("", {"DELETE FROM line WHERE id = 101; DELETE FROM orders WHERE id = 1 / "
                 "DELETE FROM line WHERE id = 102; DELETE FROM orders WHERE id = 2"});
}

TEST_CASE("a cycle that takes other values than the code sends is a note") {
  const std::vector<std::string> runs(12, "a:1; b:1 / b:2; a:2; c:1");
  const json findings =
      json::parse(output_of(lint_command(join(runs, "/")) + " --format json"))["findings"];
  REQUIRE(findings.size() == 1);
  CHECK_SAYS(findings[0]["unknowns"].dump(), "the lock model finds no deadlock");
}

TEST_CASE("a cycle through a row that only a join names is not ruled out") {
  const std::string script =
      "UPDATE line JOIN b ON b.id = line.n SET b.n = b.n + 1 WHERE line.id = 1; a:1 / a:1; b:7";
  CHECK_SAYS(output_of(lint_command(script), 1), "error[lock_order]");
}

TEST_CASE("--plan says which steps are done, and fails on a transaction that breaks the rule") {
  const std::string before = "a:1; b:1 / a:2; b:2 / a:1; b:2 / b:1; a:1 / b:2; a:2";
  const std::string plan = write_scratch(
      "plan.json",
      output_of(replace_all(lint_command(before), " lint ", " plan --no-verify --format json ")));
  const json rule = json::parse(read(plan))["clauses"];
  REQUIRE(rule.size() == 1);
  const std::string first = rule[0]["table"];
  const std::string second = rule[0]["other"];
  const auto report_on = [&](const std::string& script, int status) {
    json report =
        json::parse(output_of(lint_command(script) + " --format json --plan " + plan, status));
    check_schema({report}, "lint");
    return report;
  };
  CHECK(report_on(before, 1)["plan_steps"][0]["state"] == "not_done");
  CHECK(report_on(first + ":1; " + second + ":1", 0)["plan_steps"][0]["state"] == "done");
  CHECK(report_on("c:1", 0)["plan_steps"][0]["state"] == "not_seen");
  const json broken = report_on("c:1; " + second + ":1; " + first + ":1", 1)["findings"].at(0);
  CHECK(broken["rule"] == "broken_rule");
  CHECK(broken["witnesses"][0]["steps"][1]["table"] == first);
  check_refused(lint_command(before) + " --plan LICENSE", "is no plan in JSON");
}

TEST_CASE("check_then_insert") {
  const char* counted =
      "SELECT COUNT(*) FROM gift WHERE user_id = 4; INSERT INTO gift (id, user_id) VALUES (1, 4)";
  check_all("check_then_insert", {counted,
                                  "SELECT EXISTS(SELECT 1 FROM gift WHERE user_id = 4 AND deleted "
                                  "= 0); INSERT INTO gift VALUES (1, 4, 0)"});
  check_all("check_then_insert?", {counted}, "");
  check_all(
      "",
      {"SELECT 1 FROM orders WHERE no = 'N1'; INSERT INTO orders (id, no) VALUES (1, 'N1')",
       "SELECT COUNT(*) FROM gift WHERE user_id = 4; INSERT INTO gift (id, user_id) VALUES (1, 5)",
       "SELECT MAX(id) FROM gift WHERE user_id = 4; INSERT INTO gift (id, user_id) VALUES (1, 4)",
       "SELECT * FROM gift WHERE user_id = 4; INSERT INTO gift (id, user_id) VALUES (1, 4)",
       ("INSERT INTO orders (id) VALUES (7); SELECT COUNT(*) FROM line WHERE order_id = 7; INSERT "
        "INTO line VALUES (1, 7, 0)"),
       "SELECT id FROM gift WHERE deleted = 0; INSERT INTO gift VALUES (1, 4, 0)",
       ("SELECT id FROM gift WHERE user_id = 4; INSERT INTO gift (id, user_id) VALUES (1, 4), (2, "
        "4)")});
}

TEST_CASE("no unique key is advised on a column that cannot have one") {
  const auto first_remedy = [](std::string_view type) {
    const Result result = shell(fmt::format(
        "unknot lint --format json {} --schema {}",
        write_scratch("note.log", spy_log("SELECT COUNT(*) FROM note WHERE body = 'x'; INSERT INTO "
                                          "note (id, body) VALUES (1, 'x')")),
        write_scratch("note.sql",
                      fmt::format("CREATE TABLE note (id INT PRIMARY KEY, body {});", type))));
    return json::parse(result.out)["findings"].at(0)["remedies"].at(0)["id"];
  };
  CHECK(first_remedy("VARCHAR(40)") == "unique_key");
  CHECK(first_remedy("BLOB") == "redis_lock");
}

TEST_CASE("unguarded_decrement") {
  check_all("unguarded_decrement?",
            {"UPDATE a SET n = n - 1 WHERE id = 1", "UPDATE a SET n = n + -2 WHERE id = 1"});
  check_all(
      "", {"UPDATE a SET n = n - 1 WHERE id = 1 AND n >= 1", "UPDATE a SET n = n - -1 WHERE id = 1",
           "UPDATE stock SET spare = spare - 1 WHERE sku = 'a'",
           "SELECT n FROM a WHERE id = 1 FOR UPDATE; UPDATE a SET n = n - 1 WHERE id = 1"});
}

TEST_CASE(
    "a fingerprint owes nothing to values, order, repetition or the schema, and never changes") {
  const auto fingerprint = [](const char* script, const char* tables) {
    return lint_of(spy_log(script), tables).findings.at(0).fingerprint;
  };
  CHECK(fingerprint("a:1; b:1 / b:1; a:1", ddl) ==
        fingerprint("b:7; a:8 / a:5; b:6 / a:9; b:9", ""));
  CHECK(fingerprint("a:1; a:2 / a:2; a:1", ddl) == fingerprint("a:30; a:10; a:20", ""));
  std::string all;
  for (const LintRule rule : all_lint_rules) {
    if (rule == LintRule::broken_rule) continue;  // It takes a plan.
    // The example on its page.
    const std::string page = output_of(fmt::format("unknot explain {}", name_of(rule)));
    const std::size_t start = page.find("```sql\n", page.find("## In lint")) + 7;
    const std::string example = page.substr(start, page.find(";\nCOMMIT;\n```", start) - start);
    const Lint lint =
        lint_of(spy_log(replace_all(replace_all(example, ";\nCOMMIT;", "/"), "\n", "")), example);
    REQUIRE(lint.findings.size() == 1);
    CHECK(lint.findings[0].rule == rule);
    all += fmt::format("{} {}\n", name_of(rule), lint.findings[0].fingerprint);
  }
  CHECK(all == read("tests/data/stored/lint-fingerprints.txt"));
}

TEST_CASE("without commits, a trace is taken for a transaction, and nothing else is") {
  const auto log = [](std::initializer_list<std::pair<const char*, const char*>> lines) {
    std::string text;
    int connection = 0;
    for (const auto& [trace, statement] : lines) {
      text += fmt::format(
          "2025-03-04 10:15:02.113 [main] INFO [traceId={}] p6spy - "
          "1741054502113|1|statement|connection{}|{}\n",
          trace, contains(statement, "SELECT") ? ++connection : 0, expanded(statement));
    }
    return text;
  };
  const Lint traced = lint_of(log({{"t1", "a:1"}, {"t1", "b:1"}, {"t2", "b:1"}, {"t2", "a:1"}}));
  REQUIRE(rules_in(traced) == "lock_order");
  CHECK_SAYS(join(traced.findings[0].doubts, " "), "the log has no commits");
  CHECK(traced.findings[0].witnesses.at(1).trace == "t2");
  CHECK(traced.findings[0].witnesses.at(1).steps.at(1).source.line == 4);

  const Lint untraced = lint_of(log({{"", "a:1"}, {"", "b:1"}, {"", "b:1"}, {"", "a:1"}}));
  CHECK(rules_in(untraced) == "");
  CHECK(untraced.warnings.at(0).code == "no_transactions");

  const char* select = "SELECT n FROM a WHERE id = 1";
  const char* update = "UPDATE a SET n = 5 WHERE id = 1";
  CHECK(rules_in(lint_of(log({{"t1", select}, {"t1", update}}))) == "lost_update");
  CHECK(rules_in(lint_of(log({{"t1", select}, {"t2", update}}))) == "");
}

TEST_CASE("the incidents are predicted from the transactions that did not deadlock") {
  for (const auto& [name, rule] :
       std::map<std::string, std::string>{{"coupon-http", "gap_insert"},
                                          {"orders-kafka", "lock_order"},
                                          {"quota-spy-log", "lock_upgrade"},
                                          {"sms-callback", "lock_order"},
                                          {"sms-jdbc-batch", "lock_order"},
                                          {"sms-two-instances", "lock_order"}}) {
    const std::string folder = "tests/data/incidents/" + name;
    std::vector<std::string> deadlocked;
    for (const json& deadlock : lines_of(output_of("unknot analyze --format ndjson " + folder))) {
      for (const json& entry : deadlock["timeline"]) deadlocked.push_back(entry["source"]);
      for (const json& side : deadlock["transactions"])
        deadlocked.push_back(side["trace_id"].is_null() ? "" : side["trace_id"]);
    }
    const sql::Catalog catalog(sql::parse_schema(read(folder + "/schema.sql")));
    lint::Linter linter(catalog);
    std::size_t removed = 0;
    for (const std::string& file : files_under(folder, ".log")) {
      for (AppLog& log : parsers::read_string(read(file), file).logs) {
        removed += std::erase_if(log.events, [&](const Event& event) {
          return has(deadlocked,
                     event.trace.empty() ? to_string(event.source) : event.trace.text());
        });
        linter.add(std::move(log));
      }
      linter.end_file();
    }
    CHECK(removed > 50);
    CHECK_MESSAGE(rules_in(linter.finish()).starts_with(rule), name);
  }
}

TEST_CASE("exit codes, --ignore and --baseline") {
  const std::string risky = "unknot lint tests/data/latent/risky-two-tables.log";
  CHECK_SAYS(output_of(risky, 1), "risky-two-tables.log:25");
  const std::string notes = output_of(risky + " --ignore lock_order");
  CHECK_SAYS(notes, "note[unguarded_decrement]");
  CHECK_OMITS(notes, "lock_order");
  const std::string baseline =
      " --baseline " + write_scratch("lint.json", output_of(risky + " --format json", 1));
  CHECK_SAYS(output_of(risky + baseline), "3 in the baseline");
  output_of(risky + baseline + " tests/data/latent/risky-lost-update.log", 1);
  output_of(risky + " --baseline tests/data/stored/version-1-lint.json");
  check_refused("unknot lint samples/sms-callback/innodb.log", "the input has no SQL statement");
  check_refused("unknot lint LICENSE", "LICENSE: it");
  for (const std::string command : {"lint", "analyze"})
    check_refused(R"(tr '\n' '\r' < samples/sms-callback/app.log | unknot )" + command,
                  "carriage returns alone");
  check_refused(risky + " --ignore everything", "everything");
  check_refused(risky + " --baseline tests/data/stored/version-1-analysis.json",
                "not a report of `unknot lint`");
  CHECK_SAYS(output_of("unknot lint --allow-empty < /dev/null"), "No findings in 0 statements");
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("confirm");

json first_finding(const std::string& log, const std::string& catalog) {
  const json report =
      json::parse(shell(fmt::format("unknot lint {} --schema {} --confirm --format json {}", log,
                                    catalog, flags_for(mariadb())))
                      .out);
  check_schema({report}, "lint");
  return report["findings"].empty() ? json() : report["findings"][0];
}

TEST_CASE("the latent cases: the risky ones are confirmed, and the safe ones are silent") {
  const auto finding = [](const std::string& name) {
    return first_finding("tests/data/latent/" + name + ".log", "tests/data/latent/schema.sql");
  };
  for (const auto& [name, rule] : {std::pair{"risky-batch-order", "lock_order"},
                                   {"risky-two-tables", "lock_order"},
                                   {"risky-lost-update", "lost_update"}}) {
    const json found = finding(name);
    CHECK((found["rule"] == rule && found["confirmed"] == true));
    CHECK(found["verification"]["recommended"].is_string());
  }
  for (const char* name : {"safe-sorted", "safe-per-batch", "safe-versioned"})
    CHECK(finding(name).is_null());
}

TEST_CASE("the whole transactions are replayed, and another server than the log's is named") {
  const std::string log =
      "/usr/sbin/mysqld, Version: 8.4.2 (Source distribution). started with:\n" +
      general_log_of("BEGIN\n" + expanded("a:1") + "\nSELECT n FROM c WHERE id = 1\n" +
                     expanded("b:1") + "\nCOMMIT\nBEGIN\n" + expanded("b:1") + "\n" +
                     expanded("a:1") + "\nCOMMIT");
  const Result result = shell(fmt::format("unknot lint {} --schema {} --confirm {}",
                                          write_scratch("general.log", log),
                                          write_scratch("schema.sql", ddl), flags_for(mariadb())));
  CHECK_SAYS(result.out, "confirmed: the server deadlocked");
  CHECK_SAYS(result.out, "SELECT n FROM c");
  CHECK_SAYS(result.err, "the log is of mysql-8.4.2, but --confirm ran on MariaDB");
}

TEST_CASE("only the server confirms") {
  const auto is_confirmed = [](const char* script, const std::string& tables = ddl) {
    INFO(std::string(script));
    return first_finding(write_scratch("spy.log", spy_log(script)),
                         write_scratch("schema.sql", tables))["confirmed"]
        .get<bool>();
  };
  CHECK(is_confirmed("a:1; b:2 / b:3; c:4 / c:5; a:6"));
  CHECK(
      is_confirmed("UPDATE orders SET total = total + 1 WHERE no = 'N1'; a:1 / a:2; DELETE FROM "
                   "orders WHERE id = 7"));
  CHECK(is_confirmed(
      "INSERT INTO line VALUES (1, 7, 0); UPDATE orders SET total = total + 1 WHERE id = 7"));
  CHECK(is_confirmed("INSERT IGNORE INTO a VALUES (1, 0); a:1"));
  CHECK(
      is_confirmed("DELETE FROM gift WHERE user_id = 4 AND deleted = 0; INSERT INTO gift (id, "
                   "user_id) VALUES (1, 4), (2, 4)"));
  CHECK(is_confirmed(
      "SELECT COUNT(*) FROM gift WHERE user_id = 4; INSERT INTO gift (id, user_id) VALUES (1, 4)"));
  // With no index, the first update locks every row, and the second transaction simply waits.
  CHECK_FALSE(is_confirmed("a:1; a:2 / a:2; a:1", "CREATE TABLE a (id INT, n INT);"));
  CHECK_FALSE(is_confirmed("UPDATE a SET n = n - 1 WHERE id = 1"));
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
