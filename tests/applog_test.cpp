#include <fmt/core.h>

#include "linking/activity.hpp"
#include "model/errors.hpp"
#include "parsers/applog/bound_values.hpp"
#include "parsers/applog/p6spy_format.hpp"
#include "sql/ddl.hpp"
#include "support/support.hpp"
#include "workload/row_images.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("applog");

parsers::Rules with_builtin(parsers::Rules rules) {
  rules.insert(rules.end(), parsers::builtin_rules().begin(), parsers::builtin_rules().end());
  return rules;
}

/// "thread/trace/connection message: statement (elapsed); ... ending", a transaction to a line.
std::string transactions_in(const std::string& log, const parsers::Rules& rules = {}) {
  const locking::LockModel model;
  const linking::Activity activity = linking::rebuild_activity(
      parsers::read_string(log, "app.log", with_builtin(rules)).logs, model, {});
  std::string text;
  for (const AppTransaction& t : activity.transactions) {
    text += fmt::format("{}/{}/{} {}:", t.thread.text(), t.trace.text(), t.connection,
                        t.delivery ? activity.deliveries[*t.delivery].message->id : "");
    for (const AppStatement& sent : t.statements)
      text += fmt::format(" {} ({});", squeezed(sent.sql), format_duration(sent.end - sent.start));
    text +=
        fmt::format("{}{}\n", t.ending == Ending::commit ? " commit" : "", t.error ? " error" : "");
  }
  return text;
}

TEST_CASE("p6spy's forms") {
  const std::string expected = "//3 : UPDATE t SET n=n|1 WHERE k = 'a' (14 ms); commit\n";
  for (const std::string log :
       {"1741054502113|14|statement|connection 3|url jdbc:x|UPDATE t SET n=n|1 WHERE k = ?|UPDATE "
        "t SET n=n|1 WHERE k = 'a'\n1741054502120|1|commit|connection 3|url jdbc:x||",
        "1741054502113|14|statement|connection 3|UPDATE t SET n=n|1 WHERE k = ?|UPDATE t SET n=n|1 "
        "WHERE k = 'a'\n1741054502120|1|commit|connection 3||",
        "#1741054502113 | took 14ms | statement | connection 3| url jdbc:x\nUPDATE t\nSET n=n|1 "
        "WHERE k = ?\nUPDATE t\nSET n=n|1 WHERE k = 'a';\n#1741054502120 | took 1ms | commit | "
        "connection 3| url jdbc:x\n\n;",
        "#1741054502113 | took 14ms | statement | connection 3|UPDATE t SET n=n|1 WHERE k = "
        "'a'\n#1741054502120 | took 1ms | commit | connection 3|",
        "2025-03-04 10:15:02|14|statement|connection3|UPDATE t SET n=n|1 WHERE k = 'a'\n2025-03-04 "
        "10:15:02|1|commit|connection3|",
        "2025-03-04 10:15:02 | SQL耗时： 14 ms | 连接信息： statement-3 | 执行语句： UPDATE t SET "
        "n=n|1 WHERE k = 'a'\n2025-03-04 10:15:02 | SQL耗时： 1 ms | 连接信息： commit-3 | "
        "执行语句： ",
        "1741054502113 | time 14 ms | statement | connection 3\n SQL: UPDATE t SET n=n|1 WHERE k = "
        "'a'\n1741054502120 | time 1 ms | commit | connection 3\n SQL: "}) {
    INFO(log);
    CHECK(transactions_in(log) == expected);
  }
  CHECK(transactions_in("14ms | UPDATE t SET n = 1\n2ms | SELECT 1 FROM t") ==
        "// : UPDATE t SET n = 1 (14 ms);\n// : SELECT 1 FROM t (2 ms);\n");
}

TEST_CASE("layouts and trace conventions") {
  const std::string id = "4bf92f3577b34da6a3ce929d0e0e4736";
  for (
      const std::string layout :
      {"2025-03-04 10:15:02.113 [exec-1] INFO  [traceId=@] p6spy - %",
       "2025-03-04 10:15:02,113 INFO  [exec-1] [@] p6spy: %",
       "10:15:02.113 [exec-1] INFO  p6spy trace_id=@ span_id=00f067aa0ba902b7 - %",
       "[INFO ] 2025-03-04 10:15:02.113 [exec-1] [X-B3-TraceId=@] Slf4JLogger - %",
       "[2025-03-04T10:15:02,113+0800] [INFO] [exec-1] [traceId:@] %",
       "2025-03-04 10:15:02.113 | INFO | exec-1 | traceId=@ | p6spy | %",
       "2025-03-04 10:15:02.113  INFO [shop,@,77aa01c3d9e8b642,true] 8 --- [  exec-1] p : %",
       "2025-03-04T10:15:02.113Z  INFO 7 --- [shop] [exec-1] [@-77aa01c3d9e8b642] p6spy : %",
       R"({"@timestamp":"2025-03-04T10:15:02.113+08:00","message":"%","logger_name":"p6spy","thread_name":"exec-1","traceId":"@"})",
       R"({"@timestamp":"2025-03-04T10:15:02.113Z","log.logger":"p6spy","process.thread.name":"exec-1","trace.id":"@","message":"%"})",
       R"({"instant":{"epochSecond":1741054502,"nanoOfSecond":113000000},"thread":"exec-1","message":"%","contextMap":{"trace_id":"@"}})"}) {
    INFO(layout);
    const std::string line =
        replace_all(replace_all(replace_all(layout, "@", id), id + "timestamp", "@timestamp"), "%",
                    "1741054502113|14|statement|connection3|SELECT 1");
    CHECK(transactions_in(line) == "exec-1/" + id + "/3 : SELECT 1 (14 ms);\n");
  }
  CHECK(transactions_in("2025-03-04 10:15:02.113 [TID:N/A] [exec-1] INFO p6spy - "
                        "1|2|statement|connection3|SELECT 'traceId=abc'") ==
        "exec-1//3 : SELECT 'traceId=abc' (2 ms);\n");
}

std::string line(int millisecond, const std::string& text, const std::string& thread = "w-1") {
  return fmt::format("2025-03-04 10:15:02.{:03} [{}] INFO x - {}\n", millisecond, thread, text);
}

TEST_CASE("messages are known by the id that a retry keeps") {
  const std::string work = line(200, "|1|statement|connection3|UPDATE t SET n = 1");
  const auto id_after = [&](const std::string& receipt) {
    return transactions_in(line(100, receipt) + work);
  };
  CHECK_SAYS(
      id_after("MessageExt [queueId=0, msgId=0A0F, reconsumeTimes=1, toString()=Message{topic='t', "
               "properties={ORIGIN_MESSAGE_ID=0A0E, UNIQ_KEY=AC10}, body=[1]}]"),
      " AC10:");
  CHECK_SAYS(id_after("ConsumerRecord(topic = order-paid, partition = 2, offset = 91, CreateTime = "
                      "1, key = a, value = {})"),
             " order-paid-2@91:");
  CHECK_SAYS(id_after("(Body:'[B@1a2b(byte[11])' MessageProperties [headers={}, messageId=m-7, "
                      "redelivered=false, consumerQueue=q])"),
             " m-7:");
}

TEST_CASE("of several messages received at once, none is guessed") {
  const std::string log =
      line(100, "ConsumerRecord(topic = t, partition = 0, offset = 1, key = a, value = {})") +
      line(101, "ConsumerRecord(topic = t, partition = 0, offset = 2, key = b, value = {})") +
      line(110, "|1|statement|connection3|UPDATE t SET n = 1");
  CHECK(transactions_in(log) == "w-1//3 : UPDATE t SET n = 1 (1 ms);\n");
}

TEST_CASE("a connection that moves to another thread starts another transaction") {
  CHECK(transactions_in(line(1, "|1|statement|connection3|SELECT 1") +
                        line(5, "|1|statement|connection3|SELECT 2", "w-2") +
                        line(9, "|1|commit|connection3|", "w-2")) ==
        "w-1//3 : SELECT 1 (1 ms);\nw-2//3 : SELECT 2 (1 ms); commit\n");
}

TEST_CASE("a JDBC batch is its entries, a repeated key included, with the time of the execution") {
  std::string log;
  for (const char* entry : {"0|batch|connection3|DELETE FROM t WHERE k = 1",
                            "0|batch|connection3|DELETE FROM t WHERE k = 2",
                            "0|batch|connection3|DELETE FROM t WHERE k = 2",
                            "30|batch|connection3|DELETE FROM t WHERE k = 2"}) {
    log += line(100, std::string("|") + entry);
  }
  CHECK(transactions_in(log) ==
        "w-1//3 : DELETE FROM t WHERE k = 1 (30 ms); DELETE FROM t WHERE k = 2 (30 ms); DELETE "
        "FROM t WHERE k = 2 (30 ms);\n");
}

TEST_CASE("MyBatis's parameters and p6spy's backslashes become the server's spelling") {
  CHECK(transactions_in(line(1, "==>  Preparing: UPDATE t SET a = ?, b = ?, c = '?' WHERE k = ?") +
                        line(2, "==> Parameters: O'Neil, (jr)(String), null, 5(Long)") +
                        line(9, "<==    Updates: 1")) ==
        "w-1// : UPDATE t SET a = 'O''Neil, (jr)', b = NULL, c = '?' WHERE k = 5 (7 ms);\n");
  CHECK_SAYS(
      transactions_in(
          R"(1741054502113|1|statement|connection 3|url x|UPDATE t SET p = ?|UPDATE t SET p = 'C:\')"),
      R"('C:\\')");
}

TEST_CASE("an ORM's values become the server's spelling") {
  CHECK(parsers::from_listed("UPDATE t SET a=%s, b=%s WHERE k = %s",
                             R"((Decimal('1.5'), "o'k", None))") ==
        "UPDATE t SET a='1.5', b='o''k' WHERE k = NULL");
  CHECK(parsers::from_listed("SELECT 1 FROM t WHERE k = ? LIMIT ?",
                             R"([["k", "a"], ["LIMIT", 1]])") ==
        "SELECT 1 FROM t WHERE k = 'a' LIMIT 1");
  CHECK(parsers::with_quotes_restored(
            "update `t` set `a` = it's 2, `n` = `n` + 1 where `k` in (x y, 7) and `b` = 3") ==
        R"(update `t` set `a` = 'it''s 2', `n` = `n` + 1 where `k` in ('x y', 7) and `b` = 3)");
  CHECK(parsers::with_quotes_restored(
            "insert into `t` (`a`, `b`) values (ann, 1), (2025-03-04 10:15:02, 2)") ==
        "insert into `t` (`a`, `b`) values ('ann', 1), ('2025-03-04 10:15:02', 2)");
}

TEST_CASE("executemany is a statement for each row, and a java.util.Date is a time") {
  CHECK_SAYS(
      transactions_in("2025-03-04 10:15:00,100 DEBUG django.db.backends: (0.001) DELETE FROM t "
                      "WHERE k = %s; args=[(4,), (2,)]; alias=default\n"),
      "DELETE FROM t WHERE k = 2 (");
  CHECK(parsers::from_jdbc("Tue Mar 04 10:15:02 CET 2025", "TIMESTAMP") == "'2025-03-04 10:15:02'");
  CHECK(parsers::from_jdbc("2025-03-04 10:15:02.5", "TIMESTAMP") == "'2025-03-04 10:15:02.5'");
}

TEST_CASE("a request's id is found before a logger's name or after it, in brackets or not") {
  for (const auto& [prefix, writer] : std::vector<std::pair<std::string, std::string>>{
           {"2027-01-02T15:58:45,933 [http-nio-8080-exec-4] DEBUG org.hibernate.SQL "
            "[27587c34-aebc-48cb-bb4b-9d6697dfe950] - ",
            "http-nio-8080-exec-4/27587c34-aebc-48cb-bb4b-9d6697dfe950/"},
           {"15:58:49.028 [http-nio-8080-exec-1] DEBUG org.hibernate.SQL requestId=9fdc72142c83 - ",
            "http-nio-8080-exec-1/9fdc72142c83/"},
           {"25 [exec-4] DEBUG org.hibernate.SQL d6665bae-817a-4298-ae4b-8c4cad99fffa - ",
            "exec-4/d6665bae-817a-4298-ae4b-8c4cad99fffa/"},
           {"2027-01-02T16:00:09.449Z [71115c1b-2d4c-46c1-9a4e-f1fd32d11767] debug: query: ",
            "/71115c1b-2d4c-46c1-9a4e-f1fd32d11767/"}})
    CHECK_SAYS(transactions_in(prefix + "-- it's due\ndelete from stock"),
               writer + " : /* it's due */ delete from stock");
}

TEST_CASE("SQLAlchemy's values find their statement past a comment, by request or by thread") {
  for (const std::string prefix :
       {"2027-01-02 15:58:57.328 19261 INFO sqlalchemy.engine.Engine "
        "[req-a2def22e-4ae5-434c-b8f6-562efd02fb29 - - - - -] ",
        "2027-01-02 15:59:00,112 INFO Thread-1 (work) sqlalchemy.engine.Engine "}) {
    const std::string text = transactions_in(
        prefix + "-- the item's stock\nUPDATE stock SET qty = %(n)s WHERE sku = 'a'\n" + prefix +
        "[generated in 0.00011s] {'n': 2}");
    CHECK_SAYS(text, "SET qty = 2 WHERE");
    CHECK_FALSE(text.starts_with("//"));
  }
}

TEST_CASE("a statement and its values may be fields of a line of JSON") {
  const std::string line = R"j({"bindings":[1,"it's",null],"level":"debug","message":"query",)j"
                           R"j("requestId":"d9a31c90","sql":"insert into t values (?, ?, ?)",)j"
                           R"j("timestamp":"2027-01-02T16:00:11.685Z"})j";
  CHECK_SAYS(transactions_in(line), "/d9a31c90/ : insert into t values (1, 'it''s', NULL)");
}

TEST_CASE("Hibernate's values come in any order, and after show_sql tell whose statement it is") {
  const auto bind = [](int thread, int position, int value) {
    return fmt::format(
        "2027-01-02 15:58:45.937 [exec-{}] TRACE o.h.type.descriptor.sql.BasicBinder"
        " - binding parameter [{}] as [BIGINT] - [{}]\n",
        thread, position, value);
  };
  const std::string update = "update a set n=? where id=?\n";
  CHECK_SAYS(transactions_in("2027-01-02 15:58:45.933 [exec-1] DEBUG org.hibernate.SQL - " +
                             update + bind(1, 2, 7) + bind(1, 1, 5)),
             "n=5 where id=7");
  const std::string shown = transactions_in("Hibernate: " + update + bind(1, 1, 5) + bind(1, 2, 7));
  CHECK_SAYS(shown, "exec-1// : update a set n=5 where id=7");
  CHECK(std::ranges::count(shown, '\n') == 1);
  CHECK_OMITS(transactions_in("Hibernate: " + update + "Hibernate: update b set n=? where id=?\n" +
                              bind(1, 1, 5) + bind(1, 2, 7) + bind(2, 1, 5) + bind(2, 2, 7)),
              "id=7");
}

TEST_CASE("a comment after # ends where p6spy has taken its line's end away") {
  const auto logs =
      parsers::read_string(
          "1741054502113|14|statement|connection3|UPDATE t SET n = 1 # why WHERE k = 2", "spy.log")
          .logs;
  CHECK(logs.at(0).events.at(0).sql == "UPDATE t SET n = 1 # why\nWHERE k = 2");
  CHECK(squeezed("/* orders#edit, it's */ SET\na = 1 # x\n, b = 2") ==
        "/* orders#edit, it's */ SET a = 1 /* x */ , b = 2");
  CHECK(squeezed("SET a = '#\n' # it's */\n WHERE k = 2 -- end") ==
        "SET a = '# ' /* it's * / */ WHERE k = 2 -- end");
}

TEST_CASE("an INSERT is known to have failed by its thread's next line") {
  const std::string prefix = "2027-01-02T15:58:45,933 [exec-4] ";
  const auto logs =
      parsers::read_string(
          prefix + "DEBUG org.hibernate.SQL - insert into coupon values (302)\n" + prefix +
              "ERROR JDBCExceptionReporter - Duplicate entry '302' for key 'coupon.PRIMARY'",
          "app.log")
          .logs;
  CHECK(logs.at(0).events.at(0).met_duplicate);
}

TEST_CASE("a binlog's negative number is the upper half of an unsigned column") {
  AppLog log{.events = {{.logger = Logger::row_images,
                         .sql = "UPDATE t SET `@2` = -3, `@3` = -3 WHERE `@1` = -515"}},
             .from_server = true};
  workload::name_row_images(
      log, sql::Catalog(sql::parse_schema(
               "CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, a TINYINT UNSIGNED, b INT)")));
  CHECK(log.events[0].sql == "UPDATE t SET a = 253, b = -3 WHERE id = 18446744073709551101");
}

TEST_CASE("the error's words inside a statement are no error") {
  CHECK_OMITS(transactions_in(line(1,
                                   "|1|statement|connection3|INSERT INTO log VALUES ('Deadlock "
                                   "found when trying to get lock')")),
              " error");
}

TEST_CASE("the user's own p6spy format, as a string or in spy.properties") {
  const std::string log =
      "SQL[3]~statement~14~ UPDATE t SET n = 1 ~at 1741054502113\nSQL[3]~commit~1~  ~at "
      "1741054502120\n";
  const std::string format =
      "SQL[%(connectionId)]~%(category)~%(executionTime)~ %(sqlSingleLine) ~at %(currentTime)";
  CHECK(parsers::read_string(log, "spy.log").content == parsers::Content::unrecognised);
  CHECK(transactions_in(log, parsers::rules_for_p6spy_format(format)) ==
        "//3 : UPDATE t SET n = 1 (14 ms); commit\n");
  const auto found = parsers::p6spy_format_in(
      "#customLogMessageFormat=old\ncustomLogMessageFormat = \\u8017\\u65f6 "
      "%(executionTime)\\n\\\n  %(sql)\n");
  CHECK(transactions_in("耗时 14\nUPDATE t\nSET n = 1\n",
                        parsers::rules_for_p6spy_format(found.value_or(""))) ==
        "// : UPDATE t SET n = 1 (14 ms);\n");
  CHECK_THROWS_AS(parsers::rules_for_p6spy_format("%(sql) %(typo)"), InputError);
}

TEST_CASE("a log format of the user's, in every released version") {
  for (const std::string& path :
       {std::string("samples/custom.format"), files_under("tests/data/stored", ".format").at(0)}) {
    const std::string log =
        "shop|2025-03-04 10:15:02.100|w3|req-1|job 77 started\nshop|2025-03-04 "
        "10:15:02.113|w3|req-1|db conn=3 took=9 UPDATE t SET n = 1\n"
        "shop|2025-03-04 10:15:02.120|w3|req-1|db conn=3 took=1 COMMIT\n";
    CHECK(transactions_in(log, parsers::parse_format(read(path), path)) ==
          "w3/req-1/3 77: UPDATE t SET n = 1 (9 ms); commit\n");
  }
}

TEST_CASE("a mistake in a log format is reported with its line") {
  const auto error_of = [](const std::string& text) {
    try {
      parsers::parse_format(text, "my.format");
    } catch (const InputError& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  CHECK_SAYS(error_of("[layout a]"), "my.format:1: a log format must start with");
  CHECK_SAYS(error_of("unknot-log-format 2"), "newer unknot");
  const std::string head = "unknot-log-format 1\n[layout a]\n";
  CHECK_SAYS(error_of(head + "pattern = (a\n"), "my.format:3: bad pattern");
  CHECK_SAYS(error_of(head + "pattern = (?<tiem>a)\n"), "no use for a group 'tiem'");
  CHECK_SAYS(error_of(head + "pattern = a\n"), "my.format:2: a rule needs a pattern and a sample");
  CHECK_SAYS(error_of(head + "pattern = a\nsample = b\n"),
             "my.format:4: the pattern does not match");
  CHECK_SAYS(error_of(head + "pattern = (?<trace>a+)\nsample = aa\n  trace = a\n"),
             "'trace' is 'aa' in this sample, not 'a'");
}

TEST_CASE("a file that is partly understood says how much, without the password") {
  const parsers::Input input = parsers::read_string(
      line(1, "|1|statement|connection3|SELECT 1") +
          line(2, "jdbc:mysql://u:hunter2@db/s?password=hunter2 ran UPDATE t SET n = 1"),
      "app.log");
  REQUIRE(input.warnings.size() == 1);
  CHECK_SAYS(input.warnings[0].text, "1 of 2 lines were not understood");
  CHECK_SAYS(input.warnings[0].message(), "ran UPDATE t SET n = 1");
  CHECK_OMITS(input.warnings[0].message(), "hunter2");
  CHECK(input.warnings[0].source.line == 2);
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
