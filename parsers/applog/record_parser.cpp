#include "parsers/applog/record_parser.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "parsers/applog/bound_values.hpp"
#include "parsers/applog/sql_text.hpp"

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

const std::string& writer_of(const Event& event) {
  return event.thread.empty() ? event.trace : event.thread;
}

Micros elapsed_in(const Match& match) {
  if (const auto whole = to_number<int>(match["elapsed"])) return std::chrono::milliseconds(*whole);
  return from_milliseconds(to_number<double>(match["elapsed"])
                               .value_or(1000 * to_number<double>(match["seconds"]).value_or(0)));
}

std::string sql_with_values(const Match& match) {
  return match["values"].empty() ? std::string(without_terminator(match["sql"]))
                                 : from_listed(match["sql"], match["values"]);
}

}  // namespace

ParsedRecord& RecordParser::parse(const LogRecord& record) {
  search_.look_at(record.text);
  const auto [chosen, first] = search_.first_event();
  const bool holds_sql = first && chosen->finds_sql();
  const std::size_t after_sql = holds_sql ? first->end : 0;
  const bool has_error = search_.says(RuleKind::deadlock, after_sql);
  const bool timed_out = !has_error && search_.says(RuleKind::timeout, 0) &&
                         !(holds_sql && contains((*first)["sql"], "Lock wait timeout"));
  const bool failed = holds_sql && !(*first)["failure"].empty();
  std::vector<Event>& events = parsed_.events;
  events.clear();
  parsed_.completes.clear();
  parsed_.sql_time = holds_sql ? parse_timestamp((*first)["time"]) : std::nullopt;
  parsed_.matched = first || has_error || timed_out;
  if (first) {
    add_context(record, first->begin, events.emplace_back());
    if (chosen->of_an_orm) add_trailing_context(record, events.back());
    if (!complete(*chosen, *first, events.back())) events.clear();
  }
  if (timed_out) add_timeout(record, first ? first->begin : record.text.size(), holds_sql);
  if (has_error || failed) add_error(record, first, holds_sql);
  return parsed_;
}

void RecordParser::add_error(const LogRecord& record, const std::optional<Match>& first,
                             bool holds_sql) {
  std::vector<Event>& events = parsed_.events;
  const bool failed = holds_sql && !(*first)["failure"].empty();
  Event error{
      .kind = EventKind::deadlock,
      .error = std::make_shared<VictimError>(read_error(record, holds_sql ? first->end : 0)),
      .source = record.source};
  // A stack trace that is printed bare after a statement may be any thread's.
  if (!holds_sql || failed) add_context(record, first ? first->begin : record.text.size(), error);
  if (!holds_sql) add_trailing_context(record, error);
  if (failed && !events.empty()) {
    error.error = std::make_shared<VictimError>(
        VictimError{.sql = squeezed(events[0].sql), .sql_from_orm = true, .source = record.source});
    events.clear();  // The error stands for it, since nothing else ties the two together.
  }
  if (!events.empty()) {
    // A record that reports a failure may quote the message; that is no new delivery.
    if (events[0].kind == EventKind::received) events[0].kind = EventKind::failed;
    error.message = events[0].message;
  }
  events.insert(holds_sql ? events.end() : events.begin(), std::move(error));
}

void RecordParser::add_timeout(const LogRecord& record, std::size_t message_start, bool holds_sql) {
  std::vector<Event>& events = parsed_.events;
  Event timeout{.kind = EventKind::timeout, .sql = read_error(record, 0).sql};
  add_context(record, message_start, timeout);
  add_trailing_context(record, timeout);
  if (!events.empty() && events[0].kind == EventKind::received) events[0].kind = EventKind::failed;
  events.insert(holds_sql ? events.end() : events.begin(), std::move(timeout));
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
      if (rule.kind != RuleKind::context || rule.of_an_orm) continue;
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

void RecordParser::add_trailing_context(const LogRecord& record, Event& event) const {
  for (const Rule& rule : rules_) {
    if (!event.trace.empty()) return;
    if (rule.kind != RuleKind::context || !rule.of_an_orm) continue;
    if (const auto match = rule.pattern.search(record.text)) {
      fill(event.thread, (*match)["thread"]);
      event.trace = trace_in((*match)["trace"]);
    }
  }
}

bool RecordParser::complete(const Rule& rule, const Match& match, Event& event) {
  event.connection = match["connection"];
  event.framework = rule.framework;
  if (rule.kind == RuleKind::sql || rule.kind == RuleKind::end) event.logger = Logger::p6spy;
  if (rule.kind == RuleKind::parameters) event.logger = Logger::mybatis;
  if (rule.of_an_orm || rule.kind == RuleKind::sending || rule.kind == RuleKind::bind)
    event.logger = Logger::orm;
  switch (rule.kind) {
    case RuleKind::sql: return complete_sql(match, event);
    case RuleKind::sending: return complete_sending(match, event);
    case RuleKind::bind: return complete_bind(match, event);
    case RuleKind::parameters: {
      const std::string& prepared = pending_[writer_of(event)].text;
      event.kind = EventKind::sending;
      event.sql = match["values"].empty() ? from_mybatis(prepared, match["parameters"])
                                          : from_listed(prepared, match["values"]);
      return !event.sql.empty();
    }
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

RecordParser::Pending& RecordParser::prepare(const Event& event, std::string_view text) {
  constexpr std::size_t max_threads = 10'000;
  if (pending_.size() > max_threads) pending_.clear();  // Virtual threads never come back.
  return pending_[writer_of(event)] = {std::string(text)};
}

bool RecordParser::complete_sql(const Match& match, Event& event) {
  const LoggedSql logged = match["both"].empty()
                               ? LoggedSql{trim(match["prepared"]), trim(match["sql"])}
                               : split_prepared(match["both"]);
  if (logged.filled.empty() && !logged.prepared.empty() && match["elapsed"].empty()) {
    prepare(event, logged.prepared);
    return false;
  }
  const auto kind = kind_of_category(match["category"]);
  if (!kind) return false;
  event.kind = *kind;
  event.elapsed = elapsed_in(match);
  const bool by_orm = event.logger == Logger::orm;
  event.sql = by_orm ? sql_with_values(match) : from_p6spy(logged);
  if (event.kind != EventKind::statement) return true;
  // p6spy prints nothing for a commit, and an ORM for a statement that failed.
  event.kind =
      event.sql.empty() && !by_orm ? EventKind::end : ending_in(event.sql).value_or(event.kind);
  return true;
}

bool RecordParser::complete_sending(const Match& match, Event& event) {
  event.sql = sql_with_values(match);
  event.kind = ending_in(event.sql).value_or(EventKind::sending);
  if (contains(event.sql, "?")) prepare(event, event.sql).parameters = parameters_in(event.sql);
  return !event.sql.empty();
}

bool RecordParser::complete_bind(const Match& match, Event& event) {
  const auto found = pending_.find(writer_of(event));
  const std::size_t position = to_number<std::size_t>(match["position"]).value_or(0);
  if (found == pending_.end() || position == 0 || position > found->second.parameters) return false;
  auto& [text, parameters, literals] = found->second;
  literals.resize(parameters, "?");
  literals[position - 1] = from_jdbc(match["value"], match["type"]);
  if (position < parameters) return false;
  event.kind = EventKind::sending;
  event.sql = filled_with(text, std::exchange(literals, {}));
  parsed_.completes = text;
  return true;
}

VictimError RecordParser::read_error(const LogRecord& record, std::size_t from) const {
  VictimError error{.source = record.source};

  for (const Rule& rule : rules_) {
    const auto match =
        rule.kind == RuleKind::detail ? rule.pattern.search(record.text, from) : std::nullopt;
    if (!match) continue;
    fill(error.mapper, (*match)["mapper"]);
    if (error.sql.empty() && !(*match)["sql"].empty()) {
      error.sql_from_orm = rule.of_an_orm;
      error.sql = squeezed(rule.of_an_orm ? from_listed((*match)["sql"], (*match)["values"])
                                          : std::string((*match)["sql"]));
    }
    if (error.sql.empty() && !(*match)["unquoted"].empty()) {
      error.sql_from_orm = true;
      error.sql = squeezed(with_quotes_restored((*match)["unquoted"]));
    }
    fill(error.frame, replace_all((*match)["frame"], "\", line ", ":"));
    error.at_commit |= !(*match)["commit"].empty();
    if (!error.server_thread)
      error.server_thread = to_number<std::uint64_t>((*match)["server_thread"]);
  }
  return error;
}

}  // namespace unknot::parsers
