#include <fmt/core.h>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "remedy/scenario_file.hpp"
#include "sql/ddl.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"

namespace unknot::remedy {
namespace {

constexpr int newest_version = 3;
constexpr std::size_t max_actors = 16;

using sql::Tokens;

class ScenarioReader {
 public:
  ScenarioReader(std::string_view text, std::string_view file) : text_(text), file_(file) {}

  Scenario read() {
    const std::vector<sql::Token> tokens = sql::tokenize(text_);
    if (!tokens.empty() && tokens.back().unclosed)
      fail({&tokens.back(), 1}, "this quote is never closed");
    const std::vector<Tokens> entries = sql::split_top_level(tokens, ";");
    const auto version =
        entries.at(0).size() == 4 ? to_number<int>(entries[0][3].text) : std::nullopt;
    if (!version) fail(entries[0], "expected 'unknot-scenario 1;'");
    if (*version > newest_version) fail(entries[0], "this scenario needs a newer unknot");
    for (const Tokens entry : std::span(entries).subspan(1)) read_entry(entry);
    close_actor(entries.back());
    if (scenario_.tables.empty() || scenario_.actors.size() < 2)
      fail(entries.back(), "a scenario needs a CREATE TABLE and two messages");
    if (*version == 1) as_version_1();
    if (scenario_.gate_opens && scenario_.gates.empty())
      fail(entries.back(), "the schedule opens a gate, but there is none");
    if (scenario_.title.empty()) scenario_.title = file_;
    return std::move(scenario_);
  }

 private:
  [[noreturn]] void fail(Tokens at, std::string_view cause) const {
    const auto line = std::count(text_.begin(), at.front().text.begin(), '\n') + 1;
    throw InputError(fmt::format("{}:{}: {}", file_, line, cause));
  }

  /// In that version a generated column was a plain one, which the rows could set.
  void as_version_1() {
    for (Table& table : scenario_.tables) {
      table.partitioning.clear();
      for (Column& column : table.columns) column.expression.clear();
    }
  }

  /// Returns whether `entry` is one of those that later versions added.
  bool read_addition(Tokens entry) {
    if (entry[0].is("gate")) {
      scenario_.gates.emplace_back(sql::text_of(entry.subspan(1)));
    } else if (entry[0].is("now")) {
      scenario_.now = parse_timestamp(sole_string(entry)).value_or(Timestamp{}).wall;
      if (scenario_.now == Micros{}) fail(entry, "expected a time such as '2025-03-04 10:15:02'");
    } else if (entry[0].is("server")) {
      scenario_.server = parse_server_version(sole_string(entry));
      if (!scenario_.server) fail(entry, "expected a version such as 'mysql-8.4'");
    } else if (entry[0].is("trigger")) {
      const std::vector<Trigger> triggers = sql::parse_schema(sole_string(entry)).triggers;
      if (triggers.size() != 1) fail(entry, "expected one CREATE TRIGGER in the quotes");
      scenario_.triggers.push_back(triggers[0]);
    } else if (entry[0].is("routine")) {
      const std::vector<Routine> routines = sql::parse_schema(sole_string(entry)).routines;
      if (routines.size() != 1)
        fail(entry, "expected one CREATE FUNCTION or CREATE PROCEDURE in the quotes");
      scenario_.routines.push_back(routines[0]);
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] std::string string_at(Tokens entry, std::size_t position) const {
    if (position >= entry.size() || entry[position].kind != sql::TokenKind::string) {
      fail(entry, fmt::format("expected a string in quotes after '{}'", entry[position - 1].text));
    }
    return entry[position].unquoted();
  }

  [[nodiscard]] std::string sole_string(Tokens entry) const {
    if (entry.size() > 2) fail(entry, "expected ; after the string");
    return string_at(entry, 1);
  }

  void read_entry(Tokens entry) {
    const sql::Token& word = entry[0];
    if (word.is("title")) {
      scenario_.title = sole_string(entry);
    } else if (word.is("fingerprint")) {
      scenario_.fingerprint = sole_string(entry);
    } else if (word.is("assume")) {
      scenario_.assumptions.push_back({"", {UserData::text(sole_string(entry))}});
    } else if ((word.is("ordered") || word.is("split")) && entry.size() == 1) {
      (word.is("ordered") ? scenario_.ordered : scenario_.split) = true;
    } else if (word.is("isolation")) {
      read_isolation(entry);
    } else if (word.is("expect")) {
      read_expectation(entry);
    } else if (word.is("create") && !is_a_step_that_creates(entry)) {
      const std::vector<Table> tables = sql::parse_schema(sql::text_of(entry)).tables;
      if (tables.size() != 1) fail(entry, "expected one CREATE TABLE with its columns, and then ;");
      scenario_.tables.push_back(tables[0]);
    } else if (word.is("counter")) {
      scenario_.counters.push_back(
          {string_at(entry, 1), std::string(sql::text_of(entry.subspan(2)))});
    } else if (word.is("message")) {
      open_actor(entry);
    } else if (word.is("schedule")) {
      read_schedule(entry);
    } else if (scenario_.actors.empty() && word.is_any({"insert", "replace"})) {
      scenario_.rows.emplace_back(sql::text_of(entry));
    } else if (!read_addition(entry)) {
      read_step(entry);
    }
  }

  [[nodiscard]] bool is_a_step_that_creates(Tokens entry) const {
    return !scenario_.actors.empty() && !sql::parse_statement(sql::text_of(entry)).creation.empty();
  }

  void read_isolation(Tokens entry) {
    using enum Isolation;
    for (const Isolation level : {repeatable_read, read_committed, serializable}) {
      scenario_.isolation = level;
      if (equal_ignoring_case(squeezed(sql::text_of(entry.subspan(1))), name_of(level))) return;
    }
    fail(entry, "expected REPEATABLE READ, READ COMMITTED or SERIALIZABLE");
  }

  void read_expectation(Tokens entry) {
    if (entry.size() == 2 && entry[1].is_any({"race", "safe"})) {
      scenario_.expectation = entry[1].is("race") ? Expectation::race : Expectation::safe;
      return;
    }
    if (entry.size() < 2 || !entry[1].is("deadlock"))
      fail(entry, "expected 'deadlock', 'race' or 'safe'");
    for (int i = 0; entry.size() > 2 && i < static_cast<int>(Pattern::unknown); ++i) {
      if (entry[2].is(name_of(static_cast<Pattern>(i))))
        scenario_.pattern = static_cast<Pattern>(i);
    }
    if (entry.size() > 2 && scenario_.pattern == Pattern::unknown)
      fail(entry, "this is no pattern; `unknot explain` lists them");
    for (std::size_t i = 3; i < entry.size(); ++i)
      scenario_.indexes.push_back(lowered(string_at(entry, i)));
    std::ranges::sort(scenario_.indexes);
  }

  void open_actor(Tokens entry) {
    close_actor(entry);
    const std::size_t lane = sql::find_top_level(entry, {"lane"});
    if (entry.size() < 2 || !entry[1].is_name() || lane > 3)
      fail(entry, "expected: message NAME ['id'] [lane 'key'];");
    Actor actor{.name = entry[1].unquoted(),
                .message_id = lane == 3 ? string_at(entry, 2) : entry[1].unquoted()};
    if (lane < entry.size()) actor.lane = string_at(entry, lane + 1);
    if (std::ranges::find(scenario_.actors, actor.name, &Actor::name) != scenario_.actors.end())
      fail(entry, "this name is taken");
    if (scenario_.actors.size() == max_actors)
      fail(entry, fmt::format("a scenario has at most {} messages", max_actors));
    scenario_.actors.push_back(std::move(actor));
  }

  void close_actor(Tokens next) const {
    if (scenario_.actors.empty() ||
        (!in_transaction_ && !scenario_.actors.back().transactions.empty()))
      return;
    fail(next, fmt::format("message {} has to end with COMMIT or ROLLBACK",
                           scenario_.actors.back().name));
  }

  void read_schedule(Tokens entry) {
    for (const sql::Token& name : entry.subspan(1)) {
      const auto actor = std::ranges::find(scenario_.actors, name.unquoted(), &Actor::name);
      if (actor == scenario_.actors.end() && name.is("gate")) {
        scenario_.gate_opens = scenario_.schedule.size();
        continue;
      }
      if (actor == scenario_.actors.end())
        fail(entry, fmt::format("there is no message {} above", name.text));
      scenario_.schedule.push_back(static_cast<std::size_t>(actor - scenario_.actors.begin()));
    }
  }

  [[nodiscard]] Step to_step(Tokens entry) const {
    using enum StepKind;
    const auto is = [&](StepKind kind) { return entry[0].is(name_of(kind)); };
    for (const StepKind kind : {commit, rollback}) {
      if (is(kind) && entry.size() > 1) fail(entry, "expected ; here");
      if (is(kind)) return {kind};
    }
    for (const StepKind kind : {require, retry_unless}) {
      if (is(kind)) return {kind, std::string(unknot::sql::text_of(entry.subspan(1)))};
    }
    for (const StepKind kind : {skip_if_set, set, lock}) {
      if (is(kind)) return {kind, sole_string(entry)};
    }
    if (is(collect)) {
      const std::string select(unknot::sql::text_of(entry.subspan(1)));
      if (unknot::sql::parse_statement(select).query.into.size() != 1)
        fail(entry, "expected: collect SELECT ... INTO @list FROM ...;");
      return {collect, select};
    }
    if (is(take)) {
      const auto amount = entry.size() == 3 ? to_number<long long>(entry[2].text) : std::nullopt;
      if (!amount) fail(entry, "expected: take_stock 'key' AMOUNT;");
      return {take, string_at(entry, 1), *amount};
    }
    const bool tolerant = entry[0].is("attempt");
    const std::string text(unknot::sql::text_of(entry.subspan(tolerant ? 1 : 0)));
    const unknot::sql::Statement statement = unknot::sql::parse_statement(text);
    if (statement.verb == unknot::sql::Verb::other &&
        (statement.assignments.empty() || !is_work(statement))) {
      fail(entry, fmt::format("'{}' is neither a setting nor plain DML; see docs/scenarios.md",
                              entry[0].text));
    }
    return {.text = text, .tolerant = tolerant};
  }

  void read_step(Tokens entry) {
    const Step step = to_step(entry);
    if (scenario_.actors.empty()) fail(entry, "a step must follow 'message NAME;'");
    std::vector<TransactionSteps>& transactions = scenario_.actors.back().transactions;
    const bool after_commit =
        step.kind == StepKind::set && !in_transaction_ && !transactions.empty();
    if (!in_transaction_ && !after_commit) transactions.emplace_back();
    transactions.back().push_back(step);
    in_transaction_ =
        !after_commit && step.kind != StepKind::commit && step.kind != StepKind::rollback;
  }

  std::string_view text_;
  std::string_view file_;
  Scenario scenario_;
  bool in_transaction_ = false;
};

}  // namespace

bool is_scenario(std::string_view text) {
  const std::vector<sql::Token> tokens = sql::tokenize(text.substr(0, 65536));
  return tokens.size() >= 3 && sql::text_of(Tokens(tokens).first(3)) == "unknot-scenario";
}

Scenario read_scenario(std::string_view text, std::string_view file) {
  return ScenarioReader(text, file).read();
}

}  // namespace unknot::remedy
