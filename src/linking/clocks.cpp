#include "linking/clocks.hpp"

#include "linking/held_locks.hpp"

namespace unknot::linking {
namespace {

using namespace std::chrono_literals;

constexpr Micros usual_max_skew = 2min;
constexpr Micros widest_zones = 26h;
constexpr std::chrono::seconds usual_lock_wait{50};  // innodb_lock_wait_timeout

Span time_of(const Timestamp& time) {
  return {time.instant(), time.instant() + time.resolution};
}

/// The part of `offsets` that is within `max_skew` of a possible difference of zones.
Span plausible_part(const Span& offsets, const Instance& instance, bool reports_in_utc,
                    Micros max_skew) {
  Micros zone = nearest_zone(offsets.from + ((offsets.to - offsets.from) / 2));
  if (reports_in_utc && instance.utc) zone = {};
  if (reports_in_utc && !instance.utc && instance.zone) zone = *instance.zone;
  if (instance.dated) zone = std::clamp(zone, -widest_zones, widest_zones);
  return offsets.within(Span{zone, zone}.widened(max_skew + slack));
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

std::size_t best_of(const std::vector<Peak>& peaks) {
  return peaks.empty() ? 0 : peaks[0].support;
}

/// The best offsets, and those with half as many votes: the true one may have been beaten by
/// chance.
std::vector<Peak> elect(const std::vector<Vote>& votes, bool by_errors, const Instance& instance,
                        bool reports_in_utc, std::optional<Micros> max_skew) {
  std::vector<Vote> plausible = votes;
  for (Vote& vote : plausible)
    vote.offsets =
        plausible_part(vote.offsets, instance, reports_in_utc, max_skew.value_or(usual_max_skew));
  std::vector<Peak> peaks = peaks_of(plausible);
  if (by_errors && !max_skew) {  // Three that agree outweigh what is usual for clocks.
    std::vector<Vote> possible = votes;
    if (instance.dated) {
      for (Vote& vote : possible) vote.offsets = vote.offsets.within({-widest_zones, widest_zones});
    }
    std::vector<Peak> anywhere = peaks_of(possible);
    if (best_of(anywhere) >= 3 && best_of(anywhere) > 2 * best_of(peaks))
      peaks = std::move(anywhere);
  }
  const std::size_t best = best_of(peaks);
  // Chance hardly ever makes a clear winner of the one offset at which the clocks agree.
  if (best >= 3 && peaks.size() > 1 && peaks[1].support < best &&
      skew_of(peaks[0].offsets) == Micros{})
    peaks.resize(1);
  std::erase_if(peaks,
                [&](const Peak& peak) { return 2 * peak.support < best + (by_errors ? 1 : 0); });
  std::ranges::stable_sort(peaks, {}, [](const Peak& peak) {
    return std::pair(-std::ptrdiff_t(peak.support), abs(skew_of(peak.offsets)));
  });
  return peaks;
}

/// The votes, cut down to what they say of `offsets`.
std::vector<Vote> votes_on(const std::vector<Span>& offsets, const std::vector<Vote>& votes) {
  std::vector<Vote> parts;
  for (const Vote& vote : votes) {
    for (const Span& allowed : offsets) {
      if (vote.offsets.meets(allowed))
        parts.push_back({vote.offsets.within(allowed), vote.side, vote.transaction, vote.reported});
    }
  }
  return parts;
}

/// The offsets at which the statement at `place` would be `side` of `report`; empty if it cannot
/// be. With `by_errors`, only a victim that logged its error counts.
Span offsets_for(const Activity& activity, const Report& report, const Transaction& side,
                 const std::vector<WantedLock>& known_held, Place place, bool by_errors) {
  const AppTransaction& transaction = activity.transactions[place.transaction];
  const bool stopped = is_last(transaction, place.position) && transaction.ending != Ending::commit;
  const bool died =
      stopped && transaction.error && report.victim.value_or(side.number) == side.number;
  const bool in_role = died || (!by_errors && !transaction.only_error &&
                                !transaction.statements[place.position].sql.empty() &&
                                (stopped || report.victim != side.number));
  if (!in_role || !report.time ||
      (!transaction.resumes &&
       !can_hold_all(std::span(activity.planned(place.transaction)).first(place.position + 1),
                     known_held))) {
    return never;
  }
  const Span when = time_of(*report.time);
  const Span running = by_errors || report.victim == side.number ? dying_time(activity, place)
                                                                 : running_time(activity, place);
  return Span{running.from - when.to, running.to - when.from}.widened(slack);
}

/// On a few hot rows each deadlock would vote for every transaction, so only some of them do.
std::size_t voting_stride(const std::vector<Deadlock>& deadlocks, const StatementIndex& index,
                          const Activity& activity) {
  constexpr std::size_t enough_voters = 32;
  constexpr std::size_t votes_per_transaction = 16;
  if (deadlocks.size() < 2 * enough_voters) return 1;
  std::size_t votes = 0;
  for (const Deadlock& deadlock : deadlocks) {
    for (const Transaction& side : deadlock.report.transactions) votes += index.find(side)->size();
  }
  return std::clamp<std::size_t>(
      votes / ((votes_per_transaction * activity.transactions.size()) + 1), 1,
      deadlocks.size() / enough_voters);
}

}  // namespace

Span running_time(const Activity& activity, Place place) {
  const AppTransaction& transaction = activity.transactions[place.transaction];
  const Instance& instance = activity.instances[transaction.instance];
  const AppStatement& statement = transaction.statements[place.position];
  if (!instance.timed) return {};
  // A thread that stalls before it reads the clock makes the start look later than it was. But the
  // statement cannot have been sent before the one before it was logged.
  Span running{statement.start - slack,
               statement.end + instance.resolution + (statement.returned ? 0s : usual_lock_wait)};
  for (std::size_t before = place.position; before-- > 0;) {
    const AppStatement& earlier = transaction.statements[before];
    if (statement.batch != 0 && earlier.batch == statement.batch) continue;
    running.from = std::max(running.from, std::min(earlier.end, statement.start));
    break;
  }
  return running;
}

Span dying_time(const Activity& activity, Place place) {
  const AppStatement& statement =
      activity.transactions[place.transaction].statements[place.position];
  const Span running = running_time(activity, place);
  return statement.end_exact ? running.within({statement.end - 250ms, running.to}) : running;
}

Clocks::Clocks(const Activity& activity, const std::vector<Deadlock>& deadlocks,
               const StatementIndex& index, std::optional<Micros> max_skew)
    : activity_(activity), max_skew_(max_skew) {
  for (const bool by_errors : {true, false}) {
    for (const auto& [key, votes] : collect_votes(deadlocks, index, by_errors)) {
      if (estimates_.contains(key)) {
        weigh_survivors(key, without_jumps(votes, estimates_.at(key).jumps));
        continue;
      }
      add_estimate(key, votes, by_errors);
    }
  }
}

void Clocks::add_estimate(const Key& key, const std::vector<Vote>& votes, bool by_errors) {
  const Instance& instance = activity_.instances[key.first];
  std::vector<Peak> peaks = elect(votes, by_errors, instance, key.second, max_skew_);
  if (peaks.empty()) return;
  Estimate& estimate = estimates_[key];
  if (instance.dated && !(instance.utc && key.second)) estimate.jumps = jumps_in(votes, peaks[0]);
  if (!estimate.jumps.empty())
    peaks = elect(without_jumps(votes, estimate.jumps), by_errors, instance, key.second, max_skew_);
  for (const Peak& peak : peaks) estimate.offsets.push_back(peak.offsets);
  estimate.support = best_of(peaks);
  estimate.victims = by_errors ? estimate.support : 0;
}

void Clocks::weigh_survivors(const Key& key, const std::vector<Vote>& votes) {
  const Instance& instance = activity_.instances[key.first];
  Estimate& estimate = estimates_.at(key);
  // They confirm the victims' offsets, but a look-alike among them must not narrow one.
  const std::vector<Peak> confirmed =
      elect(votes_on(estimate.offsets, votes), false, instance, key.second, max_skew_);
  if (best_of(confirmed) >= estimate.support) {
    std::erase_if(estimate.offsets, [&](const Span& offsets) {
      return std::ranges::none_of(confirmed,
                                  [&](const Peak& peak) { return peak.offsets.meets(offsets); });
    });
    estimate.support = best_of(confirmed);
  }
  const bool clocks_agree =
      estimate.offsets.size() == 1 && skew_of(estimate.offsets[0]) == Micros{};
  if (clocks_agree || estimate.support >= 4) return;

  // The victim may be another deadlock's, and this instance have only a survivor, or no side at
  // all.
  const std::vector<Span> of_victims = estimate.offsets;
  for (const Peak& peak : elect(votes, false, instance, key.second, max_skew_)) {
    if (std::ranges::none_of(of_victims,
                             [&](const Span& other) { return other.meets(peak.offsets); }))
      estimate.offsets.push_back(peak.offsets);
  }
}

bool Clocks::needs_votes(const Key& key) const {
  const auto known = estimates_.find(key);
  return known == estimates_.end() ? activity_.instances[key.first].timed
                                   : known->second.support < 3;
}

std::map<Clocks::Key, std::vector<Vote>> Clocks::collect_votes(
    const std::vector<Deadlock>& deadlocks, const StatementIndex& index, bool by_errors) const {
  std::map<Key, std::vector<Vote>> ballots;
  std::size_t voter = 0;
  const std::size_t stride = voting_stride(deadlocks, index, activity_);
  for (std::size_t i = 0; i < deadlocks.size(); i += stride) {
    const Report& report = deadlocks[i].report;
    if (!report.time) continue;
    for (const Transaction& side : report.transactions) {
      ++voter;
      const std::vector<WantedLock> known_held = locks_known_held(activity_, report, side);
      const Places places = index.find(side);
      for (const Place& place : *places) {
        const Key key{activity_.transactions[place.transaction].instance,
                      report.time->zone.has_value()};
        if (!needs_votes(key)) continue;
        const Span offsets = offsets_for(activity_, report, side, known_held, place, by_errors);
        if (!offsets.empty())
          ballots[key].push_back({offsets, voter, place.transaction, report.time->instant()});
      }
    }
  }
  return ballots;
}

const Clocks::Estimate* Clocks::estimate(const Report& report, std::size_t instance) const {
  const auto found =
      report.time ? estimates_.find({instance, report.time->zone.has_value()}) : estimates_.end();
  return found == estimates_.end() ? nullptr : &found->second;
}

Span Clocks::moment(const Report& report, std::size_t instance, const Span& running) const {
  if (!report.time || !activity_.instances[instance].timed) return running;
  Span hull = never;
  for (const Span& possible : moments(report, instance)) {
    const Span part = running.within(possible);
    if (!part.empty()) hull = {std::min(hull.from, part.from), std::max(hull.to, part.to)};
  }
  return hull;
}

std::vector<Span> Clocks::moments(const Report& report, std::size_t instance) const {
  if (!report.time || !activity_.instances[instance].timed) return {Span{}};
  const Estimate* known = estimate(report, instance);
  if (known == nullptr) return {};
  const Span when = time_of(*report.time);
  const Micros jump = jump_at(known->jumps, when.from);
  std::vector<Span> all = known->offsets;
  for (Span& span : all) span = {when.from + jump + span.from, when.to + jump + span.to};
  return all;
}

Micros Clocks::shift(const Report& report, std::size_t instance) const {
  const Estimate* known = estimate(report, instance);
  if (known == nullptr || !report.time) return {};
  return likeliest(known->offsets.front()) + jump_at(known->jumps, report.time->instant()) -
         report.time->zone.value_or(Micros{});
}

bool Clocks::is_shaky(const Report& report, std::size_t instance) const {
  const Estimate* known = estimate(report, instance);
  if (known == nullptr) return false;
  const auto is_rival = [&](const Span& other) {
    return !other.widened(250ms).meets(known->offsets.front());
  };
  const bool one_deadlock = known->support <= 2 && known->victims <= 1;
  return std::ranges::any_of(known->offsets, is_rival) ||
         (one_deadlock && abs(skew_of(known->offsets.front())) > 1s);
}

Clocks::Doubt Clocks::doubt(const Report& report, std::size_t instance) const {
  const Estimate* known = estimate(report, instance);
  if (known == nullptr || !report.time) return {.window = Span{}.to};
  const Span& offsets = known->offsets.front();
  const bool agrees = skew_of(offsets) == Micros{};
  return {.window = agrees ? offsets.to - offsets.from : 2 * max_skew_.value_or(usual_max_skew),
          .support = known->support,
          .agrees = agrees,
          .has_rivals = known->offsets.size() > 1};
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

}  // namespace unknot::linking
