#include <utility>

#include "model/text.hpp"
#include "parsers/applog/sql_text.hpp"
#include "parsers/querylog/text_logs.hpp"
#include "sql/token.hpp"

namespace unknot::parsers {
namespace {

/// The word after `label`; empty if there is none.
std::string_view field(std::string_view line, std::string_view label) {
  const std::size_t at = line.find(label);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = trim(line.substr(at + label.size()));
  return rest.substr(0, rest.find(' '));
}

/// The server writes these itself, so that the log can be replayed.
bool is_preamble(std::string_view line) {
  const bool sets_time = line.starts_with("SET timestamp=") ||
                         (line.starts_with("SET ") && contains(line, ",timestamp="));
  return trim(line).ends_with(';') && (sets_time || line.starts_with("use "));
}

/// Only some servers quote it.
std::string name_in(std::string_view text) {
  return text.starts_with('`') ? sql::tokenize(text)[0].unquoted() : std::string(text);
}

}  // namespace

bool SlowLog::feed(std::string_view line, Source source) {
  if (!entry_ && !line.starts_with("# ")) return false;
  if (line.starts_with("# Time: ")) {
    std::string_view text = line.substr(8);
    const auto time = take_timestamp(text);
    if (!time) return false;
    flush();
    time_ = time;
    return true;
  }
  if (line.starts_with("# User@Host: ")) {
    flush();
    entry_ = {Logger::slow_log, std::string(field(line, " Id: "))};
    entry_->time = time_;
    return true;
  }
  if (!entry_) return false;
  if (in_body_ && interrupts(entry_->sql, line)) {
    flush();
    return false;
  }
  if (!in_body_ && line.starts_with('#')) {
    read_heading(line);
  } else if (entry_->sql.empty() && is_preamble(line)) {
    in_body_ = true;
    if (line.starts_with("use ")) database_ = name_in(without_terminator(line.substr(4)));
  } else {
    in_body_ = true;
    if (entry_->sql.empty()) entry_->source = source;
    append_line(entry_->sql, line);
  }
  return true;
}

void SlowLog::read_heading(std::string_view line) {
  if (!entry_) return;
  if (const std::string_view id = field(line, " Thread_id: "); !id.empty()) entry_->connection = id;
  if (const auto seconds = to_number<double>(field(line, " Query_time: ")))
    entry_->elapsed = from_milliseconds(*seconds * 1000);
  if (const auto seconds = to_number<double>(field(line, " Lock_time: ")))
    entry_->lock_time = from_milliseconds(*seconds * 1000);
  for (const char* label : {" Errno: ", " Last_errno: "}) {
    if (const std::string_view number = field(line, label); !number.empty()) entry_->error = number;
  }
}

void SlowLog::flush() {
  constexpr std::string_view command = "# administrator command: ";
  std::optional<ServerEntry> entry = std::exchange(entry_, std::nullopt);
  in_body_ = false;
  if (!entry || !entry->elapsed || entry->sql.empty()) return;
  if (entry->sql.starts_with(command)) {
    const std::string name(without_terminator(entry->sql.substr(command.size())));
    if (name != "Execute") add_command(name, *entry, events_);
  } else {
    if (!database_.empty()) events_.use(database_, *entry);
    events_.add_statement(*entry);
  }
}

}  // namespace unknot::parsers
