#pragma once

#include <set>

#include "linking/chains.hpp"
#include "linking/history.hpp"
#include "linking/joint_search.hpp"
#include "model/analysis.hpp"

namespace unknot::linking {

/// Makes parties of matches: the transaction of each, on the report's clock, and why it was chosen.
class PartyMaker {
 public:
  /// Without `clocks`, all of `activity` is one instance.
  PartyMaker(const Activity& activity, const Clocks* clocks)
      : activity_(activity), clocks_(clocks), history_(activity), chains_(activity) {}

  /// One for each printed transaction, and then those that the server left out of the ring.
  std::vector<Party> parties_of(const Deadlock& deadlock, const std::vector<SideMatch>& sides);

  /// The victims that no call of `parties_of` has accounted for, and the errors of the others.
  [[nodiscard]] std::vector<VictimGroup> unreported() const;
  [[nodiscard]] std::vector<Source> reported() const;

 private:
  [[nodiscard]] Link link_for(const Report& report, const LogCandidate& candidate) const;
  [[nodiscard]] Link link_for(const Report& report, const Transaction& side,
                              const SideMatch& match) const;
  void add_hidden(const Report& report, const LogCandidate& first, const LogCandidate& second,
                  std::vector<Party>& parties) const;

  const Activity& activity_;
  const Clocks* clocks_;
  RetryHistory history_;
  ChainFinder chains_;
  std::set<std::size_t> reported_;
};

}  // namespace unknot::linking
