// Events to transactions, transactions to kinds, and the search for cycles.

#include "workload/workload.hpp"

#include <fmt/core.h>

#include "parsers/input.hpp"
#include "sql/ddl.hpp"
#include "sql/parser.hpp"
#include "support/logs.hpp"
#include "support/support.hpp"
#include "workload/census.hpp"
#include "workload/folding.hpp"
#include "workload/simulation.hpp"

namespace unknot::test {
namespace {

const locking::LockModel& shop_model() {
  static const locking::LockModel model(sql::Catalog(
      sql::parse_schema("CREATE TABLE cart (id INT AUTO_INCREMENT PRIMARY KEY, buyer INT, n INT);"
                        "CREATE TABLE line (cart INT, sku INT, qty INT, PRIMARY KEY (cart, sku), "
                        "FOREIGN KEY (cart) REFERENCES cart (id));"
                        "CREATE TABLE stock (sku INT PRIMARY KEY, qty INT);")));
  return model;
}

std::vector<AppTransaction> collected(const std::string& log) {
  std::vector<AppTransaction> all;
  workload::Collector collector(shop_model(),
                                [&](AppTransaction one) { all.push_back(std::move(one)); });
  for (AppLog& part : parsers::read_string(log, "test.log").logs) collector.add(std::move(part));
  collector.flush();
  return all;
}

/// In `script` a letter stands for a write to that table. Gives "[a b] c": brackets are around a
/// transaction, and `!` marks a statement that failed.
std::string transactions_of(std::string_view script) {
  std::vector<std::string> entries;
  for (const std::string_view entry : split(script, '|')) {
    std::vector<std::string> parts;
    for (const std::string_view part : split(entry, ';'))
      parts.emplace_back(
          trim(part).size() == 1 ? fmt::format("INSERT INTO {} VALUES (1)", trim(part)) : part);
    entries.push_back(join(parts, ";"));
  }
  std::vector<std::string> shown;
  for (const AppTransaction& transaction : collected(general_log_of(join(entries, "\n")))) {
    std::vector<std::string> names;
    for (const AppStatement& sent : transaction.statements)
      names.push_back(sql::parse_statement(sent.sql).into.name + (sent.met_duplicate ? "!" : ""));
    shown.push_back(transaction.bounds == Basis::logged ? "[" + join(names, " ") + "]"
                                                        : join(names, " "));
  }
  return join(shown, " ");
}

std::vector<workload::Kind> kinds_in(std::string_view script) {
  workload::Census census(shop_model().catalog(), {});
  for (AppLog& part : parsers::read_string(spy_log_of(script), "test.log").logs)
    census.add(std::move(part));
  census.end_file();
  return census.kinds();
}

/// For each statement its parameters; `<1` marks one that statement 1 reads, and `^1` one that it
/// generates.
std::string parameters_of(const workload::Form& form) {
  std::vector<std::string> statements;
  for (const workload::FormStatement& statement : form.statements) {
    std::vector<std::string> names;
    for (const std::size_t number : statement.parameters) {
      const workload::Parameter& parameter = form.parameters.at(number);
      names.push_back(parameter.name);
      for (const std::size_t read : parameter.reads) names.back() += fmt::format("<{}", read);
      if (parameter.generator) names.back() += fmt::format("^{}", *parameter.generator);
    }
    statements.push_back(join(names, " "));
  }
  return join(statements, "; ");
}

std::string parameters_in(std::string_view script) {
  return parameters_of(kinds_in(script).at(0).forms.at(0));
}

workload::Forecast forecast_of(std::initializer_list<std::string_view> transactions) {
  std::vector<workload::Script> scripts;
  for (const std::string_view transaction : transactions) {
    workload::Script& script =
        scripts.emplace_back(workload::Script{std::to_string(scripts.size())});
    for (const std::string_view text : split(transaction, ';')) {
      script.statements.push_back(sql::parse_statement(
          contains(text, " ") ? std::string(text)
                              : fmt::format("UPDATE stock SET qty = 0 WHERE sku = {}", text)));
    }
  }
  return workload::Simulation(shop_model().catalog(), {Isolation::repeatable_read},
                              {"INSERT INTO stock VALUES (1, 1), (2, 1), (3, 1), (4, 1)"})
      .forecast(scripts);
}

TEST_SUITE_BEGIN("workload");

TEST_CASE("transactions begin and end where the server's do") {
  for (const auto& [script, expected] : std::initializer_list<std::pair<const char*, const char*>>{
           {"a | b", "a b"},
           {"a | BEGIN | b | c | COMMIT | d", "a [b c] d"},
           {"BEGIN | a | b", "[a b]"},
           {"BEGIN | a | COMMIT AND CHAIN | b | c | ROLLBACK AND CHAIN | d | COMMIT AND NO CHAIN | "
            "e",
            "[a] [b c] [d] e"},
           {"BEGIN; a; b; COMMIT; c", "[a b] c"},
           {"BEGIN | a | UNLOCK TABLES | CREATE OR REPLACE TEMPORARY TABLE x (n INT) | b | COMMIT",
            "[a b]"},
           {"SET autocommit = 0 | LOCK TABLES a WRITE | a | UNLOCK TABLES | b | COMMIT", "[a] [b]"},
           {"SET @old = @@autocommit | SET autocommit = 0 | a | COMMIT | SET autocommit = @old | b "
            "| c",
            "[a] b c"},
           {"SET completion_type = 'CHAIN' | BEGIN | a | COMMIT | b | c | COMMIT AND NO CHAIN | d",
            "[a] [b c] d"},
           {"BEGIN | a | COMMIT; BEGIN | b; c | COMMIT", "[a] [b c]"},
           {"BEGIN | a | START TRANSACTION | b | TRUNCATE TABLE x | c", "[a] [b] c"},
           {"BEGIN | a | CREATE TEMPORARY TABLE x (n INT) | DROP TEMPORARY TABLE x | b | COMMIT",
            "[a b]"},
           {"BEGIN | a | CREATE TABLE x SELECT 1 | b", "[a] x b"},
           {"BEGIN | a | SET autocommit = 1 | b | SET autocommit = 0 | c | COMMIT", "[a b c]"},
           {"SET autocommit = 0 | a | SET autocommit = 0 | b | SET autocommit = 1 | c", "[a b] c"},
           {"BEGIN | a | SAVEPOINT s | b | c | ROLLBACK TO s | d | RELEASE SAVEPOINT s | COMMIT",
            "[a b c d]"},
           {"BEGIN | a | SAVEPOINT s | b | ROLLBACK WORK TO SAVEPOINT s | c | COMMIT", "[a b! c]"}})
    CHECK_MESSAGE(transactions_of(script) == expected, std::string(script));
  for (const char* setting :
       {"SET @@autocommit = 0", "SET SESSION autocommit = OFF", "set @@SESSION.AutoCommit := false",
        "SET NAMES utf8mb4, LOCAL autocommit = 'off'", "/*!40101 SET autocommit = 0 */"})
    CHECK_MESSAGE(transactions_of(fmt::format("{} | a | b", setting)) == "[a b]",
                  std::string(setting));
  CHECK(transactions_of("SET GLOBAL autocommit = 0 | a | b") == "a b");
}

TEST_CASE("repeats are folded, the inner ones first") {
  const workload::Folding folding = workload::fold({1, 2, 3, 3, 3, 2, 3, 2, 3, 3, 4});
  CHECK(folding.shapes == std::vector<std::uint64_t>{1, 2, 3, 4});
  CHECK(folding.positions == std::vector<std::size_t>{0, 1, 2, 2, 2, 1, 2, 1, 2, 2, 3});
}

TEST_CASE("a kind is the same for any number of turns, length of list and shard") {
  const std::vector<workload::Kind> kinds = kinds_in(
      "DELETE FROM log_01 WHERE id IN (1, 2); UPDATE stock SET qty = qty - 2 WHERE sku = 5 /"
      "delete from `log_02` where id in (3); UPDATE stock SET qty = qty - 1 WHERE sku = 6; UPDATE "
      "stock SET qty = qty - 1 WHERE sku = 7 /"
      "UPDATE stock SET qty = qty - 1 WHERE sku = 6");
  REQUIRE(kinds.size() == 2);
  CHECK(kinds[0].count == 2);
  CHECK(kinds[0].varies);
  REQUIRE(kinds[0].forms.size() == 2);
  CHECK(kinds[0].forms[0].statements.size() == 2);
  CHECK(kinds[0].forms[1].statements.size() == 3);
  CHECK_FALSE(kinds[1].varies);
}

TEST_CASE("the first items of a long list stand for the rest") {
  std::vector<std::string> keys;
  for (int i = 100; i < 600; ++i) keys.push_back(std::to_string(i));
  const workload::Kind kind =
      kinds_in(fmt::format("delete from stock where sku in ({})", join(keys, ", "))).at(0);
  CHECK(kind.varies);
  CHECK(kind.forms[0].statements[0].with(kind.forms[0].runs[0]) ==
        "delete from stock where sku in (100, 101, 102, 103)");
}

TEST_CASE("a read that is sent again is no source of keys, and a pattern is no key") {
  const std::string read = "SELECT sku FROM line WHERE cart = 7;";
  CHECK(parameters_in(read + "DELETE FROM cart WHERE n = 0;" + read +
                      "DELETE FROM stock WHERE sku = 5") == "cart; n; cart; sku<0");
  const workload::Form form =
      kinds_in("DELETE FROM stock WHERE sku LIKE '1%' ESCAPE '!'").at(0).forms.at(0);
  CHECK(std::ranges::none_of(form.parameters, &workload::Parameter::picks_rows));
}

TEST_CASE("length is no reason to drop a kind") {
  std::vector<std::string> statements;
  for (int i = 0; i < 1500; ++i)
    statements.push_back(fmt::format("UPDATE stock SET c{}x = 1 WHERE sku = 1", i));
  CHECK(kinds_in(join(statements, ";")).at(0).forms.at(0).statements.size() == 1500);
}

TEST_CASE("a parameter is one value wherever it occurs, as far as the examples bear that out") {
  const auto order = [](int cart, int buyer, int sku, int qty) {
    return fmt::format(
        "INSERT INTO cart (buyer, n) VALUES ({1}, 1); SELECT sku FROM stock WHERE qty > 1 LIMIT 1;"
        "INSERT INTO line VALUES ({0}, {2}, {3}); UPDATE stock SET qty = qty - {3} WHERE sku = {2}",
        cart, buyer, sku, qty);
  };
  CHECK(parameters_in(join({order(7, 1, 1, 1), order(8, 2, 5, 2), order(9, 2, 4, 4)}, "/")) ==
        "buyer n; qty value; cart^0 sku<1 qty_2; qty_2 sku<1");
  // One run, in which all happen to be 1, shows no more than that both name one row of stock.
  CHECK(parameters_in(
            "SELECT * FROM stock WHERE qty > 1; UPDATE stock SET qty = qty + 1 WHERE sku = 1;"
            "DELETE FROM stock WHERE sku = 1; DELETE FROM cart WHERE id = 1") ==
        "qty; qty_change sku<0; sku<0; cart_id");
}

TEST_CASE("the answer is a cycle with its witness, none, or not known") {
  using enum workload::Answer;
  const workload::Forecast ring = forecast_of({"1;2", "2;3", "4", "3;1"});
  CHECK(ring.answer == cycle);
  CHECK(ring.witness.size() == 3);
  CHECK(forecast_of({"1;2", "2;3", "1;3"}).answer == none);
  CHECK(forecast_of({"4;1;2", "4;2;1"}).answer == none);
  CHECK(forecast_of({"1;2", "2;DELETE FROM stock WHERE sku = @chosen"}).answer == not_known);
  CHECK(forecast_of({"1;2", "2;CALL unheard_of()"}).answer == not_known);
  CHECK(forecast_of({"1;DELETE FROM gone WHERE id = 1", "2"}).answer == not_known);
  const char* get_or_create =
      "SELECT 1 FROM stock WHERE sku = 9 FOR UPDATE;INSERT INTO stock VALUES (9, 1)";
  CHECK(forecast_of({get_or_create, get_or_create}).answer == cycle);
  const char* copy = "REPLACE INTO stock SELECT 9 * ABS(sku), 0 FROM stock WHERE sku = 1;1";
  CHECK(forecast_of({copy, copy}).answer != none);
  CHECK(forecast_of({"1;2;CALL unheard_of()", "2;1"}).answer == cycle);
}

TEST_CASE("transactions that cross deadlock in traffic, and those that keep an order only wait") {
  const auto result_of = [](std::uint64_t first, std::uint64_t second) {
    workload::Traffic traffic(workload::Queueing::always);
    std::array passages{workload::Passage{{{.space = 1}, {.space = 2}}},
                        workload::Passage{{{.space = first}, {.space = second}}}};
    std::vector<const workload::Passage*> round;
    for (workload::Passage& passage : passages) {
      passage.trips = {{1}, {2}, {2, true}};
      traffic.admit(passage);
    }
    for (std::size_t i = 0; i < 64; ++i) round.push_back(&passages.at(i % 2));
    return traffic.play(round, 1, 200);
  };
  CHECK_FALSE(result_of(2, 1).jams.empty());
  CHECK(result_of(1, 2).jams.empty());
  CHECK(result_of(1, 2).time > 1.3 * result_of(3, 4).time);
}

TEST_CASE("a search that runs out of effort does not answer that there is no cycle") {
  std::vector<workload::Locker> ring;
  for (std::uint64_t i = 0; i < 50; ++i)
    ring.push_back({{{.space = i}, {.space = (i + 1) % 50}}, i});
  CHECK(workload::find_cycle(ring, {}).witness.size() == 50);
  CHECK(workload::find_cycle(ring, {.effort = 300}).answer == workload::Answer::not_known);
  ring.pop_back();
  CHECK(workload::find_cycle(ring, {}).answer == workload::Answer::none);
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
