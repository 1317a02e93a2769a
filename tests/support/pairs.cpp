#include "support/pairs.hpp"

#include <fmt/core.h>

#include <bit>
#include <random>

#include "lab/workers.hpp"
#include "model/text.hpp"

namespace unknot::test {
namespace {

/// In `item`, the row with id 10 has u = 40 and k = 10; 20 has 30 and 10; 30 has 20 and 30; 40 has
/// 10 and 40. So the indexes order them differently.
///
/// {0} and {1} are keys that may be there or not, {2} one that is not, and {3} a parent.
constexpr std::array pair_statements{
    "SELECT n FROM item WHERE id = {0} FOR UPDATE",
    "SELECT n FROM item WHERE id = {0} LOCK IN SHARE MODE",
    "SELECT n FROM item WHERE u = {0} FOR UPDATE",
    "SELECT n FROM item WHERE k = {0} FOR UPDATE",
    "SELECT k FROM item WHERE k = {0} LOCK IN SHARE MODE",
    "SELECT n FROM item WHERE id BETWEEN {4} AND {5} FOR UPDATE",
    "SELECT n FROM item WHERE id > {4} AND id < {5} ORDER BY id DESC FOR UPDATE",
    "SELECT n FROM item FORCE INDEX (k) WHERE k >= {0} ORDER BY k LIMIT 1 FOR UPDATE",
    "UPDATE item SET n = n + 1 WHERE id = {0}",
    "UPDATE item SET n = n + 1 WHERE id IN ({0}, {1})",
    "UPDATE item SET n = n + 1 WHERE u = {0}",
    "UPDATE item SET n = n + 1 WHERE k = {0}",
    "UPDATE item SET n = n + 1 WHERE tag = {0}",
    "UPDATE item SET k = {1} WHERE id = {0}",
    "UPDATE item SET u = {1} WHERE id = {0}",
    "UPDATE item SET id = {2} WHERE id = {0}",
    "UPDATE item SET owner = {3} WHERE id = {0}",
    "DELETE FROM item WHERE id = {0}",
    "DELETE FROM item WHERE k = {0}",
    "DELETE FROM item WHERE u = {0}",
    "DELETE FROM item WHERE id = {0} AND n NOT IN (SELECT n + 1 FROM owner WHERE id = {3})",
    "INSERT INTO item VALUES ({2}, {2}, {0}, {3}, 0, {1})",
    "INSERT INTO item VALUES ({0}, {2}, {1}, NULL, 0, 0)",
    "INSERT INTO item VALUES ({2}, {0}, {1}, NULL, 0, 0)",
    "INSERT IGNORE INTO item VALUES ({0}, {2}, {1}, NULL, 0, 0)",
    "INSERT INTO item VALUES ({0}, {2}, {1}, NULL, 0, 0) ON DUPLICATE KEY UPDATE n = n + 1",
    "INSERT INTO item VALUES ({2}, {0}, {1}, NULL, 0, 0) ON DUPLICATE KEY UPDATE n = n + 1",
    "UPDATE owner SET n = n + 1 WHERE id = {3}",
    "SELECT n FROM owner WHERE id = {3} FOR UPDATE",
    "UPDATE owner JOIN item ON item.owner = owner.id SET owner.n = owner.n + 1 WHERE item.id = {0}",
    "SELECT n FROM part WHERE id = {0} FOR UPDATE",
    "UPDATE part SET zone = {3} WHERE id = {0} AND zone = 1",
    "INSERT INTO part VALUES ({2}, {3}, 0)",
};

constexpr std::chrono::microseconds patience{500};
constexpr int deadlock_error = 1213;

int error_of(lab::Connection& connection, const std::string& statement) {
  const lab::ConnectorThread thread;
  try {
    connection.run(statement);
  } catch (const lab::SqlError& error) {
    return error.code;
  }
  return 0;
}

}  // namespace

std::string Pair::text() const {
  return fmt::format("{}\n  A: {}\n  B: {}", name_of(level), join(statements[0], ";\n     "),
                     join(statements[1], ";\n     "));
}

Pair random_pair(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t limit) { return random() % limit; };
  const auto key = [&] { return below(3) == 0 ? 15 + (10 * below(3)) : 10 + (10 * below(4)); };
  // Both take their statements from a few, as two runs of one application do.
  std::array<const char*, 4> repertoire{};
  for (const char*& form : repertoire) form = pair_statements.at(below(pair_statements.size()));
  Pair pair{below(3) == 0 ? Isolation::read_committed : Isolation::repeatable_read};
  for (std::vector<std::string>& statements : pair.statements) {
    for (std::size_t count = 2 + below(2); statements.size() < count;) {
      const std::array values{
          key(), key(), (below(2) == 0 ? 15 : 12 + (6 * below(2))) + (10 * below(3)), 1 + below(2)};
      const auto [low, high] = std::minmax(values[0], values[1]);
      statements.push_back(fmt::format(fmt::runtime(repertoire.at(below(repertoire.size()))),
                                       values[0], values[1], values[2], values[3], low, high + 10));
    }
  }
  return pair;
}

std::vector<std::string> pair_tables() {
  return {
      "CREATE TABLE owner (id INT PRIMARY KEY, n INT NOT NULL)",
      "CREATE TABLE item (id INT PRIMARY KEY, u INT NOT NULL, k INT NOT NULL, owner INT, n INT NOT "
      "NULL, "
      "tag INT NOT NULL, UNIQUE KEY u (u), KEY k (k), KEY owner (owner), FOREIGN KEY (owner) "
      "REFERENCES owner (id))",
      "CREATE TABLE part (id INT, zone INT, n INT NOT NULL, PRIMARY KEY (id, zone)) PARTITION BY "
      "RANGE (zone) (PARTITION p1 VALUES LESS THAN (2), PARTITION p2 VALUES LESS THAN MAXVALUE)"};
}

/// With enough others for the optimiser to use its indexes.
std::vector<std::string> pair_rows() {
  std::vector<std::string> inserts{
      "INSERT INTO owner VALUES (1, 0), (2, 0)",
      "INSERT INTO item VALUES (10, 40, 10, 1, 0, 10), (20, 30, 10, 2, 0, 20), (30, 20, 30, 1, 0, "
      "30), (40, 10, 40, NULL, 0, 10)",
      "INSERT INTO part VALUES (10, 1, 0), (20, 2, 0), (30, 1, 0), (40, 2, 0)"};
  for (int id = 100; id < 160; ++id) {
    inserts[0] += fmt::format(", ({}, 0)", id);
    inserts[1] += fmt::format(", ({0}, {0}, {0}, {0}, 0, {0})", id);
    inserts[2] += fmt::format(", ({}, {}, 0)", id, 1 + (id % 2));
  }
  return inserts;
}

Referee::Referee(const lab::MysqlAddress& server)
    : control_(server),
      version_(parse_server_version(control_.value("SELECT VERSION()")).value()),
      players_{{{lab::Connection(server)}, {lab::Connection(server)}, {lab::Connection(server)}}} {
  for (const char* statement :
       {"DROP DATABASE IF EXISTS pairs", "CREATE DATABASE pairs", "USE pairs"})
    control_.run(statement);
  for (const std::string& statement : pair_tables()) control_.run(statement);
  for (const std::string& statement : pair_rows()) control_.run(statement);
  control_.run("ANALYZE TABLE owner, item, part");
  for (Player& player : players_) player.connection.run("USE pairs");
}

void Referee::begin(Isolation level) {
  for (Player& player : players_) {
    player.connection.run(fmt::format("SET TRANSACTION ISOLATION LEVEL {}", name_of(level)));
    player.connection.run("BEGIN");
    player.sent = 0;
  }
}

void Referee::send(Player& player, const std::string& statement) {
  ++player.sent;
  player.running = std::async(std::launch::async, error_of, std::ref(player.connection), statement);
  settle();
}

/// MySQL's status leaves out a transaction that has only read. The thread is that of its lock on
/// the table, since a lock on a record bears the thread that last moved it.
std::set<std::uint64_t> Referee::waiting_threads() {
  if (!version_.is_mysql_from(80000)) return lab::waiting_threads(lab::innodb_status(control_));
  std::set<std::uint64_t> ids;
  for (const lab::ResultRow& row :
       control_.run("SELECT processlist_id FROM performance_schema.data_lock_waits "
                    "JOIN performance_schema.data_locks ON lock_type = 'TABLE' "
                    "AND engine_transaction_id = requesting_engine_transaction_id "
                    "JOIN performance_schema.threads USING (thread_id)"))
    ids.insert(std::stoull(row.at(0).value()));
  return ids;
}

/// MySQL looks for a cycle on a thread of its own, so two that both wait are not settled yet.
void Referee::settle() {
  for (;;) {
    std::vector<std::uint64_t> at_work;
    for (Player& player : players_) {
      if (!player.running.valid()) continue;
      if (player.running.wait_for(patience) == std::future_status::ready) {
        had_a_victim_ |= player.running.get() == deadlock_error;
      } else {
        at_work.push_back(player.connection.id());
      }
    }
    if (at_work.empty() || had_a_victim_) return;
    const std::set<std::uint64_t> waiting = waiting_threads();
    const bool all_wait =
        std::ranges::all_of(at_work, [&](std::uint64_t id) { return waiting.contains(id); });
    if (all_wait && (at_work.size() == 1 || players_[2].sent > 0)) return;
  }
}

bool Referee::finish() {
  // What goes on after a rollback is no part of the game.
  const bool found = had_a_victim_;
  std::array<bool, 3> done{};
  while (has(done, false)) {
    for (std::size_t i = 0; i < players_.size(); ++i) {
      std::future<int>& running = players_.at(i).running;
      if (done.at(i) ||
          (running.valid() && running.wait_for(patience) != std::future_status::ready))
        continue;
      if (running.valid()) running.get();
      players_.at(i).connection.run("ROLLBACK");
      done.at(i) = true;
    }
  }
  had_a_victim_ = false;
  return found;
}

bool Referee::is_free(std::size_t side) const {
  return !players_.at(side).running.valid();
}

bool Referee::step(const Pair& pair, std::size_t side) {
  Player& player = players_.at(side);
  if (had_a_victim_ || !is_free(side) || player.sent == pair.statements.at(side).size())
    return false;
  send(player, pair.statements.at(side)[player.sent]);
  return true;
}

bool Referee::finds_deadlock(const Pair& pair) {
  const std::size_t turns = pair.statements[0].size() + pair.statements[1].size();
  for (unsigned order = 0; order < 1U << turns; ++order) {
    if (static_cast<std::size_t>(std::popcount(order)) != pair.statements[1].size()) continue;
    begin(pair.level);
    for (std::size_t turn = 0; turn < turns; ++turn) {
      const std::size_t side = (order >> turn) & 1U;
      if (!step(pair, side)) step(pair, 1 - side);
    }
    if (finish()) return true;
  }
  return false;
}

bool Referee::finds_deadlock_by_a_gate(const Pair& pair, Positions waiting) {
  std::vector<std::string> gates{"SELECT n FROM owner WHERE id = 1 FOR UPDATE",
                                 "SELECT n FROM owner WHERE id = 2 FOR UPDATE"};
  for (int key = 10; key <= 45; key += 5) {
    for (const char* form : {"SELECT n FROM item WHERE id = {} FOR UPDATE",
                             "SELECT u FROM item WHERE u = {} LOCK IN SHARE MODE",
                             "SELECT n FROM item WHERE u = {} FOR UPDATE",
                             "SELECT k FROM item WHERE k = {} LOCK IN SHARE MODE",
                             "SELECT n FROM item WHERE k = {} FOR UPDATE",
                             "SELECT n FROM part WHERE id = {} FOR UPDATE"})
      gates.push_back(fmt::format(fmt::runtime(form), key));
  }
  for (std::size_t a = waiting[0] + 1; a-- > 0;) {
    for (std::size_t b = waiting[1] + 1; b-- > 0;) {
      const auto deadlocks = [&](const std::string& gate) {
        return play_at_gate(pair, gate, {a, b}, waiting, 0) ||
               play_at_gate(pair, gate, {a, b}, waiting, 1);
      };
      if (std::ranges::any_of(gates, deadlocks)) return true;
    }
  }
  return false;
}

bool Referee::play_at_gate(const Pair& pair, const std::string& gate, Positions racing,
                           Positions waiting, std::size_t first) {
  const auto run_up_to = [&](Positions positions, std::size_t beyond) {
    for (const std::size_t side : {first, 1 - first}) {
      while (players_.at(side).sent < positions.at(side) + beyond && step(pair, side)) continue;
    }
  };
  begin(pair.level);
  run_up_to(racing, 0);
  if (!is_free(0) || !is_free(1)) return finish();
  send(players_[2], gate);
  if (!is_free(2)) return finish();
  run_up_to(racing, 1);
  players_[2].connection.run("ROLLBACK");
  players_[2].sent = 0;
  settle();
  run_up_to(waiting, 0);
  run_up_to(waiting, 1);
  return finish();
}

}  // namespace unknot::test
