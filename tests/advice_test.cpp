// What the lock model makes of each remedy, and how a change is written out. No server runs.

#include <fmt/core.h>

#include "remedy/ranking.hpp"
#include "remedy/scenario_file.hpp"
#include "remedy/turns.hpp"
#include "remedy/writing/advice.hpp"
#include "support/remedies.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

constexpr const char* tables = R"(
  CREATE TABLE Cart (id INT PRIMARY KEY, code CHAR(2) NOT NULL, itemCount INT, UNIQUE KEY uk (code));
  CREATE TABLE line (id INT AUTO_INCREMENT PRIMARY KEY, cart_id INT NOT NULL, state INT, note INT,
    KEY ix_cart (cart_id), KEY ix_state (state), FOREIGN KEY (cart_id) REFERENCES Cart (id));
  INSERT INTO Cart (id, code) VALUES (10, 'aa'), (20, 'kk'), (30, 'zz');
  INSERT INTO line (id, cart_id, state, note) VALUES (1, 10, 5, 1), (2, 10, 5, 2), (3, 30, 7, 3);)";

Scenario scenario_of(const std::string& a, const std::string& b) {
  return remedy::read_scenario(
      fmt::format("unknot-scenario 1; {} message A; {}; COMMIT; message B; {}; COMMIT;", tables, a,
                  b),
      "test");
}

std::string count(int amount, int id) {
  return fmt::format("UPDATE cart SET itemcount = itemcount {} {} WHERE id = {}",
                     amount < 0 ? '-' : '+', std::abs(amount), id);
}

Scenario transfer() {
  return scenario_of(count(-37, 10) + ";" + count(37, 20), count(-64, 20) + ";" + count(64, 10));
}

TEST_SUITE_BEGIN("advice");

TEST_CASE("the model finds no cycle where the order is one, or a first lock keeps the two apart") {
  const std::string forwards = count(1, 10) + ";" + count(1, 20);
  const std::string backwards = count(1, 20) + ";" + count(1, 10);
  CHECK(can_deadlock(scenario_of(forwards, backwards)));
  CHECK_FALSE(can_deadlock(scenario_of(forwards, forwards)));
  CHECK_FALSE(
      can_deadlock(scenario_of(count(1, 30) + ";" + forwards, count(1, 30) + ";" + backwards)));
}

TEST_CASE("a transfer is locked in order, and is never advised to split") {
  CHECK(effect_of("lock_in_order", transfer()) == "ends it");
  CHECK(effect_of("read_committed", transfer()) == "leaves it");
  CHECK(effect_of("pessimistic_lock", transfer()) == "leaves it");
  CHECK_SAYS(effect_of("per_batch_ledger", transfer()), "moves an amount");
}

TEST_CASE("only a loop that counts has independent turns") {
  const auto standing = [](const std::string& assignment, const std::string& guard, bool partial) {
    const auto turn = [&](int id) {
      return fmt::format("UPDATE Cart SET {} WHERE id = {}{}", assignment, id, guard);
    };
    Scenario scenario = scenario_of(turn(10) + ";" + turn(20), turn(20) + ";" + turn(10));
    scenario.provenance.partial = partial;
    return remedy::find_remedy("per_batch_ledger")->apply(scenario).standing;
  };
  CHECK(standing("itemCount = itemCount + 1", "", true) == Standing::foremost);
  CHECK(standing("itemCount = itemCount + 5", "", false) == Standing::foremost);
  CHECK(standing("itemCount = itemCount + 5", "", true) == Standing::harmful);
  CHECK(standing("itemCount = itemCount + 1", " AND itemCount < 9", false) == Standing::harmful);
  CHECK(standing("itemCount = 4", "", false) == Standing::harmful);
}

TEST_CASE("a parent is locked for its children, but that does nothing for two parents at one gap") {
  const auto refill = [](int cart) {
    return fmt::format(
        "DELETE FROM line WHERE cart_id = {0}; INSERT INTO line (cart_id) VALUES ({0})", cart);
  };
  CHECK(effect_of("lock_in_order", scenario_of(refill(20), refill(20))) == "ends it");
  CHECK_SAYS(advice_on("lock_in_order", scenario_of(refill(20), refill(20))).sql,
             "BEGIN; SELECT id FROM Cart WHERE id = ? FOR UPDATE; DELETE");
  const Scenario apart = scenario_of(refill(10), refill(20));
  CHECK(effect_of("lock_in_order", apart) == "leaves it");
  CHECK(effect_of("read_committed", apart) == "ends it");
  CHECK_SAYS(effect_of("by_primary_key", apart), "wrong if it misses a row");
  // With no gap lock, two refills of one cart would both stay.
  CHECK_SAYS(advice_on("read_committed", apart).sql,
             "BEGIN; SELECT id FROM Cart WHERE id = ? FOR UPDATE; DELETE");
  CHECK_SAYS(effect_of("upsert", apart), "no unique key");
  CHECK_SAYS(effect_of("redis_lock", apart), "no key that they share");
}

TEST_CASE("a check before an insert is left to the unique key") {
  const auto create = [](int id, const char* code) {
    return fmt::format(
        "SELECT id FROM Cart WHERE code = '{1}' FOR UPDATE; INSERT INTO Cart (id, code) VALUES "
        "({0}, '{1}')",
        id, code);
  };
  const Scenario scenario = scenario_of(create(41, "cc"), create(42, "dd"));
  CHECK(effect_of("insert_first", scenario) == "ends it");
  CHECK(effect_of("upsert", scenario) == "ends it");
  CHECK_SAYS(advice_on("upsert", scenario, Framework::java).code, "useAffectedRows");
}

TEST_CASE("the rows of bulk writes are sorted across statements") {
  const auto write = [](const char* rows) {
    return fmt::format(
        "INSERT INTO Cart (id, code) VALUES {} ON DUPLICATE KEY UPDATE itemCount = 1", rows);
  };
  const Scenario scenario =
      scenario_of(write("(10, 'aa'), (20, 'kk')") + ";" + write("(30, 'zz')"),
                  write("(20, 'kk'), (30, 'zz')") + ";" + write("(10, 'aa')"));
  CHECK(effect_of("sort_values", scenario) == "ends it");
  CHECK_SAYS(effect_of("sort_values", transfer()), "no INSERT has rows");
}

TEST_CASE("a walk of an index goes by primary key, with its ORDER BY and LIMIT") {
  const Scenario scenario =
      scenario_of("UPDATE line SET note = 9 WHERE state = 5 ORDER BY id LIMIT 2",
                  "UPDATE line SET state = 6 WHERE id = 1");
  CHECK(effect_of("by_primary_key", scenario) == "ends it");
  CHECK_SAYS(advice_on("by_primary_key", scenario).sql,
             "SELECT id FROM line WHERE state = ? ORDER BY id LIMIT 2;");
  CHECK_SAYS(advice_on("by_primary_key", scenario).sql,
             "WHERE state = ? AND id IN (?) ORDER BY id LIMIT 2;");
  CHECK_SAYS(effect_of("add_index", scenario), "has an index");
}

TEST_CASE("a scan gets its index") {
  const Scenario scenario = scenario_of(
      "UPDATE line SET state = 8 WHERE id = 3; UPDATE line SET state = 8 WHERE note = 1",
      "UPDATE line SET state = 9 WHERE note = 2");
  CHECK(effect_of("add_index", scenario) == "ends it");
  CHECK(advice_on("add_index", scenario).sql == "ALTER TABLE `line` ADD KEY `ix_note` (`note`);");
}

TEST_CASE("workers pass each other in a queue, where the server can") {
  const std::string poll = "SELECT id FROM line WHERE state = 5 ORDER BY id LIMIT 1 FOR UPDATE";
  Scenario scenario = scenario_of(poll + "; UPDATE line SET state = 4 WHERE id = 1", poll);
  CHECK(effect_of("skip_locked", scenario) == "ends it");
  scenario.provenance.version = mysql_5_7;
  CHECK_SAYS(effect_of("skip_locked", scenario), "needs MySQL 8");
}

TEST_CASE("an upgrade is a remedy only for a cycle that the later server lacks") {
  Scenario scenario = scenario_of(
      "SELECT * FROM Cart WHERE id = 10 LOCK IN SHARE MODE;" + count(1, 10), count(1, 10));
  CHECK_FALSE(can_deadlock(scenario));
  scenario.provenance.version = mysql_5_7;
  CHECK(effect_of("upgrade_server", scenario) == "ends it");
  scenario.actors = transfer().actors;
  CHECK_SAYS(effect_of("upgrade_server", scenario), "the same fault on MySQL 8.4");
}

TEST_CASE(
    "a change is written in the user's words, with no values, for the application's framework") {
  const Advice plain = advice_on("lock_in_order", transfer());
  CHECK(plain.diff ==

        "  BEGIN;\n"
        "+ SELECT id FROM Cart WHERE id IN (:id, :id_2) ORDER BY id FOR UPDATE;  -- with each key "
        "that the transaction goes on to write or refer to\n"
        "  UPDATE cart SET itemcount = itemcount - :amount WHERE id = :id;\n"
        "  UPDATE cart SET itemcount = itemcount + :amount_2 WHERE id = :id_2;\n"
        "  COMMIT;");
  CHECK_SAYS(plain.sql, "UPDATE cart SET itemcount = itemcount - ? WHERE id = ?;");
  CHECK(plain.code.empty());
  CHECK_SAYS(advice_on("lock_in_order", transfer(), Framework::rails).code,
             "ApplicationRecord.transaction do");
  CHECK_SAYS(advice_on("lock_in_order", transfer(), Framework::django).code,
             "IN (%(id)s, %(id_2)s)");
  CHECK(advice_on("lock_in_order", transfer(), Framework::gorm).language == "go");
}

TEST_CASE("the fix that worked for each captured application is first, in its own language") {
  struct Capture {
    const char* folder;
    const char* remedy;
    const char* language;
  };
  for (const auto& [name, remedy, language] :
       {Capture{"rails-counter-cache-mysql84", "lock_in_order", "ruby"},
        Capture{"django-gap-insert-mysql57", "insert_first", "python"},
        Capture{"sequelize-delete-insert-mariadb", "read_committed", "javascript"},
        Capture{"sequelize-job-queue-mysql84", "skip_locked", "javascript"}}) {
    const std::string folder = concat({"tests/data/captures/", name});
    const Analysed analysis = analyze_texts(
        {read(folder + "/error.log"), read(folder + "/app.log")}, read(folder + "/schema.sql"));
    CHECK(analysis.groups.at(0).remedies.at(0).id == remedy);
    CHECK(analysis.groups.at(0).remedies.at(0).language == language);
  }
}

TEST_CASE("additions are independent turns, and a transfer is not") {
  CHECK(remedy::has_independent_turns(
      scenario_of(count(3, 10) + ";" + count(3, 20), count(4, 20) + ";" + count(4, 10))));
  CHECK_FALSE(remedy::has_independent_turns(transfer()));
}

TEST_CASE("a remedy that applies but leaves the cycle is not advised") {
  const Analysed analysis = analyze_texts({server_report("two_tables")},
                                          read("tests/data/servers/two_tables/schema.sql"));
  std::vector<std::string> ids;
  for (const Advice& advice : analysis.groups.at(0).remedies) ids.push_back(advice.id);
  CHECK(join(ids, " ") == "lock_in_order reorder redis_lock retry");
}

TEST_CASE("a remedy that miscounts under a fault is recommended only if the original does too") {
  Trial wrong_after_a_crash;
  wrong_after_a_crash.data.at(static_cast<std::size_t>(Fault::crash)).miscounts.emplace_back();
  Verification verification{
      .scenario = transfer(),
      .original = Trial{},
      .remedies = {{.trial = wrong_after_a_crash, .standing = Standing::direct}}};
  CHECK(remedy::best_result(verification, true) == nullptr);
  verification.original = wrong_after_a_crash;
  CHECK(remedy::best_result(verification, true) == verification.remedies.data());
}

TEST_CASE("a fix from one report says which history it misses") {
  const std::string folder = "tests/data/workloads/wallet-03";
  const Analysed analysis =
      analyze_texts({read(folder + "/report.log")}, read(folder + "/schema.sql"));
  const std::vector<Advice>& remedies = analysis.groups.at(0).remedies;
  CHECK(remedies.at(0).caveat.empty());
  CHECK_SAYS(remedies.at(1).caveat, "earlier statements that fit it. It is not shown to hold if");
  CHECK_SAYS(remedies.at(1).diff, "-- inferred: no log shows it");
  CHECK(remedies.back().id == "retry");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
