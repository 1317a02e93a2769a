#pragma once

// The fingerprints that a user has accepted.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace unknot {

/// How a fingerprint spells the names of tables. As it stands by default, by their families.
class Naming {
 public:
  Naming() = default;
  /// By the table that `members` has for its family, or else as it is.
  explicit Naming(std::map<std::string, std::string> members) : members_(std::move(members)) {}

  /// In lower case.
  [[nodiscard]] std::string table(std::string_view name) const;
  /// The name of an index or the like, which may repeat the numbers of `table`.
  [[nodiscard]] std::string part_of(std::string_view table, std::string_view name) const;

  bool operator<(const Naming& other) const { return members_ < other.members_; }

 private:
  std::optional<std::map<std::string, std::string>> members_;
};

/// A report of release 0.1.0 has a fingerprint for each shard. It is read as covering the family:
/// a deadlock is known if it has such a fingerprint when it is moved to that entry's tables.
class Baseline {
 public:
  void add(std::string fingerprint) { fingerprints_.insert(std::move(fingerprint)); }
  /// The tables of one entry, by their families.
  void add_tables(std::map<std::string, std::string> members) {
    namings_.emplace(std::move(members));
  }

  [[nodiscard]] bool covers(
      const std::string& fingerprint,
      const std::function<std::string(const Naming&)>& fingerprint_under) const;

 private:
  mutable std::set<std::string> fingerprints_;
  mutable std::set<std::string> tried_;
  std::set<Naming> namings_;
};

}  // namespace unknot
