#pragma once

#include <tsl/robin_map.h>

#include <deque>

#include "reading/report_store.hpp"

namespace unknot::reading {

/// Each deadlock once, in order of first appearance and in its most complete printing. The status
/// repeats one at every poll, and MySQL's JSON sink splits one between two files.
///
/// It holds some 75 bytes for each; the rest is in the store.
class UniqueReports {
 public:
  explicit UniqueReports(std::uint64_t max_bytes = UINT64_MAX) : store_(max_bytes) {
    latest_.max_load_factor(0.8F);  // Most of the memory for a million reports is this table.
  }

  void add(const Report& report);

  /// Call it after the last `add`.
  void conclude();

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] Report get(std::size_t position) const {
    return store_.get(entries_[position].place);
  }

  void get(std::size_t position, Report& report) const {
    store_.get(entries_[position].place, report);
  }

  /// Its instant, without a visit to the store.
  [[nodiscard]] std::optional<Micros> time_of(std::size_t position) const;

 private:
  struct Entry {
    std::uint64_t place = 0;
    Micros time{};
    std::uint32_t earlier = 0;  ///< The last before it that has its identity, from 1.
    std::uint8_t transactions = 0;
    bool summarised = false;
    bool only_headings = false;
    bool has_headings = false;
  };

  /// Those of pt-deadlock-logger, where the whole report is there too.
  void drop_summaries();
  void rejoin_halves();
  void keep(Entry& entry, const Report& report);

  mutable ReportStore store_;
  std::deque<Entry> entries_;
  /// The last entry that has each identity, from 1.
  tsl::robin_map<std::uint64_t, std::uint32_t> latest_;
};

/// Whether two printings are of one deadlock.
bool same_deadlock(const Report& a, const Report& b);

}  // namespace unknot::reading
