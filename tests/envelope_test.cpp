#include <fmt/core.h>

#include <functional>

#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("envelope");

using Lines = std::vector<std::string_view>;

std::string json_string(std::string_view text) {
  return '"' +
         replace_all(
             replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"),
             "\t", "\\t") +
         '"';
}

std::string each(const Lines& lines, const std::function<std::string(std::string_view)>& wrap) {
  std::string text;
  for (const std::string_view line : lines) text += wrap(line) + "\n";
  return text;
}

std::string docker(const Lines& lines) {
  return each(lines, [](std::string_view line) {
    return fmt::format(R"({{"log":{},"stream":"stderr","time":"2026-12-25T11:48:52.123456789Z"}})",
                       json_string(std::string(line) + "\n"));
  });
}

std::string cri(const Lines& lines) {
  return each(lines, [](std::string_view line) {
    const std::size_t half = line.size() / 2;
    return fmt::format("{0} stdout P {1}\n{0} stdout F {2}", "2026-12-25T11:48:52.123456789Z",
                       line.substr(0, half), line.substr(half));
  });
}

std::string journal(const Lines& lines) {
  const std::string prefix = "Dec 25 11:48:52 db1 mysqld[812]: ";
  return each(lines, [&](std::string_view line) {
    return (line.starts_with("2026") ? prefix : std::string(prefix.size(), ' ')) +
           std::string(line);
  });
}

std::string cloudwatch(const Lines& lines) {
  std::vector<std::string> events;
  for (const std::string_view line : lines) {
    events.push_back(
        fmt::format("        {{\n            \"timestamp\": 1798199332000,\n            "
                    "\"message\": {}\n        }}",
                    json_string(line)));
  }
  return "{\n    \"events\": [\n" + join(events, ",\n") +
         "\n    ],\n    \"nextForwardToken\": \"f/1\"\n}\n";
}

/// As gcloud prints it: the newest first.
std::string cloud_sql(const Lines& lines) {
  std::vector<std::string> entries;
  for (std::size_t i = lines.size(); i-- > 0;) {
    entries.push_back(fmt::format(
        R"(  {{"resource": {{"labels": {{"database_id": "p:db"}}}}, "textPayload": {}, "timestamp": "2026-12-25T11:48:52.{:06}Z"}})",
        json_string(lines[i]), i));
  }
  return "[\n" + join(entries, ",\n") + "\n]\n";
}

std::function<std::string(const Lines&)> prefixed(const std::string& prefix) {
  return [prefix](const Lines& lines) {
    return each(lines, [&](std::string_view line) { return prefix + std::string(line); });
  };
}

std::string summary_of(const Analysed& analysis) {
  std::string text;
  for (const Deadlock& deadlock : analysis.deadlocks) {
    text += facts_of({deadlock.report});
    for (const Party& party : deadlock.parties)
      text += party.link ? party.link->transaction.trace.text() + "\n" : "no link\n";
  }
  return text;
}

TEST_CASE("every envelope gives what the bare logs give, for the server and the application") {
  const std::vector<std::pair<std::string, std::function<std::string(const Lines&)>>> envelopes{
      {"docker", docker},
      {"cri", cri},
      {"journalctl", journal},
      {"cloudwatch", cloudwatch},
      {"cloud sql", cloud_sql},
      {"compose", prefixed("\x1b[36mshop-1  |\x1b[0m ")},
      {"docker logs -t", prefixed("2026-12-25T11:48:52.123456789Z ")},
      {"kubectl", prefixed("[pod/db-0/mysql] ")},
      {"syslog", prefixed("2026-12-25T11:48:52.123456+00:00 db1 mysqld: ")},
      {"mail", prefixed("> > ")},
      {"mail of compose", prefixed("> db_1  | ")},
      {"no-break spaces",
       [](const Lines& lines) { return replace_all(prefixed("")(lines), " ", "\u00A0"); }}};
  for (const std::string name : {"sms-jdbc-batch", "orders-kafka"}) {
    const std::string server = read("tests/data/incidents/" + name + "/innodb.log");
    const std::string app = read("tests/data/incidents/" + name + "/app.log");
    const std::string expected = summary_of(analyze_texts({server, app}));
    CHECK_OMITS(expected, "no link");
    for (const auto& envelope : envelopes) {
      if (envelope.first == "journalctl" && name == "orders-kafka")
        continue;  // Its lines start with no date.
      INFO(fmt::format("{} in {}", name, envelope.first));
      CHECK(summary_of(analyze_texts({envelope.second(split(server, '\n')),
                                      envelope.second(split(app, '\n'))})) == expected);
    }
  }
}

TEST_CASE("containers whose lines are interleaved are kept apart") {
  const std::string server = read("samples/sms-callback/innodb.log");
  const std::string app = read("samples/sms-callback/app.log");
  const Lines server_lines = split(server, '\n');
  const Lines app_lines = split(app, '\n');
  std::string mixed;
  for (std::size_t i = 0; i < app_lines.size(); ++i) {
    mixed += fmt::format("app-1    | {}\n", app_lines[i]);
    if (i < server_lines.size()) mixed += fmt::format("mysql-1  | {}\n", server_lines[i]);
  }
  CHECK(summary_of(analyze_texts({mixed})) == summary_of(analyze_texts({server, app})));
}

TEST_CASE("an export that is cut short gives the reports before the cut") {
  const std::string server = read("samples/sms-callback/innodb.log");
  const std::string whole = cloudwatch(split(server, '\n'));
  CHECK(analyze_texts({whole.substr(0, whole.size() * 9 / 16)}).deadlocks.size() == 5);
}

TEST_CASE("a status that a client exported as JSON") {
  const std::string status = read("tests/data/servers/gap_select_for_update/mysql-5.7.log");
  CHECK(summary_of(analyze_texts({"[\n  {\n    \"Type\": \"InnoDB\",\n    \"Status\": " +
                                  json_string(status) + "\n  }\n]"})) ==
        summary_of(analyze_texts({status})));
}

TEST_CASE("SQL that looks like an envelope is left alone") {
  const std::string text = replace_all(server_report("two_tables"), "WHERE id = 1002",
                                       "WHERE id\n> 5 AND\nflags | 4\n{\n\"a\": 1");
  const Analysed analysis = analyze_texts({text});
  CHECK_SAYS(facts_of({analysis.deadlocks.at(0).report}), R"(WHERE id > 5 AND flags | 4 { "a": 1)");
  CHECK(analysis.deadlocks[0].pattern == Pattern::opposite_order);
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
