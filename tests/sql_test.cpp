#include "sql/confine.hpp"
#include "sql/ddl.hpp"
#include "sql/signature.hpp"
#include "sql/statement.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

TEST_SUITE_BEGIN("sql");

TEST_CASE("what a statement locks by") {
  const sql::Statement update = sql::parse_statement(
      "/* a */ UPDATE LOW_PRIORITY `d`.`t` x SET x.n = n - 2, s = 'a,b' WHERE (k = -5 AND (j IN "
      "('a', 'b'))) AND z IS NULL LIMIT 1");
  CHECK(update.table() == "t");
  CHECK(sql::to_sql(update.equalities) == "k = -5 AND j = 'a' AND j = 'b' AND z IS NULL");
  CHECK(update.only_equalities);
  CHECK((update.assignments.at(0).relative && update.assignments[0].value.text == "-2"));
  CHECK(sql::parse_statement("DELETE FROM t WHERE a = 1 OR b = 2").equalities.empty());
  CHECK_FALSE(sql::parse_statement("DELETE FROM t WHERE a = 1 AND b > 2").only_equalities);
  CHECK(sql::parse_statement("select * from t where a = 1 lock in share mode").read_lock ==
        sql::ReadLock::shared);

  const sql::Statement insert = sql::parse_statement(
      "INSERT IGNORE INTO t (a, b) VALUES (1, now()), (2, 'x') ON DUPLICATE KEY UPDATE b = b + 1");
  CHECK(sql::to_sql(insert.bindings()) == "a = 1 AND a = 2 AND b = 'x'");
  CHECK(insert.upsert);
  CHECK(sql::parse_statement("INSERT INTO a SELECT * FROM b JOIN c ON b.x = c.x, d WHERE 1")
            .tables.size() == 4);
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
    const std::vector<Table> tables = sql::parse_tables(text);
    INFO(text);
    REQUIRE(tables.size() == 1);
    CHECK(squeezed(sql::create_table(tables[0])) ==
          "CREATE TABLE `t` ( `id` int unsigned NOT NULL, `s` varchar(9) CHARACTER SET latin1 NULL "
          "DEFAULT 'x', "
          "PRIMARY KEY (`id`), KEY `k` (`s`(4), `id`) ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4");
  }
}

TEST_CASE("nothing of a definition that reaches outside survives") {
  const std::vector<Table> tables = sql::parse_tables(
      "CREATE TABLE prod.t (a INT DEFAULT (load_file('/x')), b INT REFERENCES prod.u (a), FOREIGN "
      "KEY (a) REFERENCES prod.u (a)) "
      "ENGINE=FEDERATED CONNECTION='mysql://elsewhere' DATA DIRECTORY='/x' AS SELECT * FROM "
      "prod.secret; CREATE TABLE v LIKE prod.t");
  REQUIRE(tables.size() == 1);
  for (const char* word : {"prod", "/x", "FEDERATED", "elsewhere"})
    CHECK_OMITS(sql::create_table(tables[0]), word);
}

std::string confined(std::string_view text) {
  try {
    return parsers::Regex("(?<=`)unknot[0-9a-f]{16}")
        .erase_all(sql::confine(text, "lab", {"msg", "orders"}));
  } catch (const sql::Refused&) {
    return "refused";
  }
}

TEST_CASE("qualified names are rewritten into the test schema") {
  CHECK(confined("UPDATE prod.MSG SET prod.msg.n = 1") == "UPDATE `msg` SET `lab`.`msg`.`n` = 1");
  CHECK(confined("SELECT m.* FROM `prod` . `msg` m, prod.orders WHERE m.k = \"a'b\"") ==
        "SELECT `_m`.* FROM `msg` `_m` , `orders` WHERE `_m`.`k` = 'a''b'");
  CHECK(confined("INSERT INTO prod.msg (at) VALUES ('2025-03-04T10:15:02.000+0800');") ==
        "INSERT INTO `msg`( at ) VALUES( '2025-03-04 10:15:02' )");
  CHECK(confined("SELECT b.k FROM (SELECT k FROM msg WHERE d = b'0') b") ==
        "SELECT `_b`.`k` FROM( SELECT k FROM `msg` WHERE d = 0 ) `_b`");
  CHECK(confined("DELETE FROM msg /*!50000 , prod.secret */ WHERE k = 1") ==
        "DELETE FROM `msg` WHERE k = 1");
}

TEST_CASE("an alias cannot smuggle a schema's name through") {
  for (const char* text :
       {"SELECT * FROM msg prod JOIN prod.secret", "SELECT * FROM msg prod, (prod.secret)",
        "SELECT * FROM orders, (msg.secret)"}) {
    const std::string result = confined(text);
    CHECK_MESSAGE((result == "refused" || contains(result, "`_prod`.`secret`") ||
                   contains(result, "`lab`.`msg`.`secret`")),
                  result);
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

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
