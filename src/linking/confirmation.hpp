#pragma once

#include "linking/joint_search.hpp"

namespace unknot::linking {

/// Being the only one that fits is not enough, since the true transaction may be in a log that was
/// not given. This weighs that against the evidence for a match.
class Confirmer {
 public:
  Confirmer(const Activity& activity, const StatementIndex& index, const Clocks& clocks);

  /// `side` is one of `all`, and is decided.
  [[nodiscard]] bool is_confirmed(const Report& report, const SideMatch& side,
                                  const std::vector<SideMatch>& all) const;

 private:
  struct Traffic {
    Span logged = never;
    std::size_t errors = 0;
    std::size_t rollbacks = 0;
  };

  [[nodiscard]] std::size_t instance_of(const LogCandidate& candidate) const {
    return activity_.transactions[candidate.place.transaction].instance;
  }
  [[nodiscard]] bool is_borne_out(const Report& report, const SideMatch& side,
                                  const std::vector<SideMatch>& all) const;
  [[nodiscard]] double look_alikes(const Report& report, std::size_t instance,
                                   const std::vector<SideMatch>& all) const;

  const Activity& activity_;
  const StatementIndex& index_;
  const Clocks& clocks_;
  std::vector<Traffic> traffic_;  ///< By instance.
};

}  // namespace unknot::linking
