#pragma once

// Transactions played against each other on given rows, with no server.

#include <memory>

#include "locking/plan.hpp"

namespace unknot::locking {

/// One transaction.
struct Program {
  std::string runner{};                ///< Two that have the same one never run at once.
  std::vector<std::string> mutexes{};  ///< Locks outside the database, which it takes first.
  std::vector<sql::Statement> statements{};
};

/// One edge of a cycle: a statement, and the table in which it waits.
struct Wait {
  std::size_t program = 0;
  std::size_t statement = 0;
  const Table* table = nullptr;  ///< Null for a mutex.
};

class Sample;

class Simulation {
 public:
  /// `inserts` give the rows. Where the optimiser may take one of `likely_indexes`, each of which
  /// is "table.index" in lower case, it does.
  Simulation(const Schema& schema, const Session& session, const std::vector<std::string>& inserts,
             std::vector<std::string> likely_indexes);
  ~Simulation();

  /// What a SELECT of one table's columns gives, or more.
  [[nodiscard]] std::vector<sql::Row> rows_found(sql::Statement select) const;

  /// The shortest cycle that some interleaving comes to; empty if there is none.
  [[nodiscard]] std::vector<Wait> find_cycle(const std::vector<Program>& programs) const;

 private:
  const Schema& schema_;
  Session session_;
  std::vector<std::string> likely_indexes_;
  std::unique_ptr<Sample> sample_;
};

}  // namespace unknot::locking
