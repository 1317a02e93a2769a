#include "analysis/linking/clocks.hpp"

#include <array>

namespace unknot::analysis {
namespace {

using namespace std::chrono_literals;

struct Vote {
  Span offsets;
  std::size_t deadlock;
};

/// From the strongest sign that a statement is the report's, to the weakest.
enum Tier : std::uint8_t { got_error, rolled_back, same_statement, tier_count };
using Ballot = std::array<std::vector<Vote>, tier_count>;

Span time_of(const Timestamp& time) {
  return {time.instant(), time.instant() + time.resolution};
}

Tier tier_of(const Report& report, const Transaction& side, const AppTransaction& transaction,
             Place place) {
  if (report.victim.value_or(side.number) != side.number || !is_last(transaction, place.position))
    return same_statement;
  if (transaction.error) return got_error;
  return transaction.ending == Ending::rollback && report.victim ? rolled_back : same_statement;
}

/// The part of `offsets` that is within `max_skew` of a possible difference of zones.
Span plausible_part(const Span& offsets, const Instance& instance, bool reports_in_utc,
                    Micros max_skew) {
  Micros zone = nearest_zone(offsets.from + ((offsets.to - offsets.from) / 2));
  if (reports_in_utc && instance.utc) zone = {};
  if (reports_in_utc && !instance.utc && instance.zone) zone = *instance.zone;
  if (instance.dated) zone = std::clamp<Micros>(zone, -26h, 26h);
  return offsets.within(Span{zone, zone}.widened(max_skew + slack));
}

/// The offsets on which most deadlocks agree, and how many do.
std::pair<std::vector<Span>, std::size_t> count(const std::vector<Vote>& votes) {
  struct Boundary {
    Micros at;
    bool closes;
    std::size_t deadlock;
    auto operator<=>(const Boundary&) const = default;
  };
  std::vector<Boundary> boundaries;
  for (const Vote& vote : votes) {
    if (vote.offsets.empty()) continue;
    boundaries.push_back({vote.offsets.from, false, vote.deadlock});
    boundaries.push_back({vote.offsets.to, true, vote.deadlock});
  }
  std::sort(boundaries.begin(), boundaries.end());
  std::map<std::size_t, int> open;
  std::vector<Span> best;
  std::size_t most = 0;
  for (const Boundary& boundary : boundaries) {
    if (!boundary.closes && ++open[boundary.deadlock] == 1 && open.size() >= most) {
      if (open.size() > most) best.clear();
      most = open.size();
      best.push_back({boundary.at, boundary.at});
    } else if (boundary.closes && --open[boundary.deadlock] == 0) {
      if (open.size() == most) best.back().to = boundary.at;
      open.erase(boundary.deadlock);
    }
  }
  return {best, most};
}

std::pair<std::vector<Span>, std::size_t> elect(const Ballot& ballot, const Instance& instance,
                                                bool reports_in_utc, Micros max_skew) {
  const auto count_within = [&](std::vector<Vote> votes, Micros skew) {
    for (Vote& vote : votes)
      vote.offsets = plausible_part(vote.offsets, instance, reports_in_utc, skew);
    return count(votes);
  };
  // Three exceptions that agree outweigh any expectation about clocks.
  const auto unbounded = count(ballot[got_error]);
  const auto by_errors = count_within(ballot[got_error], max_skew);
  if (unbounded.second >= 3 && unbounded.second > 2 * by_errors.second) return unbounded;
  if (by_errors.second > 0) return by_errors;
  // Look-alikes agree by chance, so weaker votes must do better to say that a clock is wrong.
  std::vector<Vote> weak = ballot[rolled_back];
  if (const auto by_rollbacks = count_within(weak, max_skew); by_rollbacks.second >= 2)
    return by_rollbacks;
  weak.insert(weak.end(), ballot[same_statement].begin(), ballot[same_statement].end());
  const auto agreeing = count_within(weak, std::min<Micros>(max_skew, 100ms));
  const auto skewed = count_within(weak, max_skew);
  return skewed.second >= 2 && skewed.second > agreeing.second ? skewed : agreeing;
}

/// Whole quarter hours if they fit; otherwise the middle.
Micros likeliest(const Span& offsets) {
  const Micros middle = offsets.from + ((offsets.to - offsets.from) / 2);
  const Micros zone = nearest_zone(middle);
  return zone >= offsets.from && zone <= offsets.to ? zone : middle;
}

Micros skew_of(const Span& offsets) {
  return likeliest(offsets) - nearest_zone(likeliest(offsets));
}

}  // namespace

Span running_time(const Activity& activity, Place place) {
  const AppTransaction& transaction = activity.transactions[place.transaction];
  const Instance& instance = activity.instances[transaction.instance];
  const AppStatement& statement = transaction.statements[place.position];
  return instance.timed ? Span{statement.start, statement.end + instance.resolution} : Span{};
}

Span dying_time(const Activity& activity, Place place) {
  const AppStatement& statement =
      activity.transactions[place.transaction].statements[place.position];
  const Span running = running_time(activity, place);
  return statement.end_exact ? running.within({statement.end - 250ms, running.to}) : running;
}

Clocks::Clocks(const Activity& activity, const std::vector<Deadlock>& deadlocks,
               const StatementIndex& index, Micros max_skew)
    : activity_(activity) {
  std::map<Key, Ballot> ballots;
  for (std::size_t id = 0; id < deadlocks.size(); ++id) {
    const Report& report = deadlocks[id].report;
    if (!report.time) continue;
    const Span when = time_of(*report.time);
    for (const Transaction& side : report.transactions) {
      for (const Place& place : index.find(side)) {
        const AppTransaction& transaction = activity.transactions[place.transaction];
        if (!activity.instances[transaction.instance].timed) continue;
        const Tier tier = tier_of(report, side, transaction, place);
        const Span running =
            tier == same_statement ? running_time(activity, place) : dying_time(activity, place);
        ballots[{transaction.instance, report.time->zone.has_value()}].at(tier).push_back(
            {Span{running.from - when.to, running.to - when.from}.widened(slack), id});
      }
    }
  }
  for (const auto& [key, ballot] : ballots) {
    auto [offsets, support] = elect(ballot, activity.instances[key.first], key.second, max_skew);
    std::ranges::stable_sort(offsets, {}, [](const Span& span) { return abs(skew_of(span)); });
    if (support > 0) estimates_[key] = {std::move(offsets), support};
  }
}

const Clocks::Estimate* Clocks::estimate(const Report& report, std::size_t instance) const {
  const auto found =
      report.time ? estimates_.find({instance, report.time->zone.has_value()}) : estimates_.end();
  return found == estimates_.end() ? nullptr : &found->second;
}

Span Clocks::moment(const Report& report, std::size_t instance, const Span& running) const {
  if (!report.time || !activity_.instances[instance].timed) return running;
  const Span when = time_of(*report.time);
  Span hull{Span{}.to, Span{}.from};
  const Estimate* known = estimate(report, instance);
  for (const Span& offsets : known != nullptr ? known->offsets : std::vector<Span>()) {
    const Span part =
        running.widened(slack).within({when.from + offsets.from, when.to + offsets.to});
    if (!part.empty()) hull = {std::min(hull.from, part.from), std::max(hull.to, part.to)};
  }
  return hull;
}

Micros Clocks::shift(const Report& report, std::size_t instance) const {
  const Estimate* known = estimate(report, instance);
  if (known == nullptr || !report.time) return {};
  return likeliest(known->offsets.front()) - report.time->zone.value_or(Micros{});
}

bool Clocks::is_shaky(const Report& report, std::size_t instance) const {
  const Estimate* known = estimate(report, instance);
  return known != nullptr && known->support == 1 && abs(skew_of(known->offsets.front())) > 1s;
}

std::vector<ClockReading> Clocks::readings() const {
  std::vector<ClockReading> all;
  for (const auto& [key, known] : estimates_) {
    const Instance& instance = activity_.instances[key.first];
    const Span& offsets = known.offsets.front();
    const Micros zone_difference = instance.dated ? nearest_zone(likeliest(offsets)) : Micros{};
    ClockReading reading{instance.files,
                         instance.zone,
                         zone_difference,
                         skew_of(offsets),
                         (offsets.to - offsets.from) / 2,
                         known.support};
    if (!reading.zone && instance.utc) reading.zone = Micros{};
    if (!reading.zone && key.second && instance.dated) reading.zone = zone_difference;
    if (instance.utc) reading.offset += instance.zone.value_or(Micros{});
    all.push_back(std::move(reading));
  }
  return all;
}

}  // namespace unknot::analysis
