#include "parsers/input.hpp"

#include <fmt/core.h>

#include <map>

#include "io/lines.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "parsers/applog/event_reader.hpp"
#include "parsers/envelope/unwrapper.hpp"
#include "parsers/innodb/open_transactions.hpp"
#include "parsers/innodb/server_reader.hpp"
#include "parsers/querylog/query_logs.hpp"
#include "parsers/signs.hpp"

namespace unknot::parsers {
namespace {

std::string_view advice_for(const EventTally& tally) {
  return tally.has_an_orm ? "describe the form with --log-format"
                          : "describe the form with --p6spy-format or --log-format";
}

/// A line that we quote may be p6spy's, whose URL may hold a password.
std::string quotable(std::string_view line) {
  static const Regex secrets(R"((?i)jdbc:\K\S+|(?:password|pwd)=\K\S+|://\K[^\s/@]+(?=@))");
  return shortened(squeezed(secrets.erase_all(line)), 120);
}

/// Or empty: between a server's lines, and of no use to anyone.
bool is_a_rule(std::string_view line) {
  return std::ranges::all_of(line, [](char c) { return c == '-'; });
}

bool goes_on_with_a_report(const ClassifiedLine& line, std::string_view text) {
  return text.size() < 2 || text.starts_with("*** ") || line.is_only_in_reports();
}

using Accountant = std::function<void(std::size_t, Account)>;

Account account_of(const std::vector<Event>& events) {
  Account account = Account::none;
  for (const Event& event : events) {
    if (event.error) return Account::error;
    if (contains(raised(event.sql), "DEADLOCK") || tells_of_a_victim(event.sql))
      account = Account::data;
  }
  return account;
}

/// For the lines of one program.
struct Readers {
  Readers(const Rules& rules, Stencils& stencils, std::string_view stream, bool keep_text,
          const Accountant& note)
      : server(keep_text),
        queries(stream),
        events(rules, stencils, stream),
        records(rules, [this, &note](const LogRecord& record) {
          if (note) {
            note(record.source.line, account_of(events.peek(record)));
          } else {
            events.read(record);
          }
        }) {}

  [[nodiscard]] bool server_is_idle() const {
    return server.is_idle() && queries.is_idle() && transactions.is_idle();
  }

  ServerReader server;
  OpenTransactions transactions;
  QueryLogs queries;
  EventReader events;
  RecordCutter records;
  bool after_a_query = false;
};

struct AppTally : EventTally {
  std::size_t records = 0;
  std::size_t server_events = 0;
};

}  // namespace

struct InputReader::State {
  State(std::string_view file, const Rules& all_rules, bool keeps_text)
      : name(lasting_name(file)),
        rules(all_rules),
        keep_text(keeps_text),
        envelopes{[this](const Line& line) { route(line); }} {}

  void count(std::string_view text, std::size_t number) {
    if (!joined_at && !text.empty() && !is_digit(text[0]) && text[0] != ' ' &&
        starts_another_file(text))
      joined_at = number;
    if (std::ranges::all_of(text, [](char c) { return is_space(c); }) || lines++ > 0) return;
    first_line = shortened(text, 400);
    returns_in_first_line = std::ranges::count(text, '\r');
  }

  [[nodiscard]] bool has_returns_for_line_ends() const {
    return lines == 1 && returns_in_first_line > 2;
  }

  Readers& readers_of(std::string_view stream) {
    if (current == nullptr || current->first != stream)
      current = &*streams.try_emplace(std::string(stream), rules, stencils, stream, keep_text, note)
                      .first;
    return current->second;
  }

  /// A line that fits a stencil is an application's, so no other reader need see it.
  void route(const Line& line) {
    Readers& readers = readers_of(line.stream);
    if (const LogRecord* previous = readers.records.plain_record()) {
      if (const Findings* findings = line.fields == nullptr ? stencils.find(line.text) : nullptr)
        return readers.records.open(line, *findings);
      if (previous->stencil == StencilUse::fits)
        readers.server.pass_over(previous->text, previous->source);
    }
    offer(line, readers);
  }

  /// After a line that `route` was given. No idle reader has a use for a report's own lines.
  void read_on_in_a_report(std::string_view& rest, Source& source) {
    Readers& readers = current->second;
    if (!readers.server.in_report() || note || readers.after_a_query ||
        readers.records.in_record() || !readers.transactions.is_idle() ||
        !readers.queries.is_idle())
      return;
    lines += readers.server.read_on(rest, source);
    if (report_sink) std::ranges::for_each(readers.server.take_reports(), std::ref(report_sink));
  }

  /// The logs of statements come first, but they are not asked about a report's own lines.
  void offer(const Line& line, Readers& readers) const {
    const bool in_report = readers.server.in_report() && !readers.after_a_query;
    if (!in_report && taken_as_a_query(line, readers)) return;
    const ClassifiedLine classified = classify(line.text);
    if (in_report && !goes_on_with_a_report(classified, line.text) &&
        taken_as_a_query(line, readers))
      return;
    if (has_returns_for_line_ends()) {
      for (const std::string_view part : split(line.text, '\r'))
        readers.transactions.feed(part, line.source);
    } else {
      readers.transactions.feed(line.text, line.source);
    }
    readers.server.repairs = wants_reports;
    if (readers.server.feed(classified, line.text, line.source)) {
      readers.records.flush();
      const bool is_data = readers.server.in_report() || readers.server.in_status();
      if (note) note(line.source.line, is_data ? Account::data : Account::servers);
    } else if (readers.records.in_record() || line.fields != nullptr || !is_a_rule(line.text)) {
      readers.records.feed(line, readers.server.in_status(), readers.server_is_idle());
    }
  }

  bool taken_as_a_query(const Line& line, Readers& readers) const {
    readers.after_a_query = readers.queries.feed(line.text, line.source);
    if (!readers.after_a_query) return false;
    readers.records.flush();
    if (note) note(line.source.line, Account::data);
    return true;
  }

  [[nodiscard]] AppTally app_tally() const {
    AppTally all;
    for (const auto& entry : streams) {
      const EventTally& part = entry.second.events.tally();
      if (all.unread_lines == 0) all.first_unread = part.first_unread;
      if (!all.first_cut) all.first_cut = part.first_cut;
      if (!all.first_cut) all.first_cut = entry.second.queries.events.first_cut();
      if (!all.first_conflict) all.first_conflict = part.first_conflict;
      all.server_events += entry.second.queries.events.count();
      if (!all.first_disorder) all.first_disorder = part.first_disorder;
      all.records += entry.second.records.records();
      all.events += part.events;
      all.has_an_orm |= part.has_an_orm;
      all.unread_lines += part.unread_lines;
      all.unread_sql_lines += part.unread_sql_lines;
    }
    return all;
  }

  std::string_view name;
  const Rules& rules;
  bool keep_text;
  Envelopes envelopes;
  Unwrapper unwrapper{envelopes};
  Stencils stencils{
      rules,
      {"TRANSACTION", "DETECTED DEADLOCK", "deadlock detected", "MONITOR OUTPUT", "started with:"}};
  Accountant note;
  std::function<void(const Report&)> report_sink;
  std::map<std::string, Readers> streams;
  std::pair<const std::string, Readers>* current = nullptr;
  std::optional<std::size_t> joined_at;  ///< The line at which a file of another form begins.
  bool paused = false;
  bool wants_reports = true;
  std::size_t lines = 0;
  std::string first_line;
  std::ptrdiff_t returns_in_first_line = 0;
};

InputReader::InputReader(std::string_view name, const Rules& rules, bool keep_text)
    : state_(std::make_unique<State>(name, rules, keep_text)) {}

InputReader::~InputReader() = default;

void InputReader::feed(std::string_view text, std::size_t number) {
  state_->count(text, number);
  state_->paused = false;
  state_->unwrapper.feed(text, {state_->name, number});
}

std::size_t InputReader::feed_lines(std::string_view lines, std::size_t first_number) {
  State& state = *state_;
  const bool has_marks = Unwrapper::has_marks(lines);
  state.paused &= lines.empty();
  Line line{.source = {state.name, first_number}};
  while (!lines.empty()) {
    line.text = io::take_line(lines);
    state.count(line.text, line.source.line);
    if (!has_marks && state.unwrapper.lets_through(line.text)) {
      state.route(line);
      ++line.source.line;
      state.read_on_in_a_report(lines, line.source);
    } else {
      state.unwrapper.feed(line.text, line.source);
      ++line.source.line;
    }
  }
  return line.source.line - first_number;
}

void InputReader::pause() {
  state_->unwrapper.finish();
  for (auto& entry : state_->streams) {
    entry.second.server.flush();
    entry.second.transactions.flush();
    entry.second.queries.flush();
    entry.second.records.flush();
  }
  state_->paused = true;
}

bool InputReader::in_report() const {
  return std::ranges::any_of(state_->streams,
                             [](const auto& entry) { return entry.second.server.in_report(); });
}

bool InputReader::in_record() const {
  return state_->current != nullptr && state_->current->second.records.in_record();
}

void InputReader::keep_accounts(Accountant note) {
  state_->note = std::move(note);
}

void InputReader::pass_reports_to(std::function<void(const Report&)> sink) {
  state_->report_sink = std::move(sink);
}

bool InputReader::needs_every_line() const {
  return std::ranges::any_of(
      state_->streams, [](const auto& entry) { return entry.second.queries.needs_every_line(); });
}

std::optional<Micros> InputReader::first_time() const {
  if (state_->current == nullptr) return std::nullopt;
  const Readers& readers = state_->current->second;
  if (const auto of_a_query = readers.queries.events.first_time()) return of_a_query;
  const std::optional<Micros> of_an_event = readers.events.tally().first_time;
  return of_an_event ? of_an_event : readers.records.first_time();
}

void InputReader::skim_reports() {
  state_->wants_reports = false;
}

Parsed InputReader::take() {
  Parsed all;
  for (auto& [stream, readers] : state_->streams) {
    append(all.reports, readers.server.take_reports());
    append(all.warnings, readers.server.take_warnings());
    append(all.reports, readers.queries.deadlocks.take(state_->paused));
    append(all.logs, readers.queries.events.take(state_->paused));
    append(all.snapshots, readers.transactions.take());
    append(all.snapshots, readers.queries.views.take(state_->paused));
  }
  for (auto& [stream, readers] : state_->streams)
    append(all.logs, readers.events.take_logs(state_->paused));
  return all;
}

InputVerdict InputReader::verdict() const {
  InputVerdict verdict{.name = state_->name, .content = Content::unrecognised};
  bool has_views = false;
  for (const auto& entry : state_->streams) {
    verdict.from_server |=
        entry.second.server.recognised() || entry.second.queries.deadlocks.has_any();
    verdict.incomplete |= entry.second.server.incomplete();
    has_views |= entry.second.queries.views.has_any();
  }
  const AppTally app = state_->app_tally();
  verdict.only_statements = app.server_events > 0 && app.events == 0 && !verdict.from_server;
  verdict.only_views = has_views && app.server_events + app.events == 0 && !verdict.from_server;
  if (state_->lines == 0) {
    verdict.content = Content::empty;
    verdict.problem = "it is empty; check the command that captured it, or pass --allow-empty";
  } else if (!verdict.from_server && state_->has_returns_for_line_ends()) {
    // They cannot simply be taken for line ends: p6spy leaves them inside statements.
    verdict.problem = R"(its lines end in carriage returns alone; pipe it through tr '\r' '\n')";
  } else if (verdict.from_server || has_views || app.events + app.server_events > 0 ||
             app.first_conflict) {
    verdict.content = Content::useful;
  } else if (app.unread_sql_lines > 0) {
    verdict.problem = fmt::format("it has SQL in a form that unknot does not know; {}. Line {}",
                                  advice_for(app), app.first_unread.source.line);
    verdict.quote = quotable(app.first_unread.text);
  } else if (app.records > app.unread_lines) {
    verdict.content = Content::idle_application;
    verdict.problem =
        "it is a log, but with no InnoDB report, SQL statement, message or deadlock error in it";
  } else if (state_->first_line.find('\0') != std::string::npos) {
    verdict.problem = "it is not text; if it is UTF-16 without a BOM, pass --encoding UTF-16LE";
  } else {
    verdict.problem =
        "it is not InnoDB status output, a server's log or an application log that unknot "
        "knows. It starts";
    verdict.quote = quotable(state_->first_line);
  }
  return verdict;
}

Input InputReader::finish() {
  pause();
  for (auto& entry : state_->streams) entry.second.server.conclude();
  Parsed last = take();
  Input input{verdict(), std::move(last)};
  const AppTally app = state_->app_tally();
  if (const auto line = state_->joined_at; line && input.content >= Content::idle_application) {
    throw InputError(
        fmt::format("{}:{}: packed data begins here, or text in UTF-16; pass each of the joined "
                    "files by itself",
                    state_->name, *line));
  }
  if (app.events > 0 && app.unread_lines > 0 && (!input.from_server || app.unread_sql_lines > 0)) {
    input.warnings.push_back({"partly_understood",
                              fmt::format("{} of {} lines were not understood; if they matter, {}",
                                          app.unread_lines, state_->lines, advice_for(app)),
                              app.first_unread.source, quotable(app.first_unread.text)});
  }
  if (app.first_conflict) {
    input.warnings.push_back(
        {"snapshot_conflict",
         "error 1020 is no deadlock: MariaDB's snapshot isolation refused a write to a row that "
         "had changed since the transaction's first read. `unknot lint` finds the code, and "
         "`unknot explain lost_update` has the fix",
         *app.first_conflict});
  }
  const auto warn_of_limit = [&](const std::optional<Source>& where, std::string_view text) {
    if (where)
      input.warnings.push_back({"past_limit", fmt::format("past a limit: {}", text), *where});
  };
  warn_of_limit(app.first_cut, "a statement is longer than 1 MiB, so only its start was read");
  warn_of_limit(
      app.first_disorder,
      "time has gone back 1,000 times, so the rest is taken for one log; sort it by time");
  warn_of_limit(state_->envelopes.first_too_deep,
                "JSON is nested more than 64 deep, so the rest of that value was not read");
  if (state_->envelopes.streams > Envelopes::max_streams)
    warn_of_limit(Source{state_->name},
                  "it has more than 2000 containers or hosts, so the rest are taken for one");
  return input;
}

void join_part(std::vector<AppLog>& logs, AppLog part) {
  constexpr std::ptrdiff_t max_looked_at = 1000;
  const auto end = logs.rbegin() + std::min(std::ssize(logs), max_looked_at);
  const auto whole = std::find_if(logs.rbegin(), end, [&](const AppLog& log) {
    return log.serial == part.serial && log.file == part.file && log.stream == part.stream;
  });
  if (whole == end) {
    logs.push_back(std::move(part));
    return;
  }
  append(whole->events, std::move(part.events));
  whole->zone = part.zone;
  whole->resolution = part.resolution;
}

Input read_string(std::string_view text, std::string_view name, const Rules& rules,
                  bool keep_text) {
  InputReader reader(name, rules, keep_text);
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) reader.feed(line, ++number);
  return reader.finish();
}

}  // namespace unknot::parsers
