#include <fmt/core.h>

#include "model/text.hpp"
#include "story/parts.hpp"

namespace unknot::story {
namespace {

constexpr std::string_view slow_log =
    "the SQL log of the server, for the earlier statements: SET GLOBAL slow_query_log = ON, GLOBAL "
    "long_query_time = 0, and reconnect the application. After the next deadlock, put both back as "
    "they were (by default SET GLOBAL slow_query_log = OFF, GLOBAL long_query_time = 10)";

constexpr std::string_view history =
    "the SQL log that the server keeps in memory, for the earlier statements: UPDATE "
    "performance_schema.setup_consumers SET enabled = 'YES' WHERE name = "
    "'events_statements_history_long', and run `unknot watch --host HOST`. After the next "
    "deadlock, "
    "run the same UPDATE with 'NO'";

bool lacks_statements(const Side& side) {
  if (side.link == nullptr || side.link->transaction.only_error) return true;
  const AppTransaction& transaction = side.link->transaction;
  return is_server(transaction.logger) && !side.link->took_lock &&
         (!side.link->count_known ||
          std::ranges::any_of(transaction.statements, &std::string::empty, &AppStatement::sql));
}

/// A binlog is there already, but it has only the writes of those who commit.
bool binlog_would_do(const Sides& sides) {
  return std::ranges::all_of(sides.waits, [&](const Wait& wait) {
    const bool wrote_it = wait.origins.trace == locking::Trace::inserted ||
                          wait.origins.trace == locking::Trace::changed;
    return !lacks_statements(wait.holder) || wait.edge.queued ||
           (wrote_it && sides.deadlock.victim().value_or(wait.holder.number) != wait.holder.number);
  });
}

std::string cheapest_source(const Sides& sides, LogsGiven logs) {
  const Report& report = sides.deadlock.report;
  if (logs == LogsGiven::of_the_server)  // It alone lacks nothing.
    return concat({"what the server's logs that were given lack: ", slow_log});
  if (report.time && !sides.waits.empty() && binlog_would_do(sides)) {
    using namespace std::chrono_literals;
    return fmt::format(
        "the SQL log that the server may have already, for the survivor's earlier writes: "
        "{}mysqlbinlog -vv --start-datetime='{}' --stop-datetime='{}' BINLOG_FILE",
        report.time->zone ? "TZ=UTC " : "", format_time(report.time->instant() - 1min),
        format_time(report.time->instant() + 1min));
  }
  // MariaDB needs a restart to switch its performance_schema on.
  return std::string(report.mariadb || report.layout != Layout::whole_cycle ? slow_log : history);
}

std::optional<std::string> tables_wanted(const Sides& sides) {
  for (const Side& side : sides.all) {
    if (side.awaited == nullptr || side.awaited->key() == nullptr ||
        !side.awaited->key()->guessed ||
        sides.catalog.table(side.awaited->table, side.awaited->schema.value_or("")) != nullptr)
      continue;
    std::string words = shell_word(side.awaited->schema.value_or("DATABASE"));
    bool like_option = words.starts_with('-');
    for (const std::string& table : sides.tables) {
      const std::string word = shell_word(table);
      like_option |= word.starts_with('-');
      words = concat({words, " ", word});
    }
    return concat(
        {"the tables, for --schema: mysqldump --no-data ", like_option ? "-- " : "", words});
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> worth_capturing(const Sides& sides, LogsGiven logs) {
  const Report& report = sides.deadlock.report;
  std::vector<std::string> wanted;
  wanted.reserve(4);
  if (!report.has_headings) {
    wanted.emplace_back(
        "the reports' headings, for times and victims: SET GLOBAL log_error_verbosity = 3");
  } else if (report.victim_source.line == 0 || !report.from_error_log || report.is_summarised()) {
    wanted.emplace_back(
        "every report, whole, in the error log: SET GLOBAL innodb_print_all_deadlocks = ON");
  }
  const std::string when = report.time ? concat({" around ", format_time(report.time->wall)}) : "";
  const auto lacks_trace = [](const Side& side) {
    return side.link == nullptr || (side.link->transaction.trace.empty() && !side.link->message);
  };
  std::vector<std::string> lacking;
  for (const Side& side : sides.all) {
    if (lacks_statements(side)) lacking.push_back(side.name);
  }
  if (logs == LogsGiven::of_applications) {
    if (!lacking.empty())
      wanted.push_back(fmt::format(
          "the SQL log of every instance{}: those that were given lack the statements of {}", when,
          listed(lacking)));
  } else if (!lacking.empty()) {
    wanted.push_back(cheapest_source(sides, logs));
  }
  if (logs != LogsGiven::of_applications && std::ranges::any_of(sides.all, lacks_trace))
    wanted.push_back(concat({"the application's own log", when, ", for traces and messages"}));
  if (auto tables = tables_wanted(sides)) wanted.push_back(std::move(*tables));
  return wanted;
}

}  // namespace unknot::story
