#include "parsers/querylog/query_logs.hpp"

#include "model/text.hpp"
#include "parsers/applog/sql_text.hpp"
#include "parsers/regex.hpp"
#include "sql/literals.hpp"

namespace unknot::parsers {
namespace {

using namespace std::chrono_literals;

enum class TableKind : std::uint8_t {
  none,
  slow_log,
  general_log,
  history,
  threads,
  deadlocks,
  sessions
};

TableKind kind_of(const std::vector<std::string>& columns) {
  if (DeadlockLogger::has_its_columns(columns)) return TableKind::deadlocks;
  if (SessionViews::view_with(columns)) return TableKind::sessions;
  if (!has(columns, "thread_id") && !has(columns, "processlist_id")) return TableKind::none;
  if (has(columns, "command_type") && has(columns, "argument")) return TableKind::general_log;
  if (has(columns, "sql_text"))
    return has(columns, "query_time") ? TableKind::slow_log : TableKind::history;
  return has(columns, "thread_id") && has(columns, "processlist_id") ? TableKind::threads
                                                                     : TableKind::none;
}

bool is_wanted(const std::vector<std::string>& columns) {
  return kind_of(columns) != TableKind::none;
}

/// The server writes these three lines whenever it opens its slow or general log.
bool is_banner(std::string_view line) {
  line = trim(line);
  return line.ends_with("started with:") || line.starts_with("Tcp port: ") ||
         line.starts_with("TCP Port: ") || (line.starts_with("Time") && line.ends_with("Argument"));
}

/// These columns are blobs, which MySQL 8's client prints in hex.
std::string text_in(std::string_view cell) {
  return cell.starts_with("0x") ? from_hex(cell.substr(2)) : std::string(cell);
}

ServerEntry entry_of(Logger logger, const ExportedRow& row, std::string_view time,
                     std::string_view text) {
  return {.logger = logger,
          .connection = std::string(row["thread_id"]),
          .time = parse_timestamp(row[time]),
          .sql = text_in(row[text]),
          .source = row.source};
}

/// Its `start_time` is in truth when the statement ended.
void add_slow_row(const ExportedRow& row, ServerEvents& events) {
  ServerEntry entry = entry_of(Logger::slow_log, row, "start_time", "sql_text");
  entry.elapsed = parse_time_of_day(row["query_time"]).value_or(Timestamp{}).wall;
  entry.lock_time = parse_time_of_day(row["lock_time"]).value_or(Timestamp{}).wall;
  if (entry.sql.starts_with("# administrator") || !contains(trim(entry.sql), " ")) {
    const std::string command = entry.sql.substr(entry.sql.rfind(' ') + 1);
    if (!has_name({"BEGIN", "COMMIT", "ROLLBACK"}, without_terminator(command))) {
      if (command != "Execute") add_command(without_terminator(command), entry, events);
      return;
    }
  }
  events.add_statement(entry);
}

/// Timers count picoseconds from the server's start. A prepared statement has no text.
void add_history_row(const ExportedRow& row, ServerEvents& events) {
  const auto timer = [&](std::string_view column) {
    return Micros(to_number<std::uint64_t>(row[column]).value_or(0) / 1'000'000);
  };
  ServerEntry entry = entry_of(Logger::history, row, "end_time", "sql_text");
  entry.is_thread_id = !row["processlist_id"].empty();
  entry.connection =
      entry.is_thread_id ? std::string(row["processlist_id"]) : "history " + entry.connection;
  entry.dated = has(row.columns, "end_time");
  if (!entry.dated && !row["timer_end"].empty()) entry.time = {timer("timer_end"), {}, 1us};
  entry.elapsed = timer("timer_end") - std::min(timer("timer_start"), timer("timer_end"));
  entry.error = row["mysql_errno"];
  const std::string_view name = row["event_name"];
  if (name == "statement/com/Quit") {
    events.add(EventKind::end, entry);
  } else if (name == "statement/com/Execute" ||
             (!entry.sql.empty() && !name.starts_with("statement/com/") &&
              row["nesting_event_type"] != "STATEMENT")) {
    events.add_statement(entry);
  }
}

}  // namespace

bool interrupts(std::string_view statement, std::string_view line) {
  static const Regex other_output(
      R"(^(?:(?:[A-Z], )?\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d|#?\d{13}\||\{"|={5}|-{8}|\*\*\*|# (?:Time|User@Host): ))");
  return !line.empty() && other_output.found_in(line) && !sql::ends_unclosed(statement);
}

void append_line(std::string& statement, std::string_view line) {
  if (statement.size() <= max_statement_bytes)
    statement.append(statement.empty() ? "" : "\n").append(line);
}

QueryLogs::QueryLogs(std::string_view stream)
    : events(stream), table_(is_wanted, [this](const ExportedRow& row) { add(row); }) {}

bool QueryLogs::feed(std::string_view line, Source source) {
  if (is_banner(line)) {
    flush();
    return true;
  }
  return general_.feed(line, source) || slow_.feed(line, source) || binlog_.feed(line, source) ||
         table_.feed(line, source) || deadlocks.feed_dump(line, source);
}

void QueryLogs::flush() {
  slow_.flush();
  general_.flush();
  binlog_.flush();
  table_.flush();
}

bool QueryLogs::is_heading(std::string_view line) {
  return ExportedTable::is_heading(line, is_wanted);
}

void QueryLogs::add(const ExportedRow& row) {
  const TableKind kind = kind_of(row.columns);
  has_history_ |= kind == TableKind::history || kind == TableKind::threads;
  switch (kind) {
    case TableKind::slow_log: add_slow_row(row, events); break;
    case TableKind::general_log:
      add_command(row["command_type"], entry_of(Logger::general_log, row, "event_time", "argument"),
                  events);
      break;
    case TableKind::history: add_history_row(row, events); break;
    case TableKind::threads:
      events.add(EventKind::thread_id,
                 {.logger = Logger::history,
                  .connection = concat({"history ", row["thread_id"]}),
                  .dated = false,
                  .source = row.source},
                 to_number<std::uint64_t>(row["processlist_id"]).value_or(0));
      views.add(View::threads, row);
      break;
    case TableKind::sessions:
      views.add(SessionViews::view_with(row.columns).value_or(View::threads), row);
      break;
    case TableKind::deadlocks: deadlocks.add(row); break;
    case TableKind::none: break;
  }
}

}  // namespace unknot::parsers
