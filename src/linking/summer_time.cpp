#include "linking/summer_time.hpp"

#include <set>

namespace unknot::linking {
namespace {

using namespace std::chrono_literals;

/// What the usual offset accounts for.
struct Steady {
  Span period = never;
  std::set<std::size_t> transactions{};
};

Steady steady_in(const std::vector<Vote>& votes, const Span& offsets) {
  Steady steady;
  for (const Vote& vote : votes) {
    if (!vote.offsets.meets(offsets)) continue;
    steady.period = {std::min(steady.period.from, vote.reported),
                     std::max(steady.period.to, vote.reported)};
    steady.transactions.insert(vote.transaction);
  }
  return steady;
}

/// The times of the reports in `period` that fit `offsets`. An hourly job's would all fit the run
/// before, so a transaction that is accounted for does not count.
std::set<Micros> reports_at(const std::vector<Vote>& votes, const Span& offsets, const Span& period,
                            const Steady& steady) {
  std::set<Micros> times;
  for (const Vote& vote : votes) {
    if (vote.reported > period.from && vote.reported < period.to && vote.offsets.meets(offsets) &&
        !steady.transactions.contains(vote.transaction))
      times.insert(vote.reported);
  }
  return times;
}

}  // namespace

std::vector<ClockJump> jumps_in(const std::vector<Vote>& votes, const Peak& usual) {
  const Steady steady = steady_in(votes, usual.offsets);
  const std::size_t enough = usual.support >= 3 ? 1 : 2;
  std::vector<ClockJump> jumps;
  for (const Micros by : {Micros(1h), Micros(-1h)}) {
    const Span offsets{usual.offsets.from + by, usual.offsets.to + by};
    const auto before = reports_at(votes, offsets, {Span{}.from, steady.period.from}, steady);
    const auto after = reports_at(votes, offsets, {steady.period.to, Span{}.to}, steady);
    if (before.size() >= enough)
      jumps.push_back({{Span{}.from, (*before.rbegin() + steady.period.from) / 2}, by});
    if (after.size() >= enough)
      jumps.push_back({{(steady.period.to + *after.begin()) / 2, Span{}.to}, by});
  }
  return jumps;
}

Micros jump_at(const std::vector<ClockJump>& jumps, Micros reported) {
  const auto jump = std::ranges::find_if(
      jumps, [&](const ClockJump& one) { return one.period.meets({reported, reported}); });
  return jump == jumps.end() ? Micros{} : jump->by;
}

std::vector<Vote> without_jumps(std::vector<Vote> votes, const std::vector<ClockJump>& jumps) {
  for (Vote& vote : votes) {
    const Micros by = jump_at(jumps, vote.reported);
    vote.offsets = {vote.offsets.from - by, vote.offsets.to - by};
  }
  return votes;
}

}  // namespace unknot::linking
