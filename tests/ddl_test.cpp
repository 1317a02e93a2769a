#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <map>
#include <utility>

#include "sql/ddl.hpp"
#include "sql/ddl/reader.hpp"
#include "support/random_ddl.hpp"
#include "support/servers.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {
namespace histories {

/// For each table, a line for each thing that is compared.
using Facts = std::map<std::string, std::string>;

std::string flag(bool is_set, std::string_view word) {
  return is_set ? concat({" ", word}) : "";
}

std::string column_fact(const Column& column, const std::string& default_charset) {
  std::string fact = column.name + " " + column.type;
  if (column.type.ends_with("char") || column.type.ends_with("binary"))
    fact += fmt::format("({})", column.size(0, 1));
  if (column.family == TypeFamily::text) {
    const std::string charset = column.charset.empty() ? default_charset : column.charset;
    fact += " " + replace_all(charset, "mb3", "") + flag(column.case_sensitive, "cased");
  }
  return fact + flag(column.is_unsigned, "unsigned") + flag(column.nullable, "null") +
         flag(column.auto_increment, "auto") + flag(column.invisible, "invisible") +
         flag(column.generated, column.stored ? "stored" : "virtual") +
         flag(column.set_on_update, "touched") + "\n";
}

Facts facts_in(const Schema& schema, const std::string& default_charset = "utf8mb4") {
  Facts facts;
  for (const Table& table : schema.tables) {
    std::string& text = facts[table.name];
    for (const Column& column : table.columns) text += column_fact(column, default_charset);
    for (const Index& index : table.indexes) {
      text += "key " + index.name + flag(index.unique, "unique") + flag(index.invisible, "unseen");
      for (const IndexPart& part : index.parts)
        text += fmt::format(" {}({}){}", part.column, part.prefix, flag(part.descending, "desc"));
      text += "\n";
    }
    for (const ForeignKey& key : table.foreign_keys) {
      text += fmt::format("foreign {} {} -> {} {} {} {}\n", key.name, join(key.columns, ","),
                          key.parent, join(key.parent_columns, ","),
                          static_cast<int>(key.on_delete), static_cast<int>(key.on_update));
    }
    const auto partitions = split(replace_all(table.partitioning, "VALUES", "\n"), '\n').size() - 1;
    const auto count = to_number<std::size_t>(split(" " + table.partitioning, ' ').back());
    text += flag(table.innodb, "innodb") +
            flag(table.partitioned, std::to_string(count.value_or(partitions)));
  }
  for (const Trigger& trigger : schema.triggers)
    facts[trigger.table + " " + trigger.event + flag(trigger.before, "before")] +=
        trigger.name + " ";
  for (const StoredView& view : schema.views) facts[view.name] = "view";
  return facts;
}

/// The current database of a server, as it describes that itself.
class Inspector {
 public:
  explicit Inspector(lab::Connection& connection) : connection_(connection) {}

  Schema schema() {
    Schema found;
    for (const auto& row : rows("table_name, engine", "tables", "table_schema", "ORDER BY 1")) {
      if (row[1].empty()) {
        found.views.push_back({.name = row[0]});
      } else {
        found.tables.push_back({.name = row[0], .innodb = row[1] == "InnoDB"});
        add_indexes(found.tables.back());
      }
    }
    std::map<std::string, Table*> tables;
    for (Table& table : found.tables) tables[table.name] = &table;
    for (const auto& row :
         rows("table_name, column_name, data_type, character_maximum_length, character_set_name, "
              "collation_name, column_type, is_nullable, LOWER(extra)",
              "columns", "table_schema", "ORDER BY ordinal_position")) {
      if (tables.contains(row[0])) tables[row[0]]->columns.push_back(column_in(row));
    }
    for (const auto& row : rows("table_name, COUNT(partition_name)", "partitions", "table_schema",
                                "AND partition_name IS NOT NULL GROUP BY 1")) {
      tables.at(row[0])->partitioned = true;
      tables.at(row[0])->partitioning = row[1];
    }
    add_foreign_keys(tables);
    for (const auto& row :
         rows("trigger_name, event_object_table, action_timing, event_manipulation", "triggers",
              "trigger_schema", "ORDER BY action_order"))
      found.triggers.push_back({"", row[0], row[1], row[2] == "BEFORE", row[3]});
    return found;
  }

 private:
  using Row = std::vector<std::string>;

  std::vector<Row> run(const std::string& query) {
    std::vector<Row> all;
    for (const lab::ResultRow& row : connection_.run(query)) {
      all.emplace_back();
      for (const auto& cell : row) all.back().push_back(cell.value_or(""));
    }
    return all;
  }

  std::vector<Row> rows(const char* what, const char* view, const char* database,
                        const char* more) {
    return run(fmt::format("SELECT {} FROM information_schema.{} WHERE {} = DATABASE() {}", what,
                           view, database, more));
  }

  static Column column_in(const Row& row) {
    Column column = sql::make_column(row[1], row[2], {to_number<int>(row[3]).value_or(0)});
    column.charset = row[4];
    column.case_sensitive = row[5].ends_with("_bin") || row[5].ends_with("_cs");
    column.is_unsigned = contains(row[6], " unsigned");
    column.nullable = row[7] == "YES";
    column.auto_increment = contains(row[8], "auto_increment");
    column.invisible = contains(row[8], "invisible");
    column.generated = contains(row[8], " generated");
    column.stored = !contains(row[8], "virtual");
    column.set_on_update = contains(row[8], "on update");
    return column;
  }

  /// information_schema.statistics has the same rows, but not their order.
  void add_indexes(Table& table) {
    for (const Row& row : run("SHOW INDEX FROM " + code(table.name))) {
      if (row[10] == "FULLTEXT" || row[10] == "SPATIAL") continue;
      const bool unseen = row[13] == (row.size() > 14 ? "NO" : "YES");  // Visible, or Ignored.
      if (row[3] == "1") table.indexes.push_back({row[2], {}, row[1] == "0", unseen});
      table.indexes.back().parts.push_back(
          {row[4], to_number<int>(row[7]).value_or(0), {}, row[5] == "D"});
    }
  }

  void add_foreign_keys(const std::map<std::string, Table*>& tables) {
    const auto action = [](const std::string& rule) {
      if (rule == "CASCADE") return ReferenceAction::cascade;
      return rule == "SET NULL" ? ReferenceAction::set_null : ReferenceAction::restrict;
    };
    for (const Row& row :
         rows("table_name, constraint_name, referenced_table_name, delete_rule, update_rule",
              "referential_constraints", "constraint_schema",
              "ORDER BY CAST(constraint_name AS BINARY)"))
      tables.at(row[0])->foreign_keys.push_back(
          {row[1], {}, row[2], {}, action(row[3]), action(row[4])});
    for (const Row& row : rows("table_name, constraint_name, column_name, referenced_column_name",
                               "key_column_usage", "table_schema",
                               "AND referenced_table_name IS NOT NULL ORDER BY ordinal_position")) {
      ForeignKey& key =
          *std::ranges::find(tables.at(row[0])->foreign_keys, row[1], &ForeignKey::name);
      key.columns.push_back(row[2]);
      key.parent_columns.push_back(row[3]);
    }
  }

  lab::Connection& connection_;
};

/// The tables on which they differ, as each has them.
std::string differences(Facts ours, Facts theirs) {
  std::string text;
  for (const auto& [name, facts] : ours) theirs[name];
  for (const auto& [name, facts] : theirs) {
    if (ours[name] != facts)
      text += fmt::format("{} as read:\n{}\non the server:\n{}\n", name, ours[name], facts);
  }
  return text;
}

/// Gives each statement to a server, and to the reader if the server takes it.
class Twins {
 public:
  explicit Twins(const lab::PrivateMysql& server)
      : connection(server.address()),
        version(parse_server_version(connection.value("SELECT VERSION()")).value()),
        reader(version) {
    for (const char* statement : {"DROP DATABASE IF EXISTS history",
                                  "CREATE DATABASE history CHARSET utf8mb4", "USE history"})
      connection.run(statement);
  }
  Twins(const Twins&) = delete;
  Twins& operator=(const Twins&) = delete;
  ~Twins() { connection.run("DROP DATABASE history"); }

  /// Throws SqlError.
  void run(const std::string& statement) {
    connection.run(statement);
    log += statement + ";\n";
    for (const Warning& warning : reader.read(statement).warnings) FAIL_CHECK(warning.message());
  }

  std::string differences() {
    return histories::differences(facts_in(reader.schema()),
                                  facts_in(Inspector(connection).schema()));
  }

  lab::Connection connection;
  ServerVersion version;
  sql::SchemaReader reader;
  std::string log;
};

void check_dump_and_writer(Twins& twins) {
  sql::SchemaReader dump(twins.version);
  Schema schema = twins.reader.schema();
  for (const Table& table : schema.tables)
    dump.read(twins.connection.run("SHOW CREATE TABLE " + table.name).at(0).at(1).value());
  CHECK(differences(facts_in(schema), facts_in(dump.schema())) == "");

  twins.connection.run(sql::create_table(
      sql::parse_schema("CREATE TABLE written (a INT, b INT INVISIBLE, KEY (a DESC, b) INVISIBLE)")
          .tables.at(0)));
  CHECK(facts_in(Inspector(twins.connection).schema())["written"] ==
        "a int null\nb int null invisible\nkey a unseen a(0) desc b(0)\n innodb");
}

void check_written_history(const lab::PrivateMysql& server) {
  Twins twins(server);
  const std::string history = read("tests/data/history.sql");
  std::string script;  // A temporary table lasts as long as its script.
  for (const std::string_view line : split(history, '\n')) {
    if (line.empty() || line.starts_with("--")) continue;
    INFO(line);
    twins.connection.run(std::string(line));
    script.append(line).append(";\n");
    if (contains(script, "TEMPORARY") && !line.starts_with("DROP")) continue;
    CHECK(twins.reader.read(std::exchange(script, "")).warnings.empty());
    REQUIRE(twins.differences() == "");
  }
  check_dump_and_writer(twins);
}

/// UNKNOT_TEST_HISTORIES asks for more of them.
void check_random_histories(const lab::PrivateMysql& server) {
  const char* wanted = std::getenv("UNKNOT_TEST_HISTORIES");
  const unsigned seeds = to_number<unsigned>(wanted == nullptr ? "" : wanted).value_or(20);
  for (unsigned seed = 0; seed < seeds; ++seed) {
    Twins twins(server);
    RandomDdl random(seed, twins.version.mariadb);
    for (int taken = 0, tried = 0; taken < 25; ++tried) {
      REQUIRE(tried < 500);
      try {
        twins.run(random.next(twins.reader.schema()));
      } catch (const lab::SqlError&) {
        // A RENAME INDEX that MySQL refuses still marks the index in its cache.
        twins.connection.run("FLUSH TABLES");
        continue;
      }
      ++taken;
      if (const std::string found = twins.differences(); !found.empty()) {
        FAIL_CHECK("seed ", seed, ":\n", twins.log, found);
        break;
      }
    }
  }
}

TEST_SUITE_BEGIN("ddl_mysql");

TEST_CASE("histories leave the tables that they leave on MySQL 8.4") {
  const std::string program = mysql_program();
  if (program.empty()) return;
  const lab::PrivateMysql server(program, {"--innodb-file-per-table=1"});  // For partitions.
  check_written_history(server);
  check_random_histories(server);
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("ddl");

TEST_CASE("histories leave the tables that they leave on MariaDB") {
  check_written_history(mariadb());
  check_random_histories(mariadb());
}

TEST_CASE("a dump's stand-ins give way to its views, and its versioned comments are opened") {
  const Schema schema = sql::parse_schema(R"(/*M!999999\- enable the sandbox mode */
/*!50001 CREATE TABLE `v` (`n` tinyint NOT NULL) ENGINE=MyISAM */;
/*!50001 CREATE VIEW `w` AS SELECT 1 AS `n`*/;
DELIMITER ;;
/*!50003 CREATE*/ /*!50020 DEFINER=`a`@`%`*/ /*!50003 FUNCTION `f`(p DECIMAL(5,2)) RETURNS
varchar(9) CHARSET utf8mb4 DETERMINISTIC COMMENT ';;' RETURN /*!50700 p */ + 1 */;;
DELIMITER $$
CREATE DEFINER=root@localhost PROCEDURE p(a INT, OUT b INT, INOUT c TEXT) NOT DETERMINISTIC BEGIN END$$
DELIMITER ;
/*!50001 DROP TABLE IF EXISTS `v`*/;
/*!50001 CREATE ALGORITHM=TEMPTABLE */ /*!50013 DEFINER=`a`@`%` SQL SECURITY DEFINER */
/*!50001 VIEW `v` (a, b) AS select 1, 2 */ /*!50002 WITH CASCADED CHECK OPTION */;
/*!50001 DROP VIEW IF EXISTS `w`*/;
/*!50001 CREATE VIEW `w` AS select 3 */;)");
  CHECK(schema.tables.empty());
  REQUIRE(schema.views.size() == 2);
  CHECK(schema.views[0].query == "select 1, 2");
  CHECK((schema.views[0].materialised && join(schema.views[0].columns, "") == "ab"));
  CHECK(schema.views[1].query == "select 3");
  REQUIRE(schema.routines.size() == 2);
  const Routine& function = schema.routines[0];
  CHECK(function.returns == "varchar(9) CHARSET utf8mb4");
  CHECK((function.deterministic && function.parameters.at(0).type == "DECIMAL(5,2)"));
  CHECK(squeezed(function.body) == "RETURN p + 1");
  const Routine& procedure = schema.routines[1];
  CHECK((procedure.body == "BEGIN END" && !procedure.deterministic));
  CHECK((!procedure.parameters.at(1).is_in && procedure.parameters.at(2).is_out));
}

TEST_CASE("a body ends where its blocks do, whatever is in them") {
  for (const char* body :
       {"SET @a = IF(1, CASE WHEN 1 THEN 2 END, REPEAT('x', 2))",
        "IF CASE 1 WHEN 1 THEN NEW.end END THEN DO 1; ELSEIF 2 THEN BEGIN END; ELSE DO 2; END IF",
        R"(l: BEGIN DECLARE EXIT HANDLER FOR SQLSTATE '1', NOT FOUND BEGIN DO 1; END;
           m: LOOP SELECT begin, end FROM t; END LOOP m; CREATE TABLE IF NOT EXISTS x (a INT); END l)",
        "REPEAT CASE a WHEN 1 THEN FROB x; END CASE; UNTIL a END REPEAT",
        "WHILE a DO FOR r IN (SELECT 1 FOR UPDATE) DO DO 1; END FOR; END WHILE"}) {
    const Schema schema =
        sql::parse_schema(fmt::format("CREATE PROCEDURE p() {}; CREATE TABLE t (a INT)", body));
    CHECK(schema.routines.at(0).body == body);
    CHECK(facts_in(schema) == Facts{{"t", "a int null\n innodb"}});
  }
}

TEST_CASE("views and programs are read as the client prints them") {
  const std::vector<std::array<std::string, 3>> objects{
      {"Create View", "CREATE ALGORITHM=UNDEFINED DEFINER=`a`@`%` VIEW `x` AS ", "select 1 | 2"},
      {"Create Function", "CREATE DEFINER=`a`@`%` FUNCTION `x`() RETURNS int\n", "RETURN 1"},
      {"Create Procedure", "CREATE PROCEDURE `x`()\n", "BEGIN\n\tDO 'a\\n'; -- b\nEND"},
      {"SQL Original Statement", "CREATE TRIGGER x AFTER DELETE ON t FOR EACH ROW ", "DO 1"}};
  for (const auto& [label, heading, text] : objects) {
    const std::string whole = heading + text;
    const std::string escaped =
        replace_all(replace_all(replace_all(whole, "\\", "\\\\"), "\n", "\\n"), "\t", "\\t");
    for (const std::string& printed :
         {fmt::format("*** 1. row ***\n Name: x\n {}: {}\ncharacter_set_client: utf8\nCreated: 1",
                      label, whole),
          fmt::format("+---+\n| Name | {} | c |\n+---+\n| x | {} | utf8 | utf8_bin |\n+---+\n1 row",
                      label, whole),
          fmt::format("Name\t{}\tc\nx\t\t{}\tlatin1\tlatin1_swedish_ci\n", label, escaped)}) {
      INFO(printed);
      sql::SchemaReader reader;
      CHECK(reader.read(printed).warnings.empty());
      const Schema schema = reader.schema();
      std::string found;
      for (const StoredView& view : schema.views) found += view.query;
      for (const Routine& routine : schema.routines) found += routine.body;
      for (const Trigger& trigger : schema.triggers) found += trigger.body;
      CHECK(found == text);
    }
  }
}

TEST_CASE("REFERENCES on a column goes by the stated server, or else by the dump's") {
  const auto outcome = [](const char* stated, const char* dumped) {
    sql::SchemaReader reader(parse_server_version(stated));
    reader.read(concat({"-- Server version\t", dumped}));
    const auto warnings = reader.read("CREATE TABLE c (p INT REFERENCES p (id))").warnings;
    return flag(!reader.schema().tables.at(0).foreign_keys.empty(), "key") +
           flag(!warnings.empty(), "warning");
  };
  CHECK(outcome("", "") == " warning");
  CHECK(outcome("", "5.5.5-10.11.6-MariaDB-0+deb12u1") == " key");
  CHECK(outcome("", "8.0.36") == "");
  CHECK(outcome("mysql-9.0", "8.0.36") == " key");
  CHECK(outcome("mariadb-10.4", "") == "");
}

TEST_CASE("DDL that is not followed gets a warning, and nothing else does") {
  const auto warnings_for = [](const std::string& statement) {
    return sql::SchemaReader().read("CREATE TABLE t (a INT);\n" + statement).warnings;
  };
  for (const char* statement :
       {"ALTER TABLE u ADD KEY (a)", "ALTER TABLE t FROB a", "ALTER TABLE t DROP KEY k",
        "CREATE INDEX k ON t (b)", "RENAME TABLE u TO v", "CREATE TABLE ${prefix}u (a INT)",
        "CREATE TABLE u LIKE v", "CREATE TABLE u SELECT * FROM v", "CALL elsewhere()",
        "SET @s = IF(@n, 'DO 1', 'ALTER TABLE t ADD KEY (a)'); PREPARE p FROM @s",
        "EXECUTE IMMEDIATE CONCAT('DROP INDEX ', @k)", "CREATE PROCEDURE p() BEGIN DO 1;",
        "CREATE PROCEDURE p() DROP TABLE t; CREATE PROCEDURE q() CALL p; CALL q",
        "BEGIN NOT ATOMIC DO 1; DROP TABLE t; END", "source more.sql"}) {
    const std::vector<Warning> warnings = warnings_for(statement);
    REQUIRE_MESSAGE(warnings.size() == 1, std::string(statement));
    CHECK((warnings[0].code == "unfollowed_ddl" && warnings[0].source.line == 2));
  }
  for (const char* statement :
       {"ALTER TABLE IF EXISTS u ADD b INT", "ALTER TABLE t DISABLE KEYS", "BEGIN; COMMIT",
        "GRANT CREATE VIEW ON * TO a", "SET @s = 'DO 1'; PREPARE p FROM @s", "SHOW CREATE TABLE t",
        "CREATE PROCEDURE p() CALL p(); CALL p()", "CREATE PROCEDURE p() DROP TABLE t",
        "INSERT INTO t VALUES ('DROP TABLE t')", "CREATE EVENT e ON SCHEDULE AT 1 DO DROP TABLE t"})
    CHECK_MESSAGE(warnings_for(statement).empty(), std::string(statement));
}

TEST_CASE("databases keep their own tables, and a later CREATE TABLE replaces an earlier") {
  sql::SchemaReader reader;
  reader.read(
      "USE a; CREATE TABLE t (x INT); USE b; CREATE TABLE t (x INT); CREATE VIEW v AS "
      "SELECT 1; CREATE TRIGGER g AFTER DELETE ON t FOR EACH ROW DO 1; DROP DATABASE b");
  reader.read("CREATE TABLE a.t (y INT); ALTER TABLE T ADD z INT");
  CHECK(facts_in(reader.schema()) == Facts{{"t", "y int null\nz int null\n innodb"}});
}

std::string folder_with(const std::string& name, const Facts& files) {
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories(
        std::filesystem::path(scratch(name + "/" + path)).parent_path());
    write_scratch(name + "/" + path, text);
  }
  return scratch(name);
}

TEST_CASE("a folder is applied in the order of its tool, and nothing is undone") {
  const std::string first = "CREATE TABLE t (a INT);\n";
  const std::string second = "ALTER TABLE t CHANGE a b INT;\n";
  const std::string third = "CREATE INDEX by_b ON t (b);\n";
  const std::string undo = "DROP TABLE t;\n";
  const std::map<std::string, Facts> tools{
      {"flyway",
       {{"z/V1__a.sql", first},
        {"V1.1__b.sql", second},
        {"U1.1__b.sql", undo},
        {"R__c.sql", third}}},
      {"baseline",
       {{"V1__a.sql", third},
        {"B2__a.sql", first},
        {"V9__b.sql", second},
        {"V10__mark_down.sql", third}}},
      {"diesel",
       {{"2020-01-02-000000_a/up.sql", first},
        {"20200103000000_b/up.sql", second},
        {"2021-01-01-000000_c/up.sql", third},
        {"2021-01-01-000000_c/down.sql", undo}}},
      {"prisma",
       {{"0_init/migration.sql", first},
        {"2024_b/migration.sql", second + third},
        {"migration_lock.toml", undo}}},
      {"migrate",
       {{"9_a.up.sql", first}, {"10_b.up.sql", second + third}, {"10_b.down.sql", undo}}},
      {"sections",
       {{"1.sql", "-- migrate:up\n" + first + "-- migrate:down\n" + undo},
        {"2.sql", "-- +goose Down\n" + undo + "-- +goose Up\n" + second + third}}}};
  for (const auto& [tool, files] : tools) {
    const Result result =
        shell("unknot locks 'DELETE FROM t WHERE b = 1' --schema " + folder_with(tool, files));
    CHECK_MESSAGE(result.err == "", tool);
    CHECK_SAYS(result.out, "by_b");
  }
  const std::string as_input = folder_with("input", {{"9.up.sql", "CREATE TABLE m (id INT KEY)"},
                                                     {"10.up.sql", "RENAME TABLE m TO msg"},
                                                     {"9.down.sql", "DROP TABLE msg"}});
  CHECK_OMITS(shell("unknot analyze samples/sms-callback/innodb.log " + as_input).err, "no table");
  check_refused("unknot locks 'DO 1' --schema " + folder_with("none", {{"down.sql", undo}}),
                "no CREATE TABLE");
}

TEST_CASE("each command gives the warning, with its file and line") {
  const std::string more = write_scratch(
      "more.sql", "DO 1;\nINSERT INTO `msg` VALUES\n(1),\n(2);\nALTER TABLE gone ADD KEY (a);\n");
  for (const std::string command : {"locks 'DELETE FROM msg'", "analyze innodb.log", "lint app.log",
                                    "verify innodb.log --remedy retry", "watch - <innodb.log"}) {
    const Result result = shell(fmt::format(
        "cd samples/sms-callback && unknot {} --schema schema.sql --schema {} --format json",
        command, more));
    CHECK_SAYS(result.err, "more.sql:5");
    if (!command.starts_with("watch")) CHECK_SAYS(result.out, "unfollowed_ddl");
  }
}

TEST_CASE("the time grows with the number of tables, and not with its square") {
  const auto seconds_for = [](int count) {
    const std::clock_t start = std::clock();
    sql::SchemaReader reader;
    for (int i = 0; i < count; ++i) {
      reader.read(fmt::format(
          "CREATE TABLE n{0} (a INT KEY, FOREIGN KEY (a) REFERENCES t{1} (a)); CREATE TRIGGER g{0} "
          "AFTER DELETE ON n{0} FOR EACH ROW DO 1; RENAME TABLE n{0} TO t{0}; ALTER TABLE t{0} "
          "CHANGE a b INT; DROP TABLE IF EXISTS u{0}",
          i, i / 2));
    }
    CHECK(std::ssize(reader.schema().tables) == count);
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  CHECK(seconds_for(5000) < 30 * seconds_for(500));
}

TEST_SUITE_END();

}  // namespace histories
}  // namespace
}  // namespace unknot::test
