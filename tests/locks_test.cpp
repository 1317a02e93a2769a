// `unknot locks`, as its users run it.

#include <fmt/core.h>

#include "support/json.hpp"
#include "support/support.hpp"

namespace unknot::test {
namespace {

std::string command_for(std::string_view sql, std::string_view flags = "") {
  return fmt::format("unknot locks {} --schema tests/data/locks.sql {}", shell_word(sql), flags);
}

/// The row locks of the last statement: "item.PRIMARY X record [id = 5]".
std::string locks_of(std::string_view sql, const std::string& flags = "") {
  const json report = json::parse(output_of(command_for(sql, flags + " --format json")));
  std::vector<std::string> locks;
  for (const json& lock : report["statements"].back()["locks"]) {
    if (lock["kind"] == "table") continue;
    locks.push_back(fmt::format("{}.{} {} {} [{}]", lock["table"].get<std::string>(),
                                lock["index"].get<std::string>(), lock["mode"].get<std::string>(),
                                lock["kind"].get<std::string>(), lock["rows"].get<std::string>()));
  }
  return join(locks, "; ");
}

TEST_SUITE_BEGIN("locks");

TEST_CASE("the locks are in order, each with its rows") {
  CHECK(locks_of("update ITEM set N = 1 where 7 = SHELF") ==
        "item.by_shelf X next_key [shelf = 7]; item.PRIMARY X record [shelf = 7]; "
        "item.by_shelf X gap [the gap above shelf = 7]");
  CHECK(locks_of("UPDATE item SET shelf = 8 WHERE id = 7", "--isolation read-committed") ==
        "item.PRIMARY X record [id = 7]; item.by_shelf X record [id = 7]; "
        "item.by_shelf X insert_intention [the gap for shelf = 8]; item.by_shelf X record [shelf = "
        "8]");
  CHECK(locks_of("SELECT * FROM item WHERE id = 7").empty());
}

TEST_CASE("each lock says when it is taken, and why") {
  CHECK_SAYS(
      output_of(command_for("DELETE FROM owner WHERE id = 7")),
      "X gap on owner.PRIMARY: the gap for id = 7, if the row does not exist - it keeps others "
      "from inserting the missing row");
  CHECK_SAYS(
      output_of(command_for("DELETE FROM item WHERE id = 7")),
      "X record on part.PRIMARY: item_id = 7 - the cascade from item deletes the child rows");
  CHECK_SAYS(output_of(command_for("INSERT INTO payment VALUES (1, 9, 5)")),
             "X record on owner.PRIMARY: id = 9, if the row exists - in trigger booked");
  CHECK_SAYS(output_of(command_for("DELETE FROM item WHERE name = 5")),
             "the text column name is compared with a number");
  CHECK_SAYS(
      output_of(command_for("SELECT * FROM item WHERE a = 1 AND shelf = 2 FOR UPDATE SKIP LOCKED")),
      "on item.by_pair: a = 1, if the optimiser picks by_pair");
}

TEST_CASE("the server's version, and a level that the script sets, change the locks") {
  const char* lookup = "SELECT id FROM tag WHERE code = 7 LOCK IN SHARE MODE";
  CHECK(locks_of(lookup).starts_with("tag.by_code S record"));
  CHECK(locks_of(lookup, "--server-version mariadb-10.11").starts_with("tag.by_code S next_key"));
  const char* range = "DELETE FROM log WHERE id < 7";
  CHECK_SAYS(locks_of(range), "X gap [the gap above id < 7]");
  CHECK_SAYS(locks_of(range, "--server-version mysql-5.7"),
             "X next_key [the first entry above id < 7]");
  const char* copy = "INSERT INTO log (n) SELECT n FROM owner";
  CHECK_OMITS(output_of(command_for(copy)), "AUTO-INC");
  CHECK_SAYS(output_of(command_for(copy, "--server-version 5.7.44")), "AUTO-INC on table log");
  CHECK(locks_of(
            "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; BEGIN; SELECT * FROM owner WHERE id = 7")
            .starts_with("owner.PRIMARY S record"));
}

TEST_CASE("what cannot be read is said so, and never passed for a statement with no locks") {
  check_refused(command_for("UPDATE item WHERE id = 7"), "its locks are not known");
  check_refused(command_for("CALL tidy()"), "the schema lacks the procedure tidy");
  check_refused(command_for("-"), "no statement");
  check_refused(command_for("gone.sql"), "no such file");
  check_refused(command_for("SELECT 1", "--isolation snapshot"), "--isolation");
  check_refused(command_for("SELECT 1", "--server-version oracle"), "--server-version");
  const std::string script = write_scratch("mixed.sql", "DELETE FROM gone;\n\nDELETE item item;\n");
  const Result mixed = shell(command_for(script, "--format json"));
  CHECK(json::parse(mixed.out)["statements"][1]["locks"].is_null());
  CHECK_SAYS(mixed.err, "mixed.sql:1: the schema lacks gone");
  CHECK_SAYS(mixed.err, "mixed.sql:3: its locks are not known");
}

TEST_CASE("--confirm shows what each statement adds to the locks of its transaction") {
  const std::string report = output_of(
      "echo 'BEGIN; INSERT INTO payment VALUES (900, 7, 1); UPDATE owner SET n = 2 WHERE id IN (7, "
      "8); "
      "SELECT LOAD_FILE(\"x\")' | " +
      command_for("-", "--confirm --format json"));
  const json statements = json::parse(report)["statements"];
  const auto keys_of = [&](std::size_t statement) {
    const json& last = statements[statement]["taken"]["locks"].back();
    CHECK(last["predicted"] == true);
    return last["table"].get<std::string>() + last["keys"].dump();
  };
  CHECK(keys_of(1) == R"(owner["7"])");
  CHECK(keys_of(2) == R"(owner["8"])");
  CHECK_SAYS(statements[3]["taken"]["error"].get<std::string>(), "not sent");
  check_schema({json::parse(report)}, "locks");
}

TEST_SUITE_END();

}  // namespace
}  // namespace unknot::test
