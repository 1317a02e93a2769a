// Views, routines and families through the commands, and with real servers as judges.

#include <fmt/core.h>

#include <set>

#include "lab/connection.hpp"
#include "locking/wording.hpp"
#include "sql/ddl.hpp"
#include "sql/parser.hpp"
#include "sql/words.hpp"
#include "support/json.hpp"
#include "support/logs.hpp"
#include "support/servers.hpp"

namespace unknot::test {
namespace {

constexpr const char* with_programs = " --schema tests/data/programs.sql";

/// "lock_order account counter", for the errors.
std::string errors_in(const std::string& log, const std::string& flags = with_programs) {
  const Result result =
      shell("unknot lint --format json " + write_scratch("programs.log", log) + flags);
  REQUIRE_MESSAGE(result.status <= 1, result.err);
  const json report = json::parse(result.out);
  std::vector<std::string> words;
  for (const json& finding : report["findings"]) {
    if (finding["severity"] != "error") continue;
    words.push_back(finding["rule"]);
    append(words, finding["tables"].get<std::vector<std::string>>());
    if (finding.contains("confirmed") && finding["confirmed"] == true)
      words.emplace_back("confirmed");
  }
  return join(words, " ");
}

void load_programs(lab::Connection& server) {
  server.run("CREATE DATABASE bank");
  server.run("USE bank");
  const std::string ddl = read("tests/data/programs.sql");
  const std::size_t bodies = ddl.find("DELIMITER //");
  for (const std::string_view statement :
       sql::split_statements(std::string_view(ddl).substr(0, bodies)))
    server.run(std::string(statement));
  const std::string programs = replace_all(ddl.substr(bodies + 12), "//", "\x01");
  for (const std::string_view statement : split(programs, '\x01')) {
    if (contains(statement, "CREATE")) server.run(std::string(statement));
  }
  server.run("INSERT INTO counter VALUES ('invoice', 0), ('order', 0)");
  for (int id = 1; id <= 60; ++id) {
    server.run(fmt::format("INSERT INTO owner VALUES ({}, 'x', 0)", id));
    server.run(fmt::format("INSERT INTO account VALUES ({0}, {0}, 10, 0)", id));
  }
  server.run("ANALYZE TABLE owner, account, counter");
}

TEST_SUITE_BEGIN("programs");

TEST_CASE("MySQL locks what the model says, through views, functions, procedures and triggers") {
  const std::string program = mysql_program();
  if (program.empty()) return;
  const lab::PrivateMysql mysql(program, {"--performance-schema=ON"});
  lab::Connection server(mysql.address());
  load_programs(server);
  const sql::Catalog catalog(sql::parse_schema(read("tests/data/programs.sql")));
  for (const std::string text :
       {"UPDATE open_account SET amount = 1 WHERE no = 3",
        "DELETE FROM rich_account WHERE holder = 3",
        "SELECT * FROM statement WHERE id = 3 FOR UPDATE",
        "UPDATE statement SET debts = 1 WHERE id = 3", "SELECT * FROM wealth FOR UPDATE",
        "UPDATE owner SET debts = (SELECT MAX(total) FROM wealth) WHERE id = 1",
        "SELECT next_number('order')", "DO next_number('order')", "SELECT balance_of(3)",
        "DO balance_of(3)", "SET @n = balance_of(3)",
        "UPDATE owner SET debts = balance_of(3) WHERE id = 1",
        "INSERT INTO invoice (id, account) VALUES (1, 1)", "CALL withdraw(3, 500)",
        "CALL withdraw(3, 5)", "CALL withdraw(3, 0)", "CALL close_all(3)",
        "CREATE TEMPORARY TABLE copy SELECT * FROM open_account WHERE no = 3",
        "SELECT 1 FROM owner WHERE id = 1 /*!80001 FOR SHARE */"}) {
    std::set<std::string> listed;
    const locking::Plan plan =
        locking::plan_locks(sql::parse_statement(text), catalog, {Isolation::repeatable_read});
    for (const locking::LockRequest& request : plan.requests) {
      if (request.likelihood == locking::Likelihood::expected &&
          request.purpose <= locking::Purpose::row && request.kind != LockKind::table)
        listed.insert(concat({plan.access_of(request).table, " ", name_of(request.mode)}));
    }
    std::set<std::string> taken;
    server.run("BEGIN");
    server.run(text);
    for (const lab::ResultRow& row :
         server.run("SELECT CONCAT(object_name, ' ', LEFT(lock_mode, 1)) FROM "
                    "performance_schema.data_locks WHERE lock_type = 'RECORD'"))
      taken.insert(row.at(0).value());
    server.run("ROLLBACK");
    CHECK_MESSAGE(
        join({listed.begin(), listed.end()}, ", ") == join({taken.begin(), taken.end()}, ", "),
        text);
  }
}

TEST_CASE("no function of MariaDB's is taken for a stored one") {
  lab::Connection server(mariadb().address());
  const std::vector<lab::ResultRow> functions =
      server.run("SELECT * FROM information_schema.sql_functions");
  CHECK(functions.size() > 200);
  for (const lab::ResultRow& row : functions)
    CHECK_MESSAGE(sql::is_built_in_function(row.at(0).value()), row.at(0).value());
}

TEST_CASE("locks --confirm runs views and routines, and a search for NULL where none can be") {
  const json report = json::parse(
      output_of("unknot locks --confirm --format json \"UPDATE open_account SET amount = 1 WHERE "
                "no = 3; SELECT next_number('order');"
                "CALL withdraw(4, 500); UPDATE owner SET debts = 1 WHERE name IS NULL\"" +
                std::string(with_programs)));
  REQUIRE(report["statements"].size() == 4);
  for (const json& statement : report["statements"]) {
    CHECK_MESSAGE(statement["taken"]["error"].is_null(), statement.dump());
    CHECK_MESSAGE(statement["taken"]["locks"].size() > 0, statement.dump());
  }
}

TEST_CASE(
    "lint follows locks through views, functions and procedures, and a server confirms them") {
  const std::string other =
      "/ UPDATE account SET balance = 1 WHERE id = 1; UPDATE counter SET n = 0 WHERE name = "
      "'order'";
  const std::string flags = std::string(with_programs) + " --confirm";
  CHECK(
      errors_in(spy_log_of(
                    "SELECT next_number('order'); UPDATE open_account SET amount = 2 WHERE no = 1" +
                    other),
                flags) == "lock_order counter account confirmed");
  CHECK(errors_in(spy_log_of("DO next_number('order'); CALL withdraw(1, 5)" + other), flags) ==
        "lock_order counter account confirmed");
  // Its own transaction counts even where the caller has none.
  CHECK(
      errors_in(general_log_of("CALL transfer(1, 2)\nCALL transfer(2, 1)\nCALL transfer(3, 1)")) ==
      "lock_order account");
}

TEST_CASE("an INSERT that failed keeps its shared lock") {
  const std::string log = general_log_of(
      "BEGIN\nSAVEPOINT s\nINSERT INTO counter VALUES ('a', 1)\nROLLBACK TO SAVEPOINT s\nUPDATE "
      "counter SET n = n + 1 WHERE name = 'a'\nCOMMIT");
  CHECK(errors_in(log, std::string(with_programs) + " --confirm") ==
        "lock_upgrade counter confirmed");
}

TEST_CASE("a server's log outranks an application's that shows no commits") {
  const std::array updates{"UPDATE account SET balance = 1 WHERE id = 1",
                           "UPDATE owner SET debts = 1 WHERE id = 1"};
  std::string by_application;
  for (std::size_t i = 0; i < 4; ++i) {
    by_application += fmt::format(
        "2025-03-04 10:15:02.001 [worker-1] INFO [traceId=7f3a91c{}] p6spy - "
        "1741054502113|1|statement|connection 0|url jdbc:mysql://db/shop||{}\n",
        i / 2, updates.at((i + (i / 2)) % 2));
  }
  CHECK(errors_in(by_application).starts_with("lock_order"));
  const std::string by_server = write_scratch(
      "general.log", general_log_of(fmt::format("{0}\n{1}\n{1}\n{0}", updates[0], updates[1])));
  CHECK(errors_in(by_application, concat({" ", by_server, with_programs})).empty());
}

TEST_CASE("shards are one group and one finding, but their rows are not each other's") {
  std::string reports;
  for (const char* shard : {"0000", "0417", "1023"}) {
    reports +=
        output_of(fmt::format("sed -E 's/\\bmsg\\b/msg_{0}/g; s/(TRANSACTION|trx id) 13/\\1 1{0}/' "
                              "samples/sms-callback/innodb.log",
                              shard));
  }
  const json report = json::parse(
      output_of("unknot analyze --format json " + write_scratch("shards.log", reports)));
  REQUIRE(report["groups"].size() == 1);
  CHECK(report["groups"][0]["count"] == report["deadlocks"].size());
  CHECK(report["deadlocks"].size() >= 3);

  const auto bump = [](std::string_view table, int id) {
    return fmt::format("UPDATE {} SET n = n + 1 WHERE id = {}", table, id);
  };
  const auto crossing = [&](std::string_view a, std::string_view b, std::string_view c,
                            std::string_view d) {
    return errors_in(
        spy_log_of(concat({bump(a, 1), ";", bump(b, 2), "/", bump(c, 2), ";", bump(d, 1)})),
        " --confirm");
  };
  CHECK(crossing("orders_03", "stock_03", "stock_17", "orders_17") ==
        "lock_order orders_03 stock_03 confirmed");
  CHECK(crossing("orders_03", "orders_17", "orders_17", "orders_03") ==
        "lock_order orders_03 orders_17 confirmed");
  CHECK(crossing("orders_03", "orders_17", "orders_03", "orders_17").empty());
}

TEST_CASE("a tenant's rows are not another's, whether USE or a qualifier names its database") {
  const std::string share = "SELECT * FROM account WHERE id = 1 LOCK IN SHARE MODE";
  const auto bump = [](std::string_view table) {
    return fmt::format("UPDATE {} SET closed = 1 WHERE id = 1", table);
  };
  const auto upgrade = [&](std::string_view first, std::string_view second) {
    return errors_in(general_log_of(fmt::format("USE {}\nBEGIN\n{}\nUSE {}\n{}\nCOMMIT", first,
                                                share, second, bump("account"))));
  };
  CHECK(upgrade("acme", "acme") == "lock_upgrade account");
  CHECK(upgrade("acme", "globex").empty());

  const auto transfer = [&](std::string_view from, const std::string& to) {
    return fmt::format("USE {}\nBEGIN\n{}\n{}\nCOMMIT\n", from, bump("account"),
                       bump(to + ".account"));
  };
  CHECK(errors_in(general_log_of(transfer("acme", "globex") + transfer("acme", "globex"))).empty());
  const std::string crossing =
      general_log_of(transfer("acme", "globex") + transfer("globex", "acme"));
  CHECK(errors_in(crossing) == "lock_order account account");
  const Result result =
      shell("unknot lint " + write_scratch("tenants.log", crossing) + with_programs);
  CHECK_SAYS(result.out, "`acme.account` and `globex.account`");
  CHECK_SAYS(result.out, "[sort_keys]");
  CHECK(!contains(result.out, "not seen to"));

  const auto two_rows = [](std::string_view second) {
    const std::string log = general_log_of(
        fmt::format("USE acme\nBEGIN\n{0} 1\n{0} 2\nCOMMIT\nUSE {1}\nBEGIN\n{0} 2\n{0} 1\nCOMMIT",
                    "UPDATE owner SET debts = 1 WHERE id =", second));
    return shell("unknot lint " + write_scratch("tenants.log", log) + with_programs).out;
  };
  CHECK_SAYS(two_rows("acme"), "the same two rows");
  CHECK(!contains(two_rows("globex"), "the same two rows"));
}

TEST_CASE("one statement holds its first table while it waits for its second") {
  const std::string other =
      "\nBEGIN\nUPDATE owner SET debts = 1 WHERE id = 1\nUPDATE account SET closed = 1 WHERE id = "
      "1\nCOMMIT";
  for (const std::string start : {"CREATE TABLE copy", "INSERT INTO alarm (account)"}) {
    CHECK(errors_in(general_log_of(concat({start,
                                           " SELECT a.id FROM account a STRAIGHT_JOIN owner o ON "
                                           "o.id = a.owner WHERE a.id = 1",
                                           other}))) == "lock_order account owner");
  }
}

TEST_CASE("a procedure takes one branch or the other") {
  const std::string schema = write_scratch("either.sql", R"(
CREATE TABLE a (id INT PRIMARY KEY, n INT); CREATE TABLE b LIKE a;
CREATE PROCEDURE either(p INT) IF p THEN UPDATE a SET n = 1 WHERE id = 1; ELSE UPDATE b SET n = 1 WHERE id = 1; END IF;
CREATE PROCEDURE maybe(p INT) BEGIN IF p THEN UPDATE a SET n = 1 WHERE id = 1; END IF; UPDATE b SET n = 1 WHERE id = 1; END;)");
  const auto against_b_then_a = [&](const std::string& call) {
    return errors_in(
        spy_log_of(call + "/ UPDATE b SET n = 2 WHERE id = 1; UPDATE a SET n = 2 WHERE id = 1"),
        " --schema " + schema);
  };
  CHECK(against_b_then_a("CALL either(@x)").empty());
  CHECK(against_b_then_a("CALL maybe(@x)") == "lock_order a b");
}

TEST_CASE("ANALYZE runs its statement, and takes its locks") {
  for (const std::string start : {"ANALYZE", "ANALYZE FORMAT=JSON", "EXPLAIN ANALYZE"}) {
    CHECK_SAYS(output_of(concat({"unknot locks '", start,
                                 " SELECT * FROM owner WHERE id = 2 FOR UPDATE'", with_programs})),
               "X record on owner.PRIMARY");
  }
}

TEST_CASE("rows that cross inside a procedure get no fix but an order") {
  const std::string log =
      write_scratch("transfers.log", general_log_of("CALL transfer(1, 2)\nCALL transfer(2, 1)"));
  const json report = json::parse(shell("unknot lint --format json " + log + with_programs).out);
  REQUIRE(!report["findings"][0]["remedies"].empty());
  for (const json& remedy : report["findings"][0]["remedies"])
    CHECK(remedy["id"] != "read_committed");
}

TEST_CASE("a baseline with a fingerprint for each shard covers the family") {
  const auto gate = [](std::string_view table) {
    return shell(fmt::format("sed -E 's/\\bmsg\\b/{}/g' samples/sms-callback/innodb.log | unknot "
                             "analyze --fail-on new "
                             "--baseline tests/data/stored/baselines/shards.json",
                             table))
        .status;
  };
  CHECK(gate("msg_202611") == 0);
  CHECK(gate("msg_202612") == 0);
  CHECK(gate("mail_202611") == 1);
  const auto lint_gate = [](std::string_view first, std::string_view second) {
    const std::string log = spy_log_of(
        fmt::format("UPDATE {0} SET n = 1 WHERE id = 1; UPDATE {1} SET n = 1 WHERE id = 2 / UPDATE "
                    "{1} SET n = 1 WHERE id = 2; UPDATE {0} SET n = 1 WHERE id = 1",
                    first, second));
    return shell("unknot lint --baseline tests/data/stored/baselines/shard-findings.json " +
                 write_scratch("shards.log", log))
        .status;
  };
  CHECK(lint_gate("orders_03", "stock_03") == 0);
  CHECK(lint_gate("orders_04", "stock_04") == 0);
  CHECK(lint_gate("orders_03", "seats_03") == 1);
}

TEST_CASE("a report from a database that the dump lacks is explained") {
  for (const char* second : {"id BIGINT PRIMARY KEY", "other CHAR(3)"}) {
    const std::string dump = write_scratch(
        "tenants.sql",
        fmt::format("CREATE TABLE a.msg (id BIGINT PRIMARY KEY); CREATE TABLE b.msg ({});",
                    second));
    const json report = json::parse(
        output_of("unknot analyze --format json samples/sms-callback/innodb.log --schema " + dump));
    CHECK(report["groups"][0]["pattern"] == "opposite_order");
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
