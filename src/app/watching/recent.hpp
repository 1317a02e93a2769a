#pragma once

#include <chrono>
#include <deque>
#include <set>

#include "model/app_log.hpp"
#include "model/report.hpp"

namespace unknot::app {

/// What `watch` remembers: a bounded stretch of the application's logs, and the latest reports.
class Recent {
 public:
  using Clock = std::chrono::steady_clock;

  void add(AppLog part);

  /// False if it is a repeat of one that it has.
  bool add(const Report& report);

  /// Whether there was one at that moment, in some time zone. It may be too old to be matched.
  [[nodiscard]] bool had_report_at(Micros time) const;

  [[nodiscard]] bool has_logs() const { return !parts_.empty(); }

  /// Whether as much has been logged since the last call of `logs` as can be kept until the next.
  [[nodiscard]] bool is_filling_up() const;

  std::vector<AppLog> logs();

  /// The reports of the same stretch of time, the last `at_least` of all among them. The earlier
  /// ones help to compare the clocks.
  [[nodiscard]] std::vector<Report> reports(std::size_t at_least) const;

 private:
  struct Part {
    Clock::time_point arrived;
    AppLog log;
    std::size_t bytes;
  };

  std::deque<Part> parts_;
  std::size_t bytes_ = 0;
  std::size_t unseen_bytes_ = 0;
  std::deque<std::pair<Clock::time_point, Report>> reports_;
  std::set<Micros> report_times_;
};

}  // namespace unknot::app
