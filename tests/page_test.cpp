// The HTML page, in headless Chromium.

#include <fmt/core.h>

#include "support/json.hpp"
#include "support/servers.hpp"

namespace unknot::test {
namespace {

/// What the scripts among `steps` give, joined by " | ". browse.py lists the other steps.
std::string browse(const std::string& page, const std::vector<std::string>& steps, int width = 1100,
                   std::string_view scheme = "light") {
  std::string command = fmt::format("python3 tests/support/browse.py {} {} {}",
                                    write_scratch("page.html", page), width, scheme);
  for (const std::string& step : steps) command += " " + shell_word(step);
  return replace_all(trim(output_of(command)), "\n", " | ");
}

std::string page_on(const std::string& inputs) {
  return output_of("unknot analyze --format html " + inputs);
}

std::string how_many(std::string_view query) {
  return fmt::format(
      "[...document.querySelectorAll(`{}`)].filter((e) => e.checkVisibility()).length", query);
}

std::string text_of(std::string_view query) {
  return fmt::format(
      "[...document.querySelectorAll(`{}`)].map((e) => e.textContent.trim()).join('; ')", query);
}

const std::string groups_shown = how_many("section[id^=entry]");
const std::string focus_filter = "filter.focus()";
const std::string many_groups = "tests/data/servers/*/mysql-8.4.log samples/sms-callback";

/// Nothing sticks out of the window or is cut off, and no badge covers another.
const std::string fits_the_window = R"({
  document.querySelectorAll('details').forEach((fold) => fold.open = true);
  const boxes = (query) => [...document.querySelectorAll(query)].map((e) => e.getBoundingClientRect());
  const badges = boxes('.badge');
  const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  document.documentElement.scrollWidth <= innerWidth &&
      boxes('td, pre, .badge').every((box) => box.width > 0 && box.right <= innerWidth) &&
      !badges.some((a) => badges.some((b) => overlap(a, b)));
})";

TEST_SUITE_BEGIN("browser");

TEST_CASE("the page has its parts, loads nothing, and keeps a log's text as text") {
  CHECK(browse(page_on("--until '2026-12-25 11:48:53' " + awkward_logs()),
               {text_of("h1"), how_many("svg .victim"), how_many("svg .inferred"),
                how_many(".lane"), "document.querySelectorAll('img, [src]').length",
                "document.scripts.length", "performance.getEntriesByType('resource').length",
                "document.body.textContent.includes('<img src=x onerror')",
                "document.body.textContent.includes('WE ROLL BACK')"}) ==
        "1 deadlock in 1 group. | 1 | 1 | 2 | 0 | 1 | 0 | true | true");
  const std::string page = page_on("samples/sms-callback");
  CHECK(browse(page, {how_many(".track .waits, .track .deadlock"), how_many(".diff ins") + " > 0",
                      how_many("aside"), how_many(".index")}) == "2 | true | 0 | 0");
  CHECK_SAYS(page, "app.log is in UTC+08:00, is 08:00 ahead of the server's reports");
  CHECK_SAYS(browse(page_on("samples/sms-callback --redact"), {text_of("aside")}),
             "This page is redacted. Values, users, hosts and message ids are replaced");
}

TEST_CASE("the filter searches the data of every deadlock, and no prose") {
  const std::string page = page_on(many_groups);
  const json last =
      lines_of(output_of("unknot analyze samples/sms-callback --format ndjson")).back();
  const std::string trace = last["transactions"][0]["trace_id"];
  const auto found_by = [&](const std::string& words) {
    return browse(page, {focus_filter, "type:" + words, groups_shown, how_many(".member[open]")});
  };
  CHECK(found_by("AUTO_INC") == "1 | 0");
  CHECK(found_by(trace) == "1 | 1");
  CHECK(found_by("9782615e62a50fde68c5327ce62d2efb ums_sms") == "1 | 0");
  CHECK(found_by("locked") == "0 | 0");
  CHECK(found_by("MsgMapper.update CallbackService.java sms_provider") == "1 | 0");
  CHECK_SAYS(browse(page, {focus_filter, "type:" + trace, text_of(".member[open]")}),
             last["transactions"][0]["statement"].get<std::string>());
}

TEST_CASE("each request that timed out is shown with its blocker") {
  const std::string inputs = write_scratch(
      "two-waits.log",
      output_of("f=tests/data/waits/row-mysql/slow.log; cat $f; sed -E 's/Id: +/Id: 70/; "
                "s/Thread_id: /&70/; s/^(# Time: 20)2/\\13/; s/(timestamp=)1/\\12/' $f"));
  const std::string page = page_on(inputs);
  const json report = json::parse(output_of("unknot analyze --format json " + inputs));
  REQUIRE(report["lock_waits"].size() > report["wait_groups"].size());
  for (const json& wait : report["lock_waits"]) {
    const std::string waiter = wait["waiters"].back()["thread_id"].dump();
    const std::string shown =
        browse(page, {focus_filter, "type:" + waiter,
                      "[...document.querySelectorAll('.tree b')].filter((e) => "
                      "e.checkVisibility()).map((e) => e.textContent).join()"});
    CHECK_SAYS(shown, "thread " + waiter);
    CHECK_SAYS(shown, "thread " + wait["blocker"]["thread_id"].dump());
  }
}

TEST_CASE("a plan's page has its order of locks, its steps to hand out, and its replay") {
  const std::string page = output_of(
      "unknot plan samples/box-office/logs --schema samples/box-office/schema.sql --source "
      "samples/box-office --format html --user root --socket " +
      mariadb().socket());
  CHECK(browse(page,
               {text_of(".order li:first-child code"), how_many(".tasks > li"),
                text_of(".replay:last-of-type span"), fits_the_window},
               360, "dark") == "concert; snack | 2 | 0 deadlocks | true");
  const std::string ticket =
      browse(page, {"key:Tab", "key:Tab", "key:Enter", "navigator.clipboard.readText()"});
  CHECK_SAYS(ticket, "Step 1 of 2: lock the rows of concert first");
  CHECK_SAYS(ticket, "samples/box-office/app.py:");
}

TEST_CASE("lint names the two sides of a finding by their code") {
  const std::string page = output_of(
      "unknot lint samples/box-office/logs --schema samples/box-office/schema.sql --source "
      "samples/box-office --format html",
      1);
  CHECK(browse(page, {text_of("#entry-1 p > .logged + b") + ".replace(/\\d+| \\(.*?\\)/g, '')"}) ==
        "app.py:; app.py:");
}

TEST_CASE("by keyboard alone: filter, open a group, copy from it, and go back") {
  const std::string focused = "document.activeElement.id || document.activeElement.textContent";
  CHECK(browse(page_on(many_groups),
               {"document.querySelector('.problem:has(+ nav) .code:last-child button').focus()",
                "key:Tab",
                focused,
                "type:9782615e62a50fde68c5327ce62d2efb",
                groups_shown,
                "key:Tab",
                focused,
                "key:Tab",
                "key:Tab",
                "key:Enter",
                focused,
                "key:Tab",
                "key:Tab",
                "key:Enter",
                "navigator.clipboard.readText()",
                how_many("nav a"),
                "document.querySelector('nav').getBoundingClientRect().top",
                "document.querySelector('nav a').focus()",
                "key:Enter",
                focused,
                focus_filter,
                "key:Escape",
                groups_shown + " > 10"}) ==
        "filter | 1 | clear | entry-2 | 9782615e62a50fde68c5327ce62d2efb | 1 | 0 | list | true");
}

TEST_CASE("the filter does not go stale") {
  CHECK(browse(page_on(many_groups),
               {"filter.value = 'auto_inc'; void dispatchEvent(new Event('pageshow'))",
                groups_shown, "void (location.hash = 'entry-1')", how_many("#entry-1"),
                "filter.value === ''"}) == "1 | 1 | true");
}

TEST_CASE("a phone, a desktop, and the dark") {
  const std::string page = page_on(many_groups + " tests/data/waits/row-mysql");
  const std::string background = "getComputedStyle(document.body).backgroundColor";
  CHECK(browse(page, {fits_the_window, background}, 360) == "true | rgb(246, 247, 249)");
  CHECK(browse(page, {fits_the_window, background}, 1100, "dark") == "true | rgb(15, 19, 24)");
}

TEST_CASE("the picture of an index has its keys in order, also when they are redacted") {
  const std::string folder = "tests/data/servers/gap_select_for_update/";
  CHECK(browse(page_on(folder + "mysql-8.4.log " + folder + "schema.sql"),
               {text_of(".index .entry th"), text_of(".index .gap td div")}) ==
        "user_id = 300 (row id = 3) | holds a gap lock; waits to insert; holds a gap lock; waits "
        "to insert");
  // The dump lists records in the order in which they were inserted.
  const std::string record =
      "Record lock, heap no {} PHYSICAL RECORD: n_fields 1; compact format; info bits 0\n"
      " 0: len 4; hex 8000{:04x}; asc     ;;\n\n";
  std::string report = server_report("gap_select_for_update");
  report.insert(report.find("\n*** (1) WAITING"), fmt::format(fmt::runtime(record), 8, 900) +
                                                      fmt::format(fmt::runtime(record), 9, 250));
  const std::string file = write_scratch("gaps.log", report);
  const std::string keys = text_of(".index .entry code") + ".replace(/[a-z_]+ = /g, '')";
  CHECK(browse(page_on(file), {keys}) == "250; 300 (row 3); 900");
  CHECK(browse(page_on(file + " --redact"),
               {"[...document.querySelectorAll('.index .gap')].findIndex((row) => "
                "row.querySelector('.badge'))"}) == "1");
}

TEST_CASE("the chart has a strip for each group of deadlocks or waits, and the tree nests") {
  CHECK(browse(page_on("samples/sms-callback/innodb.log tests/data/waits/row-mysql/slow.log"),
               {how_many(".bars:not(.waits)"), how_many(".bars.waits"), how_many(".tree > li"),
                how_many(".tree .tree > li")}) == "1 | 1 | 4 | 3");
  CHECK(browse(page_on("samples/sms-callback/innodb.log"), {text_of(".ticks span")}) ==
        "11:49:00; 11:49:10; 11:49:20");
}

TEST_CASE("100,000 deadlocks make a small page") {
  const std::string page =
      output_of("unknot_generate reports 100000 | unknot analyze --format html");
  CHECK(page.size() < 200'000);
  CHECK(browse(page, {text_of("h1"), how_many(".bars")}) == "100000 deadlocks in 4 groups. | 4");
  CHECK_SAYS(page, "The filter does not have the keys and traces of every deadlock");
}

TEST_CASE("verify has the remedy-by-fault table in each format, and can redact it") {
  const std::string verify =
      "unknot verify samples/sms-callback --remedy per_batch_redis,per_batch_ledger " +
      flags_for(mariadb());
  const std::string page = output_of(verify + " --format html --redact");
  CHECK(browse(page, {text_of("tr.best > *") + ".replace(/ in \\d+/, '')", fits_the_window}, 360) ==
        "per_batch_ledger recommended; none runs; correct; correct; correct; correct | true");
  const std::string report = output_of(verify + " --format json --redact");
  check_schema({json::parse(report)}, "verify");
  for (const char* secret : {"21364", "0A1002F0", "user_sms"}) CHECK_OMITS(page + report, secret);
  CHECK_SAYS(output_of(verify + " --format markdown"), "| your code today |");
  CHECK(xpath(output_of(verify + " --format junit"),
              "concat(count(//testcase), ' ', count(//failure))") == "1 0");
}

TEST_CASE("a wrong count leads to its run: the steps, the fault, and both values") {
  const std::string page =
      output_of("unknot verify samples/sms-callback --format html --remedy per_batch_redis " +
                flags_for(mariadb()));
  const std::string run = browse(
      page, {"document.querySelector('.remedies tr:last-child [data-heading^=Crash] a').focus()",
             "key:Enter", text_of(".run[open] summary"), text_of(".run[open] .fault"),
             text_of(".run[open] .fault ~ li b"),
             text_of(".run[open] .values .bad") + " - " + text_of(".run[open] .values .good")});
  CHECK_SAYS(
      run,
      "per_batch_redis, after a crash that follows a commit: counted 1 too many | T1 crashes here");
  CHECK_SAYS(run, "T1 (again)");
  CHECK_SAYS(
      browse(
          output_of("unknot verify samples/sms-callback --format html --remedy pessimistic_lock " +
                        flags_for(mariadb()),
                    1),
          {text_of(".failure")}),
      "pessimistic_lock it still deadlocks, in 4 of");
  CHECK(run.ends_with("| 1"));
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
