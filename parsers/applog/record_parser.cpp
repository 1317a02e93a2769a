#include "parsers/applog/record_parser.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/text.hpp"
#include "parsers/applog/bound_values.hpp"
#include "parsers/applog/sql_text.hpp"
#include "parsers/applog/stacks.hpp"

namespace unknot::parsers {
namespace {

constexpr std::size_t max_prefix_bytes = 512;
constexpr std::size_t max_known_prefixes = 128;
constexpr std::size_t max_body_bytes = std::size_t{64} * 1024;

Message to_message(const Rule& rule, const Match& match) {
  Message message{.broker = rule.name.substr(0, rule.name.find('-')),
                  .id = std::string(match["id"]),
                  .topic = std::string(match["topic"]),
                  .attempt = to_number<int>(match["attempt"])};
  if (!match["offset"].empty()) {
    message.id = fmt::format("{}-{}@{}", message.topic, match["partition"], match["offset"]);
  }
  if (const auto retries = to_number<short>(match["retries"])) message.attempt = *retries + 1;
  const std::string_view body = match["body"].starts_with("[B@") ? "" : match["body"];
  message.contents = concat({match["keys"], " ", body.substr(0, max_body_bytes)});
  const std::string_view list = match["body_bytes"].substr(0, max_body_bytes);
  message.body_bytes = list.substr(0, list.find(']'));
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
  return (event.thread.empty() ? event.trace : event.thread).text();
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

Context context_in(std::string_view prefix, const Rules& rules) {
  Context context;
  auto& [thread, trace] = context;
  for (const Rule& rule : rules) {
    if (rule.kind != RuleKind::context || rule.of_an_orm) continue;
    const bool adds = (thread.size == 0 && rule.pattern.has_group("thread")) ||
                      (trace.size == 0 && rule.pattern.has_group("trace"));
    if (const auto match = adds ? rule.pattern.search(prefix) : std::nullopt) {
      if (thread.size == 0) thread = Part::of((*match)["thread"], prefix);
      if (trace.size == 0) trace = Part::of((*match)["trace"], prefix);
    }
  }
  return context;
}

/// What a record of several lines has beside its statement, which ends at `end`.
std::shared_ptr<const CallSite> site_in(const LogRecord& record, const Rule& rule,
                                        std::size_t end) {
  if (rule.framework == Framework::gorm) return site_of_gorm(record.text);
  const std::string_view rest = std::string_view(record.text).substr(end);
  // Any other stack that is printed bare may be another thread's.
  if (!contains(rest, "\tat com.p6spy.") || contains(rest, "SQLException") ||
      contains(rest, "Deadlock"))
    return site_after_arrow(rest);
  Stack stack = stack_in(rest);
  return stack.frames.empty()
             ? nullptr
             : std::make_shared<const CallSite>(CallSite{.lines = std::move(stack.frames)});
}

/// Makes `event` one of the record's writer.
void attribute(Event& event, const LogRecord& record, const Context& context) {
  const auto& [text, fields] = std::tie(record.text, record.fields);
  const bool has_thread = fields && !fields->thread.empty();
  const bool has_trace = fields && !fields->trace.empty();
  event.thread = has_thread ? fields->thread : context.thread.in(text);
  event.trace = trace_in(has_trace ? fields->trace : context.trace.in(text));
  event.source = record.source;
}

}  // namespace

ParsedRecord& RecordParser::parse(const LogRecord& record) {
  parsed_.events.clear();
  parsed_.completes.clear();
  parsed_.sql_time = {};
  parsed_.lesson.reset();
  parsed_.news_of_the_last.reset();
  const Findings& known = record.findings;
  if (record.stencil != StencilUse::fits) {
    apply_rules(record);
  } else if (std::optional<Match> match = known.match) {
    match->move_to(record.text, known.has_tail ? known.rule->tail : std::nullopt);
    add_event(record, *known.rule, *match, known.context);
  }
  return parsed_;
}

void RecordParser::add_event(const LogRecord& record, const Rule& rule, const Match& match,
                             const Context& context) {
  if (rule.finds_sql()) parsed_.sql_time = match["time"];
  Event& event = parsed_.events.emplace_back();
  attribute(event, record, context);
  if (rule.of_an_orm) add_trailing_context(record, event);
  if (!complete(rule, match, event)) return parsed_.events.clear();
  if (rule.kind == RuleKind::parameters && !rule.of_an_orm) {
    event.site = site_of_mapper(std::string_view(record.text).substr(0, match.begin));
  } else if (record.stencil == StencilUse::none && rule.finds_sql()) {
    event.site = site_in(record, rule, match.end);
  }
}

std::shared_ptr<const CallSite> RecordParser::site_of_mapper(std::string_view prefix) {
  constexpr std::size_t max_mappers = 10'000;
  const std::size_t end = prefix.find_last_not_of(" -:]") + 1;
  const std::size_t start = prefix.substr(0, end).find_last_of(" [") + 1;
  if (mappers_.size() > max_mappers) mappers_.clear();
  const auto [known, is_new] = mappers_.try_emplace(quick_hash(prefix.substr(start, end - start)));
  if (std::string id = is_new ? mapper_id_in(prefix) : ""; !id.empty())
    known->second = std::make_shared<const CallSite>(CallSite{.name = std::move(id)});
  return known->second;
}

/// In a log with a prefix, a statement's call site and its error are records of their own.
void RecordParser::add_news_of_the_last(const LogRecord& record) {
  std::shared_ptr<const CallSite> site = site_after_arrow(record.text);
  const std::size_t start = record.text.find(site ? "↳" : "Duplicate entry '");
  if (!site && start == std::string::npos) return;
  Event& owner = parsed_.news_of_the_last.emplace(Event{.met_duplicate = !site, .site = site});
  attribute(owner, record, context_of(record, start));
}

void RecordParser::apply_rules(const LogRecord& record) {
  search_.look_at(record.text);
  const auto [chosen, first] = search_.first_event();
  const bool holds_sql = first && chosen->finds_sql();
  const std::size_t after_sql = holds_sql ? first->end : 0;
  const bool has_error = search_.says(RuleKind::deadlock, after_sql);
  const bool timed_out = !has_error && search_.says(RuleKind::timeout, 0) &&
                         !(holds_sql && contains((*first)["sql"], "Lock wait timeout"));
  const bool failed = holds_sql && !(*first)["failure"].empty();
  parsed_.matched = first || has_error || timed_out;
  const Context context = first ? context_of(record, first->begin) : Context{};
  if (first) add_event(record, *chosen, *first, context);
  if (timed_out) add_timeout(record, first ? first->begin : record.text.size(), holds_sql);
  if (has_error || failed) add_error(record, first, holds_sql);
  if (!parsed_.matched) add_news_of_the_last(record);
  if (record.stencil == StencilUse::may_teach && !timed_out && !has_error && !failed &&
      !parsed_.news_of_the_last)
    parsed_.lesson = {record.findings.time, context, chosen, first};
}

void RecordParser::add_error(const LogRecord& record, const std::optional<Match>& first,
                             bool holds_sql) {
  std::vector<Event>& events = parsed_.events;
  const bool failed = holds_sql && !(*first)["failure"].empty();
  // A stack trace that is printed bare after a statement may be any thread's.
  Event error{.source = record.source};
  if (!holds_sql || failed)
    attribute(error, record, context_of(record, first ? first->begin : record.text.size()));
  error.kind = EventKind::deadlock;
  error.error = std::make_shared<VictimError>(read_error(record, holds_sql ? first->end : 0));
  if (!holds_sql) add_trailing_context(record, error);
  if (failed && !events.empty()) {
    error.error = std::make_shared<VictimError>(
        VictimError{.sql = squeezed(events[0].sql),
                    .sql_from_orm = true,
                    .stack = events[0].site ? events[0].site->lines : std::vector<CodeLine>(),
                    .source = record.source});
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
  Event timeout{.kind = EventKind::timeout};
  attribute(timeout, record, context_of(record, message_start));
  timeout.sql = read_error(record, 0).sql;
  add_trailing_context(record, timeout);
  if (!events.empty() && events[0].kind == EventKind::received) events[0].kind = EventKind::failed;
  events.insert(holds_sql ? events.end() : events.begin(), std::move(timeout));
}

Context RecordParser::context_of(const LogRecord& record, std::size_t message_start) {
  const std::string_view head =
      std::string_view(record.text).substr(0, std::min(message_start, max_prefix_bytes));
  const std::string_view prefix = head.substr(0, head.find('\n'));
  const Part time = record.findings.time;
  const std::size_t start = time.start == 0 ? std::min<std::size_t>(time.size, prefix.size()) : 0;
  const std::string_view shared = prefix.substr(start);
  prefixes_.resize(max_known_prefixes);
  KnownPrefix& known = prefixes_[quick_hash(shared) % prefixes_.size()];
  if (known.prefix != shared || known.start != start)
    known = {std::string(shared), start, context_in(prefix, rules_)};
  const auto& [thread, trace] = record.findings.context;
  return {thread.size > 0 ? thread : known.context.thread,
          trace.size > 0 ? trace : known.context.trace};
}

void RecordParser::add_trailing_context(const LogRecord& record, Event& event) const {
  for (const Rule& rule : rules_) {
    if (!event.trace.empty()) return;
    if (rule.kind != RuleKind::context || !rule.of_an_orm) continue;
    if (const auto match = rule.pattern.search(record.text)) {
      if (event.thread.empty()) event.thread = (*match)["thread"];
      event.trace = trace_in((*match)["trace"]);
    }
  }
}

bool RecordParser::complete(const Rule& rule, const Match& match, Event& event) {
  event.connection += match["connection"];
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
  if (!contains(event.sql, "?")) return !event.sql.empty();
  prepare(event, event.sql).parameters = parameters_in(event.sql);
  constexpr std::size_t max_unclaimed = 64;
  if (unclaimed_.size() == max_unclaimed) unclaimed_.pop_front();
  if (writer_of(event).empty()) unclaimed_.push_back(event.sql);
  return true;
}

/// `show_sql` prints a statement with no thread, and the logger then its values with one. That is
/// its statement only if no other is waiting for values too.
void RecordParser::claim_bare_statement(const Event& event) {
  const bool is_alone =
      std::ranges::count(unclaimed_, unclaimed_.front()) == std::ssize(unclaimed_);
  prepare(event, is_alone ? unclaimed_.front() : "").parameters =
      is_alone ? parameters_in(unclaimed_.front()) : 0;
  unclaimed_.pop_front();
  if (!is_alone) std::ranges::fill(unclaimed_, "");
}

/// Those of a native query come in any order, and of some types none is logged.
bool RecordParser::complete_bind(const Match& match, Event& event) {
  const std::size_t position = to_number<std::size_t>(match["position"]).value_or(0);
  if (position == 1 && !unclaimed_.empty() && !writer_of(event).empty())
    claim_bare_statement(event);
  const auto found = pending_.find(writer_of(event));
  if (found == pending_.end() || position == 0 || position > found->second.parameters) return false;
  auto& [text, parameters, literals, bound] = found->second;
  literals.resize(parameters, "?");
  literals[position - 1] = from_jdbc(match["value"], match["type"]);
  ++bound;
  if (bound < parameters && (position < parameters || bound == 1)) return false;
  bound = 0;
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
    fill(error.frame, (*match)["frame"]);
    error.at_commit |= !(*match)["commit"].empty();
    if (!error.server_thread)
      error.server_thread = to_number<std::uint64_t>((*match)["server_thread"]);
  }
  error.at_commit &= error.sql.empty() || ending_in(error.sql) == EventKind::commit;
  Stack stack = stack_in(std::string_view(record.text).substr(from));
  fill(error.frame, stack.own);
  error.stack = std::move(stack.frames);
  return error;
}

}  // namespace unknot::parsers
