#include <fmt/core.h>

#include <set>

#include "reports/renderers.hpp"
#include "reports/text/page.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("story");

std::string schema_of(const std::string& name) {
  return read("tests/data/servers/" + name + "/schema.sql");
}

std::string story_of(const std::string& name, const std::string& server = "mysql-8.4") {
  return as_text(analyze_texts({server_report(name, server)}, schema_of(name)));
}

TEST_CASE("the founding incident is told as the team found it") {
  const Analysed analysis = analyze_texts(
      {read("samples/sms-callback/innodb.log"), read("samples/sms-callback/app.log")});
  const std::string text = reports::analysis_as_text(analysis, {.width = 400});
  CHECK_SAYS(text, "8 deadlocks in 1 group");
  CHECK_SAYS(text,
             "batch_name = '2136414128938418176' and batch_name = '2136414082134183936' arrived in "
             "both messages and were locked in opposite orders");
  CHECK_SAYS(text, "logged T1 waits for A; T2 holds A input-1.log:12, input-1.log:39");
  CHECK_SAYS(text, "inferred T1 holds B");
  CHECK_SAYS(text,
             "11:48:52.599 UPDATE B ok input-2.log:17 11:48:52.613 UPDATE A ok input-2.log:21 "
             "11:48:52.643 UPDATE A waits input-2.log:27 11:48:52.652 UPDATE B deadlock");
  CHECK_SAYS(text,
             "T2 got the error in com.example.sms.mapper.MsgMapper.update at "
             "com.example.sms.service.CallbackService.handle(CallbackService.java:42)");
  CHECK_SAYS(text, "T2's retry succeeded");
  CHECK_SAYS(text, "fix commit once per batch_name");
  CHECK_SAYS(text,
             "UPDATE msg SET success_count=success_count+1 WHERE (batch_name = :batch_name); + "
             "INSERT INTO msg_done");
  CHECK_SAYS(as_text(analysis), R"(message.getProperty("UNIQ_KEY"))");
}

TEST_CASE("one cut-off report gives an answer, and says what to capture") {
  const std::string report = server_report("batch_counter_loop", "mysql-5.7");
  const std::string text = as_text(analyze_texts({report.substr(0, report.find("*** WE ROLL"))}));
  for (const char* part :
       {"deadlock[opposite_order]", "(the key is a guess)", "unknown the victim",
        "fix commit once per batch_name", "innodb_print_all_deadlocks", "capture the SQL log",
        "mysqldump --no-data ums_sms msg", "a third may be hidden"}) {
    CHECK_SAYS(text, part);
  }
}

TEST_CASE("a split that rests on one report says when it would be wrong") {
  CHECK_SAYS(story_of("batch_counter_loop"),
             "this fix is right only if they are independent counts too");
  std::string short_ones = server_report("batch_counter_loop");
  for (const char* entries : {"entries 12", "entries 13"})
    short_ones = replace_all(short_ones, entries, "entries 1");
  CHECK_OMITS(as_text(analyze_texts({short_ones}, schema_of("batch_counter_loop"))), "per_batch");
  const Analysed logged =
      analyze_texts({read("samples/sms-callback/innodb.log"), read("samples/sms-callback/app.log")},
                    read("samples/sms-callback/schema.sql"));
  CHECK(logged.groups.at(0).remedies.at(0).caveat.empty());
}

TEST_CASE("InnoDB's table of conflicts") {
  const auto waits = [](LockMode mode, LockKind kind, LockMode held_mode, LockKind held_kind,
                        std::uint32_t heap_no = 5) {
    return must_wait({.mode = mode, .kind = kind, .records = {{.heap_no = heap_no}}},
                     {.mode = held_mode, .kind = held_kind});
  };
  using enum LockKind;
  using enum LockMode;
  CHECK(waits(shared, record, exclusive, next_key));
  CHECK(waits(exclusive, next_key, shared, record));
  CHECK(waits(exclusive, insert_intention, shared, gap));
  CHECK_FALSE(waits(shared, record, shared, next_key));
  CHECK_FALSE(waits(exclusive, record, exclusive, gap));
  CHECK_FALSE(waits(exclusive, gap, exclusive, next_key));
  CHECK_FALSE(waits(exclusive, insert_intention, exclusive, record));
  CHECK_FALSE(waits(exclusive, next_key, exclusive, next_key, Record::supremum));
}

TEST_CASE("a thousand like deadlocks print as one group") {
  const std::string report = server_report("share_then_update");
  std::string log;
  for (int i = 0; i < 1000; ++i)
    log += replace_all(replace_all(report, "query id ", fmt::format("query id {}", i + 1)),
                       "SET remaining = 9", fmt::format("SET remaining = {}", i));
  const std::string text = reports::analysis_as_text(analyze_texts({log}), {});
  CHECK_SAYS(text, "1000 deadlocks in 1 group");
  CHECK_SAYS(text, "coupon: code = 'SPRING25' (1000 times)");
  CHECK(std::ranges::count(text, '\n') < 60);
}

TEST_CASE(
    "a fingerprint is the same on every server, differs between workloads, and never changes") {
  std::set<std::string> all;
  for (const std::string name :
       {"batch_counter_loop", "cycle_of_three", "delete_delete_insert", "foreign_key_parent",
        "gap_select_for_update", "secondary_vs_primary", "share_then_update", "two_tables",
        "upsert_unique", "long_statement_partitioned"}) {
    std::set<std::string> own;
    for (const std::string server : {"mysql-5.7", "mysql-8.0", "mysql-9.6", "mariadb-10.11"}) {
      own.insert(analyze_texts({server_report(name, server)}).deadlocks.at(0).fingerprint);
    }
    CHECK_MESSAGE((own.size() == 1 || name == "long_statement_partitioned"),
                  name);  // Its WHERE is cut off.
    CHECK(all.insert(*own.begin()).second);
  }
  const std::string released = read("tests/data/stored/fingerprints.txt");
  for (const std::string_view line : split(trim(released), '\n')) {
    const auto words = split(line, ' ');
    CHECK(analyze_texts({server_report(std::string(words.at(0)))}).deadlocks.at(0).fingerprint ==
          std::string(words.at(1)));
  }
}

TEST_CASE("each pattern is explained in the deadlock's own terms") {
  CHECK_SAYS(story_of("gap_select_for_update"),
             "A: the gap between user_id = 300 and the entry before it");
  CHECK_SAYS(story_of("gap_delete_supremum"), "the gap above the last entry");
  const Analysed gap = analyze_texts({server_report("gap_select_for_update")});
  CHECK_SAYS(gap.groups.at(0).remedies.at(1).sql,
             "INSERT INTO wallet (user_id, points) VALUES (?, ?) ON DUPLICATE KEY UPDATE");
  CHECK_SAYS(story_of("delete_delete_insert"), "logged T2 is queued behind T1's request");
  CHECK_SAYS(story_of("delete_delete_insert", "mariadb-10.11"),
             "inferred T1 is queued behind T2's request");
  CHECK_SAYS(story_of("foreign_key_parent"), "`invoice_line` has a foreign key to `invoice`");
  CHECK_SAYS(story_of("duplicate_key_rollback"), "the pattern is not certain");
  CHECK_SAYS(story_of("secondary_vs_primary"), "was chosen as the cheapest to undo");
  CHECK_SAYS(story_of("two_tables"), "fix begin each transaction by locking its orders rows");
}

std::string workload_story(const std::string& name) {
  const std::string folder = "tests/data/workloads/" + name;
  return as_text(analyze_texts({read(folder + "/report.log")}, read(folder + "/schema.sql")));
}

TEST_CASE("a cause names the mechanism that the SQL does not show") {
  CHECK_SAYS(workload_story("forum-04"),
             "T1 needs A for the foreign-key check of its write to `forum_topic`");
  CHECK_SAYS(workload_story("forum-08"), "T1 needs A for its subquery on `forum_post`");
  CHECK_SAYS(workload_story("jobs-06"), "T1 needs A for the cascade from its `batches` row");
  CHECK_SAYS(workload_story("jobs-08"), "T2 needs B for the change of its row's entry there");
  CHECK_SAYS(workload_story("metrics-02"), "T2 needs B for its duplicate-key check");
  CHECK_SAYS(workload_story("shop-01"),
             "id = 91 in `customer` and id = 182 in `orders` were locked");
}

TEST_CASE(
    "the kinds of statement that can have taken a lock include the true one, and none that "
    "cannot") {
  CHECK_SAYS(workload_story("forum-08"), "T1 took B with its waiting UPDATE, or else");
  CHECK_SAYS(workload_story("forum-08"),
             "T2 took A with an earlier UPDATE, DELETE, SELECT ... FOR UPDATE or upsert");
  CHECK_SAYS(workload_story("metrics-02"), "FOR UPDATE, INSERT or upsert");
  CHECK_SAYS(workload_story("metrics-05"),
             "or by an insert that meets a duplicate key; the report does not say which");
  // A duplicate check of a secondary index would have locked the gap too.
  CHECK_SAYS(workload_story("metrics-06"), "deadlock[lock_upgrade]");
  CHECK_OMITS(workload_story("metrics-06"), "met a duplicate key");
  // With no second unique key, no upsert leaves a gap lock.
  CHECK_SAYS(workload_story("wallet-03"), "deadlock[gap_insert]");
}

TEST_CASE("one wait, with no lock in its way, names no pattern") {
  const std::string report = server_report("gap_select_for_update", "mysql-5.7");
  CHECK_SAYS(as_text(analyze_texts({report.substr(0, report.find("*** (2) HOLDS"))})),
             "deadlock[unknown]");
}

TEST_CASE("an edge is logged only where the lock in the way is printed") {
  const auto bases = [](const std::string& text) {
    std::string names;
    for (const Analysed analysis = analyze_texts({text});
         const Edge& edge : analysis.deadlocks.at(0).edges)
      names += fmt::format("{} ", name_of(edge.basis));
    return names;
  };
  CHECK(bases(server_report("two_tables", "mysql-5.7")) == "logged inferred ");
  CHECK(bases(server_report("cycle_of_three")) == "logged logged logged ");
  CHECK(bases(server_report("reader_in_cycle", "mariadb-10.11")) == "logged logged ");
  CHECK(bases(read("tests/data/forms/status_mariadb-10.11_basic.log")) == "inferred inferred ");
  std::string other_record = server_report("two_tables", "mysql-5.7");
  other_record.replace(other_record.find("heap no ", other_record.find("HOLDS")), 8, "heap no 9");
  CHECK(bases(other_record) == "inferred inferred ");
}

TEST_CASE("causes that the report does not spell out") {
  const std::string report = server_report("batch_counter_loop");
  const std::string schema = schema_of("batch_counter_loop");
  const auto changed = [&](std::string_view from, std::string_view to) {
    return as_text(analyze_texts({replace_all(report, from, to)}, schema));
  };
  CHECK_OMITS(as_text(analyze_texts({report}, schema)), "also");
  CHECK_SAYS(changed("'", ""), "with the unquoted 19300");
  CHECK_SAYS(changed("(batch_name =", "(fail_count ="), "no index of `msg` starts with fail_count");
  CHECK_SAYS(changed("ACTIVE ", "ACTIVE 30"), "had been open for 30");
  CHECK_SAYS(changed(" row lock(s)", "000 row lock(s)"), "it scans");
  CHECK_SAYS(as_text(analyze_texts({replace_all(replace_all(report, "in use 1", "in use 3"),
                                                "(batch_name", "(a = 1 AND batch_name")})),
             "index merge");
}

TEST_CASE("MariaDB's victim is doubted only when it is not the one that InnoDB would pick") {
  for (const std::string& path : files_under("tests/data/servers", "mariadb-10.11.log"))
    CHECK_OMITS(as_text(analyze_texts({read(path)})), "wrong victim");
  CHECK_SAYS(
      as_text(analyze_texts({replace_all(server_report("secondary_vs_primary", "mariadb-10.11"),
                                         "TRANSACTION (2)", "TRANSACTION (1)")})),
      "wrong victim");
}

TEST_CASE("a schema that does not fit is said not to, and its keys stay guesses") {
  const Analysed analysis =
      analyze_texts({server_report("two_tables")},
                    replace_all(schema_of("two_tables"), "`id` int", "`id` bigint"));
  CHECK_SAYS(as_text(analysis), "index PRIMARY of orders has other types than the schema says");
  CHECK_SAYS(as_text(analysis), "id = 1002 in `orders` (the key is a guess)");
}

TEST_CASE("text from a log stays text on a terminal and in a command") {
  const std::string text = as_text(analyze_texts(
      {replace_all(replace_all(server_report("two_tables"), "cancelled", "\x1b]0;x\a\xff\xc2\x9b"),
                   "`shop`", "`a; rm x`")}));
  CHECK_SAYS(text, R"('\x1b]0;x\x07\xff\xc2\x9b')");
  CHECK_SAYS(text, "mysqldump --no-data 'a; rm x' ");
  CHECK(reports::display_width("a上海é") == 6);
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
