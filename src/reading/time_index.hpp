#pragma once

// Which blocks of large application logs belong to which time.

#include <set>

#include "reading/survey.hpp"

namespace unknot::reading {

struct TimedBlock {
  const Block* block = nullptr;
  Micros time{};  ///< At its start, on its log's clock. It never goes back within a segment.
  /// Its place among all blocks. It is one more than that of the block that it goes on from, and a
  /// block in which one segment ends and the next begins has the same in both.
  std::size_t serial = 0;
};

/// A stretch of one input in which time moves forward.
struct Segment {
  const Survey* survey = nullptr;
  std::vector<TimedBlock> blocks{};
  bool timed = false;
  bool dated = true;           ///< Otherwise its days count from the first.
  bool of_the_server = false;  ///< Then its clock is the reports', but for the zone.
  Micros end{};
  std::vector<Span> offsets{};  ///< By which its clock may be ahead of the reports'.
};

/// A segment, and a block of it.
using BlockId = std::pair<std::size_t, std::size_t>;
using BlockIds = std::set<BlockId>;

/// What parsing a block costs in memory, roughly.
std::uint64_t weight_of(const Block& block);

class TimeIndex {
 public:
  explicit TimeIndex(const Rules& rules) : rules_(rules) {}

  /// Adds the blocks at `positions`, which leave out only what has no event.
  void add(const Survey& survey, const std::vector<std::size_t>& positions, bool of_the_server);

  [[nodiscard]] BlockIds all() const;
  [[nodiscard]] std::uint64_t weight() const { return weight_; }

  /// The blocks of a segment that may have lines in `span`, on its own clock.
  [[nodiscard]] BlockIds during(std::size_t segment, const Span& span) const;

  /// Those that may have the transactions of a report.
  [[nodiscard]] BlockIds around(const Report& report) const;
  [[nodiscard]] BlockIds around(const Report& report, std::size_t segment,
                                const Span& offsets) const;

  /// Those that may have the transaction of an error on `id`.
  [[nodiscard]] BlockIds around(BlockId id) const;

  /// Of each segment, in the nearest zone in which it has that time.
  [[nodiscard]] BlockIds during_in_any_zone(const Span& span) const;

  /// Those that may have the blocker of a wait that ended on `id`.
  [[nodiscard]] BlockIds before_wait(BlockId id) const;

  [[nodiscard]] const TimedBlock& at(BlockId id) const {
    return segments[id.first].blocks[id.second];
  }
  [[nodiscard]] std::uint64_t weight_of(const BlockIds& blocks) const;

  [[nodiscard]] const Rules& rules() const { return rules_; }

  std::vector<Segment> segments;

 private:
  const Rules& rules_;
  std::size_t next_serial_ = 0;
  std::uint64_t weight_ = 0;
};

}  // namespace unknot::reading
