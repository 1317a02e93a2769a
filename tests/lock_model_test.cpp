// The lock model, with real servers as its judges.

#include <fmt/core.h>

#include <cstdlib>
#include <set>

#include "app/taken_locks.hpp"
#include "locking/wording.hpp"
#include "sql/ddl.hpp"
#include "sql/parser.hpp"
#include "sql/printer.hpp"
#include "support/random_sql.hpp"
#include "support/servers.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

using locking::When;

constexpr std::array levels{Isolation::repeatable_read, Isolation::read_committed,
                            Isolation::serializable};

/// A statement, and which of the plan's conditions are true of it on the rows below.
struct Example {
  const char* sql;
  std::vector<When> outcomes = {When::found, When::changed};
};

const std::vector<Example>& examples() {
  using enum When;
  static const std::vector<Example> all{
      {"SELECT * FROM item WHERE id = 500"},
      {"SELECT * FROM item WHERE id = 500 FOR UPDATE"},
      {"SELECT * FROM item WHERE 505 = id FOR UPDATE", {absent}},
      {"SELECT * FROM item WHERE id IN (500, 515) LOCK IN SHARE MODE", {found, absent}},
      {"SELECT * FROM item WHERE code = 500 FOR UPDATE"},
      {"SELECT * FROM item WHERE code = 505 FOR UPDATE", {absent}},
      {"SELECT id FROM item WHERE code = 500 LOCK IN SHARE MODE"},
      {"SELECT n FROM item WHERE code = 500 LOCK IN SHARE MODE"},
      {"SELECT id FROM item WHERE code = 500 FOR UPDATE"},
      {"SELECT * FROM item WHERE shelf = 500 FOR UPDATE"},
      {"SELECT * FROM item WHERE shelf = 505 FOR UPDATE", {}},
      {"SELECT * FROM item WHERE shelf = 500 LIMIT 1 FOR UPDATE"},
      {"SELECT * FROM item WHERE shelf = 500 ORDER BY id DESC FOR UPDATE"},
      {"SELECT * FROM item WHERE id >= 500 AND id < 525 FOR UPDATE"},
      {"SELECT * FROM item WHERE id > 500 AND id <= 520 FOR UPDATE"},
      {"SELECT * FROM item WHERE id BETWEEN 500 AND 525 FOR UPDATE", {found, end_absent}},
      {"SELECT * FROM item WHERE id > 500 AND id < 535 ORDER BY id DESC FOR UPDATE"},
      {"SELECT * FROM item WHERE code > 500 AND code < 525 FOR UPDATE"},
      {"SELECT * FROM item WHERE a = 500 AND b > 0 FOR UPDATE"},
      {"SELECT * FROM item WHERE (a, b) = (500, 1) LOCK IN SHARE MODE"},
      {"SELECT * FROM item WHERE name LIKE 'n50%' FOR UPDATE"},
      {"SELECT * FROM item WHERE name LIKE '%50' FOR UPDATE"},
      {"SELECT * FROM item WHERE name = 0 FOR UPDATE"},
      {"SELECT * FROM item IGNORE INDEX (by_shelf) WHERE shelf = 500 FOR UPDATE"},
      {"SELECT * FROM item WHERE shelf = 500 OR a = 700 FOR UPDATE"},
      {"SELECT id FROM item ORDER BY shelf LIMIT 2 FOR UPDATE"},
      {"SELECT * FROM slot WHERE aisle = 500 FOR UPDATE"},
      {"SELECT * FROM slot WHERE aisle = 500 AND place = 1 FOR UPDATE"},
      {"SELECT * FROM item JOIN part ON part.item_id = item.id WHERE item.id = 500 FOR UPDATE"},
      {"SELECT * FROM part LEFT JOIN item ON part.item_id = item.id WHERE part.id = 500 FOR "
       "UPDATE"},
      {"SELECT * FROM owner WHERE id = 500 AND n < (SELECT n + 1 FROM item WHERE id = 700) FOR "
       "UPDATE"},
      {"SELECT * FROM (SELECT * FROM owner WHERE id = 500 FOR UPDATE) d"},
      {"UPDATE item SET n = 1 WHERE id = 500"},
      {"UPDATE item SET shelf = 1 WHERE id = 500"},
      {"UPDATE item SET code = 510 WHERE id = 500", {found, changed, duplicate}},
      {"UPDATE item SET shelf = shelf + 1 WHERE shelf > 495 AND shelf < 515",
       {found, changed, in_own_gap}},
      {"UPDATE item SET n = 1 WHERE shelf = 500"},
      {"UPDATE item SET n = 1 WHERE n = 0"},
      {"UPDATE heap SET n = 1 WHERE k = 500"},
      {"UPDATE part SET item_id = 700 WHERE id = 500"},
      {"UPDATE badge SET n = 1 WHERE id = 500"},
      {"UPDATE owner SET n = (SELECT SUM(n) FROM item WHERE shelf = 500) WHERE id = 500"},
      {"UPDATE item JOIN part ON part.item_id = item.id SET part.n = item.n + 1 WHERE item.code = "
       "500"},
      {"UPDATE payment SET n = 2 WHERE id = 500"},
      {"UPDATE payment SET owner_id = 700 WHERE id = 500"},
      {"DELETE FROM item WHERE id = 500"},
      {"DELETE FROM item WHERE code = 505", {absent}},
      {"DELETE FROM part WHERE item_id = 500"},
      {"DELETE FROM slot WHERE aisle = 500 AND place = (SELECT n + 1 FROM owner WHERE id = 500)"},
      {"DELETE part FROM part JOIN item ON part.item_id = item.id WHERE item.id = 500"},
      {"INSERT INTO owner VALUES (505, 0)", {}},
      {"INSERT INTO owner VALUES (500, 0)", {duplicate}},
      {"INSERT INTO part (item_id) VALUES (500)", {}},
      {"INSERT INTO badge (id, owner_id) VALUES (505, NULL)", {}},
      {"INSERT INTO payment VALUES (505, 500, 1)", {found}},
      {"INSERT IGNORE INTO tag (code) VALUES (500)", {duplicate}},
      {"INSERT INTO slot VALUES (500, 1, 0) ON DUPLICATE KEY UPDATE n = n + 1", {duplicate}},
      {"INSERT INTO tag (code, n) VALUES (500, 1) ON DUPLICATE KEY UPDATE n = 2", {duplicate}},
      {"INSERT INTO tag (code, n) VALUES (505, 1) ON DUPLICATE KEY UPDATE n = 2", {no_duplicate}},
      {"REPLACE INTO slot VALUES (500, 1, 7)", {duplicate}},
      {"REPLACE INTO tag (code) VALUES (500)", {duplicate, in_own_gap}},
      {"INSERT INTO log (n) SELECT n FROM item WHERE shelf = 500"},
      {"INSERT INTO log (n) VALUES ((SELECT n FROM item WHERE id = 500))"},
  };
  return all;
}

/// 200 of each, whose keys are multiples of 10.
std::vector<std::string> rows() {
  std::vector<std::string> inserts;
  for (const char* table :
       {"owner VALUES ({0}, 0)", "item VALUES ({0}, {0}, {0}, {0}, 1, 'n{0}', 0)",
        "part VALUES ({0}, {0}, 0)", "badge VALUES ({0}, {0}, 0)", "slot VALUES ({0}, 1, 0)",
        "tag VALUES ({0}, {0}, 0)", "heap VALUES ({0}, 0)", "payment VALUES ({0}, {0}, 0)"}) {
    const std::string_view pattern = table;
    std::vector<std::string> values;
    for (int id = 10; id <= 2000; id += 10)
      values.push_back(fmt::format(fmt::runtime(pattern.substr(pattern.find('('))), id));
    inserts.push_back(
        concat({"INSERT INTO ", pattern.substr(0, pattern.find('(')), join(values, ", ")}));
  }
  return inserts;
}

std::string name_of(const std::string& table, const std::string& index, LockMode mode,
                    LockKind kind) {
  return fmt::format("{}.{} {} {}", table, index, name_of(mode), name_of(kind));
}

class Judge {
 public:
  explicit Judge(const std::string& program) : probe_(program) {
    probe_.load({.tables = catalog_.schema().tables,
                 .triggers = catalog_.schema().triggers,
                 .rows = rows()});
  }

  /// The explicit row locks that are expected for its outcomes are the very ones that are taken.
  void check_exactly(const Example& example, Isolation level) {
    const locking::Plan plan = plan_of(example.sql, level);
    std::set<std::string> expected;
    for (const locking::LockRequest& request : plan.requests) {
      const bool applies = request.when == When::always || has(example.outcomes, request.when);
      if (applies && request.likelihood == locking::Likelihood::expected && !request.implicit() &&
          request.kind != LockKind::table && request.kind != LockKind::insert_intention)
        expected.insert(
            name_of(plan.access_of(request).table, request.index, request.mode, request.kind));
    }
    std::set<std::string> taken;
    for (const TakenLock& lock : run(example.sql, plan, level).locks) {
      if (lock.kind != LockKind::table)
        taken.insert(name_of(lock.table, lock.index, lock.mode, lock.kind));
    }
    CHECK_MESSAGE(
        join({taken.begin(), taken.end()}, "; ") == join({expected.begin(), expected.end()}, "; "),
        std::string(example.sql), " at ", std::string(name_of(level)));
  }

  /// Every lock that is taken was listed. Returns how many there were.
  std::size_t check_covered(const std::string& sql, Isolation level) {
    const ServerRun result = run(sql, plan_of(sql, level), level);
    CHECK_MESSAGE((result.error.empty() || contains(result.error, "Duplicate")), sql, result.error);
    for (const TakenLock& lock : result.locks) {
      CHECK_MESSAGE(lock.predicted, name_of(lock.table, lock.index, lock.mode, lock.kind), " by ",
                    sql, " at ", std::string(name_of(level)));
    }
    return result.locks.size();
  }

 private:
  [[nodiscard]] locking::Plan plan_of(std::string_view sql, Isolation level) const {
    return locking::plan_locks(sql::parse_statement(sql), catalog_, {level, probe_.version()});
  }

  ServerRun run(const std::string& sql, const locking::Plan& plan, Isolation level) {
    recorder_.begin(level);
    return recorder_.run(sql, locking::describe(plan));
  }

  sql::Catalog catalog_{sql::parse_schema(read("tests/data/locks.sql"))};
  lab::LockProbe probe_;
  app::LockRecorder recorder_{probe_, catalog_};
};

void judge_the_model(const std::string& program) {
  Judge judge(program);
  REQUIRE(examples().size() * levels.size() >= 150);
  for (const Isolation level : levels) {
    for (const Example& example : examples()) judge.check_exactly(example, level);
  }
  const char* wanted = std::getenv("UNKNOT_TEST_SEEDS");
  const unsigned seeds = to_number<unsigned>(wanted != nullptr ? wanted : "").value_or(400);
  std::size_t taken = 0;
  for (unsigned seed = 0; seed < seeds; ++seed)
    taken += judge.check_covered(RandomSql(seed).locking_statement(), levels.at(seed % 2));
  CHECK(taken > 2 * seeds);
}

TEST_SUITE_BEGIN("lock_model");

TEST_CASE("MariaDB takes the locks that the model gives") {
  judge_the_model("");
}

TEST_CASE("an expression that is printed from its tree has the same value") {
  lab::Connection connection(mariadb().address());
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const std::string text = "SELECT " + RandomSql(seed).constant_expression();
    const std::string printed = sql::to_sql(sql::parse_statement(text));
    REQUIRE_MESSAGE(connection.run(printed) == connection.run(text), text, "\nprinted as ",
                    printed);
  }
}

TEST_SUITE_END();

void judge_by_mysql(const char* variable) {
  const char* program = std::getenv(variable);
  if (program == nullptr || *program == '\0') {
    MESSAGE("SKIPPED: ", std::string(variable), " is not set");
    return;
  }
  judge_the_model(program);
}

TEST_SUITE_BEGIN("lock_model_mysql");

TEST_CASE("MySQL 8.4 takes the locks that the model gives") {
  judge_by_mysql("UNKNOT_TEST_MYSQLD");
}

TEST_CASE("MySQL 5.7 takes the locks that the model gives") {
  judge_by_mysql("UNKNOT_TEST_MYSQLD_5_7");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
