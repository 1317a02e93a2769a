#include <utility>

#include "model/text.hpp"
#include "parsers/querylog/text_logs.hpp"
#include "parsers/regex.hpp"
#include "sql/token.hpp"

namespace unknot::parsers {
namespace {

constexpr std::string_view delimiter = "/*!*/;";

/// "@3='a\\x0ab' /* VARSTRING(8) meta=8 ... */" gives `@3` and 'a\nb'.
std::pair<std::string, std::string> cell_of(std::string_view text) {
  const std::size_t equals = std::min(text.find('='), text.size() - 1);
  std::string name = sql::quote_name(text.substr(0, equals));
  std::string_view value = text.substr(equals + 1);
  static const Regex date(R"(^'\d{4}:\d\d:\d\d'(?: /\* DATE |$))");
  if (date.found_in(value))
    return {name, replace_all(value.substr(0, value.rfind('\'') + 1), ":", "-")};
  if (value.ends_with("*/")) value = trim(value.substr(0, value.rfind("/*")));
  // A negative number is followed by what it would be if its column were unsigned.
  if (!value.starts_with('\'')) return {name, std::string(value.substr(0, value.find(' ')))};
  value = value.substr(1, value.size() - 2);
  std::string bytes;
  for (std::size_t at = 0; at < value.size(); ++at) {
    const bool escaped = value.substr(at).starts_with("\\x");
    bytes += escaped ? from_hex(value.substr(at + 2, 2)) : value.substr(at, 1);
    at += escaped ? 3 : 0;
  }
  return {name, is_readable(bytes) ? sql::quote_string(bytes) : "0x" + to_hex(bytes)};
}

/// The statement with which mysqlbinlog restores a session's state is nobody's work.
bool restores_state(std::string_view text) {
  return text.starts_with("SET ") || text.starts_with("use ") || text.starts_with("/*") ||
         text.starts_with("DELIMITER");
}

}  // namespace

bool Binlog::feed(std::string_view line, Source source) {
  if (reading_ == Reading::nothing && !line.starts_with('#') && !line.starts_with("/*!"))
    return false;
  if (line.size() > 7 && line[0] == '#' && is_digit(line[1]) && contains(line, " server id ")) {
    read_heading(line, source);
    return true;
  }
  if (reading_ == Reading::nothing) {
    const bool opens = line.starts_with("/*!50530 SET @@SESSION.PSEUDO_SLAVE_MODE=1");
    if (opens) reading_ = Reading::other;
    return opens;
  }
  if (line.starts_with("# at ") || line.starts_with("# Number of rows: ")) {
    flush();
  } else if (line.starts_with("###")) {
    if (reading_ == Reading::rows) read_image(trim(line.substr(3)), source);
  } else if (reading_ == Reading::annotation) {
    if (text_.empty()) text_source_ = source;
    const std::size_t mark = line.starts_with("#Q>") ? 3 : std::size_t{line.starts_with('#')};
    append_line(text_, line.substr(std::min(mark + std::size_t{mark > 0}, line.size())));
  } else if (interrupts(text_, line) && !contains(line, "=") && line.size() != 76) {  // Or base64.
    flush();
    reading_ = Reading::nothing;
    return false;
  } else if (reading_ == Reading::query) {
    read_query(line, source);
  }
  return true;
}

void Binlog::read_heading(std::string_view line, Source source) {
  static const Regex thread(R"(\bthread_id=(?<id>\d+))");
  flush();
  std::string_view rest = line.substr(1);
  time_ = take_timestamp(rest);
  const std::string_view event = trim(line.substr(std::min(line.find('\t'), line.size())));
  const bool begins = event.starts_with("GTID") || event.starts_with("Anonymous_GTID");
  if (begins) {
    thread_.clear();
    ++transactions_;
  }
  if (const auto match = thread.search(line)) thread_ = (*match)["id"];
  if (event.starts_with("Rows_query") || event.starts_with("Annotate_rows")) {
    reading_ = Reading::annotation;
    annotated_ = true;
  } else if (contains(event, "_rows")) {
    reading_ = annotated_ ? Reading::other : Reading::rows;
    annotated_ &= !contains(event, "STMT_END_F");
  } else if (event.starts_with("Xid")) {
    reading_ = Reading::other;
    add("COMMIT", source);
  } else {
    reading_ = begins || event.starts_with("Query") ? Reading::query : Reading::other;
  }
}

void Binlog::read_query(std::string_view line, Source source) {
  if (text_.empty() && (line.starts_with('#') || (line.ends_with(';') && restores_state(line))))
    return;
  if (text_.empty()) text_source_ = source;
  const bool ends = line.ends_with(delimiter);
  append_line(text_, line.substr(0, line.size() - (ends ? delimiter.size() : 0)));
  if (ends) flush();
}

void Binlog::read_image(std::string_view line, Source source) {
  if (line.starts_with('@')) {
    (image_.in_set ? image_.after : image_.before).push_back(cell_of(line));
  } else if (line == "SET" || line == "WHERE") {
    image_.in_set = line == "SET";
  } else {
    flush();
    image_ = {.head = std::string(line), .source = source};
  }
}

void Binlog::flush() {
  if (!trim(text_).empty()) add(text_, text_source_);
  text_.clear();
  const Image image = std::exchange(image_, {});
  if (image.head.empty()) return;
  std::vector<std::string> changes;
  for (const auto& cell : image.after) {
    if (!has(image.before, cell)) changes.push_back(concat({cell.first, " = ", cell.second}));
  }
  std::vector<std::string> conditions;
  for (const auto& [name, value] : image.before)
    conditions.push_back(concat({name, value == "NULL" ? " IS " : " = ", value}));
  if (changes.empty() && !image.after.empty()) return;
  add(concat({image.head, changes.empty() ? "" : " SET ", join(changes, ", "),
              conditions.empty() ? "" : " WHERE ", join(conditions, " AND ")}),
      image.source, Logger::row_images);
}

void Binlog::add(std::string sql, Source source, Logger logger) {
  events_.add_statement(
      {.logger = logger,
       .connection = thread_.empty() ? "transaction " + std::to_string(transactions_) : thread_,
       .time = time_,
       .sql = std::move(sql),
       .source = source});
}

}  // namespace unknot::parsers
