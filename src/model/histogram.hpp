#pragma once

#include <map>

#include "model/time.hpp"

namespace unknot {

/// Counts over time. Its bars widen as the times spread, so that it stays small.
class Histogram {
 public:
  static constexpr std::int64_t max_bars = 120;

  void add(Micros time, std::size_t count = 1);
  /// Takes in the bars of `other`, and is then at least as coarse.
  void add(const Histogram& other);
  /// Makes its bars as wide as those of `other`, which is no finer.
  void widen_like(const Histogram& other);

  [[nodiscard]] Micros bar_width() const;
  /// By their start. Empty ones are left out.
  [[nodiscard]] const std::map<Micros, std::size_t>& bars() const { return bars_; }

 private:
  void widen_to(std::size_t level);

  std::size_t level_ = 0;
  std::map<Micros, std::size_t> bars_;
};

}  // namespace unknot
