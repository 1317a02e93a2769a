#include "sql/binder.hpp"
#include "sql/collation.hpp"
#include "sql/confine.hpp"
#include "sql/ddl.hpp"
#include "sql/outline.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"
#include "sql/rewording.hpp"
#include "sql/signature.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("sql");

std::string reprinted(std::string_view text) {
  const sql::Statement statement = sql::parse_statement(text);
  return statement.problem.empty() ? sql::to_sql(statement) : "problem: " + statement.problem;
}

TEST_CASE("the plain facts of a statement") {
  const sql::Statement update = sql::parse_statement(
      "/* a */ UPDATE LOW_PRIORITY `d`.`t` x SET x.n = n - 2, s = 'a,b' WHERE (-5 = k AND (j IN "
      "('a', 'b'))) AND z IS NULL LIMIT 1");
  CHECK(sql::main_table(update) == "t");
  CHECK(sql::to_sql(sql::equalities_of(update)) == "k = -5 AND j IN ('a', 'b') AND z IS NULL");
  CHECK(sql::has_only_equalities(update));
  CHECK(sql::increment_of(update.assignments.at(0)).value_or(sql::Value{}).text == "-2");
  CHECK(sql::equalities_of(sql::parse_statement("DELETE FROM t WHERE a = 1 OR b = 2")).empty());
  CHECK_FALSE(
      sql::has_only_equalities(sql::parse_statement("DELETE FROM t WHERE a = 1 AND b > 2")));
  CHECK(sql::read_lock_of(sql::parse_statement("select * from t where a = 1 lock in share mode")) ==
        sql::ReadLock::shared);

  const sql::Statement insert = sql::parse_statement(
      "INSERT IGNORE INTO t (a, b) VALUES (1, now()), (2, 'x') ON DUPLICATE KEY UPDATE b = b + 1");
  CHECK(sql::to_sql(sql::bindings_of(insert)) == "a IN (1, 2) AND b = 'x'");
  CHECK(insert.upsert);
  const sql::Statement copy =
      sql::parse_statement("INSERT INTO a SELECT * FROM b JOIN c ON b.x = c.x, d WHERE 1");
  CHECK(sql::tables_of(copy).size() == 4);
}

TEST_CASE("each kind of statement prints back as it was written") {
  for (const std::string text : {
           "SELECT a + b * c, (a + b) * c, a - (b - c), -(-a) FROM t WHERE NOT (a = 1) OR b = 2 "
           "AND c = 3",
           "SELECT * FROM t WHERE (a OR b) AND c NOT BETWEEN 1 AND 2 AND d NOT IN (1, 2) AND e IS "
           "NOT NULL",
           "SELECT CASE WHEN a > 1 THEN 'x' ELSE 'y' END, CAST(a AS CHAR), b + INTERVAL 1 DAY FROM "
           "t",
           "SELECT * FROM a LEFT JOIN (b JOIN c USING (k)) ON a.k = b.k RIGHT JOIN d ON 1 NATURAL "
           "JOIN e",
           "SELECT * FROM (SELECT k FROM t LIMIT 1) d, LATERAL (SELECT d.k) e WHERE EXISTS (SELECT "
           "1)",
           "WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT * FROM c",
           "(SELECT a FROM t FOR UPDATE) UNION SELECT b FROM u ORDER BY 1 LIMIT 2 OFFSET 3",
           "SELECT * FROM t FORCE INDEX (i) WHERE (a, b) IN ((1, 2), (3, 4)) FOR UPDATE OF t SKIP "
           "LOCKED",
           "SELECT /*+ INDEX(t i, j) */ a INTO @a FROM t GROUP BY a HAVING COUNT(*) > 1 FOR SHARE "
           "NOWAIT",
           "INSERT IGNORE INTO d.t (a, `key`) VALUES (1, DEFAULT), (2, NULL)",
           "INSERT INTO t (a) VALUES (1) AS n ON DUPLICATE KEY UPDATE a = n.a, b = VALUES(b) + 1",
           "REPLACE INTO t (a) SELECT a FROM u WHERE b LIKE 'x%'",
           "UPDATE t JOIN u ON t.a = u.a SET t.b = u.b, u.c = 1 WHERE t.a = 1",
           "DELETE t, u FROM t JOIN u ON t.a = u.a WHERE t.a > ALL (SELECT a FROM v)",
           "DELETE FROM t WHERE a = 1 ORDER BY b DESC LIMIT 5",
       })
    CHECK(reprinted(text) == text);
}

TEST_CASE("spellings of one statement give one tree") {
  for (const auto& [odd, plain] : std::initializer_list<std::pair<const char*, const char*>>{
           {"insert t set a = 1, b = 2", "INSERT INTO t (a, b) VALUES (1, 2)"},
           {"INSERT INTO t (a) (SELECT a FROM u)", "INSERT INTO t (a) SELECT a FROM u"},
           {"DELETE FROM t USING t, u WHERE t.a = u.a", "DELETE t FROM t, u WHERE t.a = u.a"},
           {"((SELECT a FROM t WHERE ((a != 1) && b) LIMIT 3, 2));",
            "SELECT a FROM t WHERE a <> 1 AND b LIMIT 2 OFFSET 3"}})
    CHECK(reprinted(odd) == plain);
}

TEST_CASE("transaction control is known, with comments anywhere") {
  using enum sql::Command;
  for (const auto& [text, command] : std::initializer_list<std::pair<const char*, sql::Command>>{
           {"/* a */ START /* b */ TRANSACTION READ WRITE", begin},
           {"commit work -- done", commit},
           {"ROLLBACK /* all */", rollback},
           {"ROLLBACK TO SAVEPOINT s", savepoint},
           {"TRUNCATE t", ddl},
           {"SHOW WARNINGS", harmless},
           {"CALL p(1)", call},
           {"EXECUTE s", opaque}})
    CHECK_MESSAGE(sql::parse_statement(text).command == command, std::string(text));
  CHECK(sql::parse_statement("SET @@session.autocommit = OFF").autocommit == false);
  CHECK(sql::parse_statement("SET transaction_isolation = 'READ-COMMITTED'").isolation ==
        Isolation::read_committed);
}

TEST_CASE("a statement that is cut short has what came before; a broken one says why") {
  const sql::Statement cut =
      sql::parse_statement("UPDATE t SET a = 1 WHERE k = 5 AND j IN (1, 2", true);
  CHECK((cut.cut && cut.problem.empty()));
  CHECK(sql::to_sql(sql::equalities_of(cut)).starts_with("k = 5"));
  CHECK(sql::parse_statement("INSERT INTO t VALUES (1, 'a'), (2, 'b").rows.at(0).size() == 2);
  CHECK_SAYS(reprinted("UPDATE t WHERE k = 5"), "SET");
  CHECK(sql::parse_statement("SELECT " + std::string(100'000, '(')).past_a_limit);
  std::string values = "DELETE FROM t WHERE id IN (1";
  while (values.size() < 130'000) values += ",1";
  CHECK(sql::parse_statement(values + ")").whole());
  CHECK(sql::parse_statement(values + values.substr(values.find(',')) + ")").past_a_limit);
}

TEST_CASE("names are resolved, and spelled as in the schema") {
  const Schema schema = sql::parse_schema(
      "CREATE TABLE shop.Orders (Id INT, `key` INT); CREATE TABLE shop.line (id INT, n INT);");
  const sql::Bound bound =
      sql::bind(sql::parse_statement("select O.ID, N, nope from ORDERS o join shop.LINE on line.id "
                                     "= `KEY` join gone g on g.x"),
                sql::Catalog(schema));
  const sql::Statement& statement = bound.tree;
  CHECK(sql::to_sql(statement) ==
        "SELECT o.Id, n, nope FROM Orders o JOIN shop.line ON line.id = `key` JOIN gone g ON g.x");
  CHECK(bound.unknown_tables == std::vector<std::string>{"gone"});
  CHECK(statement.query.items.at(1).expression.source == 1);
}

TEST_CASE("values compare as their column does") {
  const Schema schema = sql::parse_schema(
      "CREATE TABLE t (ci VARCHAR(9), bin VARCHAR(9) COLLATE utf8mb4_bin, n DECIMAL(9,2), "
      "b BINARY(2), d DATETIME)");
  const auto same_in = [&](const char* column, std::string_view a, std::string_view b) {
    const sql::Value x = sql::value_of(sql::tokenize(a));
    const sql::Value y = sql::value_of(sql::tokenize(b));
    const Column* defined = schema.tables.at(0).column(column);
    const bool same = sql::same_value(x, y, defined);
    CHECK(same == (sql::collation_hash(x, defined) == sql::collation_hash(y, defined)));
    return same;
  };
  CHECK(same_in("ci", "'Résumé'", "'resume'"));
  CHECK_FALSE(same_in("bin", "'A'", "'a'"));
  CHECK(same_in("n", "'12.50'", "12.5"));
  CHECK(same_in("n", "007", "7"));
  CHECK(same_in("b", "x'6162'", "_binary'ab'"));
  CHECK(same_in("b", "'12'", "0x3132"));
  CHECK(same_in("d", "'2025-03-04'", "'2025-03-04 00:00:00'"));
}

TEST_CASE("triggers and the actions of foreign keys are read from a dump") {
  const Schema schema = sql::parse_schema(
      "CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE SET NULL ON UPDATE "
      "CASCADE);\n"
      "DELIMITER ;;\n/*!50003 CREATE*/ /*!50017 DEFINER=`a`@`%`*/ /*!50003 TRIGGER `c_ai` AFTER "
      "INSERT "
      "ON `c` FOR EACH ROW BEGIN IF NEW.p > 0 THEN UPDATE p SET n = n + 1 WHERE id = NEW.p; END "
      "IF; "
      "END */;;\nDELIMITER ;\nCREATE TABLE p (id INT, n INT);");
  REQUIRE(schema.tables.size() == 2);
  CHECK(schema.tables[0].foreign_keys.at(0).on_delete == ReferenceAction::set_null);
  CHECK(schema.tables[0].foreign_keys.at(0).on_update == ReferenceAction::cascade);
  CHECK(sql::confine(schema.triggers.at(0), {{"c", "p"}}) ==
        "CREATE TRIGGER `c_ai` AFTER INSERT ON `c` FOR EACH ROW BEGIN IF `NEW`.`p` > 0 THEN UPDATE "
        "`p` "
        "SET `n` = `n` + 1 WHERE `id` = `NEW`.`p`; END IF; END");
  CHECK_THROWS_AS(sql::confine(schema.triggers.at(0), {{"c"}}), sql::Refused);
}

bool same(std::string_view printed, std::string_view sent, bool cut = false) {
  return sql::same_statement(sql::signature_of(printed, cut), cut, sql::signature_of(sent));
}

TEST_CASE("statements compare by shape and value, not by spelling") {
  CHECK(same("insert into `t` values (0, 'O\\'Neil', '2025-03-04 02:15:02', 12.50)",
             "INSERT INTO t\nVALUES (false, 'O''Neil', '2025-03-04T10:15:02.000+0800', 12.5)"));
  CHECK(same("UPDATE t SET n = ? WHERE k = ?", "UPDATE t SET n = -1 WHERE k = 'a'"));
  CHECK(same("UPDATE t SET s = 'a???\?b'", "UPDATE t SET s = 'a\U0001F600b'"));
  CHECK(same("UPDATE t SET n = 1 WHERE k IN (10, 2", "UPDATE t SET n = 1 WHERE k IN (10, 20, 30)",
             true));
  CHECK_FALSE(same("UPDATE t SET n = 1 WHERE k IN (11, 2",
                   "UPDATE t SET n = 1 WHERE k IN (10, 20, 30)", true));
  CHECK_FALSE(same("UPDATE t SET n = n - 1", "UPDATE t SET n = n + 1"));
  CHECK_FALSE(same("SELECT '2025-03-04 02:15:09'", "SELECT '2025-03-04T10:15:02.000+0800'"));
}

TEST_CASE("tables are read from a dump and from the client's output") {
  const std::string body =
      "CREATE TABLE `t` (\n `id` int unsigned NOT NULL,\n `s` varchar(9) CHARACTER SET latin1 "
      "DEFAULT 'x' COMMENT 'not null',\n"
      " PRIMARY KEY (`id`),\n KEY `k` (`s`(4),`id` DESC) USING BTREE\n) ENGINE=InnoDB DEFAULT "
      "CHARSET=gbk";
  for (const std::string& text :
       {"/*!40101 SET NAMES utf8 */;\nDROP TABLE t;\n" + body +
            ";\nINSERT INTO t VALUES (1, 'create table u (a int)');",
        "*** 1. row ***\n Table: t\nCreate Table: " + body + "\n1 row in set",
        "| Table | Create Table |\n| t | " + body + " |\n",
        "Table\tCreate Table\nt\t" + replace_all(body, "\n", "\\n")}) {
    const std::vector<Table> tables = sql::parse_schema(text).tables;
    INFO(text);
    REQUIRE(tables.size() == 1);
    CHECK(
        squeezed(sql::create_table(tables[0])) ==
        "CREATE TABLE `t` ( `id` int unsigned NOT NULL, `s` varchar(9) CHARACTER SET latin1 NULL "
        "DEFAULT 'x', "
        "PRIMARY KEY (`id`), KEY `k` (`s`(4), `id` DESC) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4");
  }
}

TEST_CASE("nothing of a definition that reaches outside survives") {
  const std::vector<Table> tables =
      sql::parse_schema(
          "CREATE TABLE prod.t (a INT DEFAULT (load_file('/x')), b INT REFERENCES prod.u (a), "
          "FOREIGN "
          "KEY (a) REFERENCES prod.u (a)) "
          "ENGINE=FEDERATED CONNECTION='mysql://elsewhere' DATA DIRECTORY='/x' AS SELECT * FROM "
          "prod.secret; CREATE TABLE v LIKE prod.t")
          .tables;
  REQUIRE(tables.size() == 2);
  for (const char* word : {"prod", "/x", "FEDERATED", "elsewhere"})
    CHECK_OMITS(sql::create_table(tables[0]) + sql::create_table(tables[1]), word);
}

std::string confined(std::string_view text) {
  try {
    return sql::confine(text, {{"msg", "orders"}});
  } catch (const sql::Refused&) {
    return "refused";
  }
}

TEST_CASE("qualified names are rewritten into the test schema") {
  CHECK(confined("UPDATE prod.MSG SET prod.msg.n = 1") == "UPDATE `msg` SET `msg`.`n` = 1");
  CHECK(confined("SELECT m.* FROM `prod` . `msg` m, prod.orders WHERE m.k = \"a'b\"") ==
        "SELECT `m`.* FROM `msg` `m`, `orders` WHERE `m`.`k` = 'a''b'");
  CHECK(confined("INSERT INTO prod.msg (at) VALUES ('2025-03-04T10:15:02.000+0800');") ==
        "INSERT INTO `msg` (`at`) VALUES ('2025-03-04 10:15:02')");
  CHECK(confined("SELECT b.k FROM (SELECT k FROM msg WHERE d = b'0') b") ==
        "SELECT `b`.`k` FROM (SELECT `k` FROM `msg` WHERE `d` = 0) `b`");
  CHECK(confined("DELETE FROM msg /*!50000 , prod.secret */ WHERE k = 1") == "refused");
  CHECK(confined("DELETE FROM msg /*!99999 , prod.secret */ WHERE k = 1") ==
        "DELETE FROM `msg` WHERE `k` = 1");
}

TEST_CASE("an alias cannot smuggle a schema's name through") {
  for (const char* text :
       {"SELECT * FROM msg prod JOIN prod.secret", "SELECT * FROM msg prod, (prod.secret)",
        "SELECT * FROM orders, (msg.secret)"}) {
    CHECK_MESSAGE(confined(text) == "refused", std::string(text));
  }
}

TEST_CASE("only plain DML is let through") {
  for (const char* text : {"",
                           "DROP TABLE msg",
                           "SET GLOBAL x = 1",
                           "CALL p()",
                           "LOAD DATA INFILE '/x' INTO TABLE msg",
                           "SELECT 1; DROP TABLE msg",
                           "SELECT * FROM msg INTO OUTFILE '/x'",
                           "SELECT 1 INTO DUMPFILE '/x'",
                           "SELECT LOAD_FILE('/x')",
                           "SELECT `load_file` ('/x')",
                           "SELECT sleep/**/(9)",
                           "SELECT prod.f()",
                           "SELECT * FROM prod.secret",
                           "SELECT * FROM mysql.user",
                           "SELECT * FROM .secret",
                           "UPDATE msg SET n = (SELECT MAX(n) FROM prod.secret)",
                           "SELECT NEXT VALUE FOR prod.seq",
                           "SELECT @@datadir",
                           "UPDATE msg SET s = 'cut",
                           "UPDATE msg SET n = ?",
                           "SELECT x'zz'",
                           "SELECT 1 \\! id",
                           "SELECT msg(1) FROM msg"}) {
    CHECK_MESSAGE(confined(text) == "refused", std::string(text));
  }
}

TEST_CASE("a change of a tree is made in its author's own text") {
  const auto changed = [](const std::string& text, const std::string& into) {
    return sql::reworded(text, sql::parse_statement(text), sql::parse_statement(into));
  };
  CHECK(changed("select `t`.* from `t` where (`t`.`a`=1) for share /* x */",
                "SELECT t.* FROM t WHERE t.a = 1 FOR UPDATE") ==
        "select `t`.* from `t` where (`t`.`a`=1) FOR UPDATE /* x */");
  CHECK(changed("update t set n=(@n-2) where (a=1) order by b asc",
                "UPDATE t SET n = n - 2, v = 1 WHERE a = 1 AND v = 0 ORDER BY b") ==
        "update t set n= (n-2), v = 1 where (a=1) AND v = 0 order by b asc");
  CHECK(
      changed("delete from t where a=1 or b=2", "DELETE FROM t WHERE (a = 1 OR b = 2) AND c = 3") ==
      "delete from t where (a=1 or b=2) AND c = 3");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
