// `watch` and `analyze --socket`, through the real binary and on real servers.

#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>

#include <set>
#include <thread>

#include "lab/process.hpp"
#include "model/time.hpp"
#include "support/json.hpp"
#include "support/servers.hpp"

namespace unknot::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
namespace fs = std::filesystem;

bool comes_true(const std::function<bool()>& condition) {
  const auto deadline = Clock::now() + 60s;
  while (!condition() && Clock::now() < deadline) std::this_thread::sleep_for(10ms);
  return condition();
}

class Watch {
 public:
  explicit Watch(const std::vector<std::string>& arguments) {
    fs::remove(out_);
    fs::remove(err_);
    const char* binary = std::getenv("UNKNOT");
    std::vector<std::string> command{
        binary != nullptr ? binary : "build/unknot", "watch", "--format", "ndjson", "-o", out_};
    append(command, arguments);
    process_.emplace(command, err_);
    REQUIRE_MESSAGE(says("watching"), read(err_));
  }

  [[nodiscard]] bool says(const std::string& text) const {
    return comes_true([&] { return contains(read(err_), text); });
  }

  [[nodiscard]] bool prints(std::ptrdiff_t count) const {
    return comes_true([&] { return std::ranges::count(read(out_), '\n') >= count; });
  }

  std::vector<json> stop() {
    kill(process_->id(), SIGINT);
    CHECK(process_->wait() == 0);
    return lines_of(read(out_));
  }

 private:
  std::string out_ = scratch("watch.out");
  std::string err_ = scratch("watch.err");
  std::optional<lab::Process> process_;
};

void append_to(const std::string& path, std::string_view text) {
  std::ofstream(path, std::ios::app) << text;
}

/// Two connections that deadlock on demand, and log as an application with p6spy would.
class Workload {
 public:
  explicit Workload(const lab::MysqlAddress& address) : first_(address), second_(address) {
    first_.run("CREATE DATABASE IF NOT EXISTS shop");
    first_.run("CREATE TABLE IF NOT EXISTS shop.stock (id INT PRIMARY KEY, n INT)");
  }

  /// Its sides' traces are "aN" and "bN".
  void deadlock(int number) {
    first_.run(fmt::format("INSERT INTO shop.stock VALUES ({}, 0), ({}, 0)", 2 * number,
                           (2 * number) + 1));
    const std::string a = fmt::format("a{}", number);
    const std::string b = fmt::format("b{}", number);
    first_.run("BEGIN");
    second_.run("BEGIN");
    update(first_, a, 2 * number);
    update(second_, b, (2 * number) + 1);
    auto other = std::async(std::launch::async, [&] {
      const lab::ConnectorThread thread;
      return finish(first_, a, (2 * number) + 1);
    });
    const bool survived = finish(second_, b, 2 * number);
    REQUIRE(survived != other.get());
  }

  const std::string app_log = write_scratch("app.log", "");

 private:
  void log(const std::string& trace, const std::string& text) {
    const std::lock_guard lock(mutex_);
    append_to(app_log, fmt::format("{} [worker-{}] INFO [traceId={}] {}\n", format_time(now(), 3),
                                   int{trace[0]}, trace, text));
  }

  static Micros now() {
    return std::chrono::floor<Micros>(std::chrono::system_clock::now().time_since_epoch());
  }

  bool send(lab::Connection& connection, const std::string& trace, const std::string& text,
            std::string_view category) {
    const Micros start = now();
    bool succeeded = true;
    try {
      connection.run(text);
    } catch (const lab::SqlError&) {
      succeeded = false;
    }
    log(trace, fmt::format("p6spy - {}|{}|{}|connection{}|{}", now() / 1ms, (now() - start) / 1ms,
                           category, connection.id(), category == "statement" ? text : ""));
    return succeeded;
  }

  bool update(lab::Connection& connection, const std::string& trace, int id) {
    return send(connection, trace, fmt::format("UPDATE shop.stock SET n = n + 1 WHERE id = {}", id),
                "statement");
  }

  bool finish(lab::Connection& connection, const std::string& trace, int id) {
    const bool survived = update(connection, trace, id);
    const char* ending = survived ? "commit" : "rollback";
    send(connection, trace, ending, ending);
    if (!survived)
      log(trace,
          "Service - failed: Deadlock found when trying to get lock; try restarting transaction");
    return survived;
  }

  lab::Connection first_;
  lab::Connection second_;
  std::mutex mutex_;
};

void check_fifty_across_a_rotation(const std::string& program) {
  const lab::PrivateMysql server(program,
                                 {"--innodb-print-all-deadlocks", "--loose-log-error-verbosity=3",
                                  "--log-error=" + scratch("error.log")});
  Workload workload(server.address());
  workload.deadlock(99);  // Before it starts, and so no news.
  Watch watch({scratch("error.log"), workload.app_log});
  for (int i = 0; i < 50; ++i) {
    workload.deadlock(i);
    std::this_thread::sleep_for(40ms);
    // The server goes on writing to the old file until it is told.
    if (i == 20) fs::rename(scratch("error.log"), scratch("error.log.1"));
    if (i == 22) write_scratch("error.log", "");
    if (i == 25) lab::Connection(server.address()).run("FLUSH ERROR LOGS");
    if (i == 35) fs::rename(workload.app_log, workload.app_log + ".1");
  }
  const auto last = Clock::now();
  CHECK(watch.prints(50));
  MESSAGE("the last was printed after ", (Clock::now() - last) / 1ms, " ms");
  CHECK(Clock::now() - last < 4s);
  std::set<std::string> traces;
  const std::vector<json> printed = watch.stop();
  for (const json& deadlock : printed) {
    for (const json& side : deadlock["transactions"]) traces.insert(side["trace_id"].dump());
  }
  CHECK(printed.size() == 50);
  CHECK(traces.size() == 100);
  CHECK_FALSE(traces.contains("null"));
  check_schema(printed, "analyze", "deadlock");
  fs::remove(scratch("error.log"));
}

void check_polling(const std::string& program) {
  std::optional<lab::PrivateMysql> server(program);
  // Each private server has a socket of its own, so a link stands for one that is restarted.
  const std::string socket = scratch("socket");
  fs::remove(socket);
  fs::create_symlink(server->socket(), socket);
  std::optional<Workload> workload(server->address());
  workload->deadlock(1);
  const json snapshot = json::parse(output_of("unknot analyze --format json -u root -S " + socket));
  CHECK(snapshot["deadlocks"].at(0)["transactions"][0]["waits_for"]["key"].contains("id"));

  Watch watch({"-S", socket, "-u", "root", "--interval", "0.05"});
  workload->deadlock(2);
  CHECK(watch.prints(1));
  std::this_thread::sleep_for(3s);  // A restart is told by the uptime, which is in whole seconds.
  workload.reset();
  server.reset();
  CHECK(watch.says("trying again"));
  server.emplace(program);
  workload.emplace(server->address());
  for (int i = 3; i <= 6; ++i) workload->deadlock(i);
  fs::remove(socket);
  fs::create_symlink(server->socket(), socket);
  CHECK(watch.says("reconnected"));
  CHECK(watch.says("polling missed 3 deadlocks"));
  const std::vector<json> printed = watch.stop();
  REQUIRE(printed.size() == 2);
  CHECK(
      printed[1]["transactions"][0]["waits_for"]["key"]["id"].get<std::string>().starts_with("1"));
  lab::Connection check(server->address());
  CHECK(user_schemas(check) == "shop");
}

/// The statements that the timelines of `report` name as having taken a lock.
std::string takers_in(const json& deadlock) {
  std::set<std::string> takers;
  for (const json& entry : deadlock["timeline"]) {
    if (entry["took_blocking_lock"])
      takers.insert(entry["statement"].get<std::string>().substr(43));
  }
  return join({takers.begin(), takers.end()}, " ");
}

void check_log_tables(const std::string& program) {
  lab::PrivateMysql server(program);
  lab::Connection admin(server.address());
  admin.run(
      "SET GLOBAL log_output = 'TABLE', GLOBAL general_log = 1, GLOBAL slow_query_log = 1, GLOBAL "
      "long_query_time = 0");
  Workload workload(server.address());
  workload.deadlock(1);
  admin.run("SET GLOBAL general_log = 0, GLOBAL slow_query_log = 0");
  const std::string status =
      write_scratch("status.txt", admin.run("SHOW ENGINE INNODB STATUS").at(0).at(2).value_or(""));
  for (const char* table : {"slow_log", "general_log"}) {
    for (const char* form : {"--batch", "--table", "--vertical"}) {
      CAPTURE(table);
      CAPTURE(form);
      const json report =
          json::parse(output_of(fmt::format("mariadb --no-defaults -u root -S {} {} -e 'SELECT * "
                                            "FROM mysql.{}' | unknot analyze {} - --format json",
                                            server.socket(), form, table, status)));
      CHECK(takers_in(report["deadlocks"].at(0)) == "2 3");
    }
  }
}

TEST_SUITE_BEGIN("watch");

TEST_CASE(
    "the log tables of MySQL 8.4 serve as the client exports them, and its history is fetched") {
  const char* program = std::getenv("UNKNOT_TEST_MYSQLD");
  if (program == nullptr || *program == '\0') return;  // The suite `mysql` says so.
  check_log_tables(program);
  const lab::PrivateMysql server(program, {"--performance-schema=ON"});
  Workload workload(server.address());
  workload.deadlock(1);
  const json snapshot =
      json::parse(output_of("unknot analyze --format json -u root -S " + server.socket()));
  CHECK(takers_in(snapshot["deadlocks"].at(0)) == "2 3");
  CHECK(snapshot["unreported_victims"].empty());
  Watch watch({"-S", server.socket(), "-u", "root", "--interval", "0.05"});
  workload.deadlock(2);
  REQUIRE(watch.prints(1));
  CHECK(takers_in(watch.stop().at(0)) == "4 5");
}

TEST_CASE("50 of 50 across a rotation, each once and with its traces") {
  check_fifty_across_a_rotation("");
}

TEST_CASE("polling reconnects, fetches definitions, and says what it missed") {
  check_polling("");
}

TEST_CASE("both on MySQL 8.4") {
  const char* program = std::getenv("UNKNOT_TEST_MYSQLD");
  if (program == nullptr || *program == '\0') return;  // The suite `mysql` says so.
  check_fifty_across_a_rotation(program);
  check_polling(program);
}

TEST_CASE("a file that is truncated, or written half a line at a time") {
  const std::string first = server_report("two_tables");
  const std::string second = server_report("gap_select_for_update");
  const std::string path = write_scratch("status.log", first);
  Watch watch({path, "--from-start"});
  CHECK(watch.prints(1));
  write_scratch("status.log", second.substr(0, 700));
  std::this_thread::sleep_for(700ms);
  append_to(path, second.substr(700) + first);
  CHECK(watch.prints(2));
  const std::vector<json> printed = watch.stop();
  REQUIRE(printed.size() == 2);
  CHECK(printed[1]["pattern"] == "gap_insert");
  CHECK(printed[1]["victim"].is_number());
}

TEST_CASE("a rotation that it could not follow, while its reader stalled, is told") {
  const std::string log = scratch("stalled.log");
  const Result result = shell(fmt::format(
      "unknot_generate reports 600 > {0}; mkfifo {0}.pipe\n"
      "unknot watch {0} --from-start --format ndjson > {0}.pipe 2> {0}.err & exec 3< {0}.pipe\n"
      "read -r first <&3; sleep 2\n"
      "unknot_generate reports 900 | tail -n 1000 >> {0}; : > {0}\n"
      "cat <&3 > /dev/null &\n"
      "for _ in $(seq 200); do grep -q warning {0}.err && break; sleep 0.05; done\n"
      "kill %1; wait; cat {0}.err",
      log));
  CHECK_SAYS(result.out, "it was rotated while the output was not being read");
}

TEST_CASE("in a storm, no report that it has printed is said to be missing") {
  const std::string server = scratch("storm.log");
  const std::string app = scratch("storm-app.log");
  output_of(fmt::format("unknot_generate storm 1500 {} > {}", server, app));
  Watch watch({server, app, "--from-start"});
  CHECK(watch.prints(1500));
  CHECK(watch.stop().size() == 1500);
  CHECK_OMITS(read(scratch("watch.err")), "no report of that was seen");
}

TEST_CASE("from the start, it links what analyze does, however long the application's log is") {
  const std::string server = scratch("long.log");
  const std::string app = scratch("long-app.log");
  output_of(fmt::format("unknot_generate incident 40 20 {} > {}", server, app));
  const std::vector<json> expected =
      lines_of(output_of(fmt::format("unknot analyze --format ndjson {} {}", server, app)));
  REQUIRE(expected.size() == 20);
  Watch watch({server, app, "--from-start"});
  CHECK(watch.prints(20));
  CHECK(watch.stop() == expected);
}

TEST_CASE("standard input, to its end") {
  const std::vector<json> printed =
      lines_of(output_of("cat samples/sms-callback/*.log | unknot watch --format json"));
  REQUIRE(printed.size() == 8);
  CHECK(printed[0]["transactions"][0]["trace_id"] == "9782615e62a50fde68c5327ce62d2efb");
  CHECK_SAYS(shell("unknot watch < samples/sms-callback/app.log").err,
             "was a deadlock's victim, but no report");
  check_refused("unknot watch < LICENSE", "stdin: it");
  check_refused("unknot watch absent.log", "absent.log: cannot read it");
  output_of("unknot watch -u root -S " + scratch("nobody"), 3);
  output_of(
      "timeout 20 unknot watch --from-start samples/sms-callback/innodb.log | head -n 1; exit "
      "${PIPESTATUS[0]}");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
