#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <unordered_map>
#include <vector>

#include "model/analysis.hpp"

namespace unknot::analysis {

/// Sorts deadlocks into groups as they pass, keeping only each group's best example.
class Grouper {
 public:
  static constexpr std::size_t max_groups = 10'000;

  explicit Grouper(bool lists_members = false) : lists_members_(lists_members) {
    key_counts_.max_load_factor(0.8F);  // So that it stays in the processor's cache.
  }

  /// Throws InputError past `max_groups`.
  void add(const Deadlock& deadlock);

  [[nodiscard]] std::size_t count() const { return count_; }

  /// The most frequent first. Stories and remedies are left for the caller.
  std::vector<Group> finish();

 private:
  /// The members of a group to which their logs gave one pattern.
  struct Reading {
    std::size_t count = 0;
    Deadlock example{};
    std::size_t position = 0;
  };

  /// Tenants and servers have rows of the same keys.
  struct PlacedKey : HotKey {
    std::string database{};
    std::string_view folder{};
  };

  using NamedKeys = std::unordered_map<std::uint64_t, PlacedKey>;  ///< By a hash of the dump.

  struct Tally {
    Group group{};
    std::map<Pattern, Reading> readings{};
    NamedKeys keys{};  ///< Those that may be listed.
  };

  static std::vector<HotKey> hottest_of(const NamedKeys& keys);
  void count_keys(std::size_t group, const Report& report);
  void forget_cold_keys();

  bool lists_members_;
  std::vector<Tally> tallies_;
  std::unordered_map<std::string, std::size_t> by_fingerprint_;
  std::size_t count_ = 0;
  tsl::robin_map<std::uint64_t, std::uint32_t>
      key_counts_;  ///< By a hash of the group and the dump.
  bool has_forgotten_keys_ = false;
  std::vector<std::uint64_t> counted_;  ///< Of the report in hand.
};

}  // namespace unknot::analysis
