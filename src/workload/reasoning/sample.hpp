#pragma once

// Rows, and where they stand in each index. One transaction at a time changes them and is rolled
// back; the entries that it added stay in their places, for the others to run into.

#include <deque>
#include <map>

#include "locking/partitioning.hpp"
#include "locking/plan.hpp"

namespace unknot::workload {

struct StoredRow {
  sql::Row cells{};
  bool deleted = false;
};

struct IndexEntry {
  std::vector<sql::Value> key{};  ///< A secondary one ends in the clustered key.
  std::optional<std::size_t> committed_row{};
  std::optional<std::size_t> row{};   ///< For the running transaction. Without one it is not there.
  std::vector<std::size_t> adders{};  ///< The runners that add it.
  std::size_t position = 0;           ///< From 1, once they are numbered.
};

/// One index of one partition.
class IndexEntries {
 public:
  IndexEntries(const Table& table, const Index* index, std::uint64_t space,
               const ServerVersion& version);

  [[nodiscard]] std::uint64_t space() const { return space_; }
  [[nodiscard]] std::span<IndexEntry* const> all() const { return sorted_; }

  [[nodiscard]] std::vector<sql::Value> key_of(const sql::Row& row) const;
  [[nodiscard]] bool same_key(std::span<const sql::Value> a, std::span<const sql::Value> b) const;

  /// That of `row`, which is made if there is none.
  IndexEntry& entry_for(const sql::Row& row);

  /// Where in `all` a search for `range` starts and ends. It goes by the values that are known.
  [[nodiscard]] std::pair<std::size_t, std::size_t> stretch_of(
      const locking::KeyRange& range) const;

  /// Whether the whole key of `entry` is one of the bounds of `range`.
  [[nodiscard]] bool is_at_a_bound(const IndexEntry& entry, const locking::KeyRange& range,
                                   bool first) const;

  /// The positions of the entries that are there for the running transaction, on both sides of the
  /// gap before `all()[at]`.
  [[nodiscard]] std::pair<std::size_t, std::size_t> gap_before(std::size_t at) const;

  void number();
  void drop_added();

 private:
  struct Part {
    std::string name{};
    const Column* column = nullptr;
    std::size_t prefix = 0;
    bool descending = false;
  };

  [[nodiscard]] std::weak_ordering compare(std::span<const sql::Value> a,
                                           std::span<const sql::Value> b) const;
  [[nodiscard]] std::weak_ordering place_of(const IndexEntry& entry,
                                            const locking::KeyRange& range) const;

  std::uint64_t space_;
  std::vector<Part> parts_;
  std::deque<IndexEntry> store_;
  std::vector<IndexEntry*> sorted_;
};

class Sample {
 public:
  explicit Sample(const ServerVersion& version) : version_(version) {}

  /// Gives the row its AUTO_INCREMENT number, and returns its own number. It is in no index yet.
  std::size_t insert(const Table& table, sql::Row cells);
  void replace(const Table& table, std::size_t number, StoredRow row);
  [[nodiscard]] const std::vector<StoredRow>& rows(const Table& table) {
    return contents_of(table).rows;
  }

  [[nodiscard]] const locking::Partitioning& partitioning(const Table& table) {
    return contents_of(table).partitioning;
  }
  /// `index` is null for the hidden one of a table with no key.
  IndexEntries& entries(const Table& table, const Index* index, std::size_t partition);
  IndexEntries& entries_for(const Table& table, const Index* index, const sql::Row& row);
  std::uint64_t space_of(const Table& table) { return contents_of(table).space; }

  /// Puts `entry` there for the running transaction, or takes it out again.
  void point(IndexEntry& entry, std::optional<std::size_t> row);

  /// What there is now is what every transaction starts from.
  void commit();
  void roll_back();
  /// Before the same transactions are run again: they get the same numbers, and all is in its
  /// place.
  void rewind();
  /// Gives the next transaction the numbers that are set aside for `runner`.
  void number_for(std::size_t runner);
  /// Before other transactions are run.
  void forget_added();

 private:
  struct Contents {
    locking::Partitioning partitioning;
    std::uint64_t space = 0;
    std::vector<StoredRow> rows{};
    std::size_t committed_rows = 0;
    std::vector<std::pair<std::size_t, StoredRow>> undo{};
    long long last_number = 0;  ///< Of AUTO_INCREMENT.
    long long committed_number = 0;
    std::map<std::pair<const Index*, std::size_t>, IndexEntries> indexes{};
  };

  Contents& contents_of(const Table& table);

  ServerVersion version_;
  std::map<const Table*, Contents> tables_;
  std::vector<IndexEntry*> pointed_;
  std::vector<Contents*> changed_;   ///< By the running transaction.
  long long set_aside_ = 0;          ///< Where the numbers of its runner begin,
  std::vector<Contents*> numbered_;  ///< and the tables that have got to those.
  std::uint64_t spaces_ = 0;
  std::size_t serial_ = 0;  ///< Of the last row.
  std::size_t committed_serial_ = 0;
};

/// Whether `row` may be in `ranges`. A bound that is not known lets it pass.
bool may_be_in(const sql::Row& row, const locking::KeyRanges& ranges, const Table& table);

/// Whether all its values are known, so that `may_be_in` means "is in".
bool is_definite(const locking::KeyRange& range);

}  // namespace unknot::workload
