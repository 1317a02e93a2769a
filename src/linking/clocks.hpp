#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "linking/statement_index.hpp"
#include "linking/summer_time.hpp"
#include "model/analysis.hpp"

namespace unknot::linking {

/// How far a busy thread, or a wandering clock, can move a time.
constexpr Micros slack = std::chrono::milliseconds(50);

/// When the statement at `place` was on the server, on its own log's clock.
Span running_time(const Activity& activity, Place place);
/// The end of that span, in which a victim must have been chosen.
Span dying_time(const Activity& activity, Place place);

/// Each application clock's offset from the reports' clock.
///
/// Every victim that might be a report's votes for the offsets that would make it so; the true
/// offset gets a vote from each deadlock, a chance one from few. Where several offsets tie, all are
/// kept, so that the doubt reaches the match.
class Clocks {
 public:
  Clocks(const Activity& activity, const std::vector<Deadlock>& deadlocks,
         const StatementIndex& index, std::optional<Micros> max_skew);

  /// When the deadlock of `report` can have happened, on the clock of `instance`.
  [[nodiscard]] std::vector<Span> moments(const Report& report, std::size_t instance) const;

  /// The part of `running` in which the deadlock of `report` can have happened.
  [[nodiscard]] Span moment(const Report& report, std::size_t instance, const Span& running) const;

  /// What to take from the instance's times to put them on the report's clock, as it prints it.
  [[nodiscard]] Micros shift(const Report& report, std::size_t instance) const;

  /// Whether the offset has rivals, or says on one deadlock's word that a clock is wrong.
  [[nodiscard]] bool is_shaky(const Report& report, std::size_t instance) const;

  /// What the offset of an instance is worth as evidence.
  struct Doubt {
    Micros window{};  ///< In which a look-alike would have given as good a one.
    std::size_t support = 0;
    bool agrees = false;
    bool has_rivals = false;
  };
  [[nodiscard]] Doubt doubt(const Report& report, std::size_t instance) const;

  [[nodiscard]] std::vector<ClockReading> readings() const;

 private:
  struct Estimate {
    std::vector<Span> offsets;
    std::vector<ClockJump> jumps;
    std::size_t support = 0;
    std::size_t victims = 0;  ///< The part of `support` that logged an error.
  };
  /// Reports in UTC and reports in the server's local time are on different clocks.
  using Key = std::pair<std::size_t, bool>;

  [[nodiscard]] std::map<Key, std::vector<Vote>> collect_votes(
      const std::vector<Deadlock>& deadlocks, const StatementIndex& index, bool by_errors) const;
  void add_estimate(const Key& key, const std::vector<Vote>& votes, bool by_errors);
  void weigh_survivors(const Key& key, const std::vector<Vote>& votes);
  [[nodiscard]] bool needs_votes(const Key& key) const;
  [[nodiscard]] const Estimate* estimate(const Report& report, std::size_t instance) const;

  const Activity& activity_;
  std::optional<Micros> max_skew_;
  std::map<Key, Estimate> estimates_;
};

}  // namespace unknot::linking
