#pragma once

#include <functional>
#include <map>
#include <vector>

#include "linking/clocks.hpp"
#include "linking/held_locks.hpp"

namespace unknot::linking {

/// A transaction that was waiting while it held a row that another wanted.
struct ChainLink {
  Place waiting{};
  std::size_t took_lock = 0;
};

struct Chain {
  std::vector<ChainLink> links{};
  std::size_t closing_lock = 0;  ///< The statement of the goal that blocks the last link.
};

/// Finds waits that no report shows, from the application's logs alone.
class ChainFinder {
 public:
  /// When the waiting happened, on the given instance's clock; empty if that is not known.
  using Moment = std::function<Span(std::size_t instance)>;

  explicit ChainFinder(const Activity& activity) : activity_(activity) {}

  /// The shortest ways in which the wait of `start` for `row` leads, through other transactions, to
  /// a lock that `goal` holds. Start and goal may be the same.
  [[nodiscard]] std::vector<Chain> find(Place start, const WantedLock& row, Place goal,
                                        const Moment& moment) const;

 private:
  /// When it is first needed, which in most runs is never.
  void build_index() const;
  [[nodiscard]] std::vector<Place> running_at(const Moment& moment) const;
  [[nodiscard]] std::optional<std::size_t> statement_holding(Place waiting,
                                                             const WantedLock& row) const;

  const Activity& activity_;
  mutable bool indexed_ = false;
  mutable std::map<std::pair<std::size_t, std::chrono::seconds>, std::vector<Place>> by_second_;
};

}  // namespace unknot::linking
