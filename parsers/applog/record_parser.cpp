#include "parsers/applog/record_parser.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "parsers/applog/sql_text.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t max_prefix_bytes = 512;

std::string from_decimal_bytes(std::string_view list) {
  std::string bytes;
  for (const std::string_view number : split(list, ',')) {
    bytes += static_cast<char>(to_number<int>(trim(number)).value_or(' '));
  }
  return bytes;
}

/// Words long enough to be an order number or the like.
void add_words(std::string_view text, std::vector<std::string>& words) {
  constexpr std::size_t max_words = 256;
  static const Regex word(R"([\w.@-]*\d[\w.@-]*+(?<=[\w.@-]{4}))");
  for (auto match = word.search(text); match && words.size() < max_words;
       match = word.search(text, match->end)) {
    words.emplace_back(text.substr(match->begin, match->end - match->begin));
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
std::string trace_in(std::string_view field) {
  if (field.starts_with("TID:")) field = trim(field.substr(4));
  const bool none = field == "N/A" || field == "null" || field == "Ignored_Trace" ||
                    field.find_first_not_of("0-") == std::string_view::npos;
  return none ? "" : std::string(field);
}

void fill(std::string& field, std::string_view value) {
  if (field.empty()) field = value;
}

/// The match that starts first wins, so that nothing inside a statement or a body can pose as one.
std::pair<const Rule*, std::optional<Match>> first_event(const Rules& rules,
                                                         std::string_view text) {
  const Rule* chosen = nullptr;
  std::optional<Match> first;
  for (const Rule& rule : rules) {
    const bool has_sql = chosen != nullptr && chosen->kind == RuleKind::sql;
    if (!rule.finds_event() || (has_sql && rule.kind == RuleKind::sql)) continue;
    auto match = rule.pattern.search(text);
    if (!match || match->begin > text.find('\n') || (first && first->begin <= match->begin))
      continue;
    chosen = &rule;
    first = std::move(match);
  }
  return {chosen, std::move(first)};
}

}  // namespace

ParsedRecord RecordParser::parse(const LogRecord& record) {
  const std::string_view text = record.text;
  const auto [chosen, first] = first_event(rules_, text);
  ParsedRecord parsed{.matched = first.has_value()};
  const bool holds_sql = first && chosen->kind <= RuleKind::parameters;
  auto error = find_error(record, holds_sql ? first->end : 0);
  if (!first && !error) return parsed;

  const Event context = context_of(record, first ? first->begin : text.size());
  std::optional<Event> event = first ? to_event(*chosen, *first, context) : std::nullopt;
  if (holds_sql) parsed.sql_time = parse_timestamp((*first)["time"]);
  // A record that reports a failure may quote the message; that is no new delivery.
  if (error && event && event->kind == EventKind::received) event->kind = EventKind::failed;
  if (error) {
    parsed.matched = true;
    // A stack trace that is printed bare after a statement may be any thread's.
    parsed.events.push_back(holds_sql ? Event{.source = record.source} : context);
    parsed.events.back().kind = EventKind::deadlock;
    parsed.events.back().error = std::move(error);
    if (event) parsed.events.back().message = event->message;
  }
  if (event)
    parsed.events.insert(holds_sql ? parsed.events.begin() : parsed.events.end(),
                         std::move(*event));
  return parsed;
}

Event RecordParser::context_of(const LogRecord& record, std::size_t message_start) const {
  Event event{
      .thread = record.fields.thread, .trace = record.fields.trace, .source = record.source};
  const std::string_view prefix =
      std::string_view(record.text)
          .substr(0, std::min({message_start, record.text.find('\n'), max_prefix_bytes}));
  for (const Rule& rule : rules_) {
    if (rule.kind != RuleKind::context || (!event.thread.empty() && !event.trace.empty())) continue;
    if (const auto match = rule.pattern.search(prefix)) {
      fill(event.thread, (*match)["thread"]);
      fill(event.trace, (*match)["trace"]);
    }
  }
  event.trace = trace_in(event.trace);
  return event;
}

std::optional<Event> RecordParser::to_event(const Rule& rule, const Match& match, Event event) {
  event.connection = match["connection"];
  event.from_p6spy = rule.kind == RuleKind::end;
  switch (rule.kind) {
    case RuleKind::sql: return to_sql_event(match, std::move(event));
    case RuleKind::parameters:
      event.kind = EventKind::sending;
      event.sql = from_mybatis(prepared_[event.thread], match["parameters"]);
      if (event.sql.empty()) return std::nullopt;
      return event;
    case RuleKind::returned: event.kind = EventKind::returned; return event;
    case RuleKind::commit: event.kind = EventKind::commit; return event;
    case RuleKind::rollback: event.kind = EventKind::rollback; return event;
    case RuleKind::end: event.kind = EventKind::end; return event;
    case RuleKind::received: event.kind = EventKind::received; break;
    case RuleKind::consumed: event.kind = EventKind::consumed; break;
    default: event.kind = EventKind::failed; break;
  }
  event.message = to_message(rule, match);
  return event;
}

std::optional<Event> RecordParser::to_sql_event(const Match& match, Event event) {
  static const std::map<std::string_view, EventKind> categories{{"", EventKind::statement},
                                                                {"statement", EventKind::statement},
                                                                {"batch", EventKind::batch},
                                                                {"commit", EventKind::commit},
                                                                {"rollback", EventKind::rollback}};
  const LoggedSql logged = match["both"].empty()
                               ? LoggedSql{trim(match["prepared"]), trim(match["sql"])}
                               : split_prepared(match["both"]);
  if (logged.filled.empty() && !logged.prepared.empty() && match["elapsed"].empty()) {
    prepared_[event.thread] = logged.prepared;
    return std::nullopt;
  }
  const auto category = categories.find(match["category"]);
  if (category == categories.end()) return std::nullopt;  // Result sets, outages, ...
  event.kind = category->second;
  event.from_p6spy = true;
  event.elapsed = std::chrono::milliseconds(to_number<int>(match["elapsed"]).value_or(0));
  event.sql = from_p6spy(logged);
  if (event.kind == EventKind::statement) {
    if (event.sql.empty()) event.kind = EventKind::end;
    if (equal_ignoring_case(event.sql, "commit")) event.kind = EventKind::commit;
    if (equal_ignoring_case(event.sql, "rollback")) event.kind = EventKind::rollback;
  }
  return event;
}

std::optional<VictimError> RecordParser::find_error(const LogRecord& record,
                                                    std::size_t from) const {
  const auto says_deadlock = [&](const Rule& rule) {
    return rule.kind == RuleKind::deadlock && rule.pattern.search(record.text, from);
  };
  if (std::ranges::none_of(rules_, says_deadlock)) return std::nullopt;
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
