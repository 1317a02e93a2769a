#include "linking/confirmation.hpp"

#include <cmath>

#include "model/text.hpp"

namespace unknot::linking {
namespace {

/// A match is refused above this many look-alikes, and needs nothing else below the second.
constexpr double too_many = 0.006;
constexpr double negligible = 0.002;

/// What each finding multiplies that number by. These were fitted on the tests' simulation.
constexpr double count_agrees = 0.5;
constexpr double order_agrees = 0.4;
constexpr double count_is_excused = 1.5;
constexpr double clock_has_rivals = 2.5;
constexpr double clocks_agree = 8;  // That they do rests on this match alone.
constexpr double contradicted = 20;
/// Who passes the logs of several instances has as a rule passed them all.
constexpr double missing_among_several = 0.02;

bool is_found(const SideMatch& side) {
  return !side.optional && !side.candidates.empty();
}

/// A side of a report, and the transaction that may be it.
struct Pairing {
  const Transaction* side;
  const LogCandidate* candidate;
  const AppTransaction* transaction;
};

/// Whether the report itself shows that its statements do not change one row each.
bool has_uneven_counts(const Report& report) {
  return std::ranges::any_of(report.transactions, [](const Transaction& side) {
    std::size_t records = 0;
    for (const Lock& lock : side.holds) records += lock.records.size();
    return !side.holds.empty() && records != side.undo_entries;
  });
}

/// That another execution fits the side as well, where `share` of them have the same values.
double fit_by_chance(const Activity& activity, const Report& report, const Pairing& pairing,
                     double share) {
  const auto& [side, candidate, transaction] = pairing;
  double fitting = 1;
  // The first two are the one that is awaited and its record, which any side of a cycle has.
  const std::size_t held =
      std::max<std::size_t>(locks_known_held(activity, report, *side).size(), 2) - 2;
  fitting *= std::pow(share, 1 + (candidate->holding.certainty == Certainty::yes ? held : 0));
  if (candidate->counted) {
    const double count_differs = has_uneven_counts(report) ? count_is_excused : contradicted;
    fitting *= candidate->counted_right ? count_agrees : count_differs;
  }
  // Only a party that the server left out of the ring would explain that.
  if (candidate->holding.certainty == Certainty::no) fitting *= contradicted;
  return fitting;
}

/// Ids are given out in order, and of two MySQL prints last the one that closed the cycle.
bool is_in_order(const Report& report, const std::vector<Pairing>& pairings) {
  constexpr std::chrono::milliseconds rounding{1};
  const auto id_of = [](const Pairing& one) {
    return to_number<std::uint64_t>(one.side->trx_id.value_or(""));
  };
  const auto start_of = [](const Pairing& one, std::size_t position) {
    return one.transaction->statements[position].start;
  };
  for (const Pairing& a : pairings) {
    for (const Pairing& b : pairings) {
      if (id_of(a) && id_of(a) < id_of(b) && !a.candidate->resumed &&
          start_of(a, a.candidate->first) > start_of(b, b.candidate->first) + rounding)
        return false;
    }
  }
  return report.mariadb || report.transactions.size() != 2 ||
         start_of(pairings[0], pairings[0].candidate->place.position) <=
             start_of(pairings[1], pairings[1].candidate->place.position) + rounding;
}

/// A deadlock comes just after a statement is sent, and just before its victim's returns.
Micros nearest_event(const Timestamp& time, const std::vector<Pairing>& pairings) {
  constexpr Micros round_trip = std::chrono::milliseconds(5);
  Micros nearest = Span{}.to;
  for (const auto& [side, candidate, transaction] : pairings) {
    const AppStatement& statement = transaction->statements[candidate->place.position];
    nearest = std::min(nearest, abs(statement.start - candidate->shift - time.wall));
    if (candidate->stopped)
      nearest = std::min(nearest, abs(statement.end - candidate->shift - time.wall));
  }
  return nearest + round_trip;
}

}  // namespace

Confirmer::Confirmer(const Activity& activity, const StatementIndex& index, const Clocks& clocks)
    : activity_(activity), index_(index), clocks_(clocks), traffic_(activity.instances.size()) {
  for (const AppTransaction& transaction : activity.transactions) {
    Traffic& traffic = traffic_[transaction.instance];
    traffic.logged = {std::min(traffic.logged.from, transaction.statements.front().start),
                      std::max(traffic.logged.to, transaction.statements.back().end)};
    traffic.errors += transaction.error ? 1 : 0;
    traffic.rollbacks += transaction.ending == Ending::rollback ? 1 : 0;
  }
}

/// How many groups of transactions that fit as well as those on `instance` its log would have by
/// chance, at the rate at which it shows their statements and values.
double Confirmer::look_alikes(const Report& report, std::size_t instance,
                              const std::vector<SideMatch>& all) const {
  const Traffic& traffic = traffic_[instance];
  std::vector<Pairing> pairings;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].decided() || instance_of(all[i].candidates[0]) != instance) continue;
    pairings.push_back({&report.transactions[i], all[i].candidates.data(),
                        &activity_.transactions[all[i].candidates[0].place.transaction]});
  }
  double fitting = 1;
  std::size_t occasions = SIZE_MAX;
  for (const auto& [side, candidate, transaction] : pairings) {
    const auto [executions, share] = index_.frequency_of(candidate->place);
    occasions = std::min(occasions, executions);
    if (candidate->died) {
      occasions = std::min(occasions, traffic.errors);
    } else if (report.victim == side->number && transaction->ending == Ending::rollback) {
      occasions = std::min(occasions, traffic.rollbacks);
    }
    fitting *= fit_by_chance(activity_, report, {side, candidate, transaction}, share);
  }
  if (pairings.size() > 1 && activity_.instances[instance].timed)
    fitting *= is_in_order(report, pairings) ? order_agrees : contradicted;
  const Micros logged = traffic.logged.to - traffic.logged.from;
  const Clocks::Doubt clock = clocks_.doubt(report, instance);
  if (clock.has_rivals) fitting *= clock_has_rivals;
  Micros window = std::min(clock.window, logged);
  if (clock.agrees && report.time) {
    fitting *= clocks_agree;
    if (report.time->resolution < slack)
      window = std::min(window, 2 * nearest_event(*report.time, pairings));
  }
  // A shorter log was cut out around the deadlock, and says nothing of how often one comes.
  constexpr Micros shortest = std::chrono::seconds(5);
  const double others = static_cast<double>(occasions) - (logged < shortest ? 0.8 : 0);
  return fitting * others * std::chrono::duration<double>(window) / std::max(logged, shortest);
}

/// A victim's own error bears it out. Any other side needs the victim found too: on its own clock,
/// where overlap is exact, or on a firm one.
bool Confirmer::is_borne_out(const Report& report, const SideMatch& side,
                             const std::vector<SideMatch>& all) const {
  const LogCandidate& sole = side.candidates.front();
  const std::size_t instance = instance_of(sole);
  const bool timed = report.time && activity_.instances[instance].timed;
  const bool firm = timed && !clocks_.is_shaky(report, instance);
  const auto is_here = [&](const SideMatch& other) {
    return is_found(other) && std::ranges::all_of(other.candidates, [&](const LogCandidate& c) {
             return instance_of(c) == instance;
           });
  };
  const bool with_error = std::ranges::any_of(
      all, [](const SideMatch& other) { return other.decided() && other.candidates[0].died; });
  const bool marked = sole.undo_agrees || sole.holding.certainty >= Certainty::probably;
  if (std::ranges::all_of(all, is_here))
    return marked || (with_error && (sole.counted_right || sole.holding.statement || sole.died));
  if (sole.died)
    return (firm || !timed) &&
           (sole.holding.certainty != Certainty::no || std::ranges::all_of(all, is_found));
  if (!firm || !marked) return false;
  if (with_error) return true;
  const Transaction& printed = report.transactions[static_cast<std::size_t>(&side - all.data())];
  return std::ranges::all_of(all, is_found) &&
         (sole.undo_agrees || !clocks_.doubt(report, instance).has_rivals) &&
         (sole.stopped || !locks_known_held(activity_, report, printed).empty());
}

bool Confirmer::is_confirmed(const Report& report, const SideMatch& side,
                             const std::vector<SideMatch>& all) const {
  const std::size_t instance = instance_of(side.candidates.front());
  const double by_chance = look_alikes(report, instance, all);
  const Clocks::Doubt clock = clocks_.doubt(report, instance);
  const bool timed = report.time && activity_.instances[instance].timed;
  if (!is_borne_out(report, side, all))
    return timed && by_chance < negligible && !clocks_.is_shaky(report, instance) &&
           clock.support > all.size();
  // Where other deadlocks have set the clock, a look-alike would have had to come at the very
  // moment.
  const double missing = activity_.instances.size() > 1 ? missing_among_several : 1;
  return !timed || missing * by_chance < too_many || clock.support > all.size();
}

}  // namespace unknot::linking
