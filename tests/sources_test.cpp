// The server's own logs and the frameworks', as real programs wrote them.

#include <fmt/core.h>

#include "support/json.hpp"

namespace unknot::test {
namespace {

/// `arguments` are named from `folder`, which is under tests/data.
json analyzed(const std::string& folder, const std::string& arguments) {
  return json::parse(output_of(
      fmt::format("cd tests/data/{} && unknot analyze {} --format json", folder, arguments)));
}

/// Null if the timeline names none.
json took_lock(const json& deadlock, const json& number) {
  for (const json& entry : deadlock["timeline"]) {
    if (entry["transaction"] == number && entry["took_blocking_lock"]) return entry["statement"];
  }
  return nullptr;
}

std::string traces_in(const json& report) {
  std::vector<std::string> traces;
  for (const json& deadlock : report["deadlocks"]) {
    for (const json& side : deadlock["transactions"])
      traces.push_back(
          side["trace_id"].is_null() ? "none" : side["trace_id"].get<std::string>().substr(0, 8));
  }
  return join(traces, " ");
}

void check_sides(const json& deadlock, const json& expected) {
  for (std::size_t i = 0; i < expected["transactions"].size(); ++i) {
    for (const auto& [key, value] : expected["transactions"][i].items()) {
      const json found =
          key == "took_lock" ? took_lock(deadlock, i + 1) : deadlock["transactions"][i][key];
      if (key == "took_lock" && found.is_string()) {
        CHECK(squeezed(found.get<std::string>()).starts_with(squeezed(value.get<std::string>())));
      } else {
        CHECK(found == value);
      }
    }
  }
}

TEST_SUITE_BEGIN("sources");

TEST_CASE("each log of a capture gives its threads, traces and lock-taking statements") {
  std::vector<json> reports;
  for (const std::string& path : files_under("tests/data/captures", ".expected.json")) {
    CAPTURE(path);
    const json expected = json::parse(read(path));
    const std::string folder = path.substr(11, path.rfind('/') - 11);
    const json& report =
        reports.emplace_back(analyzed(folder, join(expected["inputs"], " ") + " schema.sql"));
    REQUIRE(report["deadlocks"].size() == expected["deadlocks"].size());
    for (std::size_t i = 0; i < report["deadlocks"].size(); ++i)
      check_sides(report["deadlocks"][i], expected["deadlocks"][i]);
    CHECK(report["unreported_victims"].empty());
  }
  CHECK(reports.size() >= 12);
  check_schema(reports, "analyze");
}

TEST_CASE(
    "a slow log names the statement that took each lock of the workloads, and never another") {
  std::size_t unnamed = 0;
  for (const std::string& path : files_under("tests/data/workloads", "/truth.json")) {
    CAPTURE(path);
    const json deadlock = analyzed(path.substr(11, path.rfind('/') - 11),
                                   "report.log slow.txt schema.sql")["deadlocks"]
                              .at(0);
    const json truth = json::parse(read(path));
    for (const json& side : truth["transactions"]) {
      const json named = took_lock(deadlock, side["number"]);
      unnamed += named.is_null() && !side["took_lock"].is_null() ? 1 : 0;
      CHECK((named.is_null() || named == side["took_lock"]));
    }
  }
  CHECK(unnamed <= 1);
}

TEST_CASE("a row that is put back under a generated id was locked by its INSERT") {
  const json deadlock = analyzed("reinserted", "report.log slow.txt schema.sql")["deadlocks"].at(0);
  CHECK_SAYS(took_lock(deadlock, 2).dump(), "values (182,135,2)");
}

TEST_CASE("a binlog and a history show the survivor's statements") {
  for (const char* inputs : {"binlog.txt", "history.tsv threads.tsv"}) {
    const json report = analyzed("captures/rails-counter-cache-mysql84",
                                 fmt::format("error.log schema.sql {}", inputs));
    for (const json& deadlock : report["deadlocks"])
      CHECK_SAYS(took_lock(deadlock, 1).dump(), "INSERT INTO `comments`");
  }
}

TEST_CASE("a binlog with rows alone gives the changed row, unless its second has look-alikes") {
  const std::string folder = "captures/sysbench-mariadb-plain-binlog";
  const json first =
      analyzed(folder, "error.log schema.sql <(sed /^COMMIT/q binlog.txt)")["deadlocks"].at(0);
  CHECK_SAYS(took_lock(first, 1).dump(), "WHERE id = 10");
  CHECK(took_lock(first, 2).is_null());
  CHECK(took_lock(analyzed(folder, "error.log schema.sql binlog.txt")["deadlocks"].at(0), 1)
            .is_null());
}

TEST_CASE(
    "a thread's statement at another time, or a lone row that nothing confirms, is no match") {
  const auto timeline_with = [](const std::string& folder, const std::string& arguments) {
    return analyzed(folder, arguments + " schema.sql")["deadlocks"].at(0)["timeline"];
  };
  CHECK_FALSE(timeline_with("workloads/shop-01", "report.log slow.txt").empty());
  CHECK(timeline_with("workloads/shop-01", "<(sed s/19:37:01/19:44:09/ report.log) slow.txt")
            .empty());
  CHECK(timeline_with("captures/sysbench-mariadb-plain-binlog",
                      "<(sed -E 's/undo log entries [0-9]+/undo log entries 40/' error.log) <(sed "
                      "/^COMMIT/q binlog.txt)")
            .empty());
}

TEST_CASE("a statement that is in several logs appears once, with what each knows") {
  const std::string folder = "captures/rails-counter-cache-mysql84";
  const json all = analyzed(
      folder,
      "error.log schema.sql slow.log general.log binlog.txt history.tsv threads.tsv app.log");
  CHECK(traces_in(all) == traces_in(analyzed(folder, "error.log schema.sql app.log")));
  CHECK(all["deadlocks"][0]["timeline"] ==
        analyzed(folder, "error.log schema.sql slow.log")["deadlocks"][0]["timeline"]);
  CHECK(all["unreported_victims"].empty());
  const json victims =
      analyzed("captures/sequelize-job-queue-mysql84", "slow.log app.log")["unreported_victims"];
  REQUIRE(victims.size() == 1);
  CHECK(victims[0]["count"] == 4);
}

TEST_CASE("each server's reports are matched in the logs of its own folder") {
  const std::string folder = "captures/rails-counter-cache-mysql84";
  const std::string servers = scratch("servers");
  output_of(fmt::format(
      "mkdir -p {0}/db1 {0}/db2 && cd tests/data/{1} && cp error.log general.log {0}/db1 && cp "
      "general.log {0}/db2 && sed -E 's/(TRANSACTION |trx id )([0-9])/\\19\\2/' error.log > "
      "{0}/db2/error.log",
      servers, folder));
  const json deadlocks = analyzed(folder, servers + " schema.sql")["deadlocks"];
  REQUIRE(deadlocks.size() == 2 * analyzed(folder, "error.log")["deadlocks"].size());
  const auto server_of = [](const json& item) {
    return item["source"].get<std::string>().find("/db1/") == std::string::npos ? 2 : 1;
  };
  for (const json& deadlock : deadlocks) {
    CHECK_FALSE(deadlock["timeline"].empty());
    for (const json& entry : deadlock["timeline"]) CHECK(server_of(entry) == server_of(deadlock));
  }
}

TEST_CASE("a pasted slow log, and a history that has been through a spreadsheet, read the same") {
  const auto statements_with = [](const std::string& logs) {
    std::string statements;
    const json report =
        analyzed("captures/rails-counter-cache-mysql84", "error.log schema.sql " + logs);
    for (const json& deadlock : report["deadlocks"]) {
      for (const json& entry : deadlock["timeline"]) statements += entry["statement"].dump();
    }
    return statements;
  };
  CHECK(statements_with("<(sed 's/$/  /' slow.log)") == statements_with("slow.log"));
  const std::string clean = statements_with("history.tsv threads.tsv");
  REQUIRE_FALSE(clean.empty());
  for (const std::string_view change :
       {R"(s/[^\t]*;[^\t]*/"&"/g; s/\t/;/g)", R"(s/^|$/"/g; s/\t/"\t"/g)", R"(3s/^/ \n/)",
        R"(s/^[0-9]+/&.0/)", R"(:again; s/(\t[0-9]+)([0-9]{3}[\t,])/\1,\2/; t again)"})
    CHECK_MESSAGE(statements_with(fmt::format("<(sed -E {} history.tsv) threads.tsv",
                                              shell_word(change))) == clean,
                  change);
}

TEST_CASE("logs of statements alone are never a clean bill") {
  const std::string slow = "tests/data/captures/rails-counter-cache-mysql84/slow.log";
  CHECK_SAYS(output_of("unknot analyze " + slow), "Inconclusive");
  output_of("unknot analyze --fail-on any " + slow, 2);
}

TEST_CASE("lint and verify take a server's log, and an ORM's") {
  const std::string in_folder = "cd tests/data/captures/rails-counter-cache-mysql84 && unknot ";
  for (const char* log : {"slow.log", "general.log", "binlog.txt", "app.log"})
    CHECK_SAYS(output_of(fmt::format("{} lint {} schema.sql", in_folder, log), 1), "lock_upgrade");
  CHECK_SAYS(
      output_of(in_folder + "verify error.log slow.log schema.sql --remedy pessimistic_lock"),
      "reproduced[lock_upgrade]");
}

TEST_CASE("pt-deadlock-logger's rows are deadlocks, and give way to whole reports") {
  const std::string folder = "captures/pt-deadlock-logger-mysql84";
  for (const char* file : {"pt-stdout.tsv", "pt-table.tsv", "pt-table.txt", "pt-dump.sql"}) {
    const json report = analyzed(folder, file);
    REQUIRE(report["deadlocks"].size() == 3);
    CHECK(report["deadlocks"][0]["pattern"] == "unknown");
    CHECK(report["deadlocks"][0]["transactions"][1]["thread_id"] == 397);
    CHECK(report["deadlocks"][0]["transactions"][1]["waits_for"]["kind"].is_null());
    check_schema({report}, "analyze");
  }
  CHECK(analyzed(folder, "pt-table.tsv pt-stdout.tsv error.log")["deadlocks"] ==
        analyzed(folder, "error.log")["deadlocks"]);
}

TEST_CASE("SQLAlchemy, Django and Laravel, as they logged one deadlock each") {
  for (const std::string name : {"sqlalchemy", "django", "laravel"}) {
    CAPTURE(name);
    const json report = analyzed("orms", fmt::format("{0}.err {0}.log", name));
    CHECK(report["unreported_victims"].empty());
    for (const int number : {1, 2}) CHECK(took_lock(report["deadlocks"].at(0), number).is_string());
  }
  CHECK(traces_in(analyzed("orms", "laravel.err laravel.log")) == "c4ca4238 c81e728d");
}

TEST_CASE("an ORM's victims keep the fingerprints of the first release") {
  for (const std::string& path : files_under("tests/data/stored/victims", ".json")) {
    const json stored = json::parse(read(path));
    const std::string source = stored["unreported_victims"].at(0)["victims"].at(0)["source"];
    const json now = analyzed("../..", source.substr(0, source.rfind(':')));
    REQUIRE_FALSE(now["unreported_victims"].empty());
    for (const json& group : now["unreported_victims"])
      CHECK(group["fingerprint"] == stored["unreported_victims"][0]["fingerprint"]);
  }
}

TEST_CASE("Java's batches, spellings and keys are tied to the report") {
  for (const std::string& path : files_under("tests/data/java", "/app.log")) {
    CAPTURE(path);
    const std::string traces =
        traces_in(analyzed(path.substr(11, path.rfind('/') - 11),
                           contains(path, "gbk") ? ". --encoding app.log=GBK" : "."));
    const bool reversed = contains(path, "prefix-index") || contains(path, "uuid");
    CHECK(traces == (reversed ? "c04be815 7f3a91c2" : "7f3a91c2 c04be815"));
  }
  CHECK(
      analyzed("java/uuid", ".")["deadlocks"][0]["transactions"][0]["waits_for"]["key"]["token"] ==
      "3f2a9c10-b7e4-1d51-a0c3-d2e1f0998877");
  CHECK(traces_in(analyzed("java/rewritten-insert",
                           "error.log <(sed 's/(21, /(29, /; s/(13, /(19, /' app.log)")) ==
        "none none");
  check_refused("unknot analyze samples/sms-callback --encoding other.log=GBK",
                "other.log is not among the inputs");
}

TEST_CASE("a trace in a statement's comment needs no log") {
  const auto trace_with = [](const std::string& comment) {
    const Analysed analysis = analyze_texts(
        {replace_all(server_report("two_tables"), "\nUPDATE ", "\n" + comment + " UPDATE ")});
    const Link* link = analysis.deadlocks.at(0).link(1);
    return link == nullptr ? "none" : link->transaction.trace.text();
  };
  CHECK(
      trace_with(
          "/*route='x',traceparent='00-5bd66ef5095369c7b0d1f8f4bd33716a-c532cb4098ac3dd2-01'*/") ==
      "5bd66ef5095369c7b0d1f8f4bd33716a");
  CHECK(trace_with("/*application:Shop,request_id:81f2-77,line:/app/a.rb:1*/") == "81f2-77");
  CHECK(trace_with("/*application:Shop*/") == "none");
}

TEST_CASE("what to capture next is the cheapest source, with its switches") {
  const auto wanted = [](const std::vector<std::string>& texts) {
    return join(analyze_texts(texts).deadlocks.at(0).story.to_capture, "; ");
  };
  CHECK_SAYS(wanted({server_report("two_tables")}), "'events_statements_history_long'");
  CHECK_SAYS(wanted({server_report("two_tables", "mariadb-10.11")}), "slow_query_log = OFF");
  const std::string folder = "tests/data/captures/rails-counter-cache-mysql84/";
  CHECK_OMITS(wanted({read(folder + "error.log"), read(folder + "slow.log")}), "the SQL log");
  CHECK_SAYS(wanted({read(folder + "error.log"), read(folder + "binlog.txt")}),
             "slow_query_log = ON");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
