#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "model/report.hpp"

namespace unknot::analysis {

/// Where reports wait until all have been read. This one keeps them in memory.
class Shelf {
 public:
  Shelf() = default;
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;
  virtual ~Shelf() = default;

  /// Returns the place from which `get` gives it back.
  virtual std::uint64_t put(Report report);
  virtual Report get(std::uint64_t place);

 private:
  std::vector<Report> reports_;
};

/// Each deadlock once, in order of first appearance and in its most complete printing. The status
/// repeats one at every poll, and MySQL's JSON sink splits one between two files.
///
/// It holds some 50 bytes for each; the rest is on the shelf.
class UniqueReports {
 public:
  explicit UniqueReports(std::unique_ptr<Shelf> shelf = std::make_unique<Shelf>())
      : shelf_(std::move(shelf)) {}

  void add(Report report);

  /// Call it after the last `add`.
  void conclude();

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] Report get(std::size_t position) const {
    return shelf_->get(entries_[position].place);
  }

  /// Its instant, without a visit to the shelf.
  [[nodiscard]] std::optional<Micros> time_of(std::size_t position) const;

 private:
  struct Entry {
    std::uint64_t identity = 0;
    std::uint64_t place = 0;
    Micros time{};
    std::uint32_t next = 0;  ///< The entry before it in its bucket, from 1.
    std::uint8_t transactions = 0;
    bool summarised = false;
    bool only_headings = false;
    bool has_headings = false;
  };

  /// Those of pt-deadlock-logger, where the whole report is there too.
  void drop_summaries();
  void rejoin_halves();
  void shelve(Entry& entry, Report report);
  void rehash();

  std::unique_ptr<Shelf> shelf_;
  std::deque<Entry> entries_;
  std::vector<std::uint32_t> buckets_ = std::vector<std::uint32_t>(64);
};

/// Whether two printings are of one deadlock.
bool same_deadlock(const Report& a, const Report& b);

}  // namespace unknot::analysis
