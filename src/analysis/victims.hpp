#pragma once

#include <map>
#include <vector>

#include "linking/linker.hpp"

namespace unknot::analysis {

/// Gathers the victims that have no report. Stretches of log overlap, so a victim can turn up
/// twice, or without its report in one stretch and with it in the next.
class VictimList {
 public:
  static constexpr std::size_t max_victims = 100'000;

  /// Throws InputError past `max_victims`.
  void add(std::vector<VictimGroup> unreported, const std::vector<Source>& reported);

  /// In no order of rank.
  std::vector<VictimGroup> finish();

 private:
  using GroupName = std::pair<std::string, std::string>;

  struct Sighting {
    VictimGroup* group = nullptr;
    UnreportedVictim victim{};
  };

  std::map<GroupName, VictimGroup> groups_;
  std::map<std::pair<std::string_view, std::size_t>, Sighting> by_line_;
  std::map<std::string_view, std::vector<bool>> reported_lines_;
};

}  // namespace unknot::analysis
