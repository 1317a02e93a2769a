// Writes the inputs of scripts/bench and of the tests on size. The same arguments give the same
// bytes.
//
//   unknot_generate reports COUNT                    distinct reports, as the status prints them
//   unknot_generate incident MB DEADLOCKS ERROR_LOG  an application's log, and its reports
//   unknot_generate slow MB DEADLOCKS ERROR_LOG      a server's slow log, and its reports
//   unknot_generate waiters COUNT                    a status in which so many wait for ten rows
//   unknot_generate storm DEADLOCKS ERROR_LOG        as incident, with only deadlocks
//   unknot_generate kinds COUNT SCHEMA               a log of so many kinds, and their tables
//   unknot_generate groups COUNT                     reports, each on a table of its own
//   unknot_generate tables COUNT                     a dump of so many tables of 25 columns
//   unknot_generate list|upsert COUNT ERROR_LOG      one deadlock of statements with so many keys

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <random>

#include "io/output.hpp"
#include "model/text.hpp"
#include "model/time.hpp"

namespace unknot {
namespace {

using namespace std::chrono_literals;

constexpr Micros first_day = std::chrono::days(20'235);
constexpr std::uint64_t first_batch = 1'927'183'012'550'000'000;

struct Side {
  std::uint64_t trx = 0;
  std::uint64_t holds = 0;
  std::uint64_t wants = 0;
  std::uint64_t rows_changed = 1;
};

struct Workload {
  std::string_view table;
  std::string_view index;
  std::string_view statement;
};

constexpr auto workloads = std::to_array<Workload>({
    {"msg", "ix_batch_name",
     "UPDATE msg SET success_count=success_count+1 WHERE (batch_name = '{}')"},
    {"orders", "uk_order_no",
     "UPDATE orders SET status = 'PAID', paid_at = '2025-05-27 10:00:29' WHERE order_no = '{}'"},
    {"stock", "ix_sku", "SELECT available, reserved FROM stock WHERE sku = '{}' FOR UPDATE"},
    {"session", "ix_token", "DELETE FROM session WHERE token = '{}'"},
});

std::string statement_of(const Workload& workload, std::uint64_t key) {
  return fmt::format(fmt::runtime(workload.statement), first_batch + key);
}

std::string lock_of(const Workload& workload, std::uint64_t trx, std::uint64_t key,
                    std::string_view state) {
  const std::string name = std::to_string(first_batch + key);
  return fmt::format(
      "RECORD LOCKS space id 23 page no {} n bits 232 index {} of table `ums_sms`.`{}` trx id {} "
      "lock_mode X locks rec but not gap{}\n"
      "Record lock, heap no {} PHYSICAL RECORD: n_fields 2; compact format; info bits 0\n"
      " 0: len 19; hex {}; asc {};;\n 1: len 8; hex 8{:015x}; asc         ;;\n\n",
      4 + (key / 200), workload.index, workload.table, trx, state, 2 + (key % 200), to_hex(name),
      name, key);
}

/// In MySQL 8's layout. In an error log each heading has a `prefix`.
std::string report_of(const Workload& workload, const std::array<Side, 2>& sides,
                      const std::string& prefix) {
  std::string text;
  int number = 0;
  for (const Side& side : sides) {
    text += fmt::format(
        "{0}*** ({1}) TRANSACTION:\nTRANSACTION {2}, ACTIVE 0 sec starting index read\nmysql "
        "tables in use 1, locked 1\n"
        "LOCK WAIT 4 lock struct(s), heap size 1128, 3 row lock(s), undo log entries {3}\n"
        "MySQL thread id {4}, OS thread handle 140326386460352, query id {5} app-1 10.16.2.88 "
        "user_sms updating\n{6}\n\n"
        "{0}*** ({1}) HOLDS THE LOCK(S):\n{7}\n{0}*** ({1}) WAITING FOR THIS LOCK TO BE "
        "GRANTED:\n{8}\n",
        prefix, ++number, side.trx, side.rows_changed, 100 + (side.trx % 64), side.trx * 7,
        statement_of(workload, side.wants), lock_of(workload, side.trx, side.holds, ""),
        lock_of(workload, side.trx, side.wants, " waiting"));
  }
  return text + prefix + "*** WE ROLL BACK TRANSACTION (2)\n";
}

/// As SHOW ENGINE INNODB STATUS has it.
std::string in_a_status(Micros time, const std::string& report) {
  return fmt::format(
      "------------------------\nLATEST DETECTED DEADLOCK\n------------------------\n{} "
      "140326386190016\n{}",
      format_time(time), report);
}

void write_reports(std::uint64_t count, io::Output& out) {
  std::mt19937_64 random(1);
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t a = random() % 1'000'000;
    const std::uint64_t b = a + 1 + (random() % 1000);
    out.write(in_a_status(first_day + (i * 6s),
                          report_of(workloads.at(random() % workloads.size()),
                                    {{{1000 + (2 * i), a, b}, {1001 + (2 * i), b, a}}}, "")));
  }
}

void write_waiters(std::uint64_t count, io::Output& out) {
  out.write(format_time(first_day) + " 140326386190016 INNODB MONITOR OUTPUT\nTRANSACTIONS\n");
  for (std::uint64_t trx = 1001; trx <= 1000 + count; ++trx) {
    out.write(fmt::format(
        "---TRANSACTION {0}, ACTIVE {1} sec starting index read\nmysql tables in use 1, locked 1\n"
        "LOCK WAIT 2 lock struct(s), heap size 1128, 1 row lock(s)\n"
        "MySQL thread id {0}, OS thread handle 1403, query id {0} app-1 user_sms updating\n{2}\n"
        "------- TRX HAS BEEN WAITING {1} SEC FOR THIS LOCK TO BE "
        "GRANTED:\n{3}------------------\n",
        trx, trx % 50, statement_of(workloads[0], trx % 10),
        lock_of(workloads[0], trx, trx % 10, " waiting")));
  }
  out.write(
      "---TRANSACTION 900, ACTIVE 70 sec\n3 lock struct(s), heap size 1128, 20 row lock(s)\n"
      "MySQL thread id 9, OS thread handle 1403, query id 9 app-1 user_sms\n--------\nFILE I/O\n");
}

/// Two consumers at a time, on a few hundred hot batches, logging in UTC+8. A victim's message
/// comes again 10 s later.
class Incident {
 public:
  Incident(io::Output& app, io::Output& server) : app_(app), server_(server) {}

  void write(std::uint64_t bytes, std::uint64_t deadlocks) {
    for (std::uint64_t done = 0; written_ < bytes || !retries_.empty();) {
      const bool collide =
          done < deadlocks && written_ >= bytes / deadlocks * done + bytes / deadlocks / 2;
      done += collide ? 1 : 0;
      if (collide) {
        const std::array jobs{receive(false), receive(false)};
        const std::uint64_t a = some_batch();
        write_deadlock(jobs, a, a + 1 + (random_() % 100));
      } else {
        write_pair();
      }
    }
  }

  void write_storm(std::uint64_t deadlocks) {
    constexpr std::uint64_t hot_rows = 3;
    for (std::uint64_t done = 0; done < deadlocks; ++done) {
      const std::array jobs{receive(true), receive(false)};
      const std::uint64_t a = random_() % hot_rows;
      write_deadlock(jobs, a, (a + 1 + (random_() % (hot_rows - 1))) % hot_rows);
      now_ += std::chrono::milliseconds(random_() % 60);
    }
    write(0, 0);
  }

 private:
  struct Job {
    std::uint64_t message = 0;
    int attempt = 0;
    std::uint64_t thread = 0;
    std::string trace{};
  };

  Job receive(bool may_be_a_retry) {
    Job job{++messages_, 0, ++deliveries_ % 20,
            fmt::format("{:016x}{:016x}", random_(), random_())};
    if (may_be_a_retry && !retries_.empty() && retries_.front().first <= now_) {
      job.message = retries_.front().second;
      job.attempt = 1;
      retries_.pop_front();
    }
    const std::string body = fmt::format(R"({{"p":"north","request":"RQ{:012}"}})", job.message);
    log(job, "c.e.sms.mq.SmsStatusCallbackListener",
        fmt::format("receive message: MessageExt [brokerName=broker-a, queueId=0, storeSize=359, "
                    "queueOffset={0}, sysFlag=0, "
                    "bornTimestamp=1748311229001, bornHost=/10.16.2.88:51724, "
                    "storeTimestamp=1748311229002, storeHost=/10.16.2.21:10911, "
                    "msgId=0A10021500002A9F{0:016X}, commitLogOffset={0}, bodyCRC=639111647, "
                    "reconsumeTimes={1}, preparedTransactionOffset=0, "
                    "toString()=Message{{topic='sms-status-callback', flag=0, "
                    "properties={{MIN_OFFSET=0, UNIQ_KEY={2}, CLUSTER=DefaultCluster, "
                    "TAGS=status}}, body=[{3}], transactionId='null'}}]",
                    deliveries_, job.attempt, id_of(job),
                    fmt::join(std::vector<int>(body.begin(), body.end()), ", ")));
    spy(job, "statement",
        "SELECT id,code,enabled FROM sms_provider WHERE (code = ?)|SELECT id,code,enabled FROM "
        "sms_provider WHERE (code = 'north')");
    return job;
  }

  static std::string id_of(const Job& job) {
    return fmt::format("0A1002F006BD2D42A370{:012X}", job.message);
  }

  void log(const Job& job, std::string_view logger, std::string_view text) {
    const std::string line =
        fmt::format("{} [ConsumeMessageThread_{}] INFO  [traceId={}] {} - {}\n",
                    format_time(now_ + 8h, 3), job.thread, job.trace, logger, text);
    app_.write(line);
    written_ += line.size();
    now_ += 1ms;
  }

  void spy(const Job& job, std::string_view category, std::string_view texts, int elapsed = 0) {
    log(job, "p6spy",
        fmt::format("{}|{}|{}|connection {}|url jdbc:p6spy:mysql://db:3306/ums_sms|{}", now_ / 1ms,
                    elapsed, category, job.thread, texts));
  }

  void update(const Job& job, std::uint64_t key, int elapsed = 0) {
    spy(job, "statement",
        "UPDATE msg SET success_count=success_count+1 WHERE (batch_name = ?)|" +
            statement_of(workloads[0], key),
        elapsed);
  }

  void commit(const Job& job) {
    spy(job, "commit", "|");
    log(job, "c.e.sms.mq.SmsStatusCallbackListener", "consume success, cost 14 ms");
  }

  /// A new batch is opened every second, and the last 300 are in use.
  std::uint64_t some_batch() {
    return static_cast<std::uint64_t>((now_ - first_day) / 1s) + (random_() % 300);
  }

  void write_pair() {
    const std::array jobs{receive(true), receive(true)};
    std::array<std::uint64_t, 8> keys{};
    std::ranges::generate(keys, [this] { return some_batch(); });
    std::ranges::sort(keys);
    for (std::size_t i = 0; i < keys.size(); ++i) update(jobs.at(i % 2), keys.at(i) + i);
    for (const Job& job : jobs) commit(job);
  }

  void write_deadlock(const std::array<Job, 2>& jobs, std::uint64_t a, std::uint64_t b) {
    const auto& [survivor, victim] = jobs;
    update(survivor, a);
    update(victim, b);
    now_ += 4ms;
    const std::string prefix = format_time(now_, 6, 'T') + "Z 0 [Note] [MY-012469] [InnoDB] ";
    server_.write(prefix + "Transactions deadlock detected, dumping detailed information.\n" +
                  report_of(workloads[0],
                            {{{2 * deliveries_, a, b}, {(2 * deliveries_) + 1, b, a}}}, prefix));
    now_ += 1ms;
    update(victim, a, 2);
    update(survivor, b, 5);
    spy(victim, "rollback", "|");
    commit(survivor);
    log(victim, "o.a.r.s.s.DefaultRocketMQListenerContainer",
        fmt::format(
            "consume message failed. messageId:{}, topic:sms-status-callback, reconsumeTimes:0\n"
            "org.springframework.dao.DeadlockLoserDataAccessException: \n"
            "### Error updating database.  Cause: java.sql.SQLException: Deadlock found when "
            "trying to get lock; try restarting transaction\n"
            "### SQL: UPDATE msg SET success_count=success_count+1 WHERE (batch_name = ?)\n### "
            "Cause: java.sql.SQLException\n"
            "\tat org.mybatis.spring.SqlSessionTemplate.update(SqlSessionTemplate.java:441)\n"
            "\tat com.example.sms.service.CallbackService.handle(CallbackService.java:42)",
            id_of(victim)));
    retries_.emplace_back(now_ + 10s, victim.message);
  }

  io::Output& app_;
  io::Output& server_;
  std::mt19937_64 random_{1};
  Micros now_ = first_day + 2h;
  std::uint64_t written_ = 0;
  std::uint64_t messages_ = 0;
  std::uint64_t deliveries_ = 0;
  std::deque<std::pair<Micros, std::uint64_t>> retries_;
};

/// At long_query_time = 0, with the work of `Incident`.
class SlowLog {
 public:
  SlowLog(io::Output& log, io::Output& server) : log_(log), server_(server) {}

  void write(std::uint64_t bytes, std::uint64_t deadlocks) {
    for (std::uint64_t done = 0, trx = 1000; written_ < bytes; trx += 2) {
      const std::uint64_t a = random_() % 300;
      const std::uint64_t b = a + 1 + (random_() % 100);
      const bool collide =
          done < deadlocks && written_ >= bytes / deadlocks * done + bytes / deadlocks / 2;
      done += collide ? 1 : 0;
      for (const std::uint64_t side : {trx, trx + 1}) entry(side, "BEGIN");
      entry(trx, statement_of(workloads[0], a));
      entry(trx + 1, statement_of(workloads[0], b));
      if (collide) {
        const std::string prefix =
            format_time(now_ + 500us, 6, 'T') + "Z 0 [Note] [MY-012469] [InnoDB] ";
        server_.write(prefix + "Transactions deadlock detected, dumping detailed information.\n" +
                      report_of(workloads[0], {{{trx, a, b}, {trx + 1, b, a}}}, prefix));
        entry(trx + 1, statement_of(workloads[0], a), 700us);
        entry(trx, statement_of(workloads[0], b), 1900us);
      }
      entry(trx + 1, collide ? "ROLLBACK" : "COMMIT");
      entry(trx, "COMMIT");
    }
  }

 private:
  void entry(std::uint64_t trx, std::string_view text, Micros elapsed = 200us) {
    now_ += 1ms;
    const std::string lines = fmt::format(
        "# Time: {}Z\n# User@Host: user_sms[user_sms] @ app-1 [10.16.2.88]  Id: {:5}\n"
        "# Query_time: 0.{:06}  Lock_time: 0.000002 Rows_sent: 0  Rows_examined: 1\nSET "
        "timestamp={};\n{};\n",
        format_time(now_, 6, 'T'), 100 + (trx % 64), elapsed.count(), now_ / 1s, text);
    log_.write(lines);
    written_ += lines.size();
  }

  io::Output& log_;
  io::Output& server_;
  std::mt19937_64 random_{1};
  Micros now_ = first_day + 2h;
  std::uint64_t written_ = 0;
};

/// Digits would make the tables shards of one.
std::string table_named(std::uint64_t number) {
  std::string name = "t_";
  for (int i = 0; i < 4; ++i, number /= 26) name += static_cast<char>('a' + (number % 26));
  return name;
}

/// Every third table is the parent of the next two.
void write_tables(std::uint64_t count, io::Output& out) {
  for (std::uint64_t i = 0; i < count; ++i) {
    out.write(fmt::format(
        "CREATE TABLE {} (id BIGINT AUTO_INCREMENT PRIMARY KEY, a INT, b INT, c INT, d INT{});\n",
        table_named(i),
        i % 3 == 0 ? ""
                   : fmt::format(", owner BIGINT NOT NULL, FOREIGN KEY (owner) REFERENCES {} (id)",
                                 table_named(i - (i % 3)))));
  }
}

std::string some_statement(std::uint64_t table, std::mt19937_64& code,
                           const std::function<std::uint64_t(std::uint64_t)>& key_in) {
  const std::string name = table_named(table);
  const char column = static_cast<char>('a' + (code() % 4));
  const std::uint64_t owner = key_in(table - (table % 3));
  const std::uint64_t verb = code() % 10;
  if (verb < 3)
    return fmt::format("SELECT {} FROM {} WHERE id = {}{}", column, name, key_in(table),
                       verb == 0 ? " FOR UPDATE" : "");
  if (verb < 5 && table % 3 != 0)
    return fmt::format("INSERT INTO {} (owner, {}) VALUES ({}, 1)", name, column, owner);
  return fmt::format("UPDATE {0} SET {1} = {1} + 1 WHERE {2}", name, column,
                     verb == 5 && table % 3 != 0 ? fmt::format("owner = {}", owner)
                                                 : fmt::format("id = {}", key_in(table)));
}

/// Each kind has six statements on neighbouring tables, and runs ten times.
void write_kinds(std::uint64_t kinds, io::Output& out, io::Output& schema) {
  const std::uint64_t tables = std::max<std::uint64_t>(kinds / 2, 1);
  write_tables(tables, schema);
  for (std::uint64_t run = 0; run < 10 * kinds; ++run) {
    std::mt19937_64 code(run % kinds);
    const std::uint64_t first = code() % tables;
    const auto key_in = [&](std::uint64_t table) { return 1 + (mixed(run, table) % 100'000); };
    for (int i = 0; i < 6; ++i) {
      const std::uint64_t table = (first + (code() % 6)) % tables;
      out.write(fmt::format("1741054502113|1|statement|connection0|{}\n",
                            some_statement(table, code, key_in)));
    }
    out.write("1741054502113|1|commit|connection0|\n");
  }
}

void write_groups(std::uint64_t count, io::Output& out) {
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string table = table_named(i);
    const std::string statement = concat({"UPDATE ", table, " SET a = 1 WHERE name = '{}'"});
    out.write(in_a_status(first_day + (i * 6s),
                          report_of({table, "ix_name", statement},
                                    {{{1000 + (2 * i), 1, 2}, {1001 + (2 * i), 2, 1}}}, "")));
  }
}

void write_dump(std::uint64_t count, io::Output& out) {
  std::string columns;
  for (int i = 0; i < 23; ++i) columns += fmt::format(" c{} varchar(40) DEFAULT NULL,", i);
  for (std::uint64_t i = 0; i < count; ++i) {
    out.write(fmt::format(
        "CREATE TABLE {} (id BIGINT PRIMARY KEY, name VARCHAR(19), a INT,{} KEY ix_name (name));\n",
        table_named(i), columns));
  }
}

/// Each statement has one key that the other side wants too, and `count` of its own.
void write_long_statements(bool upserts, std::uint64_t count, io::Output& app, io::Output& server) {
  const auto statement_with = [&](std::uint64_t part) {
    std::string keys;
    for (std::uint64_t i = 0; i < count; ++i)
      keys += fmt::format(fmt::runtime(upserts ? ", ('{}', 1)" : ", '{}'"),
                          first_batch + 10 + (part * count) + i);
    return upserts ? "INSERT INTO msg (batch_name, success_count) VALUES ('{}', 1)" + keys +
                         " ON DUPLICATE KEY UPDATE success_count = success_count + 1"
                   : "UPDATE msg SET success_count = success_count + 1 WHERE batch_name IN ('{}'" +
                         keys + ")";
  };
  const std::int64_t start = first_day / 1ms;
  const std::uint64_t changed = count + (upserts ? 2 : 1);  // A waiting INSERT has its row already.
  std::string report = report_of({"msg", "ix_batch_name", "<{}>"},
                                 {{{1000, 1, 2, changed}, {1001, 2, 1, changed}}}, "");
  if (upserts) report = replace_all(report, " locks rec but not gap waiting", " waiting");
  const auto log = [&](int at, int elapsed, std::uint64_t part, std::uint64_t key) {
    const std::string sql = statement_of({"", "", statement_with(part)}, key);
    app.write(fmt::format("{}|{}|statement|connection{}|{}\n", start + at, elapsed, part % 2, sql));
    if (part >= 2)
      report = replace_all(report, fmt::format("<{}>", first_batch + key), sql.substr(0, 3000));
  };
  log(10, 10, 0, 1);
  log(100, 10, 1, 2);
  log(300, 10, 3, 1);
  app.write(fmt::format("{}|1|rollback|connection1|\n", start + 305));
  log(310, 110, 2, 2);
  app.write(fmt::format("{}|1|commit|connection0|\n", start + 400));
  server.write(in_a_status(first_day, report));
}

int run(const std::vector<std::string>& words) {
  const auto number = [&](std::size_t position) {
    return to_number<std::uint64_t>(words[position]).value_or(0);
  };
  io::Output out("");
  if (words.size() == 2 && words[0] == "reports") {
    write_reports(number(1), out);
  } else if (words.size() == 2 && words[0] == "waiters") {
    write_waiters(number(1), out);
  } else if (words.size() == 2 && words[0] == "groups") {
    write_groups(number(1), out);
  } else if (words.size() == 2 && words[0] == "tables") {
    write_dump(number(1), out);
  } else if (words.size() == 3 && (words[0] == "list" || words[0] == "upsert")) {
    io::Output server(words[2]);
    write_long_statements(words[0] == "upsert", number(1), out, server);
    server.finish();
  } else if (words.size() == 4 && words[0] == "incident") {
    io::Output server(words[3]);
    Incident(out, server).write(number(1) * 1'000'000, number(2));
    server.finish();
  } else if (words.size() == 4 && words[0] == "slow") {
    io::Output server(words[3]);
    SlowLog(out, server).write(number(1) * 1'000'000, number(2));
    server.finish();
  } else if (words.size() == 3 && words[0] == "storm") {
    io::Output server(words[2]);
    Incident(out, server).write_storm(number(1));
    server.finish();
  } else if (words.size() == 3 && words[0] == "kinds") {
    io::Output schema(words[2]);
    write_kinds(number(1), out, schema);
    schema.finish();
  } else {
    fmt::print(stderr, "usage: see the top of bench/generate.cpp\n");
    return 2;
  }
  out.finish();
  return 0;
}

}  // namespace
}  // namespace unknot

int main(int argc, char** argv) {
  return unknot::run({argv + 1, argv + argc});
}
