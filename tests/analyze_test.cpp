// `unknot analyze`, through the real binary.

#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("analyze");

using nlohmann::json;

json report_of(const std::string& command) {
  const Result result = shell(command + " --format json");
  REQUIRE_MESSAGE(result.status == 0, command, result.err);
  return json::parse(result.out);
}

json squeeze(const json& value) {
  return value.is_string() ? json(squeezed(value.get<std::string>())) : value;
}

void check_subset(const json& wanted, const json& found, const std::string& path) {
  if (wanted.is_object() && wanted.contains("any_of")) {
    CHECK_MESSAGE(has(wanted["any_of"], found), path);
  } else if (wanted.is_object()) {
    for (const auto& item : wanted.items()) {
      REQUIRE_MESSAGE(found.contains(item.key()), path, ".", item.key());
      check_subset(item.value(), found[item.key()], path + "." + item.key());
    }
  } else if (wanted.is_array()) {
    REQUIRE_MESSAGE(wanted.size() == found.size(), path);
    for (std::size_t i = 0; i < wanted.size(); ++i)
      check_subset(wanted[i], found[i], fmt::format("{}[{}]", path, i));
  } else {
    CHECK_MESSAGE(squeeze(wanted).dump() == squeeze(found).dump(), path);
  }
}

TEST_CASE("every report from a real server is read as expected") {
  for (const std::string& expected : files_under("tests/data", ".expected.json")) {
    if (contains(expected, "/captures/")) continue;  // Those logs hold no report: see sources_test.
    const std::string folder = std::filesystem::path(expected).parent_path();
    const std::string log = replace_all(expected, ".expected.json", ".log");
    check_subset(json::parse(read(expected)),
                 report_of(fmt::format("unknot analyze {} --schema {}/schema.sql", log, folder)),
                 log);
  }
}

TEST_CASE("every incident is tied to its traces, with its files in any order or on a pipe") {
  for (const std::string& expected : files_under("tests/data/incidents", "/expected.json")) {
    const std::string folder = std::filesystem::path(expected).parent_path();
    std::vector<std::string> logs = files_under(folder, ".log");
    for (bool more = true; more; more = std::ranges::next_permutation(logs).found) {
      const std::string files = join(logs, " ");
      check_subset(json::parse(read(expected)), report_of("unknot analyze " + files), files);
      check_subset(
          json::parse(read(expected)),
          report_of(fmt::format("cat {} | unknot analyze --schema {}/schema.sql", files, folder)),
          "cat " + files);
    }
  }
}

TEST_CASE("a stored report's fields are all still there") {
  for (const std::string& stored : files_under("tests/data/stored", "analysis.json")) {
    check_subset(
        json::parse(read(stored)),
        report_of("unknot analyze samples/sms-callback --trace f48c8ac62604b8b48e28d52aa657f42f"),
        stored);
  }
}

TEST_CASE("compressed and re-encoded files give the same bytes as the plain one") {
  const std::string log = "tests/data/servers/key_types/mysql-8.4.log";
  const std::string plain = shell("unknot analyze --format json < " + log).out;
  CHECK_SAYS(plain, "上海浦东");
  for (const std::string filter :
       {"gzip", "zstd", "xz", "bzip2", "sed 's/$/\\r/'", "iconv -f utf8 -t utf16",
        "iconv -f utf8 -t utf16 | gzip", "(printf '\\xef\\xbb\\xbf'; cat)"}) {
    CHECK_MESSAGE(
        shell(fmt::format("cat {} | {} | unknot analyze --format json", log, filter)).out == plain,
        filter);
  }
  CHECK(shell(fmt::format("iconv -f utf8 -t gbk {} | unknot analyze --encoding gbk --format json",
                          log))
            .out == plain);
  CHECK(report_of(fmt::format("iconv -f utf8 -t gbk {} | unknot analyze",
                              log))["deadlocks"][0]["victim"] == 1);
}

TEST_CASE("a folder of rotated files is read whole, and strangers in it are skipped aloud") {
  const std::string folder =
      std::filesystem::path(write_scratch("rotated/notes.txt", "call the DBA")).parent_path();
  const json report =
      report_of(fmt::format("head -n 24 samples/sms-callback/app.log | gzip > {0}/app.log.1.gz\n"
                            "tail -n +25 samples/sms-callback/app.log > {0}/app.log\n"
                            "cp samples/sms-callback/innodb.log {0}\nunknot analyze {0}",
                            folder));
  check_subset(json::parse(read("tests/data/incidents/sms-callback/expected.json")), report,
               folder);
  CHECK(report["warnings"][0]["code"] == "skipped_file");
}

TEST_CASE("a report whose quotes were curled is quoted as it is, and gets the same fixes") {
  const std::string text = server_report("two_tables");
  const auto report_on = [](const std::string& pasted, const std::string& flags = "") {
    return report_of("unknot analyze " + write_scratch("pasted.log", pasted) + flags);
  };
  const std::string curled = replace_all(text, "'cancelled'", "‘cancelled’");
  CHECK_SAYS(report_on(curled)["deadlocks"][0]["transactions"].dump(), "‘cancelled’");
  CHECK(report_on(curled)["groups"][0]["remedies"] == report_on(text)["groups"][0]["remedies"]);
  CHECK_OMITS(report_on(curled, " --redact").dump(), "cancelled");
}

TEST_CASE("a hot key is one row of one database of one server") {
  const std::string text = server_report("two_tables");
  const std::string again = replace_all(text, "thread id ", "thread id 7");
  const auto hottest = [](const std::string& one, const std::string& other) {
    return report_of(
        fmt::format("unknot analyze {} {}", one, other))["groups"][0]["hottest_keys"][0];
  };
  const std::string first = write_scratch("db1/a.log", text);
  CHECK(hottest(first, write_scratch("db1/b.log", again))["count"] == 2);
  const json apart = hottest(first, write_scratch("db2/a.log", again));
  CHECK(apart["count"] == 1);
  CHECK_SAYS(apart["key"].get<std::string>(), "db1/");
}

TEST_CASE("input that cannot be read exits 2, with the file and the cause") {
  const std::string good = " samples/sms-callback/innodb.log";
  check_refused("unknot analyze absent.log" + good, "absent.log: cannot read it: No such file");
  check_refused("unknot analyze " + write_scratch("empty.log", "\n") + good,
                "empty.log: it is empty");
  check_refused("unknot analyze < /dev/null", "stdin: it is empty");
  check_refused(
      "unknot analyze " + write_scratch("denied.log", "ERROR 1227 (42000): Access denied") + good,
      "denied.log: it is not InnoDB status output");
  check_refused("echo '2025-03-04 10:15:02.113 [main] INFO started' | unknot analyze",
                "stdin: it is a log, but with no InnoDB report");
  check_refused("gzip <" + good + " | head -c 900 | unknot analyze",
                "stdin: the compressed data is cut short");
  check_refused("iconv -t utf16le" + good + " | unknot analyze", "--encoding UTF-16LE");
  check_refused("head -c 70000000 /dev/zero | unknot analyze",
                "stdin:1: the line is longer than the limit");
  check_refused("unknot analyze --schema README.md" + good, "README.md: it has no CREATE TABLE");
  check_refused("unknot analyze --encoding klingon" + good, "unknown encoding 'klingon'");
  check_refused("unknot analyze --since yesterday" + good, "--since: 'yesterday' is not a time");
  check_refused("unknot analyze --tz Mars/Olympus" + good, "--tz: 'Mars/Olympus'");
  check_refused("unknot analyze --format yaml" + good, "yaml");
  check_refused("unknot explain nonsense", "there is no page");
}

TEST_CASE("server output with no deadlock is exit 0, and a fragment is inconclusive") {
  const Result none = shell("unknot analyze tests/data/forms/status_no_deadlock_mysql-8.4.log");
  CHECK(none.status == 0);
  CHECK(none.out + none.err == "No InnoDB deadlock is reported in the input.\n");
  const Result fragment =
      shell("head -n 12 tests/data/servers/two_tables/mysql-8.4.log | unknot analyze");
  CHECK(fragment.status == 0);
  CHECK_SAYS(fragment.out, "Inconclusive");
}

TEST_CASE("filters") {
  const auto count = [](const std::string& flags) {
    return report_of("unknot analyze samples/sms-callback " + flags)["deadlocks"].size();
  };
  CHECK(count("--since '2026-12-25 11:48:54' --until '2026-12-25 11:48:55'") == 2);
  CHECK(count("--until 2026-12-25T19:48:52+08:00") == 1);
  CHECK(count("--until 2026-12-25 --table ums_sms.MSG") == 8);
  CHECK(count("--table sms_provider") == 0);
  CHECK(count("--trace 9782615e62a50fde68c5327ce62d2efb") == 1);
  CHECK(count("--message 0A1002F006BD2D42A3702D0854AE0116") == 1);
  CHECK_SAYS(shell("unknot analyze samples/sms-callback --trace nobody").out,
             "Nothing matches the filter");
}

TEST_CASE("--tz overrides the zone that would be worked out") {
  const std::string command = "unknot analyze tests/data/incidents/coupon-http/*.log --tz ";
  const json right = report_of(command + "app.log=Asia/Shanghai")["clocks"].at(0);
  CHECK((right["zone"] == "+08:00" && right["skew_ms"] == 0));
  CHECK(report_of(command + "+07:00")["deadlocks"][0]["transactions"][0]["trace_id"].is_null());
}

TEST_CASE("a password in p6spy's URL reaches no output") {
  for (const std::string name : {"sms-callback", "sms-jdbc-batch", "quota-spy-log"}) {
    const std::string feed = fmt::format(
        "cat tests/data/incidents/{}/*.log | sed -E 's#(url "
        "jdbc:[^|]*)#\\1?user=a\\&password=hunter2#' | unknot analyze -v --all",
        name);
    const Result result = shell(feed + "\n" + feed + " --format json");
    CHECK_SAYS(result.out, "trace_id");
    CHECK_FALSE(contains(result.out + result.err, "hunter2"));
  }
}

TEST_CASE("output goes to a file, and a failure to write it is exit 3") {
  const std::string path = scratch("report.txt");
  CHECK(shell("unknot analyze samples/sms-callback -o " + path).out.empty());
  CHECK_SAYS(read(path), "deadlock[opposite_order]");
  CHECK_FALSE(contains(read(path), "\x1b"));
  CHECK(shell("unknot analyze samples/sms-callback > /dev/full").status == 3);
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
