// `unknot verify` touches nothing but its own, and leaves nothing behind.

#include <fmt/core.h>

#include <filesystem>

#include "support/servers.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("safety");

constexpr const char* quick = "unknot verify samples/sms-callback --remedy per_batch_redis ";

std::string redis_keys() {
  return shell(fmt::format("redis-cli -s {} --raw KEYS '*' | sort | xargs", redis().socket())).out;
}

/// The production schema that the logs name, with a row for a key that they update.
struct Neighbour {
  Neighbour() {
    connection.run("CREATE DATABASE ums_sms");
    connection.run(
        "CREATE TABLE ums_sms.msg (id INT PRIMARY KEY, batch_name VARCHAR(32), success_count INT)");
    connection.run("INSERT INTO ums_sms.msg VALUES (1, '2136414128938418176', 7)");
  }
  Neighbour(const Neighbour&) = delete;
  Neighbour& operator=(const Neighbour&) = delete;
  ~Neighbour() {
    shell(
        fmt::format("mariadb --no-defaults -S {} -e 'DROP DATABASE ums_sms'", mariadb().socket()));
  }

  void check_untouched() {
    CHECK(connection.value("SELECT GROUP_CONCAT(id, ':', success_count) FROM ums_sms.msg") ==
          "1:7");
    CHECK(user_schemas(connection) == "ums_sms");
  }

  lab::Connection connection{mariadb().address()};
};

TEST_CASE("the replay of a plan stays in its own schema too") {
  Neighbour neighbour;
  const std::string log = write_scratch(
      "qualified.log",
      replace_all(read("samples/sms-callback/app.log"), "UPDATE msg", "UPDATE ums_sms.msg"));
  CHECK_SAYS(
      output_of(fmt::format(
          "unknot plan {} samples/sms-callback/{{innodb.log,schema.sql}} --user root --socket {}",
          log, mariadb().socket())),
      "0 after");
  neighbour.check_untouched();
}

TEST_CASE(
    "a table of the same name next door is not touched, though the logs and the dump name it") {
  Neighbour neighbour;
  shell(fmt::format("redis-cli -s {} SET done:theirs 1", redis().socket()));
  const auto qualified = [](const std::string& name) {
    return write_scratch(name, replace_all(read("samples/sms-callback/" + name), "UPDATE msg",
                                           "UPDATE `ums_sms`.msg"));
  };
  const std::string dump =
      write_scratch("dump.sql", "USE ums_sms; DROP TABLE ums_sms.msg; DELETE FROM msg;\n" +
                                    replace_all(read("samples/sms-callback/schema.sql"),
                                                "TABLE `msg`", "TABLE ums_sms.`msg`"));
  const Result result =
      shell(fmt::format("unknot verify {} {} --schema {} {}", qualified("innodb.log"),
                        qualified("app.log"), dump, flags_for(mariadb())));
  CHECK_MESSAGE(result.status == 0, result.out, result.err);
  neighbour.check_untouched();
  CHECK(redis_keys() == "done:theirs\n");
  shell(fmt::format("redis-cli -s {} DEL done:theirs", redis().socket()));
}

TEST_CASE("a statement that would reach further is not sent") {
  Neighbour neighbour;
  const std::string file = scratch("leaked");
  for (const std::string& statement :
       {std::string("UPDATE ums_sms.msg SET success_count = 0"),
        std::string("UPDATE t ums_sms, (ums_sms.msg) SET success_count = 0"),
        std::string("UPDATE t /*!, ums_sms.msg */ SET success_count = 0"),
        fmt::format("SELECT 1 INTO OUTFILE '{}'", file),
        std::string("INSERT INTO t SELECT id FROM ums_sms.msg")}) {
    const std::string scenario =
        write_scratch("far.scenario", fmt::format("unknot-scenario 1; expect safe; CREATE TABLE t "
                                                  "(k INT PRIMARY KEY); INSERT INTO t VALUES (5);"
                                                  "message A; {}; COMMIT; message B; COMMIT;",
                                                  statement));
    CHECK_MESSAGE(
        shell(fmt::format("unknot verify {} {}", scenario, flags_for(mariadb()))).status == 1,
        statement);
    neighbour.check_untouched();
  }
  CHECK_FALSE(std::filesystem::exists(file));
}

TEST_CASE("--database must be empty, and is left as it was found") {
  Neighbour neighbour;
  const Result refused = shell(quick + flags_for(mariadb()) + " --database ums_sms");
  CHECK(refused.status == 2);
  CHECK_SAYS(refused.err, "ums_sms has tables");
  neighbour.check_untouched();
  neighbour.connection.run("CREATE DATABASE lent");
  CHECK(shell(quick + flags_for(mariadb()) + " --database lent").status == 0);
  CHECK(neighbour.connection.run("SHOW TABLES FROM lent").empty());
  neighbour.connection.run("DROP DATABASE lent");
}

TEST_CASE("--keep leaves the schema and the keys, and says where") {
  const Result result = shell(quick + flags_for(mariadb()) + " --keep");
  lab::Connection connection(mariadb().address());
  const std::string schema = user_schemas(connection);
  REQUIRE(schema.starts_with("unknot_"));
  CHECK_SAYS(result.err, "kept the schema " + schema);
  CHECK(connection.value("SELECT COUNT(*) FROM " + schema + ".msg") == "65");
  CHECK_SAYS(redis_keys(), ":done:0A1002F006BD2D42A3702D084EE20109:2136414128938418176");
  connection.run("DROP DATABASE " + schema);
  shell(fmt::format("redis-cli -s {} FLUSHALL", redis().socket()));
}

/// Starts a long run with private servers, does `action` once both are up, and lists what is left.
Result disturbed(const std::string& action) {
  return shell(fmt::format(
      "set -m; export TMPDIR={}; mkdir -p $TMPDIR\n"
      "unknot verify samples/sms-callback --load -o /dev/null & run=$!\n"
      "until [ $(ls $TMPDIR/*/socket 2>/dev/null | wc -l) = 2 ] && ls -d $TMPDIR/*/data/unknot_* "
      ">/dev/null 2>&1; do sleep 0.05; done\n"
      "servers=$(cat /proc/$run/task/$run/children); sleep 0.5\n"
      "{}\nwait $run; status=$?\n"
      "ls $TMPDIR; for pid in $servers; do [ -e /proc/$pid ] && echo running; done; exit $status",
      scratch("tmp"), action));
}

TEST_CASE("Ctrl-C removes the private servers") {
  const Result result = disturbed("kill -INT $run");
  CHECK(result.status == 130);
  CHECK(result.out.empty());
}

TEST_CASE("it does so while they are frozen, too") {
  const auto start = std::chrono::steady_clock::now();
  const Result result = disturbed("kill -STOP $servers; sleep 1; kill -INT $run");
  CHECK(result.status == 130);
  CHECK(result.out.empty());
  CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(30));
}

TEST_CASE("a server that is killed midway gives exit 3, no verdict, and leaves nothing") {
  for (const char* which : {"${servers%% *}", "$(echo $servers | cut -d' ' -f2)"}) {
    const Result result = disturbed(fmt::format("kill -KILL {}", which));
    CHECK(result.status == 3);
    CHECK(result.out.empty());
    CHECK_SAYS(result.err, "unknot: ");
  }
}

TEST_CASE("a signal removes the schema and the keys from servers that were named") {
  const Result result = shell(
      fmt::format("unknot verify samples/sms-callback --load {} & sleep 3; kill -TERM $!; wait $!",
                  flags_for(mariadb())));
  CHECK(result.status == 143);
  lab::Connection connection(mariadb().address());
  CHECK(user_schemas(connection).empty());
  CHECK(redis_keys() == "\n");
}

TEST_CASE("a missing program is named with its package") {
  const Result no_mysql = shell(std::string(quick) + "--mysqld /nonexistent/mysqld");
  CHECK(no_mysql.status == 3);
  CHECK_SAYS(no_mysql.err, "mariadb-server-core");
  const Result no_redis =
      shell(fmt::format("program=$(command -v unknot); PATH=/nonexistent $program verify "
                        "samples/sms-callback --remedy redis_lock --socket {} -u root",
                        mariadb().socket()));
  CHECK(no_redis.status == 1);
  CHECK_SAYS(no_redis.out, "install the package redis-server");
}

TEST_CASE("client options without a server never fall back on a default one") {
  CHECK(shell(std::string(quick) + "--user root").status == 2);
  CHECK(shell(std::string(quick) + "--defaults-file " +
              write_scratch("user.cnf", "[client]\nuser=root\n"))
            .status == 2);
  CHECK(shell(std::string(quick) + "--redis rediss://cache").status == 2);
}

struct TcpServer {
  explicit TcpServer(std::vector<std::string> options)
      : server("", with_port(std::move(options), port)),
        flags(fmt::format("--host 127.0.0.1 --port {} --user dba --redis {} ", port,
                          redis().socket())) {}

  static std::vector<std::string> with_port(std::vector<std::string> options, int port) {
    options.insert(
        options.end(),
        {"--skip-networking=0", "--bind-address=127.0.0.1", fmt::format("--port={}", port),
         "--general-log", "--general-log-file=" + scratch(fmt::format("general-{}.log", port))});
    return options;
  }
  [[nodiscard]] std::string general_log() const {
    return read(scratch(fmt::format("general-{}.log", port)));
  }

  int port = free_port();
  lab::PrivateMysql server;
  std::string flags;
};

TEST_CASE("asking for TLS never ends in plain text, not even for the login") {
  const TcpServer plain({});
  REQUIRE(shell(fmt::format(
                    "cd {} && for name in ca other; do openssl req -x509 -newkey rsa:2048 -nodes "
                    "-days 2 -subj /CN=127.0.0.1 "
                    "-addext subjectAltName=IP:127.0.0.1 -keyout $name.key -out $name.pem; done",
                    scratch("")))
              .status == 0);
  const std::string option_file =
      write_scratch("tls.cnf", "[client]\nssl_mode = \"REQUIRED\"  # comment\n");
  const std::string ca = " --ssl-ca " + scratch("ca.pem");
  for (const std::string& asking :
       {std::string("--ssl-mode REQUIRED"), "--ssl-mode VERIFY_CA" + ca,
        "--ssl-mode VERIFY_IDENTITY" + ca, ca, "--defaults-file " + option_file}) {
    const Result result = shell(quick + plain.flags + asking);
    CHECK_MESSAGE(result.status == 3, asking);
    CHECK_SAYS(result.err, "offers no TLS");
  }
  CHECK_OMITS(plain.general_log(), "dba@");
  CHECK(shell(quick + plain.flags).status == 0);
  CHECK_SAYS(plain.general_log(), "dba@");

  const TcpServer secure({"--ssl-cert=" + scratch("ca.pem"), "--ssl-key=" + scratch("ca.key")});
  for (const std::string& asking :
       {std::string("--ssl-mode REQUIRED"), "--ssl-mode VERIFY_IDENTITY" + ca}) {
    const Result result = shell(quick + secure.flags + asking);
    CHECK_MESSAGE(result.status == 0, asking, result.err);
  }
  CHECK_SAYS(secure.general_log(), "using SSL/TLS");
  CHECK_OMITS(secure.general_log(), "using TCP/IP");
  for (const char* mode : {"VERIFY_CA", "VERIFY_IDENTITY"}) {
    CHECK(shell(fmt::format("{}{}--ssl-mode {} --ssl-ca {}", quick, secure.flags, mode,
                            scratch("other.pem")))
              .status == 3);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
