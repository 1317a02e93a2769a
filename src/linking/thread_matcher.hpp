#pragma once

#include <set>
#include <unordered_map>

#include "linking/joint_search.hpp"

namespace unknot::linking {

/// Matches reports to one of their server's own logs. That has the report's thread ids and, but for
/// the zone, its clock, so there is little to weigh.
class ThreadMatcher {
 public:
  explicit ThreadMatcher(const Activity& activity);

  /// One entry for each printed transaction. Pass the reports in the order of their times.
  std::vector<SideMatch> match(const Report& report);

 private:
  [[nodiscard]] std::vector<LogCandidate> in_time(const Report& report,
                                                  const Transaction& side) const;
  [[nodiscard]] std::vector<LogCandidate> candidates_for(const Report& report,
                                                         const Transaction& side) const;
  [[nodiscard]] bool may_stand_for(const Transaction& side, Place place) const;
  [[nodiscard]] bool is_sure(const Report& report, const SideMatch& side,
                             const std::vector<SideMatch>& all) const;

  const Activity& activity_;
  /// Transactions, by thread; 0 has those whose thread is not known.
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> by_thread_;
  /// Where a victim went on with no rollback, as it may: its next statement began anew.
  std::set<Place> deaths_;
};

}  // namespace unknot::linking
