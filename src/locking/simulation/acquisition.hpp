#pragma once

// A transaction as the single locks that it takes, one after another.

#include "locking/simulation.hpp"
#include "locking/simulation/sample.hpp"

namespace unknot::locking {

struct Acquisition {
  const Table* table = nullptr;  ///< Null for a mutex, which is known by `record` alone.
  const Index* index = nullptr;
  std::optional<std::size_t> record{};  ///< The number of its row.
  std::optional<std::size_t> gap{};
  LockMode mode = LockMode::exclusive;
  bool inserts = false;  ///< An insert intention.
  bool waits = true;     ///< SKIP LOCKED does not.
  bool stays = true;     ///< A wait for another's new row leaves nothing if that is not there yet.
  bool certain = true;   ///< Otherwise it may be on other rows.
  std::size_t statement = 0;

  [[nodiscard]] bool is_beside(const Acquisition& other) const {
    return table == other.table && index == other.index;
  }
  [[nodiscard]] bool conflicts_with(const Acquisition& other) const {
    return is_beside(other) && !other.inserts &&
           (mode == LockMode::exclusive || other.mode == LockMode::exclusive) &&
           (inserts ? gap == other.gap : record && record == other.record);
  }
};

using Acquisitions = std::vector<Acquisition>;

/// For each of `programs`, without the locks that it has already.
std::vector<Acquisitions> acquisitions_of(const std::vector<Program>& programs,
                                          const Schema& schema, const Session& session,
                                          const Sample& sample,
                                          const std::vector<std::string>& likely_indexes);

}  // namespace unknot::locking
