#pragma once

// Seeded pairs of transactions on a few rows, and a server that plays them against each other.

#include <array>
#include <future>
#include <set>

#include "lab/connection.hpp"
#include "model/server.hpp"

namespace unknot::test {

struct Pair {
  Isolation level = Isolation::repeatable_read;
  std::array<std::vector<std::string>, 2> statements{};

  [[nodiscard]] std::string text() const;
};

Pair random_pair(unsigned seed);

/// The tables that they use, and their rows.
std::vector<std::string> pair_tables();
std::vector<std::string> pair_rows();

/// Nothing is ever committed, so each game starts from the same rows.
class Referee {
 public:
  explicit Referee(const lab::MysqlAddress& server);

  [[nodiscard]] const ServerVersion& version() const { return version_; }

  /// In any order of whole statements.
  bool finds_deadlock(const Pair& pair);

  using Positions = std::array<std::size_t, 2>;

  /// With a third session that stops two statements halfway, on their way to those that wait.
  bool finds_deadlock_by_a_gate(const Pair& pair, Positions waiting);

 private:
  struct Player {
    lab::Connection connection;
    std::future<int> running{};  ///< Gives the number of its error.
    std::size_t sent = 0;
  };

  void begin(Isolation level);
  /// Returns once the statement has finished, or waits for a lock.
  void send(Player& player, const std::string& statement);
  std::set<std::uint64_t> waiting_threads();
  /// Sends the next statement of `side`, if it can.
  bool step(const Pair& pair, std::size_t side);
  [[nodiscard]] bool is_free(std::size_t side) const;
  bool play_at_gate(const Pair& pair, const std::string& gate, Positions racing, Positions waiting,
                    std::size_t first);
  void settle();
  /// Returns whether anybody was a victim.
  bool finish();

  lab::Connection control_;
  ServerVersion version_;
  std::array<Player, 3> players_;
  bool had_a_victim_ = false;
};

}  // namespace unknot::test
