#pragma once

#include <map>

#include "lint/guards.hpp"
#include "lint/races.hpp"

namespace unknot::lint {

Check lock_upgrade(const Occasion& now);

/// The rules that one transaction can break by itself, most of them with a pair of statements: the
/// hazard is two runs of the same code at once.
class PairRules {
 public:
  static constexpr std::size_t max_suspects = 10'000;

  /// False if something was passed over for want of room.
  bool check(const Footprint& footprint);

  [[nodiscard]] std::vector<Finding> findings(const Guards& guards,
                                              const ServerVersion& server) const;

 private:
  /// Whether its guards excuse it is known only at the end of the log.
  struct Suspect {
    Finding finding{};
    std::uint64_t table = 0;
    GuardTables guards{};
    std::size_t last_transaction = 0;
    std::size_t position = 0;
    std::vector<std::uint64_t> statements_shown{};
    std::vector<std::uint64_t> rows{};  ///< The first few.
    NumberHistory numbers{};
    bool has_a_snapshot = false;
  };

  void count_in(Suspect& suspect, const Breach& breach, const RowAccess& last,
                const Footprint& footprint) const;

  std::unordered_map<std::uint64_t, Suspect> suspects_;
  std::size_t transactions_ = 0;
};

}  // namespace unknot::lint
