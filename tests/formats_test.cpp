// The gate, the formats and --redact, through the real binary.

#include <fmt/core.h>

#include <filesystem>

#include "reports/formats.hpp"
#include "reports/text/grid.hpp"
#include "reports/text/width.hpp"
#include "support/json.hpp"

namespace unknot::test {
namespace {

const std::string sample = "unknot analyze samples/sms-callback";

TEST_SUITE_BEGIN("formats");

TEST_CASE("--fail-on and --baseline") {
  const std::string other = " tests/data/servers/two_tables/mysql-8.4.log";
  const std::string baseline =
      " --baseline " + write_scratch("known.json", output_of(sample + " --format json"));
  output_of(sample + " --fail-on any" + baseline, 1);
  output_of("unknot analyze tests/data/forms/status_no_deadlock_mysql-8.4.log --fail-on any");
  CHECK_SAYS(output_of(sample + " --fail-on new" + baseline), "in the baseline");
  const std::string failed = output_of(sample + other + " --fail-on new" + baseline, 1);
  CHECK_SAYS(failed, "; new");
  CHECK_SAYS(failed, " (new): 1 deadlock, in group 2");
  CHECK(failed.find("Group 2") < failed.find("Group 1"));
  output_of("unknot analyze tests/data/incidents/sms-two-instances --fail-on new" + baseline);
  SUBCASE("a victim counts without its report") {
    output_of(sample + "/app.log --fail-on any", 1);
    output_of(sample + "/app.log --fail-on new" + baseline);
    output_of("unknot analyze tests/data/incidents/coupon-http/app.log --fail-on new" + baseline,
              1);
  }
  SUBCASE("a released report is a baseline, also as PowerShell saves it") {
    const json stored = json::parse(read("tests/data/stored/version-1-analysis.json"));
    const std::string known = scratch("utf16.json");
    output_of("iconv -t utf16 tests/data/stored/version-1-analysis.json > " + known);
    const json report = json::parse(output_of(sample + " --format json --baseline " + known));
    REQUIRE(stored["groups"][0]["fingerprint"] == report["groups"][0]["fingerprint"]);
    CHECK(report["groups"][0]["in_baseline"] == true);
  }
  SUBCASE("what cannot be judged does not pass") {
    check_refused(sample + " --fail-on new", "needs --baseline");
    check_refused(sample + " --baseline " + write_scratch("cut.json", "{\n\"groups\": [\n"),
                  "cut.json:3: it is cut short");
    check_refused(sample + " --baseline " +
                      write_scratch("next.json", R"({"schema_version": 2, "groups": []})"),
                  "a newer unknot");
    output_of("head -n 12" + other + " | unknot analyze --fail-on any", 2);
  }
}

TEST_CASE("--allow-empty accepts an empty log, and nothing else") {
  const std::string empty =
      "unknot analyze --fail-on any --allow-empty " + write_scratch("empty.log", "");
  CHECK(output_of(empty) == "Nothing was written to the input.\n");
  output_of(empty + " samples/sms-callback", 1);
  check_refused(empty + " LICENSE", "LICENSE");
  check_refused(empty + " absent.log", "absent.log");
}

TEST_CASE("real output fits the schemas") {
  const json all =
      json::parse(output_of("unknot analyze tests/data/servers/*/*.log tests/data/forms/*.log "
                            "--schema tests/data/servers/key_types/schema.sql --format json"));
  std::vector<json> reports(1, all);
  for (const char* input :
       {"sms-callback", "sms-two-instances", "coupon-http", "orders-kafka/app.log"})
    reports.push_back(json::parse(
        output_of(std::string("unknot analyze --format json tests/data/incidents/") + input)));
  reports.push_back(
      json::parse(output_of("unknot analyze --format json --allow-empty </dev/null")));
  check_schema(reports, "analyze");
  const std::vector<json> lines = lines_of(output_of(sample + " --format ndjson"));
  CHECK(lines.size() == 8);
  check_schema(lines, "analyze", "deadlock");
  check_schema(lines_of(output_of("unknot lint tests/data/latent --format ndjson", 1)), "lint",
               "finding");
  check_schema({json::parse(output_of("unknot explain retry --format json"))}, "explain");
}

TEST_CASE("no format lets a log's control characters through") {
  const std::string logs = awkward_logs();
  for (const reports::Format& format : reports::formats()) {
    std::string report =
        output_of(fmt::format("unknot analyze {} -v --format {}", logs, format.name));
    if (format.lint != nullptr)
      report += output_of(fmt::format("unknot lint {} -v --format {}", logs, format.name), 1);
    if (format.plan != nullptr)
      report +=
          shell(fmt::format("unknot plan {} -v --no-verify --format {}", logs, format.name)).out;
    std::erase_if(report, [](char c) { return c == '\n' || c == '\t'; });
    CHECK_MESSAGE(is_readable(report), std::string(format.name));
    CHECK_FALSE(contains(report, "\xc2\x9b"));
  }
}

TEST_CASE("junit") {
  const std::string report = output_of("unknot analyze --format junit " + awkward_logs());
  CHECK(
      xpath(report, "count(//testcase/failure[@type='opposite_order']) = //testsuite/@failures") ==
      "true");
  CHECK_SAYS(xpath(report, "string(//failure)"), "`<script>\"x` rows");
  const std::string known =
      output_of(sample + " --format junit --baseline tests/data/stored/version-1-analysis.json");
  CHECK(xpath(known, "concat(count(//skipped), ' ', count(//failure))") == "1 0");
  const std::string notes =
      output_of("unknot lint tests/data/latent/risky-two-tables.log --format junit", 1);
  CHECK(xpath(notes, "concat(count(//testcase), ' ', count(//failure))") == "3 1");
  CHECK(xpath(output_of("head -n 12 tests/data/servers/two_tables/mysql-8.4.log | unknot analyze "
                        "--format junit"),
              "count(//error)") == "1");
}

TEST_CASE("sarif") {
  const json report = json::parse(output_of("unknot analyze --format sarif " + awkward_logs()));
  const json& run = report["runs"].at(0);
  const json& result = run["results"].at(0);
  CHECK(report["version"] == "2.1.0");
  CHECK(result["ruleId"] == run["tool"]["driver"]["rules"].at(0)["id"]);
  const json& place = result["locations"].at(0)["physicalLocation"];
  CHECK_SAYS(place["artifactLocation"]["uri"].get<std::string>(), "/awkward%20%3Cb%3E/innodb.log");
  CHECK(place["region"]["startLine"] > 0);
  const json lint = json::parse(
      output_of("unknot lint tests/data/latent/risky-two-tables.log --format sarif", 1));
  CHECK(lint["runs"][0]["results"][0]["relatedLocations"].size() == 3);
  CHECK(lint["runs"][0]["results"][1]["level"] == "note");
}

TEST_CASE("markdown") {
  const std::string report =
      output_of("unknot analyze --format markdown --until '2026-12-25 11:48:53' " + awkward_logs());
  CHECK_SAYS(report, "```mermaid\nflowchart LR");
  CHECK_SAYS(report, "T2 -.->|\"waits for B (inferred)\"| T1");
  CHECK_SAYS(report, "T2 (victim)");
  const std::string page =
      output_of("cmark-gfm --unsafe -e table -e autolink " + write_scratch("report.md", report));
  for (const char* tag : {"<img", "<script", "<a ", "<b>"}) CHECK_OMITS(page, tag);
  CHECK_SAYS(page, "&lt;img src=x onerror=alert(1)&gt;");
}

TEST_CASE("dot") {
  const std::string picture =
      output_of("unknot analyze --format dot --until '2026-12-25 11:48:53' " + awkward_logs() +
                " | dot -Tsvg");
  CHECK(xpath(picture, "concat(count(//*[@class='node']), ' ', count(//*[@class='edge']))") ==
        "2 2");
  CHECK_SAYS(xpath(picture, "string(/)"), "<img src=x onerror=alert(1)>\"]-->\\...");
  CHECK_SAYS(picture, "(inferred)");
}

TEST_CASE("tsv") {
  CHECK(output_of(
            "unknot analyze --format tsv - < tests/data/servers/batch_counter_loop/mysql-8.4.log | "
            "head -n 2 | cut -f 1-3,5-15") ==
        "server\tts\tthread\ttxn_time\tuser\thostname\tip\tdb\ttbl\tidx\tlock_type\tlock_"
        "mode\twait_hold\tvictim\n"
        "stdin\t2026-12-25T11:55:16\t463\t0\troot\tlocalhost\t127.0.0.1\tums_sms\tmsg\tix_batch_"
        "name\tRECORD\tX\tw\t1\n");
  const std::string report = output_of("unknot analyze --format tsv " + awkward_logs());
  for (const std::string_view row : split(trim(report), '\n')) CHECK(split(row, '\t').size() == 16);
  CHECK_SAYS(report, "'=cmd|calc");
}

TEST_CASE("--redact leaves no value, dump, user or host, and the story can still be followed") {
  const auto check_clean = [](const std::string& command) {
    const Result result = shell(command + " --redact -v");
    REQUIRE_MESSAGE(result.status <= 1, command, result.err);
    for (const char* secret : {"21364", "3231333634", "9da611", "user_sms", "localhost",
                               "127.0.0.1", "0A1002F0", "north"})
      CHECK_MESSAGE(!contains(result.out + result.err, secret), command, " shows ",
                    std::string(secret));
    CHECK_SAYS(result.out, "msg");
  };
  for (const reports::Format& format : reports::formats()) {
    const std::string rest = fmt::format(" samples/sms-callback --format {}", format.name);
    check_clean("unknot analyze" + rest);
    if (format.shows_victims)
      check_clean(fmt::format("{}/app.log --format {}", sample, format.name));
    if (format.lint != nullptr) check_clean("unknot lint" + rest);
    if (format.live)
      check_clean(
          fmt::format("cat samples/sms-callback/*.log | unknot watch --format {}", format.name));
  }
  const json deadlock = lines_of(output_of(sample + " --redact --format ndjson")).at(0);
  const json& first = deadlock["transactions"][0];
  const std::string key = first["waits_for"]["key"]["batch_name"];
  CHECK_SAYS(first["statement"].get<std::string>(), "batch_name = '" + key + "'");
  CHECK(deadlock["transactions"][1]["holds"][3]["key"]["batch_name"] == key);
  CHECK(deadlock["transactions"][1]["waits_for"]["key"]["batch_name"] != key);
  CHECK(deadlock["fingerprint"] ==
        lines_of(output_of(sample + " --format ndjson")).at(0)["fingerprint"]);
  CHECK_OMITS(shell("echo 'ran UPDATE t SET pin = 4711 ' | unknot analyze --redact").err, "4711");
}

TEST_CASE("the text report fits the terminal, with Chinese text too") {
  std::string report = read("samples/sms-callback/innodb.log");
  report = replace_all(report, "batch_name = '2136414128938418176'",
                       "batch_name = '上海市浦东新区世纪大道一百号环球金融中心七十九层东侧会议室'");
  const std::string file = write_scratch("zh/innodb.log", report);
  for (const std::size_t width : {40U, 60U, 80U}) {
    const std::string text =
        output_of(fmt::format("cd {}; COLUMNS={} unknot analyze --all innodb.log", scratch("zh"),
                              width)) +
        output_of(fmt::format("COLUMNS={} {} -v", width, sample));
    for (const std::string_view line : split(text, '\n'))
      CHECK_MESSAGE(reports::display_width(line) <= width, std::string(line));
    CHECK_SAYS(text, "上海市");
  }
  const std::string on_terminal =
      output_of(fmt::format("TERM=xterm script -qec 'stty cols 50; NO_COLOR=1 unknot analyze {} "
                            "2>/dev/null' /dev/null </dev/null | head -n 30",
                            file));
  for (const std::string_view line : split(replace_all(on_terminal, "\r", ""), '\n'))
    CHECK(reports::display_width(line) <= 50);
}

TEST_CASE("columns line up with Chinese, Korean, accents and emoji") {
  for (const auto& [text, width] : {std::pair{"上海", 4U},
                                    {"서울", 4U},
                                    {"e\u0301", 1U},
                                    {"🚀", 2U},
                                    {"⭐", 2U},
                                    {"\u1112\u1161\u11ab", 2U},
                                    {"👩\u200d👧", 2U},
                                    {"🇰🇷", 2U}})
    CHECK_MESSAGE(reports::display_width(text) == width, std::string(text));
  CHECK(join(reports::grid_of({{"City", "Rows"}, {"서울 ⭐", "1"}, {"Oslo", "22"}}, 40), "\n") ==
        "City     Rows\n-------  ----\n서울 ⭐  1\nOslo     22");
}

TEST_CASE("-o replaces its file only with a whole report") {
  const std::string path = write_scratch("out/report.json", "old");
  const std::string command = sample + " --format json -o " + path;
  output_of(command + " absent.log", 2);
  CHECK_SAYS(shell("ulimit -f 8; " + command).err, "cannot write the report");
  CHECK(read(path) == "old");
  CHECK(files_under(scratch("out"), "").size() == 1);
  std::filesystem::create_symlink(path, scratch("link.json"));
  output_of(sample + " --format json -o " + scratch("link.json"));
  CHECK(json::parse(read(path))["deadlocks"].size() == 8);
  check_refused(
      fmt::format("cp samples/sms-callback/innodb.log {0}; unknot analyze {0} -o {0}", path),
      "it is an input");
}

TEST_CASE("a closed pipe ends quietly, and a full disk is exit 3") {
  const std::string many = "unknot_generate reports 500 | unknot analyze --format json";
  const Result closed = shell("set -o pipefail; " + many + " | head -c 1");
  CHECK((closed.status == 0 && closed.err.empty()));
  output_of(many + " > /dev/full", 3);
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
