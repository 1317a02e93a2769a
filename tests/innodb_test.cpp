#include <fmt/core.h>

#include <functional>
#include <utility>

#include "cycle/graph.hpp"
#include "remedy/advisor.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("innodb");

parsers::Input parse(const std::string& text) {
  return parsers::read_string(text, "paste");
}

std::string each_line(const std::string& text,
                      const std::function<std::string(std::string_view, int)>& change) {
  std::string result;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) result += change(line, ++number) + "\n";
  return result;
}

std::string wrapped_at_words(const std::string& text, std::size_t width) {
  std::string result;
  std::size_t column = 0;
  for (const std::string_view word : split(text, ' ')) {
    const bool breaks = column + word.size() > width;
    result.append(breaks ? "\n" : " ").append(word);
    column = breaks ? word.size() : column + word.size() + 1;
  }
  return result;
}

std::string wrapped_hard(const std::string& text, std::size_t width) {
  return each_line(text, [&](std::string_view line, int) {
    std::string parts;
    for (; line.size() > width; line.remove_prefix(width))
      parts.append(line.substr(0, width)).append("\n");
    return parts.append(line);
  });
}

using Damage = std::pair<const char*, std::function<std::string(const std::string&)>>;

std::vector<Damage> damages() {
  const auto prefixed = [](const char* prefix) {
    return [prefix](const std::string& text) {
      return each_line(text,
                       [&](std::string_view line, int) { return prefix + std::string(line); });
    };
  };
  return {
      {"indented", prefixed("    \t")},
      {"commented", prefixed("# ")},
      {"behind a logger", prefixed("2025-03-04 10:15:02.113 WARN [monitor-1] c.e.Dump - ")},
      {"numbered",
       [](const std::string& t) {
         return each_line(
             t, [](std::string_view line, int n) { return fmt::format("{:4}  {}", n, line); });
       }},
      {"boxed",
       [](const std::string& t) {
         return each_line(t,
                          [](std::string_view line, int) { return fmt::format("| {} |", line); });
       }},
      {"double spaced", [](const std::string& t) { return replace_all(t, "\n", "\n\n"); }},
      {"without stars", [](const std::string& t) { return replace_all(t, "*** ", ""); }},
      {"on one line", [](const std::string& t) { return squeezed(t); }},
      {"with breaks as tags", [](const std::string& t) { return replace_all(t, "\n", "<br/>"); }},
      {"escaped for Markdown",
       [](const std::string& t) {
         return replace_all(replace_all(replace_all(t, "*", "\\*"), "_", "\\_"), "`", "\\`");
       }},
      {"wrapped at 72",
       [](const std::string& t) {
         return each_line(
             t, [](std::string_view line, int) { return wrapped_at_words(std::string(line), 72); });
       }},
      {"joined and wrapped at 100",
       [](const std::string& t) { return wrapped_at_words(squeezed(t), 100); }},
      {"broken at column 80", [](const std::string& t) { return wrapped_hard(t, 80); }},
  };
}

TEST_CASE("a damaged paste gives the same facts as the clean report") {
  for (const std::string name :
       {"auto_inc_copy", "batch_counter_loop", "cycle_of_three", "delete_delete_insert",
        "gap_delete_supremum", "reader_in_cycle", "secondary_vs_primary", "upsert_unique"}) {
    for (const std::string server : {"mysql-5.7", "mysql-8.4", "mariadb-10.11"}) {
      const std::string clean = server_report(name, server);
      const std::string expected = facts_of(parse(clean).reports);
      for (const Damage& damage : damages()) {
        INFO(fmt::format("{} {} {}", name, server, damage.first));
        CHECK(facts_of(parse(damage.second(clean)).reports) == expected);
      }
    }
  }
}

TEST_CASE("a whole error log survives being joined or rewrapped") {
  for (const std::string name : {"errorlog_mysql-5.7", "errorlog_mysql-8.4",
                                 "errorlog_mariadb-10.11", "errorlog_mysql-8.4_verbosity2"}) {
    const std::string clean = read("tests/data/forms/" + name + ".log");
    INFO(name);
    CHECK(facts_of(parse(squeezed(replace_all(clean, "\n", " "))).reports) ==
          facts_of(parse(clean).reports));
    CHECK(facts_of(parse(wrapped_hard(clean, 80)).reports) == facts_of(parse(clean).reports));
  }
}

void check_nothing_invented(const Report& cut, const Report& whole) {
  CHECK((!cut.victim || cut.victim == whole.victim));
  for (const Transaction& part : cut.transactions) {
    const Transaction* full = whole.find(part.number);
    REQUIRE(full != nullptr);
    CHECK((!part.trx_id || part.trx_id == full->trx_id));
    CHECK((!part.thread_id || part.thread_id == full->thread_id));
    if (!part.waits_for || !full->waits_for) continue;
    CHECK(part.waits_for->kind == full->waits_for->kind);
    CHECK(part.waits_for->mode == full->waits_for->mode);
    CHECK(part.waits_for->table == full->waits_for->table);
  }
}

TEST_CASE("a report cut at any byte still counts, invents nothing, and warns") {
  for (const std::string server : {"mysql-5.7", "mysql-8.4", "mariadb-10.11"}) {
    const std::string text = server_report("gap_select_for_update", server);
    const Report whole = parse(text).reports.at(0);
    std::string last_facts;
    for (std::size_t size = text.find('\n'); size < text.rfind(')'); ++size) {
      INFO(fmt::format("{} cut after: {}", server, text.substr(size - 20, 20)));
      Analysed analysis = diagnose_texts({text.substr(0, size)});
      REQUIRE(analysis.deadlocks.size() == 1);
      const std::string facts = facts_of({analysis.deadlocks[0].report});
      if (std::exchange(last_facts, facts) != facts) remedy::advise(analysis, remedy::Sources());
      check_nothing_invented(analysis.deadlocks[0].report, whole);
      CHECK_SAYS(as_text(analysis), "the report lacks");
    }
  }
}

TEST_CASE("a paste that starts in the middle keeps what is there") {
  const std::string text = server_report("two_tables");
  const auto reports = parse(text.substr(text.find("*** (1) WAITING"))).reports;
  REQUIRE(reports.size() == 1);
  CHECK(reports[0].transactions.size() == 2);
  CHECK(reports[0].transactions[0].waits_for.has_value());
  CHECK(reports[0].victim == parse(text).reports.at(0).victim);
}

TEST_CASE("a held row may be among those that the poster left out") {
  std::string text = server_report("two_tables");
  text.erase(text.find("*** WE ROLL BACK"));
  const std::size_t heap = text.find("heap no ", text.find("*** (1) HOLDS"));
  text.insert(heap + std::string_view("heap no ").size(), "9");
  CHECK(cycle::build_edges(parse(text).reports.at(0)).size() == 1);
  text.insert(text.find("*** (1) WAITING"), "[... more ...]\n");
  CHECK(cycle::build_edges(parse(text).reports.at(0)).size() == 2);
}

TEST_CASE("a whole report inside a statement's string is just a string") {
  const std::string quoted = server_report("share_then_update", "mysql-5.7").substr(0, 900);
  const std::string text = replace_all(server_report("two_tables"), "'cancelled'",
                                       "'" + replace_all(quoted, "'", "''") + "'");
  const auto reports = parse(text).reports;
  REQUIRE(reports.size() == 1);
  CHECK(reports[0].transactions.size() == 2);
  CHECK_SAYS(facts_of(reports), "LATEST DETECTED DEADLOCK");
  CHECK_OMITS(facts_of(reports), "waits shop.coupon");
}

TEST_CASE("old and vendor dialects") {
  const auto reports =
      parse(
          "090312  7:05:44\n*** (1) TRANSACTION:\n"
          "TRANSACTION 0 5150, ACTIVE 3 sec, process no 77, OS thread id 1140 updating or "
          "deleting\n"
          "LOCK WAIT 3 lock struct(s), heap size 368, undo log entries 2\n"
          "LOCK BLOCKING MySQL thread id: 9 block 8\n"
          "MySQL thread id 8, query id 50 db1.example 192.0.2.7 shop Updating\nupdate t set a = 1\n"
          "*** (1) WAITING FOR THIS LOCK TO BE GRANTED:\n"
          "RECORD LOCKS space id 0 page no 9 n bits 72 index \"k\" of table `d/t#P#p1` trx table "
          "locks 1 total table locks 2  "
          "trx id 0 5150 lock_mode X waiting lock hold time 0 wait time before grant 0\n"
          "Record lock, heap no 2 PHYSICAL RECORD: n_fields 3; 1-byte offs TRUE; info bits 32\n"
          " 0: len=1; bufptr=0x7f00; hex= 3b; asc ;;; 1: SQL NULL, size 4 ; 2: len 2; hex 8001; "
          "asc   ;;\n")
          .reports;
  CHECK(
      facts_of(reports) ==
      "2009-03-12 07:05:44 victim 0\n(1) trx 0 5150 thread 8 undo 2 user shop: update t set a = 1\n"
      "  waits d.t k X next_key page 9 heap 2 3b  8001\n");
}

TEST_CASE("Aurora's entries, which all have a prefix and a source location") {
  const std::string clean = server_report("two_tables");
  std::string log;
  for (const std::string_view line :
       split(std::string_view(clean).substr(clean.find("***")), '\n')) {
    const bool entry = line.starts_with("***") || line.starts_with("TRANSACTION");
    log +=
        entry ? fmt::format(
                    "2026-12-25T11:55:14.5Z 7 [Note] [MY-012469] [InnoDB] {} (lock0lock.cc:6496)\n",
                    line)
              : std::string(line) + "\n";
  }
  CHECK(facts_of(parse(log).reports).substr(19) == facts_of(parse(clean).reports).substr(19));
}

TEST_CASE("what is not a whole report is never silently no deadlock") {
  const std::string text = server_report("two_tables");
  const std::size_t lock = text.find("RECORD LOCKS");
  for (const std::string& fragment :
       {text.substr(lock, text.find("\n\n", lock) - lock),
        std::string("*** WE ROLL BACK TRANSACTION (2)"),
        read("tests/data/servers/two_tables/mysql-8.4.log").substr(0, 500)}) {
    const parsers::Input input = parse(fragment);
    INFO(fragment);
    CHECK(input.reports.empty());
    CHECK(input.incomplete);
    CHECK(input.warnings.at(0).code == "fragment");
  }
}

TEST_CASE("a Galera abort and a foreign key error are not deadlocks") {
  const std::string transaction =
      "TRANSACTION 71, ACTIVE 0 sec inserting\nMySQL thread id 4, query id 9 localhost app "
      "update\ninsert into t values (1)\n";
  const parsers::Input galera = parse("*** Priority TRANSACTION:\n" + transaction +
                                      "*** Victim TRANSACTION:\n" + transaction);
  CHECK(galera.reports.empty());
  CHECK(galera.warnings.at(0).code == "galera_abort");
  const parsers::Input status = parse(
      "2025-01-02 03:04:05 0x7f INNODB MONITOR OUTPUT\nLATEST FOREIGN KEY ERROR\n2025-01-02 "
      "03:04:01 0x7f Transaction:\n" +
      transaction + "------------\nTRANSACTIONS\n------------\n");
  CHECK(status.reports.empty());
  CHECK(status.warnings.empty());
}

TEST_CASE("the two halves that the JSON sink makes are one set of deadlocks") {
  const Analysed analysis =
      analyze_texts({read("tests/data/forms/errorlog_mysql-8.0_json_sink.log"),
                     read("tests/data/forms/errorlog_mysql-8.0_json_sink_stderr.log")});
  REQUIRE(analysis.deadlocks.size() == 2);
  CHECK(analysis.deadlocks[0].report.victim == 2);
  CHECK(analysis.deadlocks[0].pattern == Pattern::opposite_order);
}

TEST_CASE("the default verbosity is read, with the setting that gives more") {
  CHECK_SAYS(as_text(analyze_texts({read("tests/data/forms/errorlog_mysql-8.4_verbosity2.log")})),
             "log_error_verbosity = 3");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
