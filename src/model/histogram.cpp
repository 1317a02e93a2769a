#include "model/histogram.hpp"

#include <array>
#include <utility>

namespace unknot {
namespace {

using namespace std::chrono_literals;

/// Each is a multiple of the one before, so that bars can be merged.
constexpr auto bar_widths = std::to_array<Micros>(
    {1s, 5s, 15s, 1min, 5min, 15min, 1h, 6h, 24h, 7 * 24h, 28 * 24h, 364 * 24h, 36400 * 24h});

Micros rounded_down(Micros time, Micros step) {
  return time - ((time % step) + step) % step;
}

}  // namespace

void Histogram::add(Micros time, std::size_t count) {
  bars_[rounded_down(time, bar_width())] += count;
  while ((bars_.rbegin()->first - bars_.begin()->first) / bar_width() >= max_bars &&
         level_ + 1 < bar_widths.size())
    widen_to(level_ + 1);
}

void Histogram::add(const Histogram& other) {
  widen_like(other);
  for (const auto& [start, count] : other.bars_) add(start, count);
}

void Histogram::widen_like(const Histogram& other) {
  if (other.level_ > level_) widen_to(other.level_);
}

Micros Histogram::bar_width() const {
  return bar_widths.at(level_);
}

void Histogram::widen_to(std::size_t level) {
  level_ = level;
  for (const auto& [start, count] : std::exchange(bars_, {}))
    bars_[rounded_down(start, bar_width())] += count;
}

}  // namespace unknot
