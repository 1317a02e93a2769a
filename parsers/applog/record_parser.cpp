#include "parsers/applog/record_parser.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "parsers/applog/sql_text.hpp"
#include "sql/prepared.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t max_prefix_bytes = 512;

/// "123, -28" gives two bytes.
std::string from_decimal_bytes(std::string_view list) {
  std::string bytes;
  bytes.reserve(list.size() / 3);
  int number = 0;
  int sign = 1;
  for (const char c : list) {
    if (is_digit(c)) {
      number = ((number * 10) + (c - '0')) & 0xFF;
    } else if (c == ',') {
      bytes += static_cast<char>(std::exchange(number, 0) * std::exchange(sign, 1));
    } else if (c == '-') {
      sign = -1;
    }
  }
  bytes += static_cast<char>(number * sign);
  return bytes;
}

/// Words long enough to be an order number or the like.
void add_words(std::string_view text, std::vector<std::string>& words) {
  constexpr std::size_t max_words = 256;
  constexpr std::size_t shortest = 4;
  const auto is_part = [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '@' || c == '-';
  };
  while (!text.empty() && words.size() < max_words) {
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_part));
    if (word.size() >= shortest && std::ranges::any_of(word, is_digit)) words.emplace_back(word);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
}

Message to_message(const Rule& rule, const Match& match) {
  Message message{.broker = rule.name.substr(0, rule.name.find('-')),
                  .id = std::string(match["id"]),
                  .topic = std::string(match["topic"]),
                  .attempt = to_number<int>(match["attempt"])};
  if (!match["offset"].empty()) {
    message.id = fmt::format("{}-{}@{}", message.topic, match["partition"], match["offset"]);
  }
  if (const auto retries = to_number<short>(match["retries"])) message.attempt = *retries + 1;
  add_words(match["keys"], message.values);
  if (!match["body"].starts_with("[B@")) add_words(match["body"], message.values);
  add_words(from_decimal_bytes(match["body_bytes"]), message.values);
  return message;
}

/// A JSON field may hold the text layouts' ways of saying that there is no trace.
std::string_view trace_in(std::string_view field) {
  if (field.starts_with("TID:")) field = trim(field.substr(4));
  const bool none = field == "N/A" || field == "null" || field == "Ignored_Trace" ||
                    std::ranges::all_of(field, [](char c) { return c == '0' || c == '-'; });
  return none ? "" : field;
}

void fill(std::string& field, std::string_view value) {
  if (field.empty()) field = value;
}

std::optional<EventKind> kind_of_category(std::string_view category) {
  if (category.empty() || category == "statement") return EventKind::statement;
  if (category == "commit") return EventKind::commit;
  if (category == "rollback") return EventKind::rollback;
  if (category == "batch") return EventKind::batch;
  return std::nullopt;  // Result sets, outages, ...
}

}  // namespace

ParsedRecord& RecordParser::parse(const LogRecord& record) {
  search_.look_at(record.text);
  const auto [chosen, first] = search_.first_event();
  const bool holds_sql = first && chosen->kind <= RuleKind::parameters;
  const std::size_t after_sql = holds_sql ? first->end : 0;
  const bool has_error = search_.says_deadlock(after_sql);
  std::vector<Event>& events = parsed_.events;
  events.clear();
  parsed_.sql_time = holds_sql ? parse_timestamp((*first)["time"]) : std::nullopt;
  parsed_.matched = first || has_error;
  if (first) {
    add_context(record, first->begin, events.emplace_back());
    if (!complete(*chosen, *first, events.back())) events.clear();
  }
  if (!has_error) return parsed_;

  Event error{.kind = EventKind::deadlock,
              .error = std::make_shared<VictimError>(read_error(record, after_sql)),
              .source = record.source};
  // A stack trace that is printed bare after a statement may be any thread's.
  if (!holds_sql) add_context(record, first ? first->begin : record.text.size(), error);
  if (!events.empty()) {
    // A record that reports a failure may quote the message; that is no new delivery.
    if (events[0].kind == EventKind::received) events[0].kind = EventKind::failed;
    error.message = events[0].message;
  }
  events.insert(holds_sql ? events.end() : events.begin(), std::move(error));
  return parsed_;
}

void RecordParser::add_context(const LogRecord& record, std::size_t message_start, Event& event) {
  const std::string_view head =
      std::string_view(record.text).substr(0, std::min(message_start, max_prefix_bytes));
  const std::string_view prefix = head.substr(0, head.find('\n'));
  const std::string_view shared = prefix.substr(std::min(record.after_time, prefix.size()));
  KnownPrefix& known = prefixes_[quick_hash(shared) % prefixes_.size()];
  if (known.prefix != shared) {
    known.prefix = shared;
    known.thread.clear();
    known.trace.clear();
    for (const Rule& rule : rules_) {
      if (!known.thread.empty() && !known.trace.empty()) break;
      if (rule.kind != RuleKind::context) continue;
      const bool adds = (known.thread.empty() && rule.pattern.has_group("thread")) ||
                        (known.trace.empty() && rule.pattern.has_group("trace"));
      if (const auto match = adds ? rule.pattern.search(prefix) : std::nullopt) {
        fill(known.thread, (*match)["thread"]);
        fill(known.trace, (*match)["trace"]);
      }
    }
  }
  event.thread = record.fields.thread.empty() ? known.thread : record.fields.thread;
  event.trace = trace_in(record.fields.trace.empty() ? known.trace : record.fields.trace);
  event.source = record.source;
}

bool RecordParser::complete(const Rule& rule, const Match& match, Event& event) {
  event.connection = match["connection"];
  event.from_p6spy = rule.kind == RuleKind::end;
  switch (rule.kind) {
    case RuleKind::sql: return complete_sql(match, event);
    case RuleKind::parameters:
      event.kind = EventKind::sending;
      event.sql = from_mybatis(prepared_[event.thread], match["parameters"]);
      return !event.sql.empty();
    case RuleKind::returned: event.kind = EventKind::returned; return true;
    case RuleKind::commit: event.kind = EventKind::commit; return true;
    case RuleKind::rollback: event.kind = EventKind::rollback; return true;
    case RuleKind::end: event.kind = EventKind::end; return true;
    case RuleKind::received: event.kind = EventKind::received; break;
    case RuleKind::consumed: event.kind = EventKind::consumed; break;
    default: event.kind = EventKind::failed; break;
  }
  event.message = std::make_shared<Message>(to_message(rule, match));
  return true;
}

bool RecordParser::complete_sql(const Match& match, Event& event) {
  constexpr std::size_t max_threads = 10'000;
  const LoggedSql logged = match["both"].empty()
                               ? LoggedSql{trim(match["prepared"]), trim(match["sql"])}
                               : split_prepared(match["both"]);
  if (logged.filled.empty() && !logged.prepared.empty() && match["elapsed"].empty()) {
    if (prepared_.size() > max_threads) prepared_.clear();  // Virtual threads never come back.
    prepared_[event.thread] = logged.prepared;
    return false;
  }
  const auto kind = kind_of_category(match["category"]);
  if (!kind) return false;
  event.kind = *kind;
  event.from_p6spy = true;
  event.elapsed = std::chrono::milliseconds(to_number<int>(match["elapsed"]).value_or(0));
  event.sql = from_p6spy(logged);
  if (event.kind == EventKind::statement) {
    if (event.sql.empty()) event.kind = EventKind::end;
    const auto control = sql::command_in(event.sql);
    if (control && control->command == sql::Command::commit) event.kind = EventKind::commit;
    if (control && control->command == sql::Command::rollback) event.kind = EventKind::rollback;
  }
  return true;
}

VictimError RecordParser::read_error(const LogRecord& record, std::size_t from) const {
  VictimError error{.source = record.source};

  for (const Rule& rule : rules_) {
    const auto match =
        rule.kind == RuleKind::detail ? rule.pattern.search(record.text, from) : std::nullopt;
    if (!match) continue;
    fill(error.mapper, (*match)["mapper"]);
    fill(error.sql, squeezed((*match)["sql"]));
    fill(error.frame, (*match)["frame"]);
    if (!error.server_thread)
      error.server_thread = to_number<std::uint64_t>((*match)["server_thread"]);
  }
  return error;
}

}  // namespace unknot::parsers
