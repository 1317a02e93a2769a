// What the reports for people say first, and how briefly.

#include <fmt/core.h>

#include "remedy/problems.hpp"
#include "reports/diffs.hpp"
#include "reports/trials.hpp"
#include "support/json.hpp"

namespace unknot::test {
namespace {

const std::string box_office_logs =
    " samples/box-office/logs --schema samples/box-office/schema.sql";
const std::string shop_reports =
    " tests/data/workloads/shop-0*/report.log --schema tests/data/workloads/shop-01/schema.sql";
const std::string rails_capture = "tests/data/captures/rails-counter-cache-mysql84/";

json analysis_in_json(const std::string& inputs) {
  return json::parse(output_of("unknot analyze --format json " + inputs));
}

std::string with_changes_marked(std::string_view diff, std::size_t width) {
  std::vector<std::string> lines;
  for (const auto& [start, changed, end] : reports::lines_of_diff(diff, width))
    lines.push_back(changed.empty() ? start + end : concat({start, "[", changed, "]", end}));
  return join(lines, "\n");
}

TEST_SUITE_BEGIN("report");

TEST_CASE(
    "the groups that one step of the plan ends are one problem, and come before the evidence") {
  const json plan =
      json::parse(output_of("unknot plan --no-verify --format json" + box_office_logs));
  const json problems = analysis_in_json(box_office_logs)["problems"];
  REQUIRE(problems.size() == 2);
  for (std::size_t i = 0; i < problems.size(); ++i) {
    CHECK(problems[i]["fingerprints"] == plan["steps"][i]["fingerprints"]);
    CHECK(problems[i]["count"] == plan["steps"][i]["deadlocks"]);
    CHECK(problems[i]["plan_steps"] == json::array({i + 1}));
  }
  const std::string text =
      output_of("unknot analyze --source samples/box-office" + box_office_logs);
  const std::string opening = text.substr(0, text.find("-- Group 1"));
  CHECK_SAYS(opening, "Problem 1: 5 deadlocks, in groups");
  CHECK_SAYS(opening, "sort the loop around the statement at samples/box-office/app.py:35");
  CHECK_SAYS(text, "unknot lint NEW.log --plan plan/plan.json");
}

TEST_CASE("without a plan, the groups that have one fix are one problem") {
  const json report = analysis_in_json(shop_reports);
  std::size_t groups = 0;
  for (const json& problem : report["problems"]) {
    for (const json& group : report["groups"]) {
      CHECK(has(problem["fingerprints"], group["fingerprint"]) ==
            (group["remedies"][0]["summary"] == problem["summary"]));
    }
    groups += problem["fingerprints"].size();
  }
  CHECK(groups == 8);
  CHECK(report["problems"].size() < 8);
}

TEST_CASE("the text report has about 150 lines at most, and says how to see the rest") {
  for (const std::string& command :
       {"unknot analyze" + shop_reports, "COLUMNS=60 unknot analyze" + shop_reports,
        std::string("unknot_generate groups 60 | unknot analyze"),
        std::string(
            "unknot analyze tests/data/servers/*/mysql-8.4.log tests/data/waits/row-mysql")}) {
    const std::string text = output_of(command);
    CHECK_MESSAGE(std::ranges::count(text, '\n') <= 152, command);
    CHECK_SAYS(text, "not shown. --group NUMBER shows one, and -v shows all");
    CHECK_OMITS(text, "was chosen");
  }
  const std::string all = output_of("unknot analyze -v" + shop_reports);
  CHECK_SAYS(all, "was chosen");
  CHECK_SAYS(all, "-- Group 8");
  const std::string last = output_of("unknot analyze --group 8" + shop_reports);
  CHECK_SAYS(last, "-- Group 8");
  CHECK_SAYS(last, "change");
  CHECK_OMITS(last, "-- Group 1");
  check_refused("unknot analyze --group 9" + shop_reports, "the last is 8");
}

TEST_CASE("every group gets its own fix, however many there are") {
  const json report =
      json::parse(output_of("unknot_generate groups 210 | unknot analyze --format json"));
  CHECK(report["groups"].at(209)["remedies"][0]["id"] == "lock_in_order");
}

TEST_CASE("a diff picks out the changed words, and leaves out only what the user has") {
  const std::string columns = "o.id, o.customer_id, o.total, o.status, o.created_at, o.updated_at";
  const std::string read = "SELECT " + columns + " FROM orders o WHERE o.id = :id";
  CHECK(with_changes_marked(fmt::format("- {0};\n+ {0} FOR UPDATE;", read), 80) ==
        "- SELECT ... FROM orders o WHERE o.id = :id;\n"
        "+ SELECT ... FROM orders o WHERE o.id = :id[ FOR UPDATE];");
  CHECK(
      with_changes_marked(
          "- UPDATE t SET n = :n WHERE id = :id;\n+ UPDATE t SET n = n + :d WHERE id = :id;", 80) ==
      "- UPDATE t SET n = [:n] WHERE id = :id;\n+ UPDATE t SET n = [n + :d] WHERE id = :id;");
  CHECK(with_changes_marked(fmt::format("+ {0} FOR UPDATE;\n  {0};", read), 60) ==
        fmt::format("+ {} FOR UPDATE;\n  SELECT ... FROM orders o WHERE o.id = :id;", read));
  const std::string whole = fmt::format("- {0};\n+ {0} FOR SHARE;", read);
  CHECK(replace_all(with_changes_marked(whole, SIZE_MAX), "[ FOR SHARE]", " FOR SHARE") == whole);
}

TEST_CASE("the letter on a waiting line of the timeline is the lock that it waits for") {
  std::size_t lines = 0;
  for (const std::string& report : files_under("tests/data/workloads", "/report.log")) {
    const std::string folder = report.substr(0, report.rfind('/'));
    const Analysed found =
        diagnose_texts({read(report), read(folder + "/slow.txt")}, read(folder + "/schema.sql"));
    for (const Deadlock& deadlock : found.deadlocks) {
      for (const TimelineEntry& entry : deadlock.story.timeline) {
        const Link& link = *deadlock.link(entry.transaction);
        if (entry.source != link.transaction.statements[link.blocked].source) continue;
        const std::string label = deadlock.label_awaited_by(entry.transaction);
        CHECK_MESSAGE((contains(entry.action + " ", " " + label + " ") ||
                       contains(entry.action, "(" + label + ")")),
                      report, ": ", entry.action);
        ++lines;
      }
      for (const Claim& claim : deadlock.story.claims) {
        if (deadlock.link(1) != nullptr && deadlock.link(2) != nullptr &&
            deadlock.parties.size() == 2)
          CHECK_OMITS(claim.text, " with an earlier ");  // That is a guess, and the log is whole.
      }
    }
  }
  CHECK(lines > 70);
}

TEST_CASE("a Rails log gets no advice about p6spy") {
  const Result result = shell(fmt::format(
      "(head -n 12 {0}app.log; echo '?? SELECT 1 FROM x') | unknot analyze - {0}error.log",
      rails_capture));
  CHECK_SAYS(result.err, "not in the application logs");
  CHECK_OMITS(result.out + result.err, "p6spy");
}

TEST_CASE("no report asks for the slow log that it was given") {
  for (const std::string& report : files_under("tests/data/workloads", "report.log")) {
    const std::string text =
        output_of(fmt::format("unknot analyze -v {0}report.log {0}slow.txt --schema {0}schema.sql",
                              report.substr(0, report.rfind('/') + 1)));
    INFO(report);
    CHECK_OMITS(squeezed(text), "does not show what ran before");
  }
}

TEST_CASE("a problem names the callers of its code, and the report says how to check the fix") {
  const std::string text = output_of("unknot analyze samples/sms-callback");
  CHECK_SAYS(text.substr(0, text.find("\nfix ")), "SmsStatusCallbackListener.java:41");
  CHECK_SAYS(text, "unknot analyze NEW.log --allow-empty --fail-on any");
}

TEST_CASE("a retry is not checked by a command that any deadlock fails") {
  Analysed analysis = analyze_texts({server_report("two_tables")});
  std::vector<Advice>& remedies = analysis.groups.at(0).remedies;
  std::erase_if(remedies, [](const Advice& advice) { return advice.id != "retry"; });
  REQUIRE(remedies.size() == 1);
  analysis.problems = remedy::problems_of(analysis);
  CHECK_SAYS(as_text(analysis), "whether its victim succeeded later");
  CHECK_OMITS(as_text(analysis), "--fail-on any");
}

TEST_CASE("victims with no report point to the group of their statement, and to what is missing") {
  const std::string text = output_of(
      fmt::format("sed '/WE ROLL BACK/q' {0}error.log | COLUMNS=200 unknot analyze - {0}app.log",
                  rails_capture));
  CHECK_SAYS(text, "no report; it waits in a statement of group 1");
  CHECK_SAYS(text, "the missing reports, in the server's error log");
  CHECK_OMITS(
      output_of("unknot analyze " + rails_capture + "error.log " + rails_capture + "app.log"),
      "missing reports");
}

TEST_CASE("a report and an error of its time are one deadlock, even if no transaction matches") {
  const std::string log = write_scratch(
      "late-error.log",
      output_of("grep -v 'UPDATE msg.*2136414082134183936' samples/sms-callback/app.log"));
  const json report = analysis_in_json("samples/sms-callback/innodb.log " + log);
  CHECK(report["deadlocks"].size() == 8);
  CHECK(report["unreported_victims"].empty());
}

TEST_CASE("a remedy is not said to fail where the original code miscounts too") {
  Trial miscounts_on_a_crash;
  miscounts_on_a_crash.data.at(static_cast<std::size_t>(Fault::crash)).miscounts = {
      {.table = "stock", .column = "n", .expected = "1", .found = "2"}};
  Verification verification{
      .original = miscounts_on_a_crash,
      .remedies = {{.advice = {.id = "sort_keys"}, .trial = miscounts_on_a_crash}}};
  CHECK(reports::failures_of(verification).empty());
  verification.original = Trial();
  CHECK_SAYS(reports::failures_of(verification).at(0).second, "is 2 and should be 1");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
