// Lock waits: from captured files, and on real servers.

#include <fmt/core.h>

#include <future>
#include <list>
#include <thread>

#include "reports/formats.hpp"
#include "support/json.hpp"
#include "support/servers.hpp"

namespace unknot::test {
namespace {

using namespace std::chrono_literals;

json report_on(const std::string& folder, const std::string& arguments) {
  return json::parse(output_of(
      fmt::format("cd tests/data/waits/{}; unknot analyze --format json {}", folder, arguments)));
}

/// "104 logged: 105 106<105" for each wait, where 106 is behind 105.
std::string trees_in(const json& report) {
  std::vector<std::string> trees;
  for (const json& wait : report["lock_waits"]) {
    std::vector<std::string> waiters;
    for (const json& waiter : wait["waiters"]) {
      const json& behind = waiter["behind"];
      waiters.push_back(
          waiter["thread_id"].dump() +
          (behind.is_null()
               ? ""
               : "<" + wait["waiters"][behind.get<std::size_t>()]["thread_id"].dump()));
    }
    std::ranges::sort(waiters);
    trees.push_back(fmt::format("{} {}: {}", wait["blocker"]["thread_id"].dump(),
                                wait["blocker"]["evidence"].get<std::string>(),
                                join(waiters, " ")));
  }
  std::ranges::sort(trees);
  return join(trees, "; ");
}

std::string remedies_of(const json& wait) {
  std::vector<std::string> ids;
  for (const json& remedy : wait["remedies"]) ids.push_back(remedy["id"]);
  return join(ids, " ");
}

/// A line of p6spy's, through a logger. `second` is when the statement ended.
std::string logged(std::string_view trace, int second, int took, const std::string& text) {
  const bool ends = text == "commit" || text == "rollback";
  return fmt::format(
      "2026-03-02 10:{:02}:{:02}.000 [worker-{}] INFO  [traceId={}] p6spy - {}|{}|{}|connection "
      "{}|url x||{}\n",
      second / 60, second % 60, int{trace[0]}, trace, 1772445600000 + (second * 1000L), took * 1000,
      ends ? text : "statement", int{trace[0]}, ends ? "" : text);
}

std::string failure(std::string_view trace, int second, std::string_view text) {
  return fmt::format("2026-03-02 10:{:02}:{:02}.020 [worker-{}] ERROR [traceId={}] Orders - {}\n",
                     second / 60, second % 60, int{trace[0]}, trace, text);
}

/// From `start`, "a" runs `held` and pauses, and "b" times out on row 7.
std::string timeout_behind(const std::string& held, int start = 0, int commit = 9) {
  const std::string holder = logged("aaaa1111aaaa1111", start, 0, held);
  const std::string end = logged("aaaa1111aaaa1111", start + commit, 0, "commit");
  const std::string waiter =
      logged("bbbb2222bbbb2222", start + 5, 4, "UPDATE t SET n = 2 WHERE id = 7") +
      logged("bbbb2222bbbb2222", start + 5, 0, "rollback") +
      failure("bbbb2222bbbb2222", start + 5,
              "Lock wait timeout exceeded; try restarting transaction");
  return commit > 5 ? holder + waiter + end : holder + end + waiter;
}

json report_on_log(const std::string& text, const std::string& flags = "") {
  write_scratch("t.sql", "CREATE TABLE t (id INT PRIMARY KEY, code INT, n INT);");
  return report_on(
      "", fmt::format("{} {} {}", write_scratch("app.log", text), scratch("t.sql"), flags));
}

TEST_SUITE_BEGIN("waits");

TEST_CASE("each view alone, and each log alone, gives the root blocker") {
  for (const auto& [files, trees] : std::vector<std::pair<std::string, std::string>>{
           {"status.txt", "104 inferred: 105 106 107"},
           {"innodb_lock_waits.txt", "104 logged: 105 106 107"},
           {"innodb_trx.txt", "104 inferred: 105 106 107"},
           {"data_locks.tsv threads.tsv", "104 logged: 105 106 107"},
           {"slow.log", "104 inferred: 105 106 107"},
           {"general.log", "104 inferred: 105 106 107"},
           {"history.tsv threads.tsv status.txt", "104 inferred: 105 106 107"},
           {"processlist.txt", ""},
           {".", "104 logged: 105 106 107"}})
    CHECK_MESSAGE(trees_in(report_on("row-mysql", files)) == trees, files);
  for (const char* file : {"status.txt", "slow.log", "general.log"})
    CHECK_MESSAGE(trees_in(report_on("row-mariadb", file)) == "52 inferred: 53 54 55",
                  std::string(file));
  CHECK(trees_in(report_on("row-mariadb", ".")) == "52 logged: 53 54 55");
}

TEST_CASE("together they give the row, the statement that took it, and the traces") {
  const json report = report_on("row-mysql", "status.txt general.log app.log --schema schema.sql");
  check_schema({report}, "analyze");
  const json& wait = report["lock_waits"].at(0);
  CHECK(wait["blocker"]["took_lock"]["source"] == "general.log:17");
  CHECK(wait["blocker"]["trace_id"] == "1240579200fe4a108707b27c08b93f2a");
  CHECK(wait["blocker"]["idle"] == true);
  CHECK(wait["kill"].is_null());  // The log shows its COMMIT.
  CHECK(remedies_of(wait) == "move_slow_call");
  std::string waiters;
  for (const json& waiter : wait["waiters"]) {
    waiters += waiter["thread_id"].dump() + waiter["trace_id"].dump().substr(0, 7) + " ";
    CHECK(waiter["timed_out"] == true);
    CHECK(waiter["row"] == "serial = 'SN-1007'");
  }
  CHECK(waiters == R"(105"461e7e 106"58e5d5 107"76f451 )");
  const json now = report_on("row-mysql", "status.txt")["lock_waits"].at(0);
  CHECK(now["kill"] == "KILL 104;");
  CHECK(remedies_of(now) == "end_idle_transaction move_slow_call");
}

TEST_CASE("a status that was polled twice counts once, and one with two suspects names neither") {
  const std::string status = read("tests/data/waits/row-mysql/status.txt");
  CHECK(trees_in(report_on("", write_scratch("twice.txt", status + status))) ==
        "104 inferred: 105 106 107");
  const std::string other =
      "---TRANSACTION 1600, ACTIVE 90 sec\n2 lock struct(s), heap size 1128, 1 row lock(s)\n"
      "MySQL thread id 90, OS thread handle 1, query id 1 127.0.0.1 app\n---TRANSACTION 1641,";
  const json report =
      report_on("", write_scratch("two.txt", replace_all(status, "---TRANSACTION 1641,", other)));
  CHECK(trees_in(report) == "null unknown: 105 106 107");
  CHECK(report["lock_waits"][0]["blocker"]["candidates"].size() == 2);
  CHECK(report["lock_waits"][0]["kill"].is_null());
  const std::string younger = replace_all(other, "ACTIVE 90", "ACTIVE 0");
  CHECK(trees_in(report_on(
            "", write_scratch("two.txt", replace_all(status, "---TRANSACTION 1641,", younger)))) ==
        "104 inferred: 105 106 107");
}

TEST_CASE("two servers that give out the same thread ids have their own waits") {
  const std::string one = read("tests/data/waits/row-mysql/status.txt");
  std::string other = replace_all(one, "TRANSACTION 164", "TRANSACTION 974");
  other = replace_all(replace_all(other, "thread id 104", "thread id 0105"), "thread id 105",
                      "thread id 104");
  CHECK(trees_in(report_on(
            "", write_scratch("one.txt", one) + " " + write_scratch("other.txt", other))) ==
        "104 inferred: 105 106 107; 105 inferred: 104 106 107");
}

TEST_CASE("a status whose lines end in CR keeps its waits") {
  const std::string status =
      server_report("two_tables") + read("tests/data/waits/row-mysql/status.txt");
  CHECK(trees_in(report_on("", write_scratch("cr.txt", replace_all(status, "\n", "\r")))) ==
        "104 inferred: 105 106 107");
}

TEST_CASE("a prepared XA transaction has no session to kill") {
  std::string status = read("tests/data/waits/row-mysql/status.txt");
  status = replace_all(status, "1641, ACTIVE", "1641, ACTIVE (PREPARED)");
  const std::size_t thread_line = status.find("MySQL thread id 104");
  status.erase(thread_line, status.find('\n', thread_line) + 1 - thread_line);
  const json wait = report_on("", write_scratch("xa.txt", status))["lock_waits"].at(0);
  CHECK(wait["kill"].is_null());
  CHECK_SAYS(wait.dump(), "XA RECOVER");
}

TEST_CASE("a blocker uses the waiter's database") {
  const auto entry = [](int thread, int second, int took, const char* database, const char* text) {
    return fmt::format(
        "# Time: 2026-03-02T10:00:{0:02}.000000Z\n# User@Host: app[app] @ localhost []  Id: {1}\n"
        "# Query_time: {2}.0  Lock_time: {2}.0 Rows_sent: 0  Rows_examined: 1\nuse {3};\n{4};\n",
        second, thread, took, database, text);
  };
  const auto blocker = [&](const char* database, const char* held) {
    return report_on_log(
               entry(20, 0, 0, database, "BEGIN") + entry(20, 1, 0, database, held) +
               entry(20, 20, 0, database, "COMMIT") +
               entry(31, 20, 18, "globex", "UPDATE t SET n = 2 WHERE id = 7"))["lock_waits"]
        .at(0)["blocker"]["thread_id"]
        .dump();
  };
  CHECK(blocker("globex", "UPDATE t SET n = 1 WHERE id = 7") == "20");
  CHECK(blocker("acme", "UPDATE t SET n = 1 WHERE id = 7") == "null");
  CHECK(blocker("acme", "UPDATE globex.t SET n = 1 WHERE id = 7") == "20");
}

TEST_CASE("the root of a pile-up is the transaction that the ALTER waits for") {
  const std::string pile = "124 125<124 126<124 127<124 128<124";
  for (const char* files : {"schema_table_lock_waits.txt", "metadata_locks.tsv threads.tsv", "."})
    CHECK_MESSAGE(trees_in(report_on("pile-up", files)) == "123 logged: " + pile,
                  std::string(files));
  for (const char* files : {"processlist.txt", "processlist.txt innodb_trx.txt", "general.log"})
    CHECK_MESSAGE(trees_in(report_on("pile-up", files)) == "123 inferred: " + pile,
                  std::string(files));
  const json wait = report_on("pile-up", ".")["lock_waits"].at(0);
  CHECK(wait["kind"] == "metadata");
  CHECK(wait["blocker"]["took_lock"]["source"] == "./general.log:17");
  CHECK(wait["blocker"]["trace_id"] == "ced8a2fe1f7e4e4cb36b87a744e9a45f");
  CHECK(remedies_of(wait) == "short_lock_wait_timeout move_slow_call");
}

TEST_CASE("a metadata deadlock is explained, and trips the gate") {
  const json report = report_on("metadata-deadlock", ".");
  CHECK(trees_in(report) == "144 inferred: 145");
  CHECK(report["lock_waits"][0]["victim"] == 144);
  CHECK(report["unreported_victims"].empty());
  const std::string command = "unknot analyze tests/data/waits/metadata-deadlock/app.log ";
  const std::string text = output_of(command + "--fail-on any", 1);
  CHECK_SAYS(text, "deadlock[metadata_deadlock]");
  CHECK_OMITS(text, "innodb_print_all_deadlocks");
  output_of(command + "--format json -o " + scratch("known.json"));
  output_of(command + "--fail-on new --baseline " + scratch("known.json"));
}

TEST_CASE("error 1213 at COMMIT points to a cluster") {
  const std::string text = output_of(
      "unknot analyze " +
      write_scratch(
          "app.log",
          failure("aaaa1111aaaa1111", 1,
                  "Could not commit JDBC transaction: Deadlock found when trying to get lock")));
  CHECK_SAYS(text, "certification conflict");
  CHECK_OMITS(text, "innodb_print_all_deadlocks");
}

TEST_CASE("an ORM's commit that sends its writes does not") {
  for (const std::string_view error :
       {"Could not commit JPA transaction: Deadlock found when trying to get lock\n"
        "\tat org.hibernate.internal.SessionImpl.doFlush(SessionImpl.java:1407)",
        "Deadlock found when trying to get lock\n"
        "  File \"sqlalchemy/orm/session.py\", line 1451, in commit\n    trans.commit()"})
    CHECK_OMITS(output_of("unknot analyze " +
                          write_scratch("app.log", failure("aaaa1111aaaa1111", 1, error))),
                "cluster");
}

TEST_CASE("a logged transaction is the blocker only if it had that row, at that time") {
  const auto blocker = [](const std::string& log) {
    const json waits = report_on_log(log)["lock_waits"];
    REQUIRE(waits.size() == 1);
    CHECK(waits[0]["waiters"].at(0)["trace_id"] == "bbbb2222bbbb2222");
    return waits[0]["blocker"]["trace_id"];
  };
  CHECK(blocker(timeout_behind("UPDATE t SET n = 1 WHERE id = 7")) == "aaaa1111aaaa1111");
  CHECK(blocker(timeout_behind("UPDATE t SET n = 1 WHERE id = 8")).is_null());
  CHECK(blocker(timeout_behind("SELECT n FROM t WHERE id = 7")).is_null());
  CHECK(blocker(timeout_behind("UPDATE t SET n = 1 WHERE id = 7", 0, 1)).is_null());
  const json scan =
      report_on_log(timeout_behind("UPDATE t SET n = 1 WHERE code = 3"))["lock_waits"].at(0);
  CHECK(scan["remedies"].at(0)["sql"] == "ALTER TABLE `t` ADD INDEX (`code`);");
}

TEST_CASE("repeats are grouped, and the filters apply") {
  const std::string log = timeout_behind("UPDATE t SET n = 1 WHERE id = 7") +
                          timeout_behind("UPDATE t SET n = 5 WHERE id = 7", 900) +
                          timeout_behind("DELETE FROM t WHERE id = 7", 1000);
  const json groups = report_on_log(log)["wait_groups"];
  REQUIRE(groups.size() == 2);
  CHECK(groups[0]["count"] == 2);
  CHECK(groups[0]["timeouts"] == 2);
  for (const auto& [flags, count] :
       std::vector<std::pair<std::string, std::size_t>>{{"--table t", 3},
                                                        {"--table u", 0},
                                                        {"--trace aaaa1111aaaa1111", 3},
                                                        {"--trace c", 0},
                                                        {"--since '2026-03-02 10:10'", 2}})
    CHECK_MESSAGE(report_on_log(log, flags)["lock_waits"].size() == count, flags);
}

TEST_CASE("a timeout is found in a large log, with its blocker") {
  const std::string log = scratch("large.log");
  output_of(fmt::format("(unknot_generate incident 30 0 /dev/null; cat {}) > {}",
                        write_scratch("end.log", timeout_behind("UPDATE t SET n = 1 WHERE id = 7")),
                        log));
  const json waits = report_on("", log)["lock_waits"];
  REQUIRE(waits.size() == 1);
  CHECK(waits[0]["blocker"]["trace_id"] == "aaaa1111aaaa1111");
  CHECK(waits[0]["waiters"].size() == 1);
}

TEST_CASE("so is a blocker that took its lock twenty minutes before, unless it had let go") {
  const std::string held = "UPDATE t SET n = 1 WHERE id = 7";
  const auto blocker = [&](bool commits) {
    std::string log = logged("aaaa1111aaaa1111", 0, 0, held);
    for (int i = 0; i < 120'000; ++i) {
      if (commits && i == 60'000) log += logged("aaaa1111aaaa1111", i / 100, 0, "commit");
      log += logged("cccc3333cccc3333", i / 100, 0, i % 2 == 0 ? "DELETE FROM u" : "commit");
    }
    log +=
        logged("bbbb2222bbbb2222", 1205, 4, "UPDATE t SET n = 2 WHERE id = 7") +
        failure("bbbb2222bbbb2222", 1205, "Lock wait timeout exceeded; try restarting transaction");
    if (!commits) log += logged("aaaa1111aaaa1111", 1206, 0, "commit");
    return report_on_log(log)["lock_waits"].at(0)["blocker"]["trace_id"];
  };
  CHECK(blocker(false) == "aaaa1111aaaa1111");
  CHECK(blocker(true).is_null());
}

TEST_CASE("an open transaction is not blamed for an ALTER's wait while LOCK TABLES may be") {
  const auto kill = [](std::string_view idle_session) {
    const std::string status = concat(
        {"2026-03-02 10:00:30 0x7f INNODB MONITOR "
         "OUTPUT\n------------\nTRANSACTIONS\n------------\n"
         "---TRANSACTION 421, not started\n",
         idle_session,
         "---TRANSACTION 77, ACTIVE 20 sec\n2 lock struct(s), heap size 1128, 1 row lock(s)\n"
         "MySQL thread id 5, OS thread handle 1, query id 9 localhost app\n"
         "END OF INNODB MONITOR OUTPUT\n"});
    const std::string sessions =
        "Id\tUser\tHost\tdb\tCommand\tTime\tState\tInfo\n5\tapp\th\tshop\tSleep\t20\t\tNULL\n"
        "6\tapp\th\tshop\tSleep\t25\t\tNULL\n"
        "7\tapp\th\tshop\tQuery\t9\tWaiting for table metadata lock\tALTER TABLE t ADD c INT\n";
    return report_on("", write_scratch("status.txt", status) + " " +
                             write_scratch("sessions.txt", sessions))["lock_waits"]
        .at(0)["kill"];
  };
  CHECK(kill("") == "KILL 5;");
  CHECK(kill("mysql tables in use 1, locked 1\n").is_null());
}

TEST_CASE("one server's log says nothing of another's blocker") {
  const std::string status = read("tests/data/waits/row-mysql/status.txt");
  const json waits = report_on(
      "",
      fmt::format("{} {} {}", write_scratch("db1/status.txt", status),
                  write_scratch("db1/general.log", read("tests/data/waits/row-mysql/general.log")),
                  write_scratch("db2/status.txt", status)))["lock_waits"];
  REQUIRE(waits.size() == 2);
  CHECK_FALSE(waits[0]["blocker"]["took_lock"].is_null());
  CHECK(waits[1]["blocker"]["took_lock"].is_null());
}

TEST_CASE("only --fail-on waits trips on a wait") {
  for (const std::string file : {"innodb_lock_waits.txt", "app.log"}) {
    const std::string command = "unknot analyze tests/data/waits/row-mysql/" + file;
    output_of(command + " --fail-on any");
    output_of(command + " --fail-on waits", 1);
    CHECK_SAYS(output_of(command + " --format junit"), R"(failures="0")");
    CHECK(output_of(command + " --format ndjson").empty());
  }
  output_of("unknot analyze tests/data/waits/row-mysql/processlist.txt --fail-on waits");
  output_of("unknot analyze samples/sms-callback/innodb.log --fail-on waits", 1);
}

TEST_CASE("every format has the wait, and can redact it") {
  for (const reports::Format& format : reports::formats()) {
    for (const char* file : {"innodb_lock_waits.txt", "data_locks.tsv", "app.log", ""}) {
      const Result result = shell(fmt::format(
          "unknot analyze tests/data/waits/row-mysql/{} --waits -v --redact --format {}", file,
          format.name));
      if (std::string_view(file) != "app.log") CHECK_SAYS(result.out, "fleet_device");
      for (const char* secret : {"SN-1", "534e2d31", "127.0.0.1"})
        CHECK_OMITS(result.out + result.err, secret);
    }
  }
  for (const char* id :
       {"row_lock_wait", "metadata_lock_wait", "metadata_deadlock", "certification_conflict",
        "end_idle_transaction", "move_slow_call", "work_in_chunks", "short_lock_wait_timeout"})
    CHECK_SAYS(output_of("unknot explain"), id);
}

/// Sessions on one server that hold locks, or wait for them. All are ended with it.
class Stage {
 public:
  explicit Stage(const lab::PrivateMysql& server) : server_(server), admin_(server.address()) {
    for (const char* statement : {"DROP DATABASE IF EXISTS shop", "CREATE DATABASE shop",
                                  "CREATE TABLE shop.stock (id INT PRIMARY KEY, n INT)",
                                  "INSERT INTO shop.stock VALUES (1, 0), (2, 0), (3, 0)"})
      admin_.run(statement);
  }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() {
    for (const lab::Connection& session : sessions_)
      shell(fmt::format("mariadb --no-defaults -u root -S {} -e 'KILL {}'", server_.socket(),
                        session.id()));
  }

  /// Returns its thread id, once it has run `held` in a transaction, and waits with `awaited`.
  std::uint64_t open(const std::string& held, const std::string& awaited = "") {
    lab::Connection& session = sessions_.emplace_back(server_.address());
    session.run("BEGIN");
    if (!held.empty()) session.run(held);
    if (awaited.empty()) return session.id();
    running_.push_back(std::async(std::launch::async, [&session, awaited] {
      const lab::ConnectorThread thread;
      session.run(awaited);
    }));
    while (waiting() < running_.size()) std::this_thread::sleep_for(10ms);
    return session.id();
  }

  [[nodiscard]] json live() const {
    std::this_thread::sleep_for(past_the_cache);
    return report_on("", "-u root -S " + server_.socket());
  }

  [[nodiscard]] json exported(const std::string& queries) const {
    std::this_thread::sleep_for(past_the_cache);
    output_of(fmt::format("mariadb --no-defaults -u root -S {} --table -e {} > {}",
                          server_.socket(), shell_word(queries), scratch("views.txt")));
    return report_on("", scratch("views.txt"));
  }

 private:
  static constexpr auto past_the_cache =
      150ms;  // The server keeps its list of transactions for 100 ms.

  std::size_t waiting() {
    const auto number = [](const std::optional<std::string>& cell) {
      return to_number<std::size_t>(cell.value_or("")).value_or(0);
    };
    return number(
               admin_.run("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'").at(0).at(1)) +
           number(admin_.value("SELECT COUNT(*) FROM information_schema.processlist WHERE state "
                               "LIKE 'Waiting for table metadata%'"));
  }

  const lab::PrivateMysql& server_;
  lab::Connection admin_;
  std::list<lab::Connection> sessions_;
  std::vector<std::future<void>> running_;
};

std::string update(int id) {
  return fmt::format("UPDATE shop.stock SET n = n + 1 WHERE id = {}", id);
}

/// Those that wait have written nothing, so they have no transaction id.
void check_readers_on(const lab::PrivateMysql& server, bool lists_holders) {
  {
    Stage stage(server);
    stage.open(update(2));
    const auto root = stage.open(update(1));
    const auto reader =
        stage.open("", "SELECT 'processlist' FROM shop.stock WHERE id = 1 LOCK IN SHARE MODE");
    CHECK(trees_in(stage.live()) == fmt::format("{} logged: {}", root, reader));
  }
  Stage stage(server);
  lab::Connection admin(server.address());
  admin.run("CREATE TABLE shop.other (id INT PRIMARY KEY)");
  stage.open("INSERT INTO shop.other VALUES (1)");
  const auto root = stage.open("LOCK TABLES shop.stock WRITE");
  const auto reader = stage.open("", "SELECT 'processlist' FROM shop.stock");
  CHECK(trees_in(stage.live()) ==
        fmt::format("{}: {}", lists_holders ? fmt::format("{} logged", root) : "null unknown",
                    reader));
  if (!lists_holders) return;
  admin.run("CREATE USER monitor@localhost");
  admin.run("GRANT PROCESS ON *.* TO monitor@localhost");
  const json report = report_on("", "-u monitor -S " + server.socket());
  CHECK_SAYS(report["warnings"].dump(), "GRANT SELECT ON performance_schema.*");
  CHECK(report["lock_waits"].at(0)["kill"].is_null());
}

/// `views` exports the waits for rows, and then those for tables.
void check_on(const lab::PrivateMysql& server, const std::array<std::string, 2>& views,
              bool lists_holders) {
  check_readers_on(server, lists_holders);
  {
    Stage stage(server);
    const auto root = stage.open(update(1));
    const auto middle = stage.open(update(2), update(1));
    const auto last = stage.open("", update(2));
    std::vector<std::string> waiters{std::to_string(middle), fmt::format("{}<{}", last, middle)};
    std::ranges::sort(waiters);
    const json live = stage.live();
    CHECK(trees_in(live) == fmt::format("{} logged: {}", root, join(waiters, " ")));
    CHECK(trees_in(stage.exported(views[0])) == trees_in(live));
    CHECK(live["lock_waits"].at(0)["waiters"][0]["row"] == "id = 1");
    CHECK(live["lock_waits"][0]["kill"] == fmt::format("KILL {};", root));
    if (lists_holders)
      CHECK(live["lock_waits"][0]["blocker"]["took_lock"]["statement"] == update(1));
    const std::string printed =
        output_of(fmt::format("timeout --preserve-status 3 unknot watch -u root -S {} --interval "
                              "0.2 --min-wait 1 --waits --format ndjson",
                              server.socket()));
    REQUIRE(lines_of(printed).size() == 1);
    CHECK(lines_of(printed)[0]["lock_wait"]["blocker"]["thread_id"] == root);
    CHECK(trees_in(stage.live()) == trees_in(live));  // Nobody was ended.
  }
  {
    Stage stage(server);
    std::vector<std::string> trees;
    for (const int id : {1, 3}) {
      const auto root = stage.open(update(id));
      trees.push_back(fmt::format("{} logged: {}", root, stage.open("", update(id))));
    }
    std::ranges::sort(trees);
    CHECK(trees_in(stage.exported(views[0])) == join(trees, "; "));
    CHECK(trees_in(stage.live()) == join(trees, "; "));
    CHECK_SAYS(trees_in(stage.exported("SHOW ENGINE INNODB STATUS\\G")), "null unknown");
  }
  Stage stage(server);
  const auto root = stage.open("SELECT COUNT(*) FROM shop.stock");
  const auto alter = stage.open("", "ALTER TABLE shop.stock ADD note INT");
  const auto reader = stage.open("", "SELECT n FROM shop.stock WHERE id = 2");
  std::vector<std::string> waiters{std::to_string(alter), fmt::format("{}<{}", reader, alter)};
  std::ranges::sort(waiters);
  const std::string tree =
      fmt::format("{} {}: {}", root, lists_holders ? "logged" : "inferred", join(waiters, " "));
  CHECK(trees_in(stage.exported(views[1])) == tree);
  CHECK(trees_in(stage.live()) == tree);
}

TEST_CASE("a chain of three, two blockers and a pile-up on MariaDB, live and from files") {
  const std::string transactions = "SELECT * FROM information_schema.innodb_trx; ";
  check_on(mariadb(),
           {transactions + "SELECT * FROM information_schema.innodb_lock_waits",
            transactions + "SHOW FULL PROCESSLIST"},
           false);
}

TEST_CASE("the same on MySQL 8.4") {
  const char* program = std::getenv("UNKNOT_TEST_MYSQLD");
  if (program == nullptr || *program == '\0') return;  // The suite `mysql` says so.
  check_on(lab::PrivateMysql(program, {"--performance-schema=ON"}),
           {"SELECT * FROM sys.innodb_lock_waits", "SELECT * FROM sys.schema_table_lock_waits"},
           true);
}

TEST_CASE("watch tells of a logged timeout once") {
  const std::string log =
      write_scratch("app.log", timeout_behind("UPDATE t SET n = 1 WHERE id = 7"));
  const std::string text = output_of("unknot watch < " + log);
  CHECK(text.find("wait[row_lock_wait]") == 0);
  CHECK(text.rfind("wait[row_lock_wait]") == 0);
  CHECK_SAYS(text, "trace aaaa1111aaaa1111, idle in its transaction, blocked 1 session");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
