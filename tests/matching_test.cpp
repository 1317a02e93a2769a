#include <fmt/core.h>

#include <array>
#include <iostream>

#include "linking/summer_time.hpp"
#include "reports/phrases.hpp"
#include "support/simulation.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("matching");

struct Score {
  std::size_t sides = 0;
  std::size_t right = 0;
  std::vector<std::string> wrong;  ///< Where to find each.

  /// `truth` gives the trace of a side of a report.
  void count(std::string_view input, const Analysed& analysis, const auto& truth) {
    for (const Deadlock& deadlock : analysis.deadlocks) {
      for (const Transaction& side : deadlock.report.transactions) {
        ++sides;
        const Link* link = deadlock.link(side.number);
        if (link == nullptr) continue;
        if (link->transaction.trace == truth(deadlock.report, side)) {
          ++right;
        } else {
          wrong.push_back(fmt::format("{}, trx {}", input, side.trx_id.value_or("")));
        }
      }
    }
  }
};

/// Each report of a server's log as a text of its own, as one would paste it.
std::vector<std::string> each_report(const std::string& log) {
  std::vector<std::string> reports;
  for (const std::string_view line : split(log, '\n')) {
    if (contains(line, "Transactions deadlock detected") || contains(line, "LATEST DETECTED"))
      reports.emplace_back();
    if (!reports.empty()) reports.back().append(line).append("\n");
  }
  return reports;
}

struct Setting {
  World world;
  bool both_instances;        ///< Otherwise half of the true transactions are not in the input.
  std::size_t least_percent;  ///< Of sides that are matched, given the whole error log,
  std::size_t least_percent_alone;  ///< and given one report.
};

constexpr std::array<Setting, 8> settings{{
    {{}, true, 90, 30},
    {{.whole_seconds = true}, true, 80, 20},
    {{.last_hop_only = true}, true, 90, 20},
    {{.logs_errors = false}, true, 25, 10},
    {{.uneven_rows = true}, true, 90, 25},
    {{.whole_seconds = true, .last_hop_only = true, .logs_errors = false, .uneven_rows = true},
     true,
     10,
     5},
    {{}, false, 30, 10},
    {{.whole_seconds = true, .last_hop_only = true}, false, 25, 5},
}};

enum class Given : std::uint8_t { whole_log, one_report };

Score simulated(const Setting& setting, Given given, unsigned first_seed, unsigned last_seed) {
  Score score;
  World world = setting.world;
  for (world.seed = first_seed; world.seed <= last_seed; ++world.seed) {
    world.second_instance_skew_ms = (static_cast<int>(world.seed % 7) - 3) * 1370;
    const SimulatedLogs logs = simulate(world);
    for (const std::string& server :
         given == Given::one_report ? each_report(logs.server) : std::vector{logs.server}) {
      std::vector<std::string> inputs{server, logs.instances[1]};
      if (setting.both_instances) inputs.push_back(logs.instances[0]);
      score.count(fmt::format("seed {}", world.seed), diagnose_texts(inputs),
                  [&](const Report&, const Transaction& side) {
                    return logs.trace_of.at(side.trx_id.value_or(""));
                  });
    }
  }
  std::cout << fmt::format("{} sides: {} right, {} wrong\n", score.sides, score.right,
                           score.wrong.size());
  return score;
}

TEST_CASE("simulated: with the whole error log no match is wrong, and better logs give more") {
  for (const Setting& setting : settings) {
    const Score score = simulated(setting, Given::whole_log, 1, 60);
    CHECK(score.sides > 500);
    CHECK(score.right * 100 >= score.sides * setting.least_percent);
    CHECK_MESSAGE(score.wrong.empty(), join(score.wrong, "; "));
  }
}

TEST_CASE("simulated: one report says little of the clocks, so fewer sides are matched") {
  for (const Setting& setting : settings) {
    const Score score = simulated(setting, Given::one_report, 1, 60);
    CHECK(score.right * 100 >= score.sides * setting.least_percent_alone);
    CHECK_MESSAGE(score.wrong.size() <= 1, join(score.wrong, "; "));
  }
}

// The figures of docs/matching.md. It takes minutes, so it runs only with --no-skip.
TEST_CASE("simulated: seeds that the matcher was not developed on" * doctest::skip()) {
  const char* other_seeds = std::getenv("UNKNOT_TEST_SEED");
  const unsigned first =
      to_number<unsigned>(other_seeds != nullptr ? other_seeds : "").value_or(1001);
  for (const Setting& setting : settings) {
    const Score whole = simulated(setting, Given::whole_log, first, first + 179);
    const Score alone = simulated(setting, Given::one_report, first, first + 179);
    for (const Score& score : {whole, alone})
      CHECK(score.wrong.size() * 100 < score.right + score.wrong.size());
  }
}

std::string incident(const std::string& name, const std::string& file) {
  return read(fmt::format("tests/data/incidents/{}/{}", name, file));
}

TEST_CASE("one report of an incident is matched as it is among the others, or not at all") {
  const auto name_of = [](const Report& report, const Transaction& side) {
    return std::pair(report.time.value_or(Timestamp{}).instant(), side.trx_id);
  };
  Score score;
  for (const std::string& server : files_under("tests/data/incidents", "/innodb.log")) {
    std::vector<std::string> inputs{read(server)};
    for (const std::string& log : files_under(server.substr(0, server.rfind('/')), ".log")) {
      if (log != server) inputs.push_back(read(log));
    }
    std::map<std::pair<Micros, std::optional<std::string>>, std::string> traces;
    for (const Deadlock& deadlock : diagnose_texts(inputs).deadlocks) {
      for (const Transaction& side : deadlock.report.transactions) {
        if (const Link* link = deadlock.link(side.number))
          traces[name_of(deadlock.report, side)] = link->transaction.trace;
      }
    }
    for (const std::string& alone : each_report(inputs[0])) {
      inputs[0] = alone;
      score.count(server, diagnose_texts(inputs),
                  [&](const Report& report, const Transaction& side) {
                    return traces.at(name_of(report, side));
                  });
    }
  }
  CHECK_MESSAGE(score.wrong.empty(), join(score.wrong, "; "));
  CHECK(score.sides >= 87);
  CHECK(score.right + 5 >= score.sides);
}

std::string links_of(const Analysed& analysis) {
  std::string text;
  for (const Deadlock& deadlock : analysis.deadlocks) {
    for (const Party& party : deadlock.parties)
      text += party.link
                  ? fmt::format("{}/{} ", party.link->transaction.trace.text(), party.link->blocked)
                  : "none ";
  }
  return text;
}

TEST_CASE("each instance's zone and skew are found") {
  const Analysed analysis = analyze_texts({incident("sms-two-instances", "innodb.log"),
                                           incident("sms-two-instances", "app-1.log"),
                                           incident("sms-two-instances", "app-2.log")});
  REQUIRE(analysis.clocks.size() == 2);
  for (const ClockReading& clock : analysis.clocks) {
    const Micros truth = std::chrono::seconds(clock.files[0] == "input-3.log" ? 2 : 0);
    CHECK(abs(clock.skew - truth) <= clock.uncertainty);
  }
  CHECK_SAYS(as_text(analyze_texts(
                 {incident("coupon-http", "innodb.log"), incident("coupon-http", "app.log")})),
             "is in UTC+08:00");
}

TEST_CASE("a transaction is put together across rotated files, in either order") {
  const std::string server = incident("sms-callback", "innodb.log");
  const std::string app = incident("sms-callback", "app.log");
  const std::size_t cut =
      app.find("\n2026-12-25 19:48:52.637") + 1;  // Inside both sides of the first deadlock.
  const std::string whole = links_of(analyze_texts({server, app}));
  CHECK_OMITS(whole, "none");
  CHECK(links_of(analyze_texts({app.substr(cut), server, app.substr(0, cut)})) == whole);
  CHECK(links_of(analyze_texts({app.substr(cut) + app.substr(0, cut) + server})) == whole);
}

TEST_CASE("the participant that MySQL 5.7 leaves out is recovered") {
  const Analysed analysis =
      analyze_texts({incident("sms-callback", "innodb.log"), incident("sms-callback", "app.log")});
  for (std::size_t i = 0; i < analysis.deadlocks.size(); ++i)
    CHECK(analysis.deadlocks[i].parties.size() == (i == 3 ? 3 : 2));
  const Deadlock& ring = analysis.deadlocks.at(3);
  CHECK(ring.parties[2].hidden);
  CHECK(ring.report.transactions.size() == 2);
  REQUIRE(ring.edges.size() == 3);
  CHECK((ring.edges[1].to == 3 && ring.edges[2].to == 1 && ring.edges[2].basis == Basis::inferred));
}

TEST_CASE("two candidates that nothing tells apart are both listed, and neither is chosen") {
  const std::string app = incident("sms-callback", "app.log");
  const std::string twin =
      replace_all(replace_all(app, "traceId=", "traceId=twin-"), "ConsumeMessageThread", "Other");
  const Analysed analysis = analyze_texts({incident("sms-callback", "innodb.log"), app, twin});
  CHECK(analysis.deadlocks.at(0).link(1) == nullptr);
  CHECK_SAYS(
      as_text(analysis),
      "T1 is ambiguous, between trace 9782615e62a50fde68c5327ce62d2efb and trace twin-9782615e");
}

TEST_CASE("a log from another day matches nothing") {
  const Analysed analysis =
      analyze_texts({replace_all(server_report("two_tables"), "2026-12-25", "2026-11-02"),
                     incident("sms-callback", "app.log")});
  CHECK(links_of(analysis) == "none none ");
  CHECK_SAYS(as_text(analysis), "do they cover that time");
}

TEST_CASE("nor does one whose times of day all fit") {
  const std::string server = incident("sms-callback", "innodb.log");
  const Analysed analysis = analyze_texts(
      {replace_all(server, "2026-12-25", "2026-06-08"), incident("sms-callback", "app.log")});
  REQUIRE(analysis.deadlocks.size() == 8);
  for (const Deadlock& deadlock : analysis.deadlocks) CHECK(deadlock.link(1) == nullptr);
}

TEST_CASE("a clock may jump by an hour, but an hourly job is no sign that it did") {
  using std::chrono::hours;
  const auto vote = [](std::size_t report, std::size_t transaction, int offset) {
    return linking::Vote{{hours(offset), hours(offset)}, report, transaction, hours(report)};
  };
  const linking::Peak usual{{hours(1), hours(1)}, 3};
  std::vector votes{vote(1, 1, 1), vote(2, 2, 1), vote(3, 3, 1), vote(4, 3, 0)};
  CHECK(linking::jumps_in(votes, usual).empty());
  votes.back() = vote(4, 4, 2);
  const std::vector<linking::ClockJump> jumps = linking::jumps_in(votes, usual);
  CHECK(linking::jump_at(jumps, hours(3)) == hours(0));
  CHECK(linking::jump_at(jumps, hours(9)) == hours(1));
  CHECK(linking::peaks_of(linking::without_jumps(votes, jumps)).at(0).support == 4);
}

TEST_CASE("lines that two rotated files both have count once") {
  const std::string app = incident("sms-callback", "app.log");
  const std::string server = write_scratch("innodb.log", incident("sms-callback", "innodb.log"));
  const std::string older =
      write_scratch("app.log.1", app.substr(0, app.find("\n2026-12-25 19:48:53") + 1));
  const std::string text = output_of(
      fmt::format("unknot analyze --all {} {} {}", server, older, write_scratch("app.log", app)));
  CHECK_OMITS(text, "ambiguous");
  CHECK_OMITS(text, "unreported");
  CHECK_SAYS(text, "trace 9782615e62a50fde68c5327ce62d2efb");
}

TEST_CASE("an application log alone gives the victims, and their true other sides") {
  const std::string app = incident("sms-callback", "app.log");
  const Analysed alone = analyze_texts({app});
  const Analysed full = analyze_texts({incident("sms-callback", "innodb.log"), app});
  CHECK(full.unreported_victims.empty());
  REQUIRE(alone.unreported_victims.size() == 1);
  const VictimGroup& group = alone.unreported_victims[0];
  CHECK(group.frame == "com.example.sms.service.CallbackService.handle(CallbackService.java:42)");
  REQUIRE(group.victims.size() == full.deadlocks.size());
  for (const Deadlock& deadlock : full.deadlocks) {
    const int victim = deadlock.report.victim.value_or(0);
    const auto listed = std::ranges::find(
        group.victims, deadlock.link(victim)->transaction.trace.text(), &UnreportedVictim::trace);
    REQUIRE(listed != group.victims.end());
    REQUIRE(listed->other_side.size() == 1);
    CHECK(listed->other_side[0].trace ==
          deadlock.link(std::ranges::find(deadlock.edges, victim, &Edge::from)->to)
              ->transaction.trace.text());
  }
}

std::string without_lines(const std::string& text, std::string_view part) {
  std::string kept;
  for (const std::string_view line : split(text, '\n')) {
    if (!contains(line, part)) kept.append(line).append("\n");
  }
  return kept;
}

TEST_CASE("with only stack traces the victim is still tied to its trace") {
  const Analysed analysis =
      analyze_texts({incident("sms-callback", "innodb.log"),
                     without_lines(incident("sms-callback", "app.log"), "p6spy - ")});
  const Link* victim = analysis.deadlocks.at(0).link(2);
  REQUIRE(victim != nullptr);
  CHECK(victim->transaction.trace == "f48c8ac62604b8b48e28d52aa657f42f");
  CHECK_FALSE(victim->count_known);
  CHECK(analysis.deadlocks[0].link(1) == nullptr);
}

TEST_CASE("a look-alike is ruled out by the server's thread, its role, or the rows that it wrote") {
  const std::string server = incident("sms-callback", "innodb.log");
  const std::string app = incident("sms-callback", "app.log");
  const auto is_linked = [](const std::string& reports, const std::string& log, int side) {
    return analyze_texts({reports, log}).deadlocks.at(0).link(side) != nullptr;
  };
  const auto with_first = [&](std::string_view from, std::string_view to) {
    return std::string(server).replace(server.find(from), from.size(), to);
  };
  CHECK(is_linked(server, replace_all(app, "Deadlock found", "(conn=9) Deadlock found"), 2));
  CHECK_FALSE(is_linked(server, replace_all(app, "Deadlock found", "(conn=77) Deadlock found"), 2));
  CHECK_FALSE(is_linked(with_first("ROLL BACK TRANSACTION (2)", "ROLL BACK TRANSACTION (1)"),
                        without_lines(app, "p6spy - "), 2));
  CHECK(is_linked(server, app, 1));
  CHECK_FALSE(is_linked(with_first("undo log entries 4", "undo log entries 2"), app, 1));
}

/// The records whose first line has `part`, or else all the others.
std::string records(const std::string& log, std::string_view part, bool having) {
  std::string kept;
  bool keeping = false;
  for (const std::string_view line : split(log, '\n')) {
    if (line.starts_with("2026-")) keeping = contains(line, part) == having;
    if (keeping) kept.append(line).append("\n");
  }
  return kept;
}

TEST_CASE("one process that writes to several files is one instance") {
  const std::string server = incident("sms-callback", "innodb.log");
  const std::string traced = incident("sms-callback", "app.log");
  for (const std::string& app : {traced, replace_all(traced, "traceId=", "other=")}) {
    const std::string whole = links_of(analyze_texts({server, app}));
    for (const auto& files :
         {std::pair(app, app), std::pair(app, records(app, " WARN ", true)),
          std::pair(records(app, " WARN ", false), records(app, " WARN ", true)),
          std::pair(records(app, " p6spy ", false), records(app, " p6spy ", true))}) {
      const Analysed analysis = analyze_texts({server, files.first, files.second});
      CHECK(links_of(analysis) == whole);
      CHECK(analysis.unreported_victims.empty());
      CHECK(analysis.groups.at(0).retries_succeeded == 8);
    }
  }
}

TEST_CASE("a date that could be read two ways is not read, and an instance id is no trace") {
  const std::string server = incident("sms-callback", "innodb.log");
  const std::string app = incident("sms-callback", "app.log");
  const std::string whole = links_of(analyze_texts({server, app}));
  CHECK(links_of(analyze_texts({server, replace_all(app, "2026-12-25 ", "25/12/2026 ")})) == whole);
  CHECK(links_of(analyze_texts(
            {server, replace_all(replace_all(app, " [Consume", " [9f3c2a7b1d4e5f60] [Consume"),
                                 "traceId=", "")})) == whole);
  CHECK(links_of(analyze_texts(
            {replace_all(server, "UPDATE msg", "UPDATE `ums_sms`.`msg`"), app})) == whole);
}

TEST_CASE(
    "a statement that names the row took its lock, not an insert that only has the same number") {
  const std::string text = as_text(
      analyze_texts({incident("quota-spy-log", "innodb.log"), incident("quota-spy-log", "spy.log"),
                     incident("quota-spy-log", "app.log")}));
  CHECK_SAYS(text, "T2 took A with its earlier SELECT");
}

TEST_CASE("MyBatis's own lines serve where there is no p6spy") {
  const std::string server = incident("coupon-http", "innodb.log");
  const std::string app = incident("coupon-http", "app.log");
  const Analysed by_mybatis =
      analyze_texts({server, without_lines(without_lines(app, " p6spy "), "Execute SQL")});
  CHECK(links_of(by_mybatis) == links_of(analyze_texts({server, app})));
}

TEST_CASE("a message that never comes again is not said to have succeeded") {
  const std::string app = incident("sms-callback", "app.log");
  const std::string text = as_text(analyze_texts(
      {incident("sms-callback", "innodb.log"), app.substr(0, app.find("\n2026-12-25 19:49:02"))}));
  CHECK_SAYS(text, "T2's message was never seen to succeed");
  CHECK_OMITS(text, "retry succeeded");
}

TEST_CASE("a count of retries says how many victims it leaves out") {
  const Group group{.count = 50, .retries_succeeded = 5};
  CHECK(reports::retries_of(group) ==
        "5 of 5 victims succeeded later; the retries of the other 45 could not be followed");
}

TEST_CASE("where MariaDB names the wrong victim, the application's error puts it right") {
  const std::string server = incident("sms-jdbc-batch", "innodb.log");
  const std::string swapped = replace_all(replace_all(replace_all(server, "TRANSACTION (1)", "@"),
                                                      "TRANSACTION (2)", "TRANSACTION (1)"),
                                          "@", "TRANSACTION (2)");
  const Analysed analysis = analyze_texts({swapped, incident("sms-jdbc-batch", "app.log")});
  CHECK(links_of(analysis) ==
        links_of(analyze_texts({server, incident("sms-jdbc-batch", "app.log")})));
  CHECK_SAYS(as_text(analysis), "names the wrong one");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
