// The search for a history that reproduces a report, judged by the server's own log.

#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/servers.hpp"
#include "support/support.hpp"
#include "support/verdicts.hpp"

namespace unknot::test {
namespace {

using nlohmann::json;

/// The awaited locks of each report, read without unknot's parser.
std::vector<std::string> waits_in(const std::string& command) {
  const std::string lines = output_of(
      command +
      R"( | sed -nE 's/locks gap before rec //; s/.* index `?([^ `]+)`? of table `[^`]*`\.(`[^`]*`).* lock.mode (.*) waiting$/\1 \2 \3/p; s/.*WE ROLL BACK.*/end/p')");
  std::vector<std::string> reports;
  std::set<std::string> waits;
  for (const std::string_view line : split(lines, '\n')) {
    if (line != "end") waits.insert(lowered(line));
    if (line == "end") reports.push_back(join(Names(waits.begin(), waits.end()), "; "));
    if (line == "end") waits.clear();
  }
  return reports;
}

/// The workloads, of every `stride`-th, that are not reproduced from their report and `inputs`.
Names not_reproduced(const lab::PrivateMysql& server, std::string_view inputs, std::size_t stride) {
  const Names reports = files_under("tests/data/workloads", "report.log");
  Names missed;
  for (std::size_t i = 0; i < reports.size(); i += stride) {
    const std::string folder = std::filesystem::path(reports[i]).parent_path();
    const auto start = std::filesystem::file_size(server.log_path());
    const Result result =
        shell(fmt::format("cd {} && unknot verify report.log {} --remedy retry {}", folder, inputs,
                          flags_for(server)));
    if (!result.out.starts_with("The deadlock was reproduced")) {
      missed.push_back(folder);
      continue;
    }
    CHECK_MESSAGE(has(waits_in(fmt::format("tail -c +{} {}", start + 1, server.log_path())),
                      waits_in("cat " + reports[i]).at(0)),
                  folder, ": the server had another deadlock");
  }
  return missed;
}

/// The messages of the scenario that `verify` emits for `arguments`.
std::string replayed(const std::string& arguments) {
  const std::string folder = scratch("replayed");
  verification_of(
      fmt::format("{} --remedy retry --emit {} {}", arguments, folder, flags_for(mariadb())), 1);
  const std::string text = read(folder + "/original.scenario");
  return text.substr(text.find("\nmessage "));
}

/// A server on which a scenario causes a deadlock, of which `verify` then gets only the logs.
class Incidents {
 public:
  explicit Incidents(const std::string& program)
      : server_(program,
                {"--slow-query-log", "--long-query-time=0", "--slow-query-log-file=" + slow_}) {}

  /// The inputs: the report, and unless it `is_bare` the slow log and the schema.
  std::string cause(const std::string& tables, const std::string& rest, bool is_bare = false) {
    const auto reports = std::filesystem::file_size(server_.log_path());
    const auto statements = std::filesystem::file_size(slow_);
    verify(write_scratch("cause.scenario",
                         concat({"unknot-scenario 3; expect deadlock;\n", tables, rest})));
    const std::string rename = "sed -E 's/unknot_[0-9a-f]{12}/shop/g'";
    const std::string report = write_scratch(
        "caused.log", output_of(fmt::format("tail -c +{} {} | {} | sed '/WE ROLL BACK/q'",
                                            reports + 1, server_.log_path(), rename)));
    const std::string log = output_of(
        fmt::format("(head -n 3 {0}; tail -c +{1} {0}) | {2}", slow_, statements + 1, rename));
    return is_bare ? report
                   : concat({report, " ", write_scratch("caused.txt", log), " ",
                             write_scratch("caused.sql", tables)});
  }

  std::string verify(const std::string& inputs, std::string_view remedy = "retry") {
    return shell(fmt::format("unknot verify {} --remedy {} {}", inputs, remedy, flags_for(server_)))
        .out;
  }

  bool is_reproduced(const std::string& tables, const std::string& rest, bool is_bare = false) {
    return verify(cause(tables, rest, is_bare)).starts_with("The deadlock was reproduced");
  }

 private:
  std::string slow_ = scratch("caused-slow.log");
  lab::PrivateMysql server_;
};

TEST_SUITE_BEGIN("reproduce_mysql");

TEST_CASE("the workloads are reproduced with the schema, without it, and from the slow log") {
  const std::string program = mysql_program();
  if (program.empty()) return;
  const lab::PrivateMysql server(program);
  CHECK(not_reproduced(server, "--schema schema.sql", 1) == Names());
  CHECK(not_reproduced(server, "", 3) == Names());
  CHECK(not_reproduced(server, "slow.txt --schema schema.sql", 5) == Names());
}

TEST_CASE("what a scenario has caused is reproduced from the server's logs alone") {
  const std::string program = mysql_program();
  if (program.empty()) return;
  Incidents incidents(program);
  CHECK(incidents.is_reproduced("CREATE TABLE t (a INT);", R"(INSERT INTO t VALUES (5);
      message A; SELECT a FROM t FOR SHARE; UPDATE t SET a = 0 WHERE a <> 0; COMMIT;
      message B; SELECT a FROM t FOR SHARE; UPDATE t SET a = 1 WHERE a <> 1; COMMIT;
      schedule A B A B;)",
                                true));
  CHECK(incidents.is_reproduced("CREATE TABLE t (id INT PRIMARY KEY, a INT, UNIQUE KEY ua (a));",
                                R"(
      message A; INSERT INTO t VALUES (26, 10); INSERT INTO t VALUES (40, 9); COMMIT;
      message B; attempt INSERT INTO t VALUES (30, 10); COMMIT;
      schedule A B A;)",
                                true));
  CHECK(incidents.is_reproduced(
      "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, a INT, UNIQUE KEY ua (a));", R"(
      INSERT INTO t VALUES (1, 10), (2, 20);
      gate SELECT 1 FROM t WHERE a = 10 OR a = 20 FOR UPDATE;
      message A; INSERT IGNORE INTO t (a) VALUES (10); INSERT IGNORE INTO t (a) VALUES (11); COMMIT;
      message B; INSERT IGNORE INTO t (a) VALUES (20); INSERT IGNORE INTO t (a) VALUES (21); COMMIT;
      schedule A B gate A B;)",
      false));
}

TEST_CASE("made-up rows are what the logged statements found") {
  const std::string program = mysql_program();
  if (program.empty()) return;
  Incidents incidents(program);
  SUBCASE("keys whose first 30 bytes are the same") {
    CHECK(incidents.is_reproduced("CREATE TABLE t (id CHAR(34) PRIMARY KEY, n INT);", R"(
      INSERT INTO t VALUES ('000000000000000000000000000000-one', 0), ('000000000000000000000000000000-two', 0);
      message A; UPDATE t SET n = 1 WHERE id = '000000000000000000000000000000-one';
        UPDATE t SET n = 1 WHERE id = '000000000000000000000000000000-two'; COMMIT;
      message B; UPDATE t SET n = 2 WHERE id = '000000000000000000000000000000-two';
        UPDATE t SET n = 2 WHERE id = '000000000000000000000000000000-one'; COMMIT;
      schedule A B A B;)",
                                  true));
  }
  SUBCASE("a save of a whole row, whose foreign key stays as it was") {
    CHECK(incidents.is_reproduced(R"(CREATE TABLE band (id INT PRIMARY KEY, name CHAR(9));
      CREATE TABLE member (id INT PRIMARY KEY, band_id INT, name CHAR(9),
        FOREIGN KEY (band_id) REFERENCES band (id));)",
                                  R"(
      INSERT INTO band VALUES (3, 'a'); INSERT INTO member VALUES (8, 3, 'a');
      message A; UPDATE member SET band_id = 3, name = 'b' WHERE id = 8;
        UPDATE band SET name = 'b' WHERE id = 3; COMMIT;
      message B; UPDATE band SET name = 'c' WHERE id = 3;
        UPDATE member SET band_id = 3, name = 'c' WHERE id = 8; COMMIT;
      schedule A B A B;)"));
  }
  SUBCASE("inserts that met a duplicate, which a server's log does not show") {
    CHECK(incidents.is_reproduced("CREATE TABLE t (id INT PRIMARY KEY, n INT);", R"(
      INSERT INTO t VALUES (4, 0);
      message A; attempt INSERT INTO t VALUES (4, 1); UPDATE t SET n = 1 WHERE id = 4; COMMIT;
      message B; attempt INSERT INTO t VALUES (4, 2); UPDATE t SET n = 2 WHERE id = 4; COMMIT;
      schedule A B A B;)"));
  }
  SUBCASE("a key that both deleted, and that neither can have found") {
    const std::string inputs = incidents.cause(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE gone (id INT PRIMARY KEY);", R"(
      INSERT INTO t VALUES (1, 0), (2, 0);
      message A; DELETE FROM gone WHERE id = 5; UPDATE t SET n = 1 WHERE id = 1;
        UPDATE t SET n = 1 WHERE id = 2; COMMIT;
      message B; DELETE FROM gone WHERE id = 5; UPDATE t SET n = 2 WHERE id = 2;
        UPDATE t SET n = 2 WHERE id = 1; COMMIT;
      schedule A B A B A B;)");
    const std::string proof = squeezed(incidents.verify(inputs));
    CHECK_SAYS(proof, "The deadlock was reproduced");
    CHECK_OMITS(proof, "left out of the replay");
  }
}

TEST_CASE("a statement that is in the way on made-up rows is left out, but not of the proof") {
  const std::string program = mysql_program();
  if (program.empty()) return;
  Incidents incidents(program);
  // The made-up rows match the sweep, as the real ones did not.
  const std::string inputs = incidents.cause(R"(CREATE TABLE t (id INT PRIMARY KEY, n INT);
      CREATE TABLE old (id INT PRIMARY KEY, day DATE NOT NULL, KEY (day));)",
                                             R"(
      INSERT INTO t VALUES (1, 0), (2, 0);
      message A; DELETE FROM old WHERE day < '2020-01-01'; UPDATE t SET n = 1 WHERE id = 1;
        UPDATE t SET n = 1 WHERE id = 2; COMMIT;
      message B; UPDATE t SET n = 2 WHERE id = 2; DELETE FROM old WHERE day < '2020-01-01';
        UPDATE t SET n = 2 WHERE id = 1; COMMIT;
      schedule A B A B A B;)");
  const std::string proof = squeezed(incidents.verify(inputs, "lock_in_order"));
  CHECK_SAYS(proof, "The deadlock was reproduced");
  CHECK_SAYS(proof, "left out of the replay");
  CHECK_SAYS(proof, "[lock_in_order]");
  CHECK_SAYS(proof, "DELETE FROM `old`");
  CHECK_OMITS(incidents.verify(inputs, "sort_keys"), "[sort_keys]");
}

TEST_CASE("the server is the one nearest to the report's, and its data directory is kept") {
  const std::string program = mysql_program();
  if (program.empty()) return;
  const std::string cache = scratch("cache");
  std::filesystem::create_directories(cache + "/unknot/mysql-8.4/bin");
  std::filesystem::create_symlink(program, cache + "/unknot/mysql-8.4/bin/mysqld");
  const std::string command = fmt::format(
      "XDG_CACHE_HOME={} unknot verify tests/data/replay/unique-key-order --format json "
      "--remedy sort_keys",
      cache);
  const json proof = json::parse(output_of(command));
  CHECK_SAYS(proof["server"].dump(), "MySQL 8.4");
  CHECK(proof["verifications"][0]["isolation"] == "REPEATABLE READ");
  CHECK(files_under(cache + "/unknot", "ibdata1").size() == 1);
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("reproduce");

TEST_CASE("the logged statements are the ones that run") {
  for (const char* name : {"generated-id", "binary-key", "for-share"}) {
    INFO(name);
    const std::string messages = replayed(concat({"tests/data/replay/", name}));
    CHECK_SAYS(messages, "balance - 40");
    CHECK_SAYS(messages, "balance - 15");
  }
}

TEST_CASE("a wait inside a trigger is reproduced, also where the trigger's key is in the old row") {
  CHECK_SAYS(replayed("tests/data/replay/trigger"), "INSERT INTO sale");
  const std::string folder = scratch("old-row");
  output_of(fmt::format(
      R"(cp -r tests/data/replay/trigger {0} && cd {0} &&
         sed -i 's/AFTER INSERT/AFTER UPDATE/; s/NEW\.buyer_id/OLD.buyer_id/' schema.sql error.log &&
         sed -i -E 's/INSERT INTO sale[^|]*/UPDATE sale SET amount = 7 WHERE id = 5/g' app.log)",
      folder));
  CHECK_SAYS(replayed(folder), "UPDATE sale SET amount = 7");
}

TEST_CASE("a long list is replayed with the items that somebody waits for") {
  const std::string schema =
      write_scratch("msg.sql",
                    "CREATE TABLE msg (id BIGINT AUTO_INCREMENT PRIMARY KEY, batch_name "
                    "VARCHAR(19), success_count INT, UNIQUE KEY ix_batch_name (batch_name));");
  for (const char* shape : {"list", "upsert"}) {
    const Result result = shell(
        fmt::format("unknot_generate {} 300 {} > {}; unknot verify {} {} {} --remedy retry {}",
                    shape, scratch("error.log"), scratch("app.log"), scratch("error.log"),
                    scratch("app.log"), schema, flags_for(mariadb())));
    CHECK_SAYS(result.out, "The deadlock was reproduced");
    CHECK_SAYS(result.out, "long lists that nobody waits for");
  }
}

TEST_CASE("a foreign key's error fails its transaction, and not the run") {
  const Result result = shell(
      "unknot verify tests/data/replay/parent-deleted --remedy retry "
      "--format json " +
      flags_for(mariadb()));
  CHECK(json::parse(result.out)["verifications"][0]["original"]["deadlocks"] > 0);
}

TEST_CASE("single statements cross at a gate, after a remedy too") {
  const std::string path = "tests/data/stored/version-2.scenario";
  const std::string flags = " --remedy retry " + flags_for(mariadb());
  const json verification = verification_of(path + flags, 1);
  CHECK(verification["reproduction"][0]["actor"] == "gate");
  CHECK(verdict_of(verification, "retry").starts_with("deadlocks"));
  const std::string open = write_scratch(
      "open.scenario",
      output_of("sed '/^gate/d; /^schedule/d; s/^expect deadlock/expect safe/' " + path));
  CHECK(verification_of(open + flags)["original"]["deadlocks"] == 0);
}

TEST_CASE("a scenario calls its routines, and goes on after a failed attempt") {
  const json verification = verification_of(
      "tests/data/stored/version-3.scenario --remedy lock_in_order " + flags_for(mariadb()));
  CHECK(verification["original"]["deadlocks"] > 0);
  CHECK(verification["recommended"] == "lock_in_order");
}

TEST_CASE("every history that gives the report is kept") {
  const json verification = verification_of(
      "tests/data/servers/two_tables/mariadb-10.11.log --schema "
      "tests/data/servers/two_tables/schema.sql --remedy retry " +
          flags_for(mariadb()),
      1);
  REQUIRE_FALSE(verification["other_histories"].empty());
  CHECK(verification["other_histories"][0]["assumptions"] != verification["assumptions"]);
}

TEST_CASE("MariaDB in MySQL's place is said to leave a doubt, with the command that ends it") {
  const json verification = verification_of(
      "tests/data/replay/unique-key-order --remedy retry " + flags_for(mariadb()), 1);
  CHECK_SAYS(verification["assumptions"].dump(), "from MySQL 8 but this ran on MariaDB");
  CHECK_SAYS(verification["assumptions"].dump(), "mysql-server=8.4");
}

TEST_CASE("without Redis the other remedies are tried") {
  const json verification = json::parse(output_of(fmt::format(
      "PATH=$(dirname $UNKNOT) unknot verify tests/data/replay/unique-key-order --format json "
      "--remedy sort_keys,redis_lock --socket {} --user root",
      mariadb().socket())))["verifications"][0];
  CHECK(verdict_of(verification, "sort_keys").starts_with("free"));
  CHECK(verdict_of(verification, "redis_lock") == "no fit");
  CHECK_SAYS(verification["remedies"].dump(), "redis-server");
}

TEST_CASE("the deadlocks of a replay are not counted as the application's") {
  replayed("tests/data/replay/unique-key-order");
  const json analysis = json::parse(
      output_of("unknot analyze --format json tests/data/replay/unique-key-order/error.log " +
                mariadb().log_path()));
  CHECK(analysis["deadlocks"].size() == 1);
  CHECK_SAYS(analysis["warnings"].dump(), "own_replays");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
