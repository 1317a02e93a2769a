#pragma once

// Transactions played against each other on given rows, with no server.

#include <memory>

#include "locking/plan.hpp"
#include "workload/reasoning/traffic.hpp"

namespace unknot::workload {

/// One transaction, with its values.
struct Script {
  std::string runner{};                ///< Two that have the same one never run at once.
  std::vector<std::string> mutexes{};  ///< Locks outside the database, which it takes first.
  std::vector<sql::Statement> statements{};
};

/// One edge of a cycle: a statement, and the table in which it waits.
struct Stall {
  std::size_t script = 0;
  std::size_t statement = 0;
  const Table* table = nullptr;  ///< Null for a mutex.
};

struct Forecast {
  Answer answer = Answer::not_known;
  std::vector<Stall> witness{};  ///< With `not_known`, a cycle that there may be.
  std::string doubt{};           ///< Why it is not known.
  /// In the witness, each waits for a lock of the very statement that the next is running. So they
  /// have only microseconds in which to meet.
  bool is_a_race = false;
};

Queueing queueing_of(const ServerVersion& version);

class Sample;

class Simulation {
 public:
  /// `inserts` give the rows. Where the optimiser may take one of `likely_indexes`, each of which
  /// is "table.index" in lower case, it does.
  Simulation(sql::Catalog catalog, locking::Session session,
             const std::vector<std::string>& inserts, std::vector<std::string> likely_indexes = {});
  ~Simulation();

  /// What a SELECT of one table's columns gives, or more.
  [[nodiscard]] std::vector<sql::Row> rows_found(sql::Statement select) const;

  /// Whether some interleaving deadlocks. A statement that fails keeps its locks, and its
  /// transaction goes on.
  [[nodiscard]] Forecast forecast(const std::vector<Script>& scripts) const;

  /// The plans of one round trip.
  using Trip = std::vector<locking::Plan>;
  [[nodiscard]] Trip trip_of(sql::Statement statement, Isolation level) const;

  /// Runs one transaction alone. The passages of several can be played against each other if each
  /// was run once before `number_entries`, or another of its `runner` that adds the same rows.
  [[nodiscard]] Passage passage_of(std::span<const Trip* const> trips, Isolation level,
                                   std::size_t runner);
  void number_entries();

 private:
  sql::Catalog catalog_;
  locking::Session session_;
  std::vector<std::string> likely_indexes_;
  std::unique_ptr<Sample> sample_;
};

}  // namespace unknot::workload
