#include "parsers/input.hpp"

#include <fmt/core.h>

#include <map>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "parsers/applog/app_reader.hpp"
#include "parsers/envelope/unwrapper.hpp"
#include "parsers/innodb/server_reader.hpp"

namespace unknot::parsers {
namespace {

constexpr std::string_view advice = "describe the form with --p6spy-format or --log-format";

/// A line that we quote may be p6spy's, whose URL may hold a password.
std::string quotable(std::string_view line) {
  static const Regex secrets(R"((?i)jdbc:\K\S+|(?:password|pwd)=\K\S+|://\K[^\s/@]+(?=@))");
  return shortened(squeezed(secrets.erase_all(line)), 120);
}

/// Or empty: between a server's lines, and of no use to anyone.
bool is_a_rule(std::string_view line) {
  return std::ranges::all_of(line, [](char c) { return c == '-'; });
}

/// For the lines of one program.
struct Readers {
  Readers(const Rules& rules, std::string_view stream, bool keep_text)
      : server(keep_text), app(rules, stream) {}

  ServerReader server;
  AppReader app;
};

}  // namespace

struct InputReader::State {
  State(std::string_view file, const Rules& all_rules, bool keeps_text)
      : name(intern(file)),
        rules(all_rules),
        keep_text(keeps_text),
        envelopes{[this](const Line& line) { route(line); }} {}

  void route(const Line& line) {
    if (current == nullptr || current->first != line.stream)
      current =
          &*streams.try_emplace(std::string(line.stream), rules, line.stream, keep_text).first;
    Readers& readers = current->second;
    if (readers.server.feed(line.text, line.source)) {
      readers.app.flush();
    } else if (readers.app.in_record() || line.fields != nullptr || !is_a_rule(line.text)) {
      readers.app.feed(line, readers.server.in_status());
    }
  }

  [[nodiscard]] AppTally app_tally() const {
    AppTally all;
    for (const auto& entry : streams) {
      const AppTally& part = entry.second.app.tally();
      if (all.unread_lines == 0) all.first_unread = part.first_unread;
      if (!all.first_cut) all.first_cut = part.first_cut;
      if (!all.first_disorder) all.first_disorder = part.first_disorder;
      all.records += part.records;
      all.events += part.events;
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
  std::map<std::string, Readers> streams;
  std::pair<const std::string, Readers>* current = nullptr;
  std::size_t lines = 0;
  std::string first_line;
  std::ptrdiff_t returns_in_first_line = 0;
};

InputReader::InputReader(std::string_view name, const Rules& rules, bool keep_text)
    : state_(std::make_unique<State>(name, rules, keep_text)) {}

InputReader::~InputReader() = default;

void InputReader::feed(std::string_view text, std::size_t number) {
  if (!trim(text).empty() && state_->lines++ == 0) {
    state_->first_line = shortened(text, 400);
    state_->returns_in_first_line = std::ranges::count(text, '\r');
  }
  state_->unwrapper.feed(text, {state_->name, number});
}

void InputReader::pause() {
  state_->unwrapper.finish();
  for (auto& entry : state_->streams) {
    entry.second.server.flush();
    entry.second.app.flush();
  }
}

bool InputReader::in_report() const {
  return std::ranges::any_of(state_->streams,
                             [](const auto& entry) { return entry.second.server.in_report(); });
}

std::optional<Micros> InputReader::first_time() const {
  return state_->current != nullptr ? state_->current->second.app.tally().first_time : std::nullopt;
}

Harvest InputReader::harvest() {
  Harvest all;
  for (auto& entry : state_->streams) {
    append(all.reports, entry.second.server.take_reports());
    append(all.warnings, entry.second.server.take_warnings());
    append(all.logs, entry.second.app.take_logs());
  }
  return all;
}

Verdict InputReader::verdict() const {
  Verdict verdict{.name = state_->name, .content = Content::unrecognised};
  for (const auto& entry : state_->streams) {
    verdict.from_server |= entry.second.server.recognised();
    verdict.incomplete |= entry.second.server.incomplete();
  }
  const AppTally app = state_->app_tally();
  if (state_->lines == 0) {
    verdict.content = Content::empty;
    verdict.problem = "it is empty; check the command that captured it, or pass --allow-empty";
  } else if (!verdict.from_server && state_->lines == 1 && state_->returns_in_first_line > 2) {
    // They cannot simply be taken for line ends: p6spy leaves them inside statements.
    verdict.problem = R"(its lines end in carriage returns alone; pipe it through tr '\r' '\n')";
  } else if (verdict.from_server || app.events > 0) {
    verdict.content = Content::useful;
  } else if (app.unread_sql_lines > 0) {
    verdict.problem = fmt::format("it has SQL in a form that unknot does not know; {}. Line {}",
                                  advice, app.first_unread.source.line);
    verdict.quote = quotable(app.first_unread.text);
  } else if (app.records > app.unread_lines) {
    verdict.content = Content::idle_application;
    verdict.problem =
        "it is a log, but with no InnoDB report, SQL statement, message or deadlock error in it";
  } else if (state_->first_line.find('\0') != std::string::npos) {
    verdict.problem = "it is not text; if it is UTF-16 without a BOM, pass --encoding UTF-16LE";
  } else {
    verdict.problem =
        "it is not InnoDB status output, a server's error log or an application log that unknot "
        "knows. It starts";
    verdict.quote = quotable(state_->first_line);
  }
  return verdict;
}

Input InputReader::finish() {
  pause();
  for (auto& entry : state_->streams) entry.second.server.conclude();
  Input input{verdict(), harvest()};
  const AppTally app = state_->app_tally();
  if (app.events > 0 && app.unread_lines > 0 && (!input.from_server || app.unread_sql_lines > 0)) {
    input.warnings.push_back({"partly_understood",
                              fmt::format("{} of {} lines were not understood; if they matter, {}",
                                          app.unread_lines, state_->lines, advice),
                              app.first_unread.source, quotable(app.first_unread.text)});
  }
  const auto warn_of_limit = [&](const std::optional<Source>& where, std::string_view text) {
    if (where)
      input.warnings.push_back({"past_limit", fmt::format("past a limit: {}", text), *where});
  };
  warn_of_limit(app.first_cut, "a statement is longer than 256 KiB, so only its start was read");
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

Input read_string(std::string_view text, std::string_view name, const Rules& rules,
                  bool keep_text) {
  InputReader reader(name, rules, keep_text);
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) reader.feed(line, ++number);
  return reader.finish();
}

}  // namespace unknot::parsers
