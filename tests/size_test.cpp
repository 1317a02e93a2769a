// Large inputs and limits, with memory and processor time capped.

#include <fmt/core.h>

#include "app/inputs/corpus.hpp"
#include "reports/renderers.hpp"
#include "support/json.hpp"

namespace unknot::test {
namespace {

const std::string capped = "ulimit -v 524288 -t 60; ";

/// Each deadlock with all that is said of it, then the victims without a report.
std::vector<std::string> read_with(const std::vector<std::string>& paths, app::Budget budget) {
  const app::Options options{.input = {.paths = paths}};
  app::Intake intake(options);
  std::vector<std::string> all;
  const Analysis analysis =
      app::Corpus(intake, false, budget).analyze({}, [&](const Deadlock& deadlock) {
        for (const Party& party : deadlock.parties) {
          if (!party.link) {
            all.emplace_back("unmatched");
            continue;
          }
          all.push_back(fmt::format(
              "{} {} {} {}",
              to_string(party.link->transaction.statements.at(party.link->blocked).source),
              party.link->blocked, party.link->message ? party.link->message->id : "",
              party.link->retry && party.link->retry->succeeded));
        }
      });
  for (const VictimGroup& group : analysis.unreported_victims) {
    for (const UnreportedVictim& victim : group.victims)
      all.push_back(fmt::format("unreported {} {} {}", to_string(victim.source),
                                victim.other_side.size(),
                                victim.retry ? victim.retry->claim.text : ""));
  }
  return all;
}

void check_same_in_windows(const std::vector<std::string>& paths, app::Budget small) {
  const std::vector<std::string> whole = read_with(paths, {.weight = UINT64_MAX / 4});
  CHECK(whole.size() >= 8);
  CHECK_MESSAGE(join(read_with(paths, small), "\n") == join(whole, "\n"), join(paths, " "));
}

std::size_t peak_megabytes(const std::string& pipe, const std::string& arguments) {
  const std::string peak = scratch("peak");
  const Result result = shell(fmt::format("{}{} /usr/bin/time -qf %M -o {} unknot {} > {}", capped,
                                          pipe, peak, arguments, scratch("out")));
  REQUIRE_MESSAGE(result.status <= 1, result.err);
  return to_number<std::size_t>(trim(read(peak))).value_or(SIZE_MAX) / 1024;
}

/// Of a command that gives a report.
std::string warnings_of(const std::string& command) {
  const Result result = shell(capped + command);
  // A check that passed over part of its input does not pass.
  CHECK_MESSAGE((command.ends_with("unknot lint") ? result.status == 2 : result.status <= 1),
                command, result.err);
  return result.err;
}

/// A command that writes a spy.log in which `commands` print the statements, or "commit".
std::string generated_spy_log(const std::string& commands) {
  return "(echo commit; " + commands +
         "; echo commit) | sed -E 's/^commit$/1741054502113|1|commit|connection0|/; t; "
         "s/^/1741054502113|1|statement|connection0|/'";
}

std::string times(std::size_t count, std::string_view text) {
  return fmt::format("$(yes {} | head -n {} | tr -d '\\n')", shell_word(text), count);
}

TEST_SUITE_BEGIN("size");

TEST_CASE("reading in windows gives what reading whole does") {
  const app::Budget small{.weight = 16'000'000, .block_bytes = 32'768};
  const std::string app = scratch("app.log");
  const std::string server = scratch("error.log");
  const auto changed = [&](const std::string& name, const std::string& filter) {
    output_of(fmt::format("{} < {} > {}", filter, app, scratch(name)));
    return scratch(name);
  };
  output_of(fmt::format("unknot_generate incident 24 6 {} > {}", server, app));
  check_same_in_windows({server, app}, small);
  SUBCASE("one instance logs the victims, and another the survivors") {
    const std::vector paths{server, changed("odd.log", "grep -Ev 'Thread_[0-9]*[13579]]'"),
                            changed("even.log", "grep -E 'Thread_[0-9]*[13579]]'")};
    const std::vector<std::string> whole = read_with(paths, {.weight = UINT64_MAX / 4});
    std::vector<std::string> sides = read_with(paths, small);
    // Each batch measures the clocks anew, so a survivor may be left open, but is never mistaken.
    CHECK(std::erase(sides, "unmatched") <= 1);
    CHECK(sides.size() >= 11);
    for (const std::string& side : sides) CHECK_MESSAGE(has(whole, side), side);
  }

  SUBCASE("no exceptions are logged") {
    check_same_in_windows({server, changed("quiet.log", "grep ^2025")}, small);
  }
  SUBCASE("times of day only") {
    check_same_in_windows({server, changed("undated.log", "sed s/^2025-05-27.//")}, small);
  }
  SUBCASE("packed, and in one file with the reports") {
    check_same_in_windows({changed("all.gz", "{ cat - " + server + " | gzip -1; }")}, small);
  }
  SUBCASE("some reports are missing") {
    output_of(fmt::format("sed -i '/02:00:2/,$d' {}", server));
    check_same_in_windows({server, app}, small);
  }
}

TEST_CASE("a victim that is first seen beside another's retry has its own retry followed") {
  const std::string app = scratch("app.log");
  output_of(fmt::format("unknot_generate incident 40 80 {} > {}", scratch("error.log"), app));
  check_same_in_windows({app}, {.weight = 16'000'000, .block_bytes = 131'072});
}

TEST_CASE("a slow log is read in windows too, alone and beside an application's") {
  const std::string slow = scratch("slow.log");
  const std::string server = scratch("error.log");
  output_of(fmt::format("unknot_generate slow 24 6 {} > {}", server, slow));
  const app::Budget small{.weight = 16'000'000, .block_bytes = 32'768};
  check_same_in_windows({server, slow}, small);
  check_same_in_windows({server, slow, "samples/sms-callback/app.log"}, small);
  CHECK_FALSE(has(read_with({server, slow}, small), "unmatched"));
  output_of(fmt::format("unknot_generate slow 300 1 {} > {}", server, slow));
  CHECK(peak_megabytes("", fmt::format("analyze -v {} {}", server, slow)) < 100);
  CHECK_SAYS(read(scratch("out")), "T1 was matched by thread id");
}

TEST_CASE("a record is read whole, wherever a block ends") {
  const std::string app = scratch("app.log");
  const std::string server = scratch("error.log");
  output_of(fmt::format("unknot_generate storm 3000 {} > {}", server, app));
  // Half of this log is stack traces, and the end of one would be a victim with no report.
  for (const std::string& side :
       read_with({server, app}, {.weight = 6'000'000, .block_bytes = 2048}))
    CHECK_FALSE(side.starts_with("unreported"));
}

TEST_CASE("a record that stands alone between reports is read") {
  const std::string reports = output_of("unknot_generate reports 40");
  const std::string error =
      "2025-03-04 10:15:02.113 [exec-1] ERROR Listener - it failed\n"
      "java.sql.SQLException: Deadlock found when trying to get lock\n";
  const std::size_t place = reports.find("-----", reports.find("WE ROLL BACK", 20'000));
  const std::string mixed = write_scratch("mixed.log", std::string(reports).insert(place, error));
  for (const std::size_t block_bytes : {place - 1, place + 1, place + 70, place + error.size()}) {
    const std::vector<std::string> all =
        read_with({mixed}, {.weight = 1, .block_bytes = block_bytes});
    CHECK_MESSAGE(all.back().starts_with("unreported"), block_bytes);
  }
}

TEST_CASE("a survey on two threads gives the blocks that one gives") {
  const std::string app = scratch("app.log");
  output_of(fmt::format("unknot_generate incident 3 20 {} > {}; gzip -kf1 {}", scratch("error.log"),
                        app, app));
  const auto blocks_of = [](const std::string& path) {
    io::Spool spool(UINT64_MAX);
    const reading::Survey survey(
        path, "", parsers::builtin_rules(), spool, [](std::uint64_t) {}, 65'536);
    std::string text;
    for (const reading::Block& block : survey.blocks())
      text += fmt::format("{} {} {} {} {}\n", block.offset, block.first_line, block.lines,
                          block.time.value_or(Micros{}).count(), block.has_error);
    return text;
  };
  CHECK(std::ranges::count(blocks_of(app), '\n') > 40);
  CHECK(blocks_of(app) == blocks_of(app + ".gz"));
  check_refused(
      fmt::format("(yes | head -c 70M; yes | tr -d '\\n' | head -c 65M) > {0}; unknot analyze {0}",
                  app),
      "app.log:36700161: the line is longer");
}

TEST_CASE("each incident is found among hours of other lines") {
  for (const std::string& expected : files_under("tests/data/incidents", "/expected.json")) {
    std::vector<std::string> paths = files_under(expected.substr(0, expected.rfind('/')), ".log");
    std::string noise;
    for (int i = 0; i < 12'000; ++i)
      noise += fmt::format("{} [main] INFO p6spy - 1|0|statement|connection9|SELECT 1\n",
                           format_time(std::chrono::seconds(1'700'000'000 + i), 3));
    paths.push_back(write_scratch("noise.log", noise));
    check_same_in_windows(paths, {.weight = 2'000'000, .block_bytes = 4096});
  }
}

TEST_CASE("memory does not grow with the input, from a file or a pipe") {
  const std::string app = scratch("app.log");
  const std::string server = scratch("error.log");
  output_of(fmt::format("unknot_generate incident 300 3 {} > {}", server, app));
  CHECK(peak_megabytes("cat " + app + " |", "analyze --format ndjson - " + server) < 100);
  const std::vector<json> deadlocks = lines_of(read(scratch("out")));
  REQUIRE(deadlocks.size() == 3);
  for (const json& deadlock : deadlocks)
    CHECK(deadlock["transactions"][1]["retry"]["succeeded"] == true);
  CHECK(peak_megabytes("", "lint " + app) < 64);
  CHECK_SAYS(read(scratch("out")), "error[lock_order]");
  CHECK(peak_megabytes("head -c 150M " + app + " |", "watch") < 128);
  CHECK(peak_megabytes("unknot_generate reports 50000 |", "analyze --format tsv") < 64);
  CHECK(std::ranges::count(read(scratch("out")), '\n') == 100'001);
}

TEST_CASE("watch keeps only so much of large messages") {
  const std::string line =
      "2025-03-04 10:15:02.113 [exec-1] INFO a.Listener - ConsumerRecord(topic = t, partition = 2, "
      "offset = 91, key = a, value = " +
      std::string(60'000, 'x') + ")";
  CHECK(peak_megabytes(fmt::format("yes '{}' | head -n 4000 |", line), "watch") < 128);
}

TEST_CASE("deadlocks all through a log are each matched, the same from a file and a pipe") {
  const std::string app = scratch("app.log");
  const std::string server = scratch("error.log");
  output_of(fmt::format("unknot_generate incident 200 200 {} > {}", server, app));
  CHECK(peak_megabytes("cat " + app + " |", "analyze --format ndjson - " + server) < 200);
  const std::string piped = read(scratch("out"));
  CHECK(peak_megabytes("", fmt::format("analyze --format ndjson {} {}", app, server)) < 200);
  CHECK((replace_all(read(scratch("out")), app, "stdin") == piped));
  const std::vector<json> deadlocks = lines_of(piped);
  CHECK(deadlocks.size() == 200);
  for (const json& deadlock : deadlocks) {
    CHECK(deadlock["transactions"][0]["trace_id"].is_string());
    CHECK(deadlock["transactions"][1]["retry"]["succeeded"] == true);
  }
}

TEST_CASE("a hot key is counted among more cold ones than are kept") {
  const std::string hot_reports =
      "for n in 1 2 3 4 5 6 7; do unknot_generate reports 1 | sed \"s/query id /&$n/\"; done";
  const std::string groups = output_of(capped + "(" + hot_reports +
                                       "; unknot_generate reports 40000) | "
                                       "unknot analyze --format json | sed -n '/^  \"groups/,$p'");
  CHECK_SAYS(groups, R"("key": "stock: sku = '1927183012550311991'", "count": 8)");
}

TEST_CASE("a storm on three rows is matched within the caps") {
  const std::string app = scratch("app.log");
  const std::string server = scratch("error.log");
  output_of(fmt::format("unknot_generate storm 10000 {} > {}", server, app));
  CHECK(peak_megabytes("", fmt::format("analyze --format ndjson {} {}", server, app)) < 256);
  const auto count = [](const std::string& command) {
    return to_number<int>(trim(output_of(command + " < " + scratch("out") + " | wc -l")));
  };
  CHECK(count("cat") == 10'000);
  CHECK(count(R"(grep -o '"message":{"id"')") >= 15'000);
}

TEST_CASE("so is a transaction that holds 10,000 records") {
  std::string report = server_report("two_tables");
  const std::string prefix = "1798199716200|1|statement|connection0|";
  std::string records;
  std::string log = "1798199716100|1|commit|connection0|\n";
  for (unsigned id = 2000; id < 12'000; ++id) {
    records += fmt::format(
        "Record lock, heap no {0} PHYSICAL RECORD: n_fields 4; compact format; info bits 0\n 0: "
        "len 4; hex 8{0:07x}; asc     ;;\n 1: len 6; hex 00000000121b; asc       ;;\n 2: len 7; "
        "hex 020000016403a4; asc     d  ;;\n 3: len 4; hex 70616964; asc paid;;\n\n",
        id);
    log += fmt::format("{}UPDATE orders SET status = 'paid' WHERE id = {}\n", prefix, id);
  }
  report.insert(report.find("\n*** (1) WAITING"), records);
  log += prefix + "UPDATE orders SET status = 'paid' WHERE id = 1002\n";
  log +=
      "1798199716300|1|statement|connection1|UPDATE stock SET quantity = quantity + 2 WHERE sku = "
      "'MUG-RED'\n"
      "1798199716400|1|statement|connection1|UPDATE orders SET status = 'cancelled' WHERE id = "
      "1002\n"
      "java.sql.SQLException: Deadlock found when trying to get lock; try restarting transaction\n"
      "1798199716400|1|rollback|connection1|\n"
      "1798199716410|60|statement|connection0|UPDATE stock SET quantity = quantity - 2 WHERE sku = "
      "'MUG-RED'\n";
  const std::string files = write_scratch("many.log", report) + " " + write_scratch("spy.log", log);
  CHECK(peak_megabytes("ulimit -t 5;", "analyze --format ndjson " + files) < 128);
  const json deadlock = lines_of(read(scratch("out"))).at(0);
  CHECK(deadlock["transactions"][0]["holds"].size() == 10'001);
  CHECK_SAYS(deadlock["timeline"].dump(), "spy.log:10002");
}

/// Names that differ only in a number would be shards of one table.
std::string reports_on_unrelated_tables(int count) {
  return fmt::format("unknot_generate reports {} | ", count) +
         R"(awk '/^UPDATE|^SELECT|^DELETE/ { n = NR; gsub(/./, "&x", n); $0 = "DELETE FROM t" n } 1')";
}

TEST_CASE("5,000 waiters are one wait, within the caps") {
  const json waits = json::parse(output_of(
      capped +
      "ulimit -t 3; unknot_generate waiters 5000 | unknot analyze --format json"))["lock_waits"];
  REQUIRE(waits.size() == 1);
  CHECK(waits[0]["waiters"].size() == 5000);
}

TEST_CASE("past a limit, a refusal") {
  const std::string report = " samples/sms-callback/innodb.log";
  check_refused(capped + "yes | tr -d '\\n' | unknot analyze", "longer than the limit of 64 MiB");
  check_refused(capped + "yes | tr -d '\\n' | unknot lint", "longer than the limit of 64 MiB");
  check_refused(capped + "yes | gzip -1 | unknot analyze --max-spool 20", "more than 20 MiB");
  check_refused(capped + "unknot analyze --schema <(yes)" + report, "at most 16 MiB");
  check_refused(capped + "unknot analyze --log-format <(yes)" + report, "at most 4 MiB");
  check_refused(capped + "unknot analyze --baseline <(yes '[')" + report, "nested too deeply");
  check_refused(capped + "(echo '['; yes '{\"message\": \"x\"},' | head -c 100M) | unknot analyze",
                "JSON value is longer");
  check_refused(capped + reports_on_unrelated_tables(10100) + " | unknot analyze",
                "more than 10000 kinds of deadlock");
}

TEST_CASE("the names in reports are not kept in memory, however many they are") {
  const std::string reports = scratch("hosts.log");
  output_of("unknot_generate reports 40000 | sed -E \"s/([0-9]+) app-1/\\1 host\\1-" +
            times(1000, "x") + "/\" > " + reports);
  CHECK(peak_megabytes("", "analyze " + reports) < 80);  // The names alone are more.
  CHECK_SAYS(read(scratch("out")), "40000 deadlocks");
}

TEST_CASE("past a limit on a count, or on a small file, a refusal too") {
  const std::string analyze = " | unknot analyze";
  check_refused(capped + "(echo '['; yes '' | head -n 2000001)" + analyze, "JSON value is longer");
  check_refused(
      capped + R"((echo '['; yes '{"message":"x"},' | head -n 500001; echo '{}]'))" + analyze,
      "JSON value is longer");
  check_refused(
      capped +
          "(printf 'THREAD_ID\\tEVENT_ID\\tEVENT_NAME\\tTIMER_START\\tTIMER_END\\tSQL_TEXT\\n'; "
          "seq 200001 | sed 's/.*/7\\t&\\tstatement\\/sql\\/delete\\t&000\\t&500\\tDELETE FROM "
          "t/')" +
          analyze,
      "more than 200000 statements of history");
  check_refused(capped +
                    "seq 100001 | sed 's/.*/2025-05-27 10:00:00.000 [t&] ERROR Orders - Deadlock "
                    "found when trying to get lock/'" +
                    analyze,
                "more than 100000 victims");
  const std::string scenario = scratch("long.scenario");
  check_refused(capped + fmt::format("(echo 'unknot-scenario 1;'; yes | head -c 5M) > {0}; unknot "
                                     "verify {0}",
                                     scenario),
                "at most 4 MiB");
  check_refused(capped + "unknot analyze --defaults-file <(yes)", "at most 4 MiB");
  check_refused(capped + "unknot verify samples/sms-callback --data <(yes)", "at most 1 MiB");
  check_refused(capped + "yes | unknot locks --schema samples/sms-callback/schema.sql",
                "at most 1 MiB");
}

TEST_CASE("SQL that is nested deeply, or very long, is read in part or not at all") {
  const std::string start = "DELETE FROM msg WHERE ";
  for (const std::string& statement :
       {start + times(20'000, "(") + "id = 1", start + times(20'000, "NOT ") + "id",
        start + "id = " + times(20'000, "- ") + "id", start + "id = 1" + times(20'000, " + 1"),
        start + times(5'000, "id IN (SELECT id FROM msg WHERE ") + "1",
        start + "id = " + times(10'000, "CASE WHEN ") + "1",
        start + "id = 0" + times(10'000, " OR id > 1 AND id < 9"),
        start + "1" + times(200, " AND (id = 1 OR batch_name = 2)"),
        "SELECT 1 FROM " + times(20'000, "(") + "msg",
        "SELECT 1 FROM msg" + times(5'000, " JOIN msg") + " FOR UPDATE",
        "SELECT id FROM msg" + times(5'000, " UNION SELECT id FROM msg") + " FOR UPDATE"}) {
    const std::string echo = "echo \"" + statement + "\"";
    const std::string schema = " --schema samples/sms-callback/schema.sql";
    const std::string cap = capped + "ulimit -t 5; ";
    CHECK_MESSAGE(shell(cap + echo + " | unknot locks" + schema).status <= 2, statement);
    CHECK_MESSAGE(shell(cap + generated_spy_log(echo) + " | unknot lint" + schema).status <= 2,
                  statement);
  }
}

TEST_CASE(
    "lint checks whole what ORMs send: 2,000 reads between two locks, and 5,000 rows at once") {
  const Result result =
      shell(capped +
            generated_spy_log(
                "echo 'DELETE FROM a WHERE id = 1'; seq -f 'SELECT n FROM c WHERE id = %g' 2000; "
                "echo \"INSERT INTO d (id) VALUES $(seq -s, -f '(%g)' 5000)\"; "
                "printf 'DELETE FROM b WHERE id = 1\\ncommit\\nDELETE FROM b WHERE id = 1\\nDELETE "
                "FROM a WHERE id = 1\\n'") +
            " | unknot lint");
  CHECK(result.status == 1);
  CHECK_OMITS(result.err, "past a limit");
}

TEST_CASE("what is bounded says so") {
  CHECK_SAYS(warnings_of(generated_spy_log(
                             "seq 130 | tr 0-9 a-j | sed 's/.*/DELETE FROM t_& WHERE id = 1/'") +
                         " | unknot lint"),
             "past a limit");
  CHECK_SAYS(warnings_of(generated_spy_log(
                             "seq 0 50 51000 | while read n; do echo \"DELETE FROM t WHERE id "
                             "IN ($(seq -s, $n $((n + 49))))\"; done") +
                         " | unknot lint"),
             "past a limit");
  CHECK_SAYS(warnings_of("(cat samples/sms-callback/innodb.log; " +
                         generated_spy_log("echo \"DELETE FROM t WHERE id = 1" +
                                           times(300'000, " + 1") + "\"") +
                         ") | unknot analyze"),
             "longer than 1 MiB");
  CHECK_SAYS(warnings_of(
                 "(head -n 12 samples/sms-callback/innodb.log; yes 'Record lock, heap no 5' | head "
                 "-n 500001) | unknot analyze"),
             "this report is longer than");
  CHECK_SAYS(warnings_of("seq 2100 | awk '{ print \"17410545\" $1 % 2 "
                         "\"2113|1|commit|connection0|\" }' | unknot analyze - "
                         "samples/sms-callback/innodb.log"),
             "time has gone back 1,000 times");
  output_of(fmt::format("mkdir {0}; cd {0}; seq -f .%g 1005 | xargs touch", scratch("hidden")));
  CHECK_SAYS(warnings_of("unknot analyze --format json samples/sms-callback " + scratch("hidden") +
                         " >&2"),
             "5 more of the kind skipped_file");
  CHECK_SAYS(warnings_of("(head -n 40 samples/sms-callback/app.log; yes \"$(sed -n 3p "
                         "samples/sms-callback/app.log)\" | head -c 80M; tail -n +41 "
                         "samples/sms-callback/app.log) | unknot analyze - "
                         "samples/sms-callback/innodb.log"),
             "the logs have too much");
}

TEST_CASE("too many waiters, code paths or lost retries are reported") {
  CHECK_SAYS(warnings_of("unknot_generate waiters 100500 | unknot analyze"), "25,000 sessions");
  CHECK_SAYS(
      warnings_of(
          generated_spy_log(
              R"(seq 101000 | tr 0-9 a-j | sed 's/.*/DELETE FROM a_& WHERE id = 1\nDELETE FROM b_& WHERE id = 1\ncommit/')") +
          " | unknot lint"),
      "could be checked only in part");
  const std::string server = scratch("lost-retries.log");
  const std::string log = scratch("lost-retries-app.log");
  output_of(fmt::format("unknot_generate incident 60 600 {} | grep -v reconsumeTimes=1 > {}",
                        server, log));
  const app::Options options{.input = {.paths = {server, log}}};
  app::Intake intake(options);
  CHECK_SAYS(
      as_text(app::Corpus(intake, false, {.weight = 1'000'000, .block_bytes = 32'768}).analyze({})),
      "too many victims' messages came again late, or never");
}

TEST_CASE("past a limit, a skip that is reported") {
  const std::string statement = "1741054502113|1|statement|connection";
  const std::string commit = "echo '1741054502113|1|commit|connection0|'; ";
  CHECK_SAYS(warnings_of("(head -n 14 samples/sms-callback/innodb.log; yes 'Record lock, heap no "
                         "2' | head -c 40M) | unknot analyze"),
             "this report is longer than");
  CHECK_SAYS(warnings_of("(" + commit + "seq 600000 | awk '{ print \"" + statement +
                         "\" int($1 / 2) \"|DELETE FROM t WHERE id = \" $1 }') | unknot lint"),
             "past a limit");
  CHECK_SAYS(warnings_of("(" + commit + "seq 30000 | sed 's/.*/" + statement +
                         "0|DELETE FROM t WHERE id = &/') | unknot lint"),
             "past a limit");
  CHECK_SAYS(warnings_of("(" + commit + "printf '" + statement +
                         "0|DELETE FROM t WHERE id IN (1'; yes ,1 | head -n 10000000 | tr -d "
                         "'\\n'; echo ')') | unknot lint"),
             "past a limit");
  CHECK_SAYS(warnings_of("(" + commit + "printf '" + statement +
                         "0|DELETE FROM t WHERE '; yes '(' | head -n 50000 | tr -d '\\n'; echo 'id "
                         "= 1') | unknot lint"),
             "past a limit");
  CHECK_SAYS(warnings_of("(cat samples/sms-callback/*.log; yes '{\"a\":' | head -n 100000 | tr -d "
                         "'\\n'; echo) | unknot analyze"),
             "nested more than 64");
  CHECK_SAYS(warnings_of("(cat samples/sms-callback/innodb.log; seq 100000 | sed 's/.*/[pod\\/p&] "
                         "x/') | unknot analyze"),
             "more than 2000 containers");
}

TEST_CASE("an archive that is cut short or corrupt is refused") {
  for (const char* packer : {"gzip", "zstd", "xz", "bzip2"}) {
    const std::string packed = output_of(std::string(packer) + " < samples/sms-callback/app.log");
    check_refused("unknot analyze " + write_scratch("cut", packed.substr(0, packed.size() - 3)),
                  "cut short or corrupt");
    for (const std::size_t at : {packed.size() / 2, packed.size() - (packer[0] == 'g' ? 6 : 3)}) {
      std::string damaged = packed;
      damaged[at] = static_cast<char>(damaged[at] ^ 4);
      INFO(std::string(packer), " at ", at);
      check_refused("unknot lint " + write_scratch("damaged", damaged), "cut short or corrupt");
    }
  }
}

TEST_CASE("a long run shows progress on a terminal, and only there") {
  const std::string slow =
      "(unknot_generate reports 500; sleep 0.5; unknot_generate reports 500) | unknot analyze";
  CHECK_SAYS(
      output_of(fmt::format("TERM=xterm script -qec {} /dev/null < /dev/null", shell_word(slow))),
      "] surveying");
  CHECK(shell(slow).err == "");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
