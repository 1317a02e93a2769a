// The catalog, and statements that are bound to it: views, routines, dialects and families.

#include <fmt/core.h>

#include "locking/listing.hpp"
#include "model/family.hpp"
#include "sql/confine.hpp"
#include "sql/ddl.hpp"
#include "sql/evaluator.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

sql::Catalog catalog_from(std::string_view ddl) {
  return sql::Catalog(sql::parse_schema(ddl));
}

const sql::Catalog& bank() {
  static const sql::Catalog catalog = catalog_from(read("tests/data/programs.sql"));
  return catalog;
}

std::string when_bound(std::string_view text, const sql::Catalog& catalog = bank()) {
  const sql::Bound bound = sql::bind(sql::parse_statement(text), catalog);
  return bound.opaque.empty() ? sql::to_sql(bound.tree) : "opaque: " + bound.opaque;
}

/// "X account id = 1 (if)" for each record that the last statement's searches lock.
std::string searches_of(std::string_view script, const sql::Catalog& catalog = bank(),
                        ServerFacts server = {}) {
  const StatementLocks entry =
      locking::list_locks(script, "test", catalog, server).statements.back();
  if (!entry.locks) return "not known";
  std::vector<std::string> locks;
  for (const ListedLock& lock : *entry.locks) {
    if ((lock.kind != LockKind::record && lock.kind != LockKind::next_key) ||
        contains(lock.reason, "duplicate"))
      continue;
    const std::string when =
        replace_all(replace_all(lock.when, " and the row exists", ""), "the row exists", "");
    locks.push_back(fmt::format("{} {} {}{}", name_of(lock.mode), lock.table, lock.rows,
                                when.empty() ? "" : " (" + when + ")"));
  }
  return join(locks, "; ") + (entry.note.starts_with("there may be more") ? "; and more" : "");
}

TEST_SUITE_BEGIN("binding");

TEST_CASE("a plain view is merged with the statement that uses it") {
  CHECK(when_bound("UPDATE open_account SET amount = amount + 1 WHERE no = 3") ==
        "UPDATE account SET balance = balance + 1 WHERE id = 3 AND closed = 0");
  CHECK(when_bound("DELETE FROM rich_account WHERE no = 3") ==
        "DELETE FROM account WHERE id = 3 AND balance > 5 AND closed = 0");
  CHECK(when_bound("INSERT INTO open_account VALUES (1, 2, 3)") ==
        "INSERT INTO account (id, owner, balance) VALUES (1, 2, 3)");
  CHECK(when_bound("SELECT * FROM open_account v FOR UPDATE OF v") ==
        "SELECT id AS no, owner AS holder, balance AS amount FROM account WHERE closed = 0 FOR "
        "UPDATE OF account");
  CHECK(when_bound("UPDATE statement SET debts = 0 WHERE id = 3") ==
        "UPDATE account a JOIN owner o ON o.id = a.owner SET o.debts = 0 WHERE a.id = 3");
  CHECK(when_bound("SELECT id FROM account LEFT JOIN open_account v ON no = id") ==
        "SELECT account.id FROM account LEFT JOIN account v_account ON v_account.id = account.id "
        "AND v_account.closed = 0");
}

TEST_CASE("any other view is a derived table, and cannot be written") {
  CHECK_SAYS(when_bound("SELECT total FROM wealth"),
             "FROM (SELECT account.owner, SUM(account.balance)");
  CHECK(when_bound("UPDATE wealth SET total = 0").starts_with("opaque"));
  CHECK(when_bound("DELETE FROM wealth").starts_with("opaque"));
  CHECK(when_bound("INSERT INTO wealth VALUES (1, 2)").starts_with("opaque"));
}

TEST_CASE("views that never end are opaque") {
  std::string ddl = "CREATE TABLE v0 (id INT PRIMARY KEY); CREATE VIEW own AS SELECT * FROM own;";
  for (int i = 1; i <= 40; ++i)
    ddl += fmt::format("CREATE VIEW v{0}x AS SELECT a.id FROM v{1}{2} a, v{1}{2} b;", i, i - 1,
                       i > 1 ? "x" : "");
  CHECK(when_bound("SELECT * FROM v40x", catalog_from(ddl)).starts_with("opaque"));
  CHECK(when_bound("SELECT * FROM own", catalog_from(ddl)).starts_with("opaque"));
}

TEST_CASE("routines are inlined with their arguments, and their branches are conditions") {
  CHECK(searches_of("SELECT next_number('order')") == "X counter name = 'order'");
  CHECK(searches_of("DO next_number('order')") == "X counter name = 'order'");
  CHECK(searches_of("SET @n = next_number('order')") == "X counter name = 'order'");
  CHECK(searches_of("INSERT INTO invoice (id, account) VALUES (5, 1)") ==
        "X counter name = 'invoice'; X invoice id = 5");
  CHECK(searches_of("CALL withdraw(3, 500)") == "X account id = 3; X owner id = holder");
  CHECK(
      searches_of("{call withdraw(3, @n)}") ==
      "X account id = 3 (not (amount = 0)); X owner id = holder (not (amount = 0), amount > 100); "
      "X account id = 3 (not (amount = 0), not (amount > 100)); X alarm id = (a new number) (not "
      "(amount = 0), not (amount > 100) and NEW.balance < 0)");
  CHECK(searches_of("UPDATE account SET balance = 7 WHERE id = 1") == "X account id = 1");
  CHECK(searches_of("CALL close_all(2)").starts_with("X account id = found_id (not (done))"));
}

TEST_CASE("a function reads as its caller does") {
  CHECK(searches_of("SELECT balance_of(3)").empty());
  CHECK(searches_of("UPDATE owner SET debts = balance_of(3) WHERE id = 1") ==
        "X owner id = 1; S account id = 3");
}

TEST_CASE("what cannot be bound is never said to take no locks") {
  CHECK(searches_of("SELECT unheard_of(1)") == "not known");
  CHECK(searches_of("CALL unheard_of") == "not known");
  CHECK(searches_of("EXECUTE prepared") == "not known");
  CHECK(searches_of("UPDATE owner SET debts = unheard_of(1) WHERE id = 1") ==
        "X owner id = 1; and more");
  const sql::Catalog odd = catalog_from(
      "DELIMITER //\nCREATE PROCEDURE dynamic() BEGIN PREPARE s FROM @text; EXECUTE s; END //\n"
      "CREATE PROCEDURE again() CALL again() //\n");
  CHECK(searches_of("CALL dynamic", odd) == "not known");
  CHECK(searches_of("CALL again", odd) == "not known");
}

TEST_CASE("CREATE TABLE ... SELECT reads as INSERT ... SELECT does") {
  for (const char* start :
       {"CREATE TABLE copy AS",
        "CREATE TEMPORARY TABLE IF NOT EXISTS copy (id INT, KEY (id)) ENGINE = InnoDB"}) {
    const std::string text = fmt::format("{} SELECT id FROM owner WHERE id = 2", start);
    CHECK(searches_of(text) == "S owner id = 2");
    CHECK(searches_of(text, bank(), {Isolation::read_committed}).empty());
    CHECK(sql::to_sql(sql::parse_statement(text)) == text);
  }
}

TEST_CASE("versioned comments and double quotes mean what they mean to the server") {
  const std::string text = "SELECT 1 FROM owner WHERE id = 1 /*!80001 FOR UPDATE */";
  CHECK(searches_of(text) == "X owner id = 1");
  CHECK(searches_of(text, bank(), {.version = mysql_5_7}).empty());
  CHECK(searches_of(text, bank(), {.version = mariadb_10_11}).empty());
  CHECK(searches_of("SELECT 1 FROM owner WHERE id = 1 /*M! FOR UPDATE */").empty());
  CHECK(searches_of("/*M!100100 DELETE FROM owner WHERE id = 1 */", bank(),
                    {.version = mariadb_10_11}) == "X owner id = 1");
  CHECK(searches_of(R"(DELETE FROM "owner" WHERE "id" = 1)") == "X owner id = 1");
  CHECK(searches_of(R"(DELETE FROM counter WHERE name = "id")") == "X counter name = 'id'");
  CHECK(searches_of(R"(SET sql_mode = 'ANSI_QUOTES'; DELETE FROM owner WHERE "id" = 1)") ==
        "X owner id = 1");

  sql::Templates templates;
  CHECK(templates.prepare(R"(UPDATE "a" SET n = 1)").tree().query.from.at(0).name == "a");
  CHECK(templates.prepare(R"(UPDATE "b" SET n = 1)").tree().query.from.at(0).name == "b");
}

TEST_CASE("a NOT IN subquery waits for the first row, and a plain one does not") {
  CHECK(searches_of("DELETE FROM owner WHERE id = 1 AND debts NOT IN (SELECT n FROM counter WHERE "
                    "name = 'a')") == "X owner id = 1; S counter name = 'a'");
  CHECK(
      searches_of(
          "DELETE FROM owner WHERE id = 1 AND debts = (SELECT n FROM counter WHERE name = 'a')") ==
      "S counter name = 'a'; X owner id = 1");
}

TEST_CASE("a family has the tables whose names differ in a number") {
  for (const auto& [name, family] :
       std::initializer_list<std::pair<const char*, const char*>>{{"orders_0417", "orders_#"},
                                                                  {"log_2026_11", "log_#_#"},
                                                                  {"wp_7_posts", "wp_#_posts"},
                                                                  {"user07", "user#"},
                                                                  {"sales_y2026", "sales_y#"},
                                                                  {"t1", "t1"},
                                                                  {"oauth2", "oauth2"},
                                                                  {"sha256_keys", "sha256_keys"}})
    CHECK(family_name(name) == family);
  CHECK(in_shard_of("stock_03_ibfk_1", "orders_03", "orders_17") == "stock_17_ibfk_1");
  CHECK(in_shard_of("stock_04", "orders_03", "orders_17") == "stock_04");
}

TEST_CASE("one shard's definition serves for all, with its keys and triggers") {
  const sql::Catalog shards = catalog_from(
      "CREATE TABLE cart_00 (id INT PRIMARY KEY, n INT); CREATE TABLE tally_00 (id INT PRIMARY "
      "KEY, n INT);"
      "CREATE TABLE line_00 (id INT PRIMARY KEY, cart INT, KEY by_cart_00 (cart), FOREIGN KEY "
      "(cart) REFERENCES cart_00 (id));"
      "CREATE TRIGGER count_00 AFTER INSERT ON line_00 FOR EACH ROW UPDATE tally_00 SET n = n + 1 "
      "WHERE id = 1;");
  CHECK(searches_of("INSERT INTO line_42 VALUES (1, 2)", shards) ==
        "X line_42 id = 1; S cart_42 id = 2; X line_42 cart = 2; X tally_42 id = 1");
  CHECK_SAYS(searches_of("DELETE FROM cart_42 WHERE id = 2", shards), "S line_42 cart = 2");
  CHECK(shards.table("line_42")->index("by_cart_42") != nullptr);
  CHECK(shards.table("line_42") != shards.table("line_43"));
}

TEST_CASE("tables that are alike only in name stand for no other") {
  const sql::Catalog mixed = catalog_from(
      "CREATE TABLE step_1 (id INT PRIMARY KEY); CREATE TABLE step_2 (name CHAR(8) PRIMARY KEY);"
      "CREATE TABLE a.t (id INT PRIMARY KEY); CREATE TABLE b.t (name CHAR(8) PRIMARY KEY);"
      "CREATE TABLE a.u (id INT PRIMARY KEY); CREATE TABLE b.u (id INT PRIMARY KEY);");
  CHECK(mixed.table("step_3") == nullptr);
  CHECK(mixed.family("step_1", "") != mixed.family("step_2", ""));
  CHECK(mixed.table("t", "c") == nullptr);
  CHECK(mixed.table("u", "c")->schema == "c");
  CHECK(mixed.family("u", "a") == mixed.family("u", "c"));
}

TEST_CASE("the evaluator knows NULL, and says when it does not know") {
  const sql::Row row{{"n", {sql::Value::Kind::number, "7"}},
                     {"none", {sql::Value::Kind::null, "NULL"}}};
  for (const auto& [text, value] :
       std::initializer_list<std::pair<const char*, const char*>>{{"n * 2 - 0.5", "13.5"},
                                                                  {"n DIV 2 + n % 2", "4"},
                                                                  {"n / 0", "NULL"},
                                                                  {"none = none", "NULL"},
                                                                  {"none <=> NULL", "1"},
                                                                  {"n NOT IN (1, none)", "NULL"},
                                                                  {"n IN (7, other)", "1"},
                                                                  {"n BETWEEN 8 AND other", "0"},
                                                                  {"COALESCE(none, n)", "7"},
                                                                  {"n > other", "?"},
                                                                  {"NOW()", "?"}})
    CHECK_MESSAGE(sql::to_sql(sql::evaluate(sql::parse_expression(text).value(),
                                            sql::lookup_in(row))) == value,
                  std::string(text));
}

TEST_CASE("a routine in a test schema reaches nothing else") {
  const auto confined_routine = [](std::string_view body, std::string type = "INT") -> std::string {
    try {
      return sql::confine(
          Routine{.name = "p", .parameters = {{"n", std::move(type)}}, .body = std::string(body)},
          {{"t"}, {"p"}});
    } catch (const sql::Refused&) {
      return "refused";
    }
  };
  CHECK(
      confined_routine(
          "BEGIN DECLARE m DECIMAL(5, 2) DEFAULT n; SET m = prod.p(m); DELETE FROM prod.t; END") ==
      "CREATE PROCEDURE `stored_p`(`n` INT) READS SQL DATA SQL SECURITY INVOKER BEGIN DECLARE m "
      "DECIMAL ( 5 , 2 ) "
      "DEFAULT `n`; SET `m` = stored_p(`m`); DELETE FROM `t`; END");
  CHECK_SAYS(confined_routine("DO 1", "INT) DELETE FROM prod.t /*"), "(`n` INT) READS");
  for (const char* body :
       {"DELETE FROM other", "CALL other()", "SET max_connections = 1", "SET GLOBAL n = 1",
        "SET @@n = 1", "DO SLEEP(9)", "COMMIT", "DROP TABLE t", "LOOP DO 1; END LOOP", "EXECUTE s",
        "BEGIN DECLARE m TYPE OF prod.t.c; END", "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = f(n)"})
    CHECK_MESSAGE(confined_routine(body) == "refused", std::string(body));
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
