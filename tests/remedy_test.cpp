#include "model/errors.hpp"
#include "remedy/building/builder.hpp"
#include "remedy/catalogue.hpp"
#include "remedy/editor.hpp"
#include "remedy/scenario_file.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("remedy");

constexpr const char* head =
    "unknot-scenario 1; CREATE TABLE t (k INT PRIMARY KEY, n INT, s CHAR(1));\n";

/// The steps of a message after a remedy, or why the remedy does not fit.
std::string after(std::string_view id, const std::string& steps, const std::string& ddl = "") {
  const std::string message = steps + " COMMIT;";
  try {
    const remedy::Subject subject(remedy::read_scenario(
        head + (ddl + "message A; " + message) + " message B; " + message, "test"));
    const std::string text = remedy::write_scenario(
        remedy::edited_scenario(subject, remedy::find_remedy(id)->apply(subject).edits));
    const std::size_t start = text.find("message A;") + 10;
    return squeezed(text.substr(start, text.find("message B") - start));
  } catch (const remedy::DoesNotFit& reason) {
    return reason.what();
  }
}

TEST_CASE("a key that a message names twice stays in one batch, with the marker last") {
  const std::string steps =
      "UPDATE t SET n=n+1 WHERE k=2; UPDATE t SET n=n+1 WHERE k=1; UPDATE t SET n=n+5 WHERE k=2;";
  CHECK(after("per_batch_ledger", steps) ==
        "UPDATE t SET n=n+1 WHERE k=2; UPDATE t SET n=n+5 WHERE k=2; INSERT INTO t_done VALUES "
        "(@message_id, '2'); COMMIT; "
        "UPDATE t SET n=n+1 WHERE k=1; INSERT INTO t_done VALUES (@message_id, '1'); COMMIT;");
  CHECK_SAYS(after("per_batch_redis", steps),
             "WHERE k=2; COMMIT; set_marker 'done:{message}:2'; skip_if_set 'done:{message}:1';");
}

TEST_CASE("what must commit whole is not cut up") {
  CHECK_SAYS(
      after("per_batch_ledger", "UPDATE t SET n=n-1 WHERE k=2; UPDATE t SET n=n+1 WHERE k=1;"),
      "moves an amount");
  CHECK_SAYS(
      after("per_batch_redis", "SELECT n INTO @n FROM t WHERE k=2; UPDATE t SET n=@n WHERE k=1;"),
      "read for one key is written to another");
}

TEST_CASE("a unique key is not advised for what several rows share") {
  const std::string check = "SELECT k FROM t WHERE n = 1;";
  const std::string insert = "INSERT INTO t (k, n, s) VALUES (1, 1, 'a');";
  CHECK_SAYS(after("unique_key", check + insert), "COMMIT;");
  CHECK_SAYS(after("unique_key", check + "DELETE FROM t WHERE n = 1;" + insert), "several rows");
  CHECK_SAYS(after("unique_key", replace_all(check + insert, " t ", " u "),
                   "CREATE TABLE u (k INT PRIMARY KEY, n INT, s CHAR(1), UNIQUE KEY (n, s));"),
             "several rows");
}

TEST_CASE("keys sort as numbers, and never across a read that may feed a write") {
  CHECK(after("sort_keys", "UPDATE t SET n=1 WHERE k=10; DELETE FROM t WHERE k=9;") ==
        "DELETE FROM t WHERE k=9; UPDATE t SET n=1 WHERE k=10; COMMIT;");
  CHECK_SAYS(
      after("sort_keys",
            "UPDATE t SET n=1 WHERE k=10; SELECT SUM(n) FROM t; UPDATE t SET n=2 WHERE k=9;"),
      "a read that may feed a write");
  CHECK_SAYS(after("sort_keys",
                   "SELECT n INTO @a FROM t WHERE k=2; UPDATE t SET n=0 WHERE k=2; SELECT n INTO "
                   "@b FROM t WHERE k=1; UPDATE t SET n=@a WHERE k=1;"),
             "a read that may feed a write");
  CHECK(after("sort_keys",
              "SELECT n INTO @a FROM t WHERE k=2; UPDATE t SET n=@a WHERE k=2; SELECT n INTO @b "
              "FROM t WHERE k=1; UPDATE t SET n=@b WHERE k=1;")
            .starts_with("SELECT n INTO @b"));
}

TEST_CASE("a read-modify-write becomes one guarded statement") {
  const std::string steps =
      "SELECT n INTO @n FROM t WHERE k=1; require @n >= 2; UPDATE t SET n = @n - 2 WHERE k=1;";
  CHECK(after("atomic_update", steps) ==
        "UPDATE t SET n = n - 2 WHERE k=1 AND n >= 2; require ROW_COUNT() > 0; COMMIT;");
  CHECK(after("redis_atomic", steps) ==
        "take_stock 'left:t:k=1' 2; UPDATE t SET n = n - 2 WHERE k=1; COMMIT;");
  CHECK_SAYS(after("pessimistic_lock", steps), "SELECT n INTO @n FROM t WHERE k=1 FOR UPDATE;");
  CHECK_SAYS(after("optimistic_lock", steps),
             "version = version + 1 WHERE k=1 AND version = @version_3; retry_unless");
  CHECK_SAYS(after("last_write_wins", steps), "depends on the old one");
}

TEST_CASE("a table that has no row locks can have a version too") {
  CHECK_SAYS(after("optimistic_lock", "UPDATE m SET n = 2 WHERE k=1;",
                   "CREATE TABLE m (k INT PRIMARY KEY, n INT) ENGINE=MyISAM;"),
             "SELECT version INTO @version_1 FROM m WHERE k = 1; UPDATE m SET n = 2, version = "
             "version + 1 WHERE k=1 AND version = @version_1;");
}

TEST_CASE("a scenario is built from the user's own statements, cut down to those that matter") {
  const Analysed analysis = analyze_texts(
      {read("samples/sms-callback/innodb.log"), read("samples/sms-callback/app.log")});
  const remedy::Candidates candidates = remedy::build_scenarios(analysis.deadlocks.at(0), {});
  const std::string text = remedy::write_scenario(candidates.all.at(0).build());
  CHECK_SAYS(text,
             "message T2 '0A1002F006BD2D42A3702D084EE20109'; UPDATE msg SET "
             "success_count=success_count+1 WHERE (batch_name = '2136414128938418176'); "
             "UPDATE msg SET success_count=success_count+1 WHERE (batch_name = "
             "'2136414082134183936'); COMMIT;");
  CHECK_SAYS(text, "schedule T1 T2 T1 T2;");
  CHECK_SAYS(text, "KEY `ix_batch_name` (`batch_name`)");
  CHECK_OMITS(text, "sms_provider");
}

TEST_CASE("every stored scenario opens whole, and every remedy's result survives being written") {
  std::vector<std::string> paths = files_under("samples/races", ".scenario");
  for (const std::string& stored : files_under("tests/data/stored", ".scenario")) {
    CHECK(remedy::write_scenario(remedy::read_scenario(read(stored), stored)) == read(stored));
    paths.push_back(stored);
  }
  for (const std::string& path : paths) {
    for (const remedy::Remedy& remedy : remedy::catalogue()) {
      try {
        const remedy::Subject subject(remedy::read_scenario(read(path), path));
        const std::string text =
            remedy::write_scenario(remedy::edited_scenario(subject, remedy.apply(subject).edits));
        CHECK(remedy::write_scenario(remedy::read_scenario(text, path)) == text);
      } catch (const remedy::DoesNotFit& reason) {
        CHECK_FALSE(std::string(reason.what()).empty());
      }
    }
  }
}

TEST_CASE("a mistake in a scenario is reported with its line") {
  const auto error_of = [](const std::string& text) {
    try {
      remedy::read_scenario(text, "my.scenario");
    } catch (const InputError& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  const std::string start = head;
  CHECK_SAYS(error_of("unknot-scenario 4;"), "my.scenario:1: this scenario needs a newer unknot");
  CHECK_SAYS(error_of(start + "message A;\nDROP TABLE t;"),
             "my.scenario:3: 'DROP' is neither a setting nor plain DML");
  CHECK_SAYS(error_of(start + "message A;\nSELECT 1;\nmessage B;"),
             "my.scenario:4: message A has to end with COMMIT");
  CHECK_SAYS(error_of(start + "message A; COMMIT;\nschedule A Z;"),
             "my.scenario:3: there is no message Z");
  CHECK_SAYS(error_of(start + "title 'open;"), "my.scenario:2: this quote is never closed");
  CHECK_SAYS(error_of(start + "message A; COMMIT;"), "two messages");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
