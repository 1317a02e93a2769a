// A strip of bars for each group, on one axis of time.

#include <fmt/core.h>

#include <array>

#include "model/text.hpp"
#include "reports/html/figures.hpp"

namespace unknot::reports::html {
namespace {

Html strip_of(const Series& series, const Histogram& all, std::int64_t slots) {
  Histogram own = series.over_time;
  own.widen_like(all);
  std::size_t peak = 0;
  for (const auto& [start, count] : own.bars()) peak = std::max(peak, count);
  const double width = 100.0 / static_cast<double>(slots);
  Html bars;
  for (const auto& [start, count] : own.bars()) {
    const std::int64_t slot = (start - all.bars().begin()->first) / all.bar_width();
    bars += tag("i", {},
                {{"style", fmt::format("left:{:.2f}%;width:{:.2f}%;height:{}%",
                                       static_cast<double>(slot) * width, width,
                                       std::max<std::size_t>(100 * count / peak, 8))},
                 {"title", fmt::format("{}: {}", format_time(start), count)}});
  }
  const std::string facts = fmt::format("began at {}; the highest bar is {}",
                                        format_time(own.bars().begin()->first), peak);
  return tag("div.series",
             tag("a", series.label, {{"href", "#" + series.anchor}}) + " " +
                 tag("span.faint", facts) +
                 tag(series.is_wait ? "div.bars.waits" : "div.bars", bars,
                     {{"role", "img"}, {"aria-label", facts}}),
             {{"data-follows", series.anchor}});
}

/// At a few round times, so that one can read off when the trouble began.
Html ticks_for(Micros start, Micros span) {
  using namespace std::chrono_literals;
  constexpr std::int64_t max_ticks = 4;
  constexpr auto round_steps = std::to_array<Micros>(
      {10s, 15s, 30s, 1min, 2min, 5min, 10min, 15min, 30min, 1h, 2h, 3h, 6h, 12h});
  const auto* round =
      std::ranges::find_if(round_steps, [&](Micros one) { return one * max_ticks >= span; });
  const Micros step =
      round != round_steps.end() ? *round : std::chrono::ceil<std::chrono::days>(span / max_ticks);
  Html ticks;
  for (Micros at = start + ((step - (start % step)) % step); at < start + span; at += step) {
    const std::string time = format_time(at);
    const std::string clock = time.substr(11, step < 1min ? 8 : 5);
    ticks += tag("span", step < 24h ? clock : time.substr(5, 5),
                 {{"style", fmt::format("left:{}%", 100 * (at - start) / span)}, {"title", time}});
  }
  return tag("div.ticks", ticks);
}

}  // namespace

Html chart_of(const std::vector<Series>& all_series) {
  constexpr std::size_t max_series = 12;
  constexpr std::int64_t fewest_slots = 30;
  std::vector<const Series*> shown;
  Histogram all;
  for (const Series& series : all_series) {
    if (series.over_time.bars().empty() || shown.size() == max_series) continue;
    shown.push_back(&series);
    all.add(series.over_time);
  }
  if (shown.empty() || (all.bars().size() == 1 && all.bars().begin()->second == 1)) return {};
  const Micros start = all.bars().begin()->first;
  const std::int64_t slots =
      std::max(((all.bars().rbegin()->first - start) / all.bar_width()) + 1, fewest_slots);
  Html strips;
  for (const Series* series : shown) strips += strip_of(*series, all, slots);
  return strips + ticks_for(start, slots * all.bar_width()) +
         tag("div.ends", tag("span", format_time(start)) +
                             tag("span", format_time(start + (slots * all.bar_width())))) +
         tag("p.faint", fmt::format("A bar is {}. Blue is deadlocks, and amber is lock waits.{}",
                                    format_duration(all.bar_width()),
                                    shown.size() < all_series.size()
                                        ? fmt::format(" This shows {} of the {} groups.",
                                                      shown.size(), all_series.size())
                                        : ""));
}

}  // namespace unknot::reports::html
