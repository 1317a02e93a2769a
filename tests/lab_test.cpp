// Facts that only a real server can confirm.

#include <fmt/core.h>

#include <filesystem>
#include <random>

#include "lab/lab.hpp"
#include "model/errors.hpp"
#include "remedy/catalogue.hpp"
#include "remedy/scenario_file.hpp"
#include "support/servers.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("lab");

/// The server's report of running `scenario` by its schedule.
std::string provoke(const Scenario& scenario) {
  lab::Lab lab({.mysql = mariadb().address(), .redis = redis().address()});
  const auto run = lab.provoke(scenario, false, [](const lab::Run&) { return true; });
  return run ? run->status : "";
}

void check_round_trip(const std::pair<std::string, std::string>& sample) {
  INFO(sample.first);
  const std::string ddl =
      fmt::format("CREATE TABLE t (k {} NOT NULL PRIMARY KEY, n INT);", sample.first);
  const std::string steps = "SELECT * FROM t LOCK IN SHARE MODE; UPDATE t SET n = 1; COMMIT;";
  const std::string status = provoke(
      remedy::read_scenario(fmt::format("unknot-scenario 1; {0} INSERT INTO t (k) VALUES ({1}); "
                                        "message A; {2} message B; {2} schedule A B A B;",
                                        ddl, sample.second, steps),
                            "test"));
  const Analysed analysis = analyze_texts({status}, ddl);
  CHECK(analysis.deadlocks.at(0).story.targets.at(0).description ==
        "k = " + sample.second + ", with the gap below it");
}

TEST_CASE("a key of every type decodes to what was stored") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"TINYINT", "-128"},
      {"MEDIUMINT UNSIGNED", "16777215"},
      {"BIGINT", "-9223372036854775808"},
      {"DECIMAL(30,12)", "-123456789012345678.000000000120"},
      {"DECIMAL(4,4)", "0.0500"},
      {"DECIMAL(9)", "7"},
      {"FLOAT", "1.5"},
      {"DOUBLE", "-0.25"},
      {"BIT(12)", "2049"},
      {"YEAR", "2025"},
      {"DATE", "'2024-02-29'"},
      {"DATETIME", "'2025-12-31 23:59:59'"},
      {"DATETIME(3)", "'2025-05-27 10:00:29.045'"},
      {"TIMESTAMP(1)", "'2025-05-27 02:00:29.5'"},
      {"TIME", "'838:59:59'"},
      {"TIME(4)", "'-10:20:30.0045'"},
      {"ENUM('a','b c')", "'b c'"},
      {"SET('a','b','c')", "'a,c'"},
      {"CHAR(6)", "'é'"},
      {"VARCHAR(9) CHARACTER SET latin1", "'Zoë€'"},
      {"VARCHAR(9) CHARACTER SET gbk", "'上海'"},
      {"VARBINARY(4)", "0x00ff27"}};
  for (const auto& sample : cases) check_round_trip(sample);
}

TEST_CASE("so does a key of random size and value") {
  std::mt19937_64 random(3);
  const auto below = [&](std::uint64_t limit) { return random() % limit; };
  const auto digits = [&](std::uint64_t count) {
    std::string text;
    while (text.size() < count) text += static_cast<char>('1' + below(9));
    return text;
  };
  const auto fraction = [&](std::uint64_t count) { return count == 0 ? "" : "." + digits(count); };
  for (int round = 0; round < 12; ++round) {
    const std::string sign = below(2) == 0 ? "-" : "";
    const std::uint64_t whole = 1 + below(30);
    const std::uint64_t scale = below(25);
    const std::uint64_t precision = below(7);
    const std::string time =
        format_time(std::chrono::seconds(1 + below(INT32_MAX))) + fraction(precision);
    std::string bytes;
    while (bytes.size() < whole) bytes += static_cast<char>(random());
    check_round_trip({"BIGINT", sign + digits(1 + below(18))});
    check_round_trip({"SMALLINT UNSIGNED", std::to_string(below(65'536))});
    check_round_trip({fmt::format("DECIMAL({},{})", whole + scale, scale),
                      sign + digits(1 + below(whole)) + fraction(scale)});
    check_round_trip({fmt::format("DATETIME({})", precision), "'" + time + "'"});
    check_round_trip({fmt::format("TIMESTAMP({})", precision), "'" + time + "'"});
    check_round_trip({fmt::format("TIME({})", precision),
                      fmt::format("'{}{:02}{}'", sign, 1 + below(837), time.substr(13))});
    check_round_trip({"VARBINARY(30)", "0x" + to_hex(bytes)});
  }
}

TEST_CASE("each pattern's page has an example that deadlocks in that pattern") {
  for (int i = 0; i <= static_cast<int>(Pattern::unknown); ++i) {
    const auto pattern = static_cast<Pattern>(i);
    const Result page = shell(fmt::format("unknot explain {}", name_of(pattern)));
    REQUIRE(page.out.starts_with(fmt::format("# {}: ", name_of(pattern))));
    if (pattern == Pattern::search_too_deep || pattern == Pattern::unknown)
      continue;  // Two connections cannot show these.
    INFO(std::string(name_of(pattern)));
    CHECK(analyze_texts({provoke(remedy::read_scenario(scenario_in(page.out), "page"))})
              .deadlocks.at(0)
              .pattern == pattern);
  }
}

Scenario scenario_of(const std::string& text) {
  return remedy::read_scenario("unknot-scenario 2; " + text, "test");
}

TEST_CASE("the interleavings that are passed over hide no deadlock and no lost update") {
  lab::Lab lab({.mysql = mariadb().address()});
  const auto trial_of = [&](const std::string& a, const std::string& b) {
    const Scenario scenario = scenario_of(fmt::format(
        "CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0); "
        "message A; {} COMMIT; message B; {} COMMIT;",
        a, b));
    return lab.explore(scenario, lab.reference_for(scenario), lab::Depth::all, [](double) {});
  };
  const auto add = [](int key) { return fmt::format("UPDATE t SET n = n + 1 WHERE k = {};", key); };
  const std::string reads = "SELECT * FROM t; SELECT n FROM t; SELECT k FROM t;";
  const Trial guarded =
      trial_of(add(3) + reads + add(1) + add(2), add(3) + add(2) + reads + add(1));
  CHECK(guarded.holds());
  CHECK(guarded.exhaustive);
  CHECK(guarded.interleavings < 16);
  CHECK(trial_of(add(3) + reads + add(1) + add(2), reads + add(2) + add(1)).deadlocks > 0);
  CHECK(trial_of(add(3) + add(1) + reads + add(2), add(2) + reads + add(3)).deadlocks > 0);
  // The first read fixes the snapshot, so the later one is stale although it follows the lock.
  const std::string stale =
      reads + add(3) + "SELECT n INTO @n FROM t WHERE k = 1; UPDATE t SET n = @n + 1 WHERE k = 1;";
  CHECK_FALSE(trial_of(stale, stale).under(Fault::none).exact());
}

TEST_CASE("a copy's read of its source is no duplicate check") {
  const std::string ddl =
      "CREATE TABLE t (k INT PRIMARY KEY); CREATE TABLE copied (k INT PRIMARY KEY);";
  const std::string status = provoke(scenario_of(
      ddl +
      "INSERT INTO t VALUES (10), (30); message A; INSERT INTO copied SELECT k FROM t; COMMIT; "
      "message B; INSERT INTO t VALUES (50); INSERT INTO t VALUES (20); COMMIT; schedule B A B;"));
  CHECK(analyze_texts({status}, ddl).deadlocks.at(0).pattern == Pattern::gap_insert);
}

TEST_CASE("a row that moves to another partition is named as such") {
  const std::string ddl =
      "CREATE TABLE t (k INT, year INT, PRIMARY KEY (k, year)) PARTITION BY RANGE (year) "
      "(PARTITION old VALUES LESS THAN (5), PARTITION new VALUES LESS THAN MAXVALUE);";
  const std::string status = provoke(scenario_of(
      fmt::format("{0} INSERT INTO t VALUES (1, 1), (5, 1), (3, 1), (9, 7); message A; {1} 1 FOR "
                  "UPDATE; {2} 1; COMMIT; "
                  "message B; {1} 5 FOR UPDATE; {2} 5; COMMIT; schedule A B A B;",
                  ddl, "SELECT * FROM t WHERE k =", "UPDATE t SET year = 8 WHERE k =")));
  CHECK_SAYS(as_text(analyze_texts({status}, ddl)),
             "moves to another partition, since it sets `year`");
}

TEST_CASE("two inserts that waited for one writer, which rolled back, are reproduced") {
  const std::string ddl = "CREATE TABLE t (k INT PRIMARY KEY);";
  const std::string status = provoke(scenario_of(
      ddl +
      "INSERT INTO t VALUES (900); message W; INSERT INTO t VALUES (410), (470); ROLLBACK; "
      "message A; INSERT INTO t VALUES (410); COMMIT; message B; INSERT INTO t VALUES (470); "
      "COMMIT; "
      "schedule W A B W;"));
  const Result result =
      shell(fmt::format("unknot verify {} --schema {} --isolation READ-COMMITTED --remedy retry {}",
                        write_scratch("twice.log", replace_all(status, "`unknot_", "`shop_")),
                        write_scratch("twice.sql", ddl), flags_for(mariadb())));
  CHECK_SAYS(result.out, "The deadlock was reproduced");
}

TEST_CASE("each remedy has a page") {
  const std::string index = shell("unknot explain").out;
  for (const remedy::Remedy& remedy : remedy::catalogue()) {
    CHECK_SAYS(index, remedy.id);
    const std::string page = shell(fmt::format("unknot explain {}", remedy.id)).out;
    for (const char* heading : {"## When it fits", "## What it costs", "## How to write it"})
      CHECK_SAYS(page, heading);
  }
  CHECK_SAYS(read("docs/explain/redis_atomic.md"), take_script);
}

TEST_CASE("the connector's traps") {
  lab::Connection connection(mariadb().address());
  SUBCASE("a commit on a killed connection fails") {
    lab::Connection(mariadb().address()).run(fmt::format("KILL {}", connection.id()));
    CHECK_THROWS_AS(connection.run("COMMIT"), ServerError);
  }
  SUBCASE("the server cannot ask for a local file") {
    connection.run("CREATE DATABASE traps");
    connection.run("CREATE TABLE traps.t (line TEXT)");
    CHECK_THROWS(connection.run(fmt::format("LOAD DATA LOCAL INFILE '{}' INTO TABLE traps.t",
                                            write_scratch("local.txt", "x\n"))));
    lab::Connection(mariadb().address()).run("DROP DATABASE traps");
  }
  SUBCASE("one call is one statement") {
    CHECK_THROWS_AS(connection.run("SELECT 1; SELECT 2"), lab::SqlError);
  }
  SUBCASE("bytes come back as they are") {
    CHECK(connection.value("SELECT CONCAT('\U0001F600', x'00ff')") ==
          std::string("\U0001F600\0\xff", 6));
  }
}

TEST_CASE("what one round of a replay inserted causes no deadlock in the next") {
  std::string text = "unknot-scenario 1; CREATE TABLE t (id INT PRIMARY KEY, name INT UNIQUE);";
  std::vector<std::size_t> everyone;
  for (std::size_t i = 0; i < 8; ++i) {
    text += fmt::format("message M{0}; INSERT INTO t VALUES ({0}, 7); COMMIT;", i);
    everyone.push_back(i);
  }
  lab::Lab lab({.mysql = mariadb().address()});
  const lab::Throughput result = lab.replay_at_once(remedy::read_scenario(text, "test"),
                                                    lab::Batches(300, everyone), [](double) {});
  CHECK(result.transactions == 2400);
  CHECK(result.victims.empty());
}

TEST_CASE("option files and addresses") {
  lab::MysqlAddress address{.user = "flag"};
  lab::apply_option_file(
      "[mysqld]\nport=1\n[client]\nhost = db\nport=3307 # "
      "x\nuser=file\npassword=\"a#b\\\\\"\nssl\n",
      "my.cnf", address);
  CHECK(fmt::format("{} {} {}", address.url(), address.user, address.password) ==
        "tcp://db:3307 flag a#b\\");
  CHECK(address.tls() == lab::SslMode::required);
  CHECK(lab::MysqlAddress{.host = "localhost", .port = "3307"}.url() == "tcp://127.0.0.1:3307");
  const lab::RedisAddress cache = lab::parse_redis_address("redis://u:p@ss@[::1]:7000/2");
  CHECK(fmt::format("{} {} {} {} {}", cache.user, cache.password, cache.host, cache.port,
                    cache.database) == "u p@ss ::1 7000 2");
  CHECK(lab::parse_redis_address("redis://blue%404%2F2@cache:1").password == "blue@4/2");

  lab::MysqlAddress by_port;
  lab::apply_option_file(
      "[client]\nhost=localhost\nport=3307\nsocket=/run/a.sock\nprotocol=TCP\n"
      "password=\"blue#42\"  # see \"vault\"\nssl_cert=c.pem\nssl-key=c.key\n",
      "my.cnf", by_port);
  CHECK(fmt::format("{} {} {} {}", by_port.url(), by_port.password, by_port.ssl_cert,
                    by_port.ssl_key) == "tcp://127.0.0.1:3307 blue#42 c.pem c.key");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
