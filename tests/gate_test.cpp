// `--fail-on` passes only what it has read, and the shape of the logs does not change the answer.

#include <fmt/core.h>

#include "model/time.hpp"
#include "parsers/signs.hpp"
#include "support/json.hpp"

namespace unknot::test {
namespace {

/// In a new folder, which has the files of tests/data/gate, and a report as deadlock.log.
Result in_new_folder(const std::string& commands) {
  return shell(fmt::format(
      "set -e; rm -rf {0}; cp -r tests/data/gate {0}; cp samples/sms-callback/innodb.log "
      "{0}/deadlock.log; cd {0}; gate() {{ unknot analyze \"$@\" --fail-on any; }}\n{1}",
      scratch("gate"), commands));
}

void check_gate(const std::string& commands, int status, std::string_view message = "") {
  const Result result = in_new_folder(commands);
  CHECK_MESSAGE(result.status == status, commands, "\n", result.err);
  CHECK_SAYS(result.err, message);
}

std::string after_logging(std::string_view text) {
  return fmt::format(
      "{{ cat healthy.log; echo {}; }} > app.log; gate quiet.log app.log",
      shell_word(fmt::format("2026-03-02 10:00:01.250 [worker-2] WARN  Orders - {}", text)));
}

/// The trace and the message of each side, and how many victims are left over.
std::string links_of(const std::string& arguments) {
  const json report = json::parse(output_of("unknot analyze --format json " + arguments));
  std::string links = fmt::format("{} left over\n", report["unreported_victims"].size());
  for (const json& deadlock : report["deadlocks"]) {
    for (const json& side : deadlock["transactions"]) {
      links += side["trace_id"].dump();
      links += side["message"].is_null() ? "\n" : side["message"]["id"].dump() + "\n";
    }
  }
  return links;
}

/// With some 15 MB of another thread's lines, spread evenly between its records.
std::string padded(const std::string& log) {
  const std::vector<std::string_view> lines = split(log, '\n');
  const std::size_t between = 75'000 / lines.size();
  std::string text;
  for (const std::string_view line : lines) {
    for (std::size_t i = 0; i < between && line.starts_with("202"); ++i)
      text += fmt::format("{} [cache-1] INFO  com.example.Cache - refreshed {:.<140}\n",
                          line.substr(0, line.find(' ', 20)), i);
    text += fmt::format("{}\n", line);
  }
  return text;
}

TEST_SUITE_BEGIN("gate");

TEST_CASE("a victim's error counts in any field of a JSON line") {
  check_gate("gate quiet.log healthy.log", 0);
  for (const char* log : {"zap.log", "otel.log", "pino.log"}) {
    check_gate(fmt::format("gate quiet.log {}", log), 1);
    check_gate(fmt::format("mkdir logs; cp quiet.log {} logs; gate logs", log), 1);
  }
}

TEST_CASE("so does its code, its name or its translation") {
  for (const char* text :
       {"SQL Error: 1213, SQLState: 40001", "query failed: ER_LOCK_DEADLOCK", "errno=1213",
        "SQLSTATE[40001]: Serialization failure: 1213", "mysql said code 1213",
        "Beim Versuch, eine Sperre anzufordern, ist ein Deadlock aufgetreten.",
        "试图锁定时发现僵局;尝试重新启动事务"}) {
    CHECK_MESSAGE(parsers::tells_of_a_victim(text), std::string(text));
    check_gate(after_logging(text), 1);
  }
}

TEST_CASE("a number that happens to be 1213 does not") {
  for (const char* text :
       {"order 1213 placed in 1213 ms", "error sending mail for order 1213 to port 40001",
        "deadlock retries: 0, rows: 1213", "voucher code 1213 redeemed", "errno 41213",
        "error 1213.5 exceeds the tolerance"})
    check_gate(after_logging(text), 0);
}

TEST_CASE("a sign that no parser accounted for is named with its file and line") {
  check_gate("mkdir logs; cp quiet.log logs; printf 'a\\nb|errno|1213\\n' > logs/odd; gate logs", 1,
             "logs/odd:2: this line tells of a deadlock");
  check_gate("gzip < deadlock.log | cat quiet.log - > all; gate all", 2,
             "all:5: packed data begins here");
  check_gate("iconv -t UTF-16 deadlock.log | cat quiet.log - > all; gate all", 2, "UTF-16");
  check_gate("gzip deadlock.log; tar -czf logs.tgz quiet.log deadlock.log.gz; gate logs.tgz", 2,
             "logs.tgz");
}

TEST_CASE("links are followed, and each file that is skipped is named") {
  const std::string folder = "mkdir logs pod; cp quiet.log logs; cp deadlock.log pod; ";
  check_gate(folder + "ln -s ../pod logs/mysql; ln -s ../logs pod/back; gate logs", 1);
  check_gate(folder + "ln -s ../gone.log logs/mysql.log; gate logs", 2,
             "logs/mysql.log: skipped: it is a link to nothing");
  check_gate(folder + "cp quiet.log logs/.old; gate logs", 0, "logs/.old: skipped: it is hidden");
  check_gate(folder + "mkfifo logs/pipe; gate logs", 0, "logs/pipe: skipped: it is not a regular");
}

TEST_CASE("a quiet run passes under --allow-empty, but what is no log does not") {
  const std::string idle = ": > error.log; tail -n 1 healthy.log > app.log; ";
  check_gate(idle + "gate error.log app.log --allow-empty", 0);
  check_gate(idle + "gate error.log app.log", 2);
  check_gate(idle + "echo '<p>Bad Gateway</p>' > app.log; gate error.log app.log --allow-empty", 2);
}

TEST_CASE("joined files are read to their end or refused, whatever their forms") {
  const std::vector<std::string> forms{"cat", "gzip", "bzip2", "xz", "zstd", "iconv -t UTF-16"};
  const std::string reports = "tests/data/servers/";
  for (const std::string& first : forms) {
    for (const std::string& second : forms) {
      const std::string command = fmt::format(
          "({1} < {0}two_tables/mysql-8.4.log; {2} < {0}upsert_unique/mysql-8.4.log) | "
          "unknot analyze --format ndjson",
          reports, first, second);
      const Result result = shell(command);
      CHECK_MESSAGE(result.status == (first == second ? 0 : 2), command);
      CHECK_MESSAGE(std::ranges::count(result.out, '\n') == (first == second ? 2 : 0), command);
    }
  }
}

TEST_CASE("an error log that is rotated at any line of a report has it once, and whole") {
  const std::string log = read("tests/data/incidents/sms-two-instances/innodb.log");
  const auto facts = [](const std::string& arguments) {
    return output_of("unknot analyze --format tsv " + arguments + " | cut -f 2-");
  };
  const std::string whole = facts(write_scratch("whole/error.log", log));
  const std::vector<std::string_view> lines = split(log, '\n');
  for (std::size_t from_end = 2; from_end < 130; from_end += 4) {
    const auto cut =
        static_cast<std::size_t>(lines.at(lines.size() - from_end).data() - log.data());
    CHECK_MESSAGE(facts(write_scratch("cut/error.log.1", log.substr(0, cut)) + " " +
                        write_scratch("cut/error.log", log.substr(cut))) == whole,
                  from_end);
  }
}

TEST_CASE("logs that are rotated between any two lines, or padded, give the same links") {
  const std::string incident = "tests/data/incidents/sms-two-instances/";
  const std::string plain = links_of(fmt::format("{0}innodb.log {0}app-?.log", incident));
  CHECK(std::ranges::count(plain, '"') >= 2 * 13);
  for (const std::string name : {"app-1.log", "app-2.log"}) {
    const std::string log = read(incident + name);
    write_scratch("padded/" + name, padded(log));
    constexpr std::size_t files = 7;
    const std::vector<std::string_view> lines = split(log, '\n');
    std::array<std::string, files> parts;
    for (std::size_t i = 0; i < lines.size(); ++i)
      parts.at(files - 1 - (i * files / lines.size())) += fmt::format("{}\n", lines[i]);
    for (std::size_t age = 0; age < files; ++age)
      write_scratch("rotated/" + name + (age == 0 ? "" : fmt::format(".{}", age)), parts.at(age));
  }
  for (const char* shape : {"rotated", "padded"})
    CHECK_MESSAGE(links_of(incident + "innodb.log " + scratch(shape)) == plain, std::string(shape));
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
