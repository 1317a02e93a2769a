#pragma once

// Whether a kind can do without the gap locks that READ COMMITTED does not take.

#include "planning/judge.hpp"

namespace unknot::planning {

/// A search that the code counts on needs no gap lock if each transaction that could get into its
/// range first locks some row that the searcher holds by then.
class Guards {
 public:
  explicit Guards(const Mix& mix) : mix_(mix) {}

  [[nodiscard]] bool allow_read_committed(std::size_t kind, const Lineup& lineup) const;

 private:
  /// A step of a run that can get in the way of a step of another.
  struct Intrusion {
    remedy::Place search;
    remedy::Place write;
  };

  /// Nothing if no lock can make up for the level.
  [[nodiscard]] std::optional<std::vector<Intrusion>> intrusions_on(std::size_t kind) const;
  void add_intrusions(remedy::Place at, const locking::Access& search,
                      std::vector<Intrusion>& all) const;
  [[nodiscard]] std::span<const workload::Acquisition> locks_until(remedy::Place at,
                                                                   bool with_its_own,
                                                                   const Lineup& lineup) const;

  const Mix& mix_;
  mutable std::map<std::size_t, std::optional<std::vector<Intrusion>>> intrusions_;
};

}  // namespace unknot::planning
