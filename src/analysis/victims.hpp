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

  /// One whose victim's error was not singled out. An error of its time is then taken for that,
  /// lest one deadlock count twice.
  void add_without_error(const Report& report);

  /// In no order of rank.
  std::vector<VictimGroup> finish(const std::vector<ClockReading>& clocks);

 private:
  bool claim(const UnreportedVictim& victim, const std::vector<ClockReading>& clocks);

  using GroupName = std::pair<std::string, std::string>;

  struct Sighting {
    VictimGroup* group = nullptr;
    UnreportedVictim victim{};
  };

  /// By time: hashes of the statements of which the victim's is one, or none if any is cut short.
  std::multimap<Micros, std::vector<std::uint64_t>> without_error_;
  std::map<GroupName, VictimGroup> groups_;
  std::map<std::pair<std::string_view, std::size_t>, Sighting> by_line_;
  std::map<std::string_view, std::vector<bool>> reported_lines_;
};

}  // namespace unknot::analysis
