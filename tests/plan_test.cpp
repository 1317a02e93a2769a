// `unknot plan`, and the parts of it that the other commands show.

#include <fmt/core.h>

#include <filesystem>
#include <functional>

#include "support/json.hpp"
#include "support/logs.hpp"
#include "support/servers.hpp"

namespace unknot::test {
namespace {

const std::string box_office = " samples/box-office/logs --schema samples/box-office/schema.sql";

constexpr std::string_view tables = R"(
CREATE TABLE account (id INT PRIMARY KEY, balance INT NOT NULL DEFAULT 1000);
CREATE TABLE vault (id INT PRIMARY KEY, gold INT NOT NULL DEFAULT 1000);
CREATE TABLE list (id INT PRIMARY KEY, name VARCHAR(20));
CREATE TABLE item (id INT AUTO_INCREMENT PRIMARY KEY, list_id INT NOT NULL, position INT NOT NULL,
  KEY (list_id), FOREIGN KEY (list_id) REFERENCES list (id));
CREATE TABLE node (id INT AUTO_INCREMENT PRIMARY KEY, parent_id INT, lft INT, rgt INT, KEY (parent_id), KEY (lft));
CREATE TABLE tag (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE);
CREATE TABLE visit (id INT PRIMARY KEY, guest INT, n INT);
)";

/// The inputs for a log of one connection on which each of `kinds` runs twelve times. `{0}` and
/// `{1}` are two keys that come in either order, and `{2}` is an amount.
std::string application_of(const std::vector<std::string>& kinds) {
  std::vector<std::string> entries;
  for (int run = 0; run < 12; ++run) {
    for (const std::string& kind : kinds) {
      entries.push_back(fmt::format(fmt::runtime("BEGIN; " + kind + "; COMMIT"), 11 + (run % 3),
                                    11 + ((run + 1 + (run / 6)) % 3), 700 + run));
    }
  }
  return fmt::format(
      " {} --schema {}",
      write_scratch("app.log", general_log_of(replace_all(join(entries, "\n"), ";", "\n"))),
      write_scratch("app.sql", tables));
}

json plan_for(const std::string& inputs, bool is_proven = false) {
  const Result result =
      shell(fmt::format("unknot plan {} --format json {}", inputs,
                        is_proven ? "--user root --socket " + mariadb().socket() : "--no-verify"));
  REQUIRE_MESSAGE(result.status <= 1, result.err);
  json plan = json::parse(result.out);
  CHECK(result.status == int{!plan["unresolved"].empty()});
  return plan;
}

std::string remedies_of(const json& plan) {
  std::vector<std::string> ids;
  for (const json& step : plan["steps"]) ids.push_back(step["remedy"]);
  return join(ids, " ");
}

void check_proven(const json& plan) {
  const json& proof = plan["proof"];
  INFO(plan.dump(1));
  CHECK(proof["deadlocks_before"] > 0);
  CHECK(proof["deadlocks_after"] == 0);
  CHECK(proof["same_data"] == true);
  CHECK(proof["doubt"] == nullptr);
}

const std::string transfer =
    "UPDATE account SET balance = balance - {2} WHERE id = {0};"
    "UPDATE account SET balance = balance + {2} WHERE id = {1}";
const std::string buy =
    "UPDATE account SET balance = balance - {2} WHERE id = {0};"
    "UPDATE vault SET gold = gold - 1 WHERE id = {1}";
const std::string sell =
    "UPDATE vault SET gold = gold + 1 WHERE id = {1};"
    "UPDATE account SET balance = balance + {2} WHERE id = {0}";

TEST_SUITE_BEGIN("plan");

TEST_CASE("the sample's plan ends each logged deadlock, and a server bears that out") {
  const json plan = plan_for(box_office, true);
  check_proven(plan);
  CHECK(remedies_of(plan) == "lock_in_order sort_keys");
  CHECK(plan["steps"][0]["deadlocks"].get<int>() + plan["steps"][1]["deadlocks"].get<int>() ==
        plan["deadlocks"]);
  CHECK(plan["unresolved"].empty());
  check_schema({plan, plan_for(box_office), plan_for(" samples/sms-callback"),
                plan_for(" samples/sms-callback/innodb.log")},
               "plan");
}

TEST_CASE("the founding incident gets one transaction per batch") {
  const json plan = plan_for(" samples/sms-callback", true);
  check_proven(plan);
  CHECK(remedies_of(plan) == "per_batch_ledger");
  CHECK_SAYS(plan["schema_changes"].at(0).get<std::string>(), "CREATE TABLE `msg_done`");
}

TEST_CASE("of kinds that cross, the odd one out is changed") {
  const std::string gift = buy + "; UPDATE visit SET n = 1 WHERE id = {0}";
  const json plan = plan_for(application_of({buy, sell, gift}));
  REQUIRE(plan["changes"].size() == 1);
  const json& change = plan["changes"][0];
  CHECK(change["after"] == json::array({change["before"][1], change["before"][0]}));
  CHECK(change["before"][0] == "UPDATE vault SET gold = gold + 1 WHERE id = :vault_id");
  CHECK_SAYS(plan["rules"][0].get<std::string>(), "lock account, then vault");
}

TEST_CASE("a transfer stays whole, and has one name for its amount") {
  const json plan = plan_for(application_of({transfer}), true);
  check_proven(plan);
  CHECK(
      plan["changes"].at(0)["after"] ==
      json::array(
          {"SELECT id FROM account WHERE id IN (:account_id, :account_id_2) ORDER BY id FOR UPDATE",
           "UPDATE account SET balance = balance - :balance_change WHERE id = :account_id",
           "UPDATE account SET balance = balance + :balance_change WHERE id = :account_id_2"}));
}

TEST_CASE("an application that keeps one order gets no step") {
  const std::string inputs = application_of({buy, buy + "; DELETE FROM visit WHERE id = {0}"});
  CHECK_SAYS(output_of("unknot plan" + inputs), "there is nothing to change");
}

TEST_CASE("a row that is deleted and put back is locked with the others") {
  const json plan = plan_for(
      application_of({"UPDATE visit SET n = {2} WHERE id = {0}; DELETE FROM visit WHERE id = {1};"
                      "INSERT INTO visit VALUES ({1}, 1, {2})"}),
      true);
  check_proven(plan);
  CHECK(remedies_of(plan) == "lock_in_order");
}

TEST_CASE("a list is locked by its owner, and a tree by its root") {
  const json list =
      plan_for(application_of({"UPDATE item SET position = 0 WHERE id = {0}{1}; UPDATE item SET "
                               "position = position + 1 WHERE list_id = {0} AND position < {1}"}));
  CHECK(remedies_of(list) == "lock_owner");
  CHECK_SAYS(list["changes"][0]["after"].dump(), "FROM list WHERE id = :list_id FOR UPDATE");
  const json tree = plan_for(
      application_of(
          {"SELECT table_name FROM information_schema.tables WHERE table_schema = database();"
           "UPDATE node SET parent_id = {1} WHERE id = {0}; UPDATE node SET lft = lft + 2 WHERE "
           "lft > {1}",
           "UPDATE node SET rgt = rgt + 2 WHERE rgt >= {0}; INSERT INTO node (lft, rgt) VALUES "
           "({0}, {2})"}),
      true);
  check_proven(tree);
  CHECK(tree["changes"].at(0)["after"][0] ==
        "SELECT id FROM node WHERE parent_id IS NULL ORDER BY id LIMIT 1 FOR UPDATE");
  CHECK(tree["changes"][0]["isolation"] == nullptr);
}

TEST_CASE("a fixed root says whom it holds up, and each kind without a line where to find it") {
  const std::string text =
      output_of("unknot plan --no-verify" +
                application_of({"UPDATE node SET parent_id = {1} WHERE id = {0};"
                                "UPDATE node SET lft = lft + 2 WHERE lft > {1}",
                                "UPDATE node SET rgt = rgt + 2 WHERE rgt >= {0};"
                                "INSERT INTO node (lft, rgt) VALUES ({0}, {2})"}));
  CHECK_SAYS(text, "all changes to node run one after another");
  CHECK_SAYS(text, "that root has to stay");
  CHECK_SAYS(text, "find the code that sends kind 1 as at app.log:");
  CHECK_SAYS(text, "and kind 2 as at app.log:");
  CHECK_SAYS(text, "the line of code is not known: pass --source DIR");
}

TEST_CASE("a new lock is shown before a statement of the application, not of its ORM") {
  const std::string text =
      output_of("unknot plan --no-verify" +
                application_of({"SELECT table_name FROM information_schema.tables;"
                                "UPDATE node SET parent_id = {1} WHERE id = {0};"
                                "UPDATE node SET lft = lft + 2 WHERE lft > {1}"}));
  CHECK_SAYS(text, "LIMIT 1 FOR UPDATE; UPDATE node SET parent_id");
}

TEST_CASE("the rows of a batch that is sent in several INSERTs are sorted together") {
  const auto upsert = [](std::string_view rows) {
    return concat(
        {"INSERT INTO vault (id, gold) VALUES ", rows, " ON DUPLICATE KEY UPDATE gold = gold + 1"});
  };
  const json plan = plan_for(
      application_of({upsert("({0}, 1), (1{2}, 1)") + ";" + upsert("({1}, 1), (2{2}, 1)")}), true);
  check_proven(plan);
  CHECK(remedies_of(plan) == "sort_values");
  REQUIRE(plan["changes"].at(0)["sort"].size() == 1);
  CHECK(plan["changes"][0]["sort"][0].size() == 4);
}

TEST_CASE("get-or-create is sorted, and goes on after a duplicate") {
  const auto turn = [](std::string_view key) {
    return fmt::format(
        "SELECT id FROM tag WHERE name = 'n{0}'; SAVEPOINT s; INSERT INTO tag (name) VALUES "
        "('n{0}'); RELEASE SAVEPOINT s",
        key);
  };
  const json plan = plan_for(application_of({turn("{0}") + ";" + turn("{1}")}), true);
  check_proven(plan);
  CHECK(remedies_of(plan) == "sort_keys");
  CHECK(plan["changes"][0]["sort"] == json::parse(R"([[["name"], ["name_2"]]])"));
}

TEST_CASE("a locking check goes if only an INSERT needs it") {
  const std::string check = "SELECT n FROM visit WHERE id = {0} FOR UPDATE;";
  const std::string add = check + "INSERT INTO visit VALUES ({0}, 1, {2})";
  const json plan = plan_for(application_of({add}));
  CHECK(remedies_of(plan) == "insert_first");
  CHECK(plan["changes"].at(0)["after"].size() == 1);
  CHECK_OMITS(remedies_of(plan_for(
                  application_of({add, check + "UPDATE visit SET n = {2} WHERE id = {0}"}))),
              "insert_first");
}

TEST_CASE("a scan gets an index, which is in the migration") {
  const std::string folder = scratch("emitted");
  const std::string inputs = application_of(
      {"UPDATE visit SET n = {2} WHERE id = {0}; UPDATE visit SET n = 0 WHERE guest = {1}"});
  shell(fmt::format("unknot plan {} --no-verify --emit {}", inputs, folder));
  CHECK_SAYS(read(folder + "/migration.sql"), "(`guest`);");
  CHECK(json::parse(read(folder + "/plan.json")) == plan_for(inputs));
  CHECK_SAYS(read(folder + "/plan.md"), "an index on guest");
}

TEST_CASE("a replay that shows nothing does not pass for a proof") {
  const std::string rows = write_scratch("rows.sql", "INSERT INTO account VALUES (900, 1);");
  const json plan = plan_for(application_of({transfer}) + " --data " + rows, true);
  CHECK((plan["proof"] == nullptr || plan["proof"]["doubt"] != nullptr));
  CHECK_SAYS(output_of("unknot plan --no-verify" + box_office),
             "Not proven: --no-verify was given");
}

TEST_CASE("analyze, lint and verify show the plan's own part") {
  const json plan = plan_for(box_office);
  const json analysis = json::parse(output_of("unknot analyze --format json" + box_office));
  const json proof = json::parse(output_of(
      fmt::format("unknot verify --remedy lock_in_order,sort_keys,reorder --format json {} {}",
                  box_office, flags_for(mariadb()))));
  REQUIRE(analysis["groups"].size() > 2);
  for (std::size_t i = 0; i < analysis["groups"].size(); ++i) {
    const json& group = analysis["groups"][i];
    const json& step =
        plan["steps"][has(plan["steps"][0]["fingerprints"], group["fingerprint"]) ? 0 : 1];
    CHECK(group["remedies"][0]["id"] == step["remedy"]);
    CHECK(group["remedies"][0]["summary"] == step["summary"]);
    CHECK(proof["verifications"][i]["recommended"] == step["remedy"]);
  }
  // By itself, each of the crossings could be ended from either side.
  const std::string inputs =
      application_of({buy, sell, buy + "; UPDATE visit SET n = 1 WHERE id = {0}"});
  const json lint = json::parse(output_of("unknot lint --format json" + inputs, 1));
  const json& remedies = lint["findings"].at(0)["remedies"];
  CHECK(remedies[0]["summary"] == plan_for(inputs)["steps"][0]["summary"]);
  for (std::size_t i = 1; i < remedies.size(); ++i)
    CHECK_OMITS(remedies[i]["edits"].dump(), "\"move\"");
}

TEST_CASE("the same logs give the same plan, from a file or a pipe") {
  const std::string flags = " --no-verify --format json --schema samples/box-office/schema.sql";
  CHECK(replace_all(output_of("unknot plan samples/box-office/logs/slow.log" + flags),
                    "samples/box-office/logs/slow.log", "stdin") ==
        output_of("gzip <samples/box-office/logs/slow.log | unknot plan" + flags));
}

TEST_CASE("what cannot be planned is refused, or named") {
  check_refused("unknot plan " + write_scratch("alone.log", general_log_of("SET NAMES utf8")),
                "no transaction");
  check_refused("unknot plan samples/races/lost-count.scenario", "a scenario is not a log");
  check_refused("unknot plan --no-verify --mysqld /bin/true" + box_office,
                "no use with --no-verify");
  const json plan = plan_for(application_of({buy, sell, "UPDATE vault SET gold = = {2} WHERE"}));
  CHECK(plan["warnings"].back()["code"] == "not_planned");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
