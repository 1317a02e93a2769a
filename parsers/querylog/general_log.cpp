#include <utility>

#include "model/text.hpp"
#include "parsers/querylog/text_logs.hpp"
#include "parsers/regex.hpp"

namespace unknot::parsers {
namespace {

/// "2025-03-04T10:15:02.113456Z     44 Query"
bool is_pasted_entry(std::string_view line) {
  constexpr std::size_t zone = 26;
  return line.size() > zone && line.substr(zone).starts_with("Z  ");
}

}  // namespace

bool GeneralLog::feed(std::string_view line, Source source) {
  constexpr std::size_t longest_time = 33;
  // A paste may have spaces for the tabs, but then only the commands that matter are believed.
  static const Regex heading(
      R"(^(?<time>\d[-\dT:. +Z]{13,31}?)?(?:\t[\t ]*(?<id>\d+) (?<command>[A-Z][A-Za-z ]{2,20})(?:\t|$))"
      R"(| {2,}(?<id>\d+) (?<command>Query|Execute|Prepare|Connect|Quit|Close stmt)(?: +|$)))");
  const bool may_be_one =
      !line.empty() && (is_digit(line[0]) || is_space(line[0])) &&
      (contains(line.substr(0, longest_time), "\t") || entry_ || is_pasted_entry(line));
  if (const auto match = may_be_one ? heading.search(line) : std::nullopt) {
    flush();
    if (const auto time = parse_timestamp((*match)["time"])) time_ = time;
    command_ = (*match)["command"];
    entry_ = {.logger = Logger::general_log,
              .connection = std::string((*match)["id"]),
              .time = time_,
              .sql = std::string(line.substr(match->end)),
              .source = source};
    return true;
  }
  if (!entry_) return false;
  if (interrupts(entry_->sql, line)) {
    flush();
    return false;
  }
  append_line(entry_->sql, line);
  return true;
}

void GeneralLog::flush() {
  if (auto entry = std::exchange(entry_, std::nullopt)) add_command(command_, *entry, events_);
}

void add_command(std::string_view command, const ServerEntry& entry, ServerEvents& events) {
  if (command == "Query" || command == "Execute") {
    events.add_statement(entry);
  } else if (command == "Quit" || command == "Change user" || command == "Reset Connection") {
    events.add(EventKind::disconnect, entry);
  } else {
    events.add(EventKind::returned, entry);
  }
  static const Regex connects(R"(^\S+ (?:as \S+ )?on (?<database>\S+) using )");
  const auto connected = command == "Connect" ? connects.search(entry.sql) : std::nullopt;
  if (connected) events.use((*connected)["database"], entry);
  if (command == "Init DB") events.use(trim(entry.sql), entry);
}

}  // namespace unknot::parsers
