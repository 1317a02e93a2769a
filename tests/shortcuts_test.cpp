// The readers' shortcuts must give what the long way does, whatever the input.

#include <fmt/core.h>

#include <future>
#include <random>

#include "cycle/keys.hpp"
#include "io/lines.hpp"
#include "model/bytes.hpp"
#include "parsers/applog/stencils.hpp"
#include "reading/report_store.hpp"
#include "sql/prepared.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("shortcuts");

std::string details_of(const Lock& lock) {
  std::string text = fmt::format("{} {} {} {}", to_string(lock.source), lock.space, lock.owner,
                                 lock.partition.value_or(""));
  for (const Record& record : lock.records) {
    text += fmt::format(" {} {} {}", record.source.line, record.deleted, record.key != nullptr);
    for (const Field& field : record.fields)
      text += fmt::format(" {:d}{:d}", field.null, field.partial);
  }
  return text + "\n";
}

/// With all that `facts_of` leaves out.
std::string all_that_is_in(const Report& report) {
  std::string text = facts_of({report});
  text += fmt::format("{} {} {} {} {} {}\n{}", to_string(report.source),
                      to_string(report.victim_source), static_cast<int>(report.layout),
                      report.mariadb, report.from_error_log,
                      report.time ? report.time->instant().count() : 0, report.text);
  for (const Transaction& t : report.transactions) {
    text += fmt::format("{} {} {} {} {} {} {} {} {} {} {} {}\n", t.source.line,
                        t.query_id.value_or(0), t.active_seconds.value_or(0), t.operation,
                        t.tables_in_use, t.lock_structs.value_or(0), t.row_locks.value_or(0),
                        t.host, t.ip, t.statement_cut, t.blocks_from_queue, t.text());
    for (const Lock& lock : t.holds) text += details_of(lock);
    if (t.waits_for) text += details_of(*t.waits_for);
  }
  for (const Lock& lock : report.outsiders) text += details_of(lock);
  return text;
}

std::string all_that_is_in(const parsers::Input& input) {
  std::string text = fmt::format("{} {}\n", static_cast<int>(input.content), input.incomplete);
  for (const Report& report : input.reports) text += all_that_is_in(report);
  for (const Warning& warning : input.warnings)
    text += fmt::format("{} {}\n", warning.source.line, warning.message());
  for (const AppLog& log : input.logs) {
    for (const Event& event : log.events) {
      const Message message = event.message ? *event.message : Message{};
      text += fmt::format("{} {} {} {} {} {} {} {} {} {} {}\n", event.source.line,
                          static_cast<int>(event.kind), event.time.value_or(Micros{}).count(),
                          event.elapsed.count(), event.thread.text(), event.trace.text(),
                          event.connection, event.sql, message.id, message.attempt.value_or(0),
                          join(message.values(), " "));
    }
  }
  return text;
}

/// No stencil is made beside a rule that may tell any two numbers apart.
parsers::Rules rules_without_stencils() {
  parsers::Rules rules = parsers::builtin_rules();
  append(rules, parsers::parse_format(
                    "unknot-log-format 1\n[detail never]\npattern = ^~1~\nsample = ~1~", "never"));
  return rules;
}

std::string by_the_long_way(std::string_view text) {
  static const parsers::Rules rules = rules_without_stencils();
  parsers::InputReader reader("input", rules, true);
  for (std::size_t number = 1; !text.empty(); ++number) reader.feed(io::take_line(text), number);
  return all_that_is_in(reader.finish());
}

std::string with_shortcuts(std::string_view text) {
  parsers::InputReader reader("input", parsers::builtin_rules(), true);
  reader.feed_lines(text, 1);
  return all_that_is_in(reader.finish());
}

void check_both_ways(const std::string& text, const std::string& name) {
  const std::string fast = with_shortcuts(text);
  const std::string slow = by_the_long_way(text);
  const std::size_t line_end =
      fast.rfind('\n', std::ranges::mismatch(fast, slow).in1 - fast.begin());
  const std::size_t line = line_end == std::string::npos ? 0 : line_end;
  CHECK_MESSAGE(fast.substr(line, 2000) == slow.substr(line, 2000), name);
}

std::string with_other_digits(std::string text, std::mt19937& random) {
  for (char& c : text) {
    if (is_digit(c) && random() % 12 == 0) c = static_cast<char>('0' + (random() % 10));
  }
  return text;
}

/// A few bytes are lost, doubled or replaced.
std::string with_slips(std::string text, std::mt19937& random) {
  constexpr std::string_view strays = "\n\n\r '*:|a7";
  for (std::size_t slips = 1 + (text.size() / 1500); slips > 0 && !text.empty(); --slips) {
    const std::size_t at = random() % text.size();
    text.replace(at, random() % 3, random() % 3, strays[random() % strays.size()]);
  }
  return text;
}

TEST_CASE("any log gives the same with other numbers, and with slips") {
  std::mt19937 random(1);
  std::vector<std::string> files = files_under("tests/data", ".log");
  REQUIRE(files.size() > 100);
  for (const std::string& file : files) {
    const std::string whole = read(file);
    const std::string text = whole.substr(0, whole.rfind('\n', 12'000) + 1);
    std::string copies = text + text;
    for (int copy = 0; copy < 4; ++copy) copies += with_other_digits(text, random);
    check_both_ways(copies + with_slips(text, random) + with_slips(text, random), file);
  }
}

std::string times_over(int count, const std::string& lines) {
  std::string text;
  while (count-- > 0) text += lines;
  return text;
}

const std::string spy_prefix =
    "2025-03-04 10:15:02.113 [exec-1] INFO [traceId=9c41e07a55b3] p6spy - "
    "1741054502113|1|statement|connection 3|url jdbc:mysql://db/shop||";

TEST_CASE("a line that is like many before it may still be another") {
  const std::string usual = times_over(20, spy_prefix + "UPDATE t SET n = 1\n");
  const std::string report = server_report("two_tables");
  for (const std::string& odd :
       {spy_prefix +
            "UPDATE t SET n = 2\njava.sql.SQLException: Deadlock found when trying to get lock\n",
        spy_prefix + "UPDATE t SET n = 2" + report.substr(report.find("*** (1) TRANSACTION")),
        spy_prefix + "UPDATE t SET n = 2\n" + report.substr(report.find("*** (1) TRANSACTION")),
        spy_prefix + "UPDATE t SET note = 'Lock wait timeout exceeded'\n"})
    check_both_ways(usual + odd + usual, odd);

  const std::string error =
      "2025-03-04 10:15:02.113 [exec-1] WARN SqlExceptionHelper - SQL Error: ";
  const parsers::Input input = parsers::read_string(
      times_over(20, error + "1064, SQLState: 42000\n") + error + "1205, SQLState: 40001", "input");
  REQUIRE(input.logs.size() == 1);
  CHECK(input.logs[0].events.at(0).kind == EventKind::timeout);
}

TEST_CASE("what one rule's tail has is taken by no other, whichever line comes first") {
  std::vector<std::string> samples;
  for (const std::string& file : files_under("parsers/formats", ".format")) {
    const std::string format = read(file);
    constexpr std::string_view key = "sample = ";
    for (const std::string_view line : split(format, '\n')) {
      if (line.starts_with(key)) samples.emplace_back(line.substr(key.size()));
    }
  }
  REQUIRE(samples.size() > 50);
  for (const std::string& sample : samples) {
    const std::string line = "2025-03-04 10:15:02.113 [exec-1] INFO Log - " + sample;
    std::string text = times_over(3, line + "\n");
    for (const std::string& other : samples) text += concat({line, " ", other, "\n"});
    check_both_ways(text, sample);
  }

  const std::string update =
      "2025-03-04 10:15:02.113 [exec-1] INFO p6spy - 1ms | UPDATE batch SET n = 1";
  const parsers::Input input = parsers::read_string(update, "input");
  CHECK(input.logs.at(0).events.at(0).sql == "UPDATE batch SET n = 1");
}

TEST_CASE("a user's rule sees what a built-in one takes for its tail") {
  parsers::Rules rules = parsers::parse_format(
      "unknot-log-format 1\n[commit own]\npattern = p6spy - .*\\|CALL commit_tx\n"
      "sample = p6spy - |CALL commit_tx",
      "own");
  append(rules, parsers::builtin_rules());
  const parsers::Input input = parsers::read_string(
      times_over(20, spy_prefix + "CALL begin_tx()\n") + spy_prefix + "CALL commit_tx()", "input",
      rules);
  CHECK(input.logs.at(0).events.back().kind == EventKind::commit);
}

TEST_CASE("a report comes back from the store as it was, into the memory of any other") {
  reading::ReportStore store(UINT64_MAX);
  std::vector<std::pair<std::uint64_t, std::string>> stored;
  for (const std::string& file : files_under("tests/data/servers", ".log")) {
    for (const Report& report :
         parsers::read_string(read(file), file, parsers::builtin_rules(), true).reports)
      stored.emplace_back(store.put(report), all_that_is_in(report));
  }
  REQUIRE(stored.size() > 50);
  Report reused;
  for (const bool in_order : {true, false}) {
    if (!in_order) std::ranges::shuffle(stored, std::mt19937(4));
    for (const auto& [place, original] : stored) {
      store.get(place, reused);
      CHECK(all_that_is_in(reused) == original);
      cycle::decode_keys(reused, {});
    }
  }
}

TEST_CASE("a statement is prepared alike, whichever one came before it") {
  sql::Templates templates;
  const std::vector<std::string> values{
      "7",     "-7",    "7.5",   ".5", "7e3",  "7x", "0x1F",   "'a'",     "''",        "'a''b'",
      "'a\\'", "x'1F'", "\"a\"", "?",  "NULL", " 7", "7 OR 1", "'a' 'b'", "7 /* 8 */", "'a"};
  for (const std::string_view form :
       {"UPDATE t SET a = a -{} WHERE id = 5", "DELETE FROM t WHERE a IN (1,{})",
        "SELECT * FROM t WHERE a LIKE{0} AND b = {0}"}) {
    const auto text_with = [&](const std::string& value) {
      return fmt::format(fmt::runtime(form), value);
    };
    for (const std::string& value : values) {
      const std::string text = text_with(value);
      // On a thread that has seen no other.
      const auto summary = [&] {
        const sql::Prepared prepared = templates.prepare(text);
        return fmt::format("{} {}", prepared.shared()->id, sql::to_sql(prepared.bindings()));
      };
      const std::string alone = std::async(std::launch::async, summary).get();
      for (const std::string& other : values) {
        const std::string before = text_with(other);
        const sql::Prepared earlier = templates.prepare(before);
        CHECK_MESSAGE(summary() == alone, text, " after ", before);
      }
    }
  }
}

TEST_CASE("a stencil has holes for digits, ids and its rule's tail, and for nothing else") {
  const parsers::Rules& rules = parsers::builtin_rules();
  const parsers::Rule& rule = *std::ranges::find(rules, "p6spy-single-line", &parsers::Rule::name);
  const std::string line = spy_prefix + "UPDATE t SET n = 1";
  const parsers::Part trace{static_cast<std::uint32_t>(line.find("9c41")), 12};
  parsers::Stencils stencils(rules, {"TRANSACTION"});
  for (int lesson = 0; lesson < 4; ++lesson)
    stencils.learn(
        line, {.context = {.trace = trace}, .rule = &rule, .match = rule.pattern.search(line)});
  const auto fits = [&](std::string_view from, std::string_view to) {
    return stencils.find(replace_all(line, from, to)) != nullptr;
  };
  CHECK(fits("10:15:02", "23:59:59"));
  CHECK(fits("9c41e07a55b3", "fa0000000b1e"));
  CHECK(fits("t SET n = 1", "|anything"));
  CHECK_FALSE(fits("UPDATE", "UPDATA"));  // A pattern may look at the first word.
  CHECK_FALSE(fits("connection 3", "connection 31"));
  CHECK_FALSE(fits("exec", "exed"));
  CHECK_FALSE(fits("9c41e07a55b3", "9c41e07a55b]"));
  CHECK_FALSE(fits("9c41e07a55b3", "9C41E07A55B3"));
  CHECK_FALSE(fits("n = 1", "n = 1*** (1) TRANSACTION:"));
  CHECK_FALSE(fits("n = 1", "n = 1 Deadlock found when trying to get lock"));
}

TEST_CASE("a pattern tells digits apart if it names one, or compares two places") {
  for (const char* pattern :
       {"error 1213", "[0-5]", R"((?<id>\d+) \k<id>)", R"((?P<id>\d+) (?P=id))", R"((\d) \g{-1})"})
    CHECK_MESSAGE(parsers::names_digits(pattern), pattern);
  for (const char* pattern : {R"(\d{4}-\d{1,2})", "[0-9a-f]+", "p6spy"})
    CHECK_FALSE_MESSAGE(parsers::names_digits(pattern), pattern);
}

TEST_CASE("a statement's values have the same digest with and without its signature") {
  sql::Templates templates;
  for (const std::string_view value :
       {"7", "-7", "- 7", "7.50", "1E+2", "'7'", "'7.50'", "'ab c'", "'O''Neil'", "'a\\nb'",
        "\"x\"", "'10:15'", "'2025-03-04'", "_utf8'x'", "0x1F", "NULL", "TRUE", "''", "'\u00e9'"}) {
    const std::string text = fmt::format("UPDATE t SET a = {0}, b = b - {0} WHERE id = 5", value);
    CHECK_MESSAGE(
        templates.prepare(text).value_digest() == sql::value_digest(sql::signature_of(text)), text);
  }
  CHECK_FALSE(templates.prepare("UPDATE t SET a = ?").value_digest());
}

TEST_CASE(
    "a byte is found, copied and compared, and hex is decoded, at any place in a text of any "
    "size") {
  for (std::size_t size = 0; size < 70; ++size) {
    std::string bytes;
    for (std::size_t i = 0; i < size; ++i) bytes += static_cast<char>((37 * i) + 250);
    CHECK(from_hex(to_hex(bytes) + "; asc abcdef0123456789") == bytes);
    CHECK(from_hex(raised(to_hex(bytes)) + "F") == bytes);
    for (std::size_t place = 0; place < size; ++place) {
      std::string text(size, '.');
      text[place] = '!';
      std::string copy(size, '.');
      CHECK_FALSE(same_bytes(copy.data(), text.data(), size));
      CHECK((copy_bytes(copy.data(), text) == copy.data() + size && copy == text &&
             same_bytes(copy.data(), text.data(), size)));
      const auto is_it = [](auto c) { return c == '!'; };
      CHECK((find_byte(text, place / 2, is_it) == place &&
             find_byte(text, place + 1, is_it) == size));
    }
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
