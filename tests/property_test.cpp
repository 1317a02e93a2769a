// What holds of any input. The seeds are fixed, so a failure can be repeated.

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <random>

#include "io/lines.hpp"
#include "io/needles.hpp"
#include "io/spool.hpp"
#include "model/bytes.hpp"
#include "model/errors.hpp"
#include "reading/parts.hpp"
#include "sql/literals.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/prepared.hpp"
#include "sql/printer.hpp"
#include "support/random_sql.hpp"
#include "support/support.hpp"
#include "targets.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("property");

std::string facts_in(const parsers::Parsed& parsed) {
  std::string text = facts_of(parsed.reports);
  for (const AppLog& log : parsed.logs) {
    for (const Event& event : log.events)
      text += fmt::format("{} {} {} {}\n", event.source.line, static_cast<int>(event.kind),
                          event.trace.text(), event.sql);
  }
  return text;
}

TEST_CASE("an input gives the same in any blocks, whenever it is harvested") {
  std::mt19937 random(1);
  std::vector<std::string> files = files_under("tests/data/forms", ".log");
  append(files, files_under("tests/data/servers", "mysql-5.7.log"));
  append(files, files_under("tests/data/latent", ".log"));
  for (const std::string& file : files) {
    const std::string text = read(file);
    parsers::InputReader reader(file, parsers::builtin_rules());
    const io::LinesHandler feed = std::bind_front(&parsers::InputReader::feed_lines, &reader);
    io::LineJoiner joiner(file);
    std::string facts;
    const std::size_t longest = std::size_t{1} << (random() % 12);
    for (std::string_view rest = text; !rest.empty();) {
      const std::string block(rest.substr(0, 1 + (random() % longest)));
      joiner.feed(block, feed);
      if (random() % 8 == 0) facts += facts_in(reader.take());
      rest.remove_prefix(block.size());
    }
    joiner.finish(feed);
    CHECK_MESSAGE(facts + facts_in(reader.finish()) == facts_in(parsers::read_string(text, file)),
                  file);
  }
}

TEST_CASE("two threads hand over the parts of a log in order, and an error stops both") {
  const std::string sample = read("samples/sms-callback/app.log");
  std::string text;
  while (text.size() < 10'000'000) text += sample;
  const std::string path = write_scratch("long.log", text);
  const auto read_with = [&](const reading::PartHandler& handle) {
    return reading::read_in_parts(path, "", parsers::builtin_rules(), handle);
  };
  std::vector<AppLog> logs;
  std::size_t bytes = 0;
  const auto take = [&](parsers::Parsed parsed, std::size_t more) {
    for (AppLog& part : parsed.logs) parsers::join_part(logs, std::move(part));
    bytes += more;
  };
  take(read_with(take), 0);
  CHECK(bytes == text.size());
  CHECK(facts_in({.logs = logs}) == facts_in({.logs = parsers::read_string(text, path).logs}));

  for (const int failing : {1, 2}) {
    int parts = 0;
    const auto fail = [&](const parsers::Parsed& /*parsed*/, std::size_t /*bytes*/) {
      if (++parts == failing) throw InputError("it failed");
    };
    CHECK_THROWS_WITH_AS(read_with(fail), "it failed", InputError);
  }
}

TEST_CASE("an odd byte is found at any place in a text of any size") {
  for (std::size_t size = 0; size < 70; ++size) {
    std::string text(size, '~');
    CHECK((!has_any<'<', '\xc2'>(text) && !has_unprintable_or<'"'>(text)));
    for (char& c : text) {
      c = '\xc2';
      CHECK(has_any<'<', '\xc2'>(text));
      for (const char odd : {'\0', '\x1f', '"', '\x7f', '\x80', '\xff'}) {
        c = odd;
        CHECK(has_unprintable_or<'"'>(text));
      }
      c = ' ';
    }
  }
}

TEST_CASE("a spool gives back any stretch, from memory, from its file or from both") {
  std::mt19937 random(5);
  io::Spool spool(UINT64_MAX);
  std::string all;
  while (all.size() < std::size_t{9} * 1024 * 1024) {
    const std::string piece = std::to_string(all.size()) + std::string(random() % 40'000, '.');
    spool.append(piece, "input");
    all += piece;
    const std::size_t start = all.size() - std::min<std::size_t>(all.size(), random() % 100'000);
    std::string stretch(random() % (all.size() - start + 1), ' ');
    spool.read(start, stretch);
    CHECK((stretch == all.substr(start, stretch.size())));
  }
}

TEST_CASE("a time is read back as it was written, whatever was read before") {
  std::mt19937_64 random(6);
  Micros time{};
  for (int i = 0; i < 2000; ++i) {
    time =
        i % 4 == 0 ? Micros(random() % 4'000'000'000'000'000) : time + Micros(random() % 500'000);
    const auto digits = static_cast<int>(random() % 7);
    const std::string text = format_time(time, digits);
    const Timestamp read_back = parse_timestamp(text).value_or(Timestamp{});
    CHECK_MESSAGE(read_back.resolution.count() == std::lround(std::pow(10, 6 - digits)), text);
    CHECK_MESSAGE(read_back.wall == time - (time % read_back.resolution), text);
  }
  CHECK(format_time(Micros(1'741'054'502'003'004), 6, 'T') == "2025-03-04T02:15:02.003004");
}

TEST_CASE("needles find what a plain search does") {
  std::mt19937 random(2);
  const auto word = [&](std::size_t size) {
    std::string text;
    while (text.size() < size) text += static_cast<char>('a' + (random() % 3));
    return text;
  };
  for (int round = 0; round < 2000; ++round) {
    const std::string text = word(random() % 120);
    const std::size_t least = io::Needles::shortest + (random() % 24);
    std::vector<std::string> needles{word(least), word(least + 3)};
    for (int i = 0; i < 3 && text.size() >= least; ++i)
      needles.push_back(text.substr(random() % (text.size() - least + 1), least + (random() % 3)));
    std::vector<std::size_t> first(needles.size(), std::string::npos);
    io::Needles(needles).search(text, [&](std::size_t needle, std::size_t offset) {
      first[needle] = std::min(first[needle], offset);
      return true;
    });
    for (std::size_t i = 0; i < needles.size(); ++i)
      REQUIRE_MESSAGE(first[i] == text.find(needles[i]), needles[i], " in ", text);
  }
}

TEST_CASE("a statement's template has what parsing it gives, wherever it is cut") {
  sql::Templates templates;
  for (const std::string_view whole :
       {"UPDATE /* a */ `t 1` t2 SET n = n - 1, s = 'it''s' WHERE t2.id IN (-1, 2.5e3, x'0f') AND "
        "2fa = _utf8mb4'a\\'' AND b = true",
        "DELETE FROM t WHERE uid=_binary 'a''b' AND _c = 'c' AND d = _latin1  'd' AND e LIKE _e "
        "'e'",
        "insert ignore into s.t (a, b, c) values (1, NULL, \"q\"), (- 2, ?, 0x1F) on duplicate key "
        "update c = c+1",
        "SELECT a FROM t1 JOIN t2 ON t1.a=t2.b WHERE c=-7 AND d IS NULL AND e = .5 -- note\n FOR "
        "UPDATE"}) {
    for (std::size_t size = 0; size <= whole.size(); ++size) {
      const std::string_view text = whole.substr(0, size);
      INFO(std::string(text));
      const sql::Statement parsed = sql::parse_statement(text);
      const sql::Prepared prepared = templates.prepare(text);
      const sql::Statement& tree = prepared.tree();
      CHECK((tree.verb == parsed.verb && tree.upsert == parsed.upsert &&
             sql::main_table(tree) == sql::main_table(parsed)));
      if (size == whole.size()) {
        sql::Signature signature{"left over", {{}}};
        prepared.read_signature(signature);
        CHECK(signature.digest == sql::signature_of(text).digest);
        CHECK(signature.values == sql::signature_of(text).values);
      }
      sql::Statement filled = tree;
      sql::rewrite(filled, {.expression = [&](sql::Expression& part) {
                     part.value = prepared.bind(part.value);
                   }});
      CHECK(sql::to_sql(filled) == sql::to_sql(parsed));
      const std::vector<sql::Token> tokens = sql::tokenize_with_comments(text);
      CHECK(sql::ends_unclosed(text) == (!tokens.empty() && tokens.back().unclosed));
      CHECK(prepared.bindings() == sql::bindings_of(parsed));
    }
  }
}

TEST_CASE("a tree prints as SQL that gives the same tree") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    const std::string text = RandomSql(seed).any_statement();
    const sql::Statement tree = sql::parse_statement(text);
    REQUIRE_MESSAGE(tree.whole(), text, ": ", tree.problem);
    for (const sql::Quoting quoting : {sql::Quoting::readable, sql::Quoting::always}) {
      const std::string printed = sql::to_sql(tree, quoting);
      REQUIRE_MESSAGE(sql::parse_statement(printed) == tree, text, "\nprinted as ", printed);
    }
  }
}

/// With a few stretches cut out, doubled or overwritten.
std::string damaged(std::string text, std::mt19937& random) {
  for (int i = 0; i < 4; ++i) {
    const std::size_t at = random() % text.size();
    const std::string other = text.substr(random() % text.size(), random() % 40);
    text.replace(at, random() % 20, other + static_cast<char>(random()));
  }
  return text;
}

TEST_CASE("the fuzzers' targets take damaged input") {
  const auto start_of = [](const std::string& file) {
    return read("tests/data/" + file).substr(0, 6000);
  };
  const std::string rails = "captures/rails-counter-cache-mysql84/";
  const std::map<std::string_view, std::vector<std::string>> seeds{
      {"innodb", {server_report("key_types")}},
      {"applog", {read("samples/sms-callback/app.log").substr(0, 16'000)}},
      {"frameworks",
       {start_of(rails + "app.log"), start_of("captures/sequelize-job-queue-mysql84/app.log"),
        start_of("orms/django.log"), start_of("orms/laravel.log"),
        start_of("orms/sqlalchemy.log")}},
      {"querylog",
       {start_of(rails + "slow.log"), start_of(rails + "general.log"),
        start_of(rails + "binlog.txt"), start_of(rails + "history.tsv"),
        start_of("captures/pt-deadlock-logger-mysql84/pt-table.txt")}},
      {"waits",
       {read("tests/data/waits/row-mysql/status.txt"), start_of("waits/row-mysql/data_locks.tsv"),
        start_of("waits/row-mysql/innodb_lock_waits.txt"),
        start_of("waits/pile-up/processlist.txt"), start_of("waits/pile-up/general.log"),
        start_of("waits/metadata-deadlock/app.log")}},
      {"sql",
       {"SELECT n FROM t WHERE id = 1; UPDATE t SET a = .5 WHERE id IN (2, 1);; DELETE FROM msg "
        "WHERE batch_name = 'x'; INSERT INTO msg (id, batch_name) VALUES (1, 'x');",
        "UPDATE msg m JOIN t ON t.msg_id = m.id SET m.success_count = (SELECT MAX(a) FROM t u) "
        "WHERE t.a BETWEEN 1 AND 2 OR NOT EXISTS (SELECT 1 FROM msg WHERE batch_name LIKE 'a%')"}},
      {"schema", {read("tests/data/servers/key_types/schema.sql")}},
      {"routines",
       {"CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE VIEW v AS SELECT id, n FROM t WHERE n "
        "> 0;\n"
        "DELIMITER //\nCREATE PROCEDURE p(a INT) BEGIN DECLARE b INT; SELECT n INTO b FROM v WHERE "
        "id = a "
        "FOR UPDATE; IF b > 1 THEN UPDATE t SET n = b - 1 WHERE id = a; END IF; END//\nDELIMITER "
        ";\nCALL p(1)"}},
      {"source",
       {read("samples/box-office/app.py"),
        "<mapper namespace='a.M'><sql id='c'>id, n</sql><select id='s'>SELECT <include refid='c'/> "
        "FROM t "
        "<where><if test='a'>AND id = #{a}</if></where></select></mapper>"}},
      {"settings",
       {read("tests/data/stored/plan.json"), read(files_under("parsers/formats", ".format")[0]),
        "%(currentTime)|%(category)|connection %(connectionId)|%(sqlSingleLine)"}},
      {"scenario", {read("tests/data/stored/version-1-original.scenario")}}};
  std::mt19937 random(5);
  for (const fuzz::Target& target : fuzz::targets()) {
    const std::vector<std::string>& own = seeds.at(target.name);
    for (std::size_t round = 0; round < 100; ++round) {
      const std::string input = damaged(own[round % own.size()], random);
      CHECK_NOTHROW_MESSAGE(target.run(input, fuzz::Depth::advice), input);
    }
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
