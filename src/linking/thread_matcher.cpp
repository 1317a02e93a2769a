#include "linking/thread_matcher.hpp"

#include "sql/outline.hpp"

namespace unknot::linking {
namespace {

using namespace std::chrono_literals;

constexpr Micros max_zone = 26h;

/// The part of `running` in which the deadlock can have been, and the zone that this takes.
std::pair<Span, Micros> moment_in(const Span& running, const Timestamp& time, const Instance& log) {
  const Span when = Span{time.instant(), time.instant() + time.resolution}.widened(1ms);
  const Micros zone = time.zone && log.utc
                          ? Micros{}
                          : std::clamp(nearest_zone(running.from - when.from), -max_zone, max_zone);
  return {running.within({when.from + zone, when.to + zone}), zone};
}

/// Keeps the candidates of which `is_better` holds, if there are any.
void prefer(std::vector<LogCandidate>& candidates, const auto& is_better) {
  if (std::ranges::any_of(candidates, is_better)) std::erase_if(candidates, std::not_fn(is_better));
}

}  // namespace

ThreadMatcher::ThreadMatcher(const Activity& activity) : activity_(activity) {
  for (std::size_t id = 0; id < activity.transactions.size(); ++id)
    by_thread_[activity.transactions[id].server_thread].push_back(id);
}

std::vector<LogCandidate> ThreadMatcher::in_time(const Report& report,
                                                 const Transaction& side) const {
  const Instance& log = activity_.instances.front();
  auto thread = by_thread_.find(side.thread_id.value_or(0));
  if (thread == by_thread_.end()) thread = by_thread_.find(0);
  if (thread == by_thread_.end()) return {};
  std::vector<LogCandidate> candidates;
  for (const std::size_t id : thread->second) {
    for (Place place{id}; place.position < activity_.transactions[id].statements.size();
         ++place.position) {
      std::pair<Span, Micros> found{running_time(activity_, place), {}};
      if (report.time && log.timed && log.dated) found = moment_in(found.first, *report.time, log);
      if (found.first.empty()) continue;
      // Whole seconds say little, but the order of the entries shows what overlapped.
      const AppStatement& sent = activity_.transactions[id].statements[place.position];
      if (log.resolution >= 1s && sent.returned && !is_binlog(activity_.transactions[id].logger))
        found.first = {sent.start, sent.end};
      candidates.emplace_back(candidate_at(activity_, place, found.first)).shift =
          found.second -
          (report.time && log.dated ? report.time->zone.value_or(Micros{}) : Micros{});
    }
  }
  return candidates;
}

/// Whether a statement that is logged otherwise than the report prints it can still be that one.
bool ThreadMatcher::may_stand_for(const Transaction& side, Place place) const {
  const AppTransaction& transaction = activity_.transactions[place.transaction];
  const locking::PlannedStatement& sent = activity_.planned(place.transaction)[place.position];
  if (transaction.logger == Logger::row_images) {
    if (!side.waits_for) return false;
    const locking::PlannedStatement printed =
        activity_.model.plan(side.text(), activity_.session, side.statement_cut);
    return sent.tree().verb == printed.tree().verb &&
           locking::may_wait_for(sent, *side.waits_for) &&
           (sent.tree().inserts() ||
            locking::names_row(sent, locking::wanted_by(printed, *side.waits_for)));
  }
  if (transaction.statements[place.position].sql.empty()) return true;
  if (transaction.server_thread == 0) return false;
  // The report has the statement of a trigger or a routine that it ran.
  return side.text().empty() || !sent.plan->programs.empty() ||
         !sent.plan->statement.opaque.empty() ||
         (sent.tree().writes() &&
          activity_.model.prepare(side.text(), side.statement_cut).shared()->of_a_trigger);
}

std::vector<LogCandidate> ThreadMatcher::candidates_for(const Report& report,
                                                        const Transaction& side) const {
  std::vector<LogCandidate> candidates = in_time(report, side);
  const auto transaction_of = [this](const LogCandidate& c) -> const AppTransaction& {
    return activity_.transactions[c.place.transaction];
  };
  const auto is_printed = [&](const LogCandidate& c) {
    return is_printed_for(side, transaction_of(c).statements[c.place.position].sql);
  };
  const bool is_victim = report.victim == side.number;
  std::erase_if(candidates, [&](const LogCandidate& c) {
    return (is_victim && is_binlog(transaction_of(c).logger)) ||
           (!is_printed(c) && !may_stand_for(side, c.place));
  });
  const std::optional<WantedLock> held = lock_awaited_of(activity_, report, side);
  for (LogCandidate& candidate : candidates) {
    const auto death = deaths_.lower_bound(candidate.place);
    if (death != deaths_.begin() && std::prev(death)->transaction == candidate.place.transaction)
      candidate.first = std::prev(death)->position + 1;
    weigh_undo(activity_, side, candidate);
    candidate.undo_agrees = candidate.counted_right;
    if (held) candidate.holding = holding(statements_of(activity_, candidate), *held);
    // A log with a threshold leaves out what was quick, so what it has may not be the one.
    if (!transaction_of(candidate).start_certain && candidate.holding.certainty != Certainty::yes &&
        !candidate.counted_right)
      candidate.holding.statement.reset();
  }
  prefer(candidates, [&](const LogCandidate& c) { return c.shift == Micros{}; });
  if (is_victim) {
    prefer(candidates, [](const LogCandidate& c) { return c.died; });
    prefer(candidates, [](const LogCandidate& c) { return c.stopped; });
  }
  prefer(candidates, is_printed);
  prefer(candidates, [](const LogCandidate& c) { return c.holding.certainty != Certainty::no; });
  return candidates;
}

/// Where the log lacks the thread or the time, something else must single the transaction out.
bool ThreadMatcher::is_sure(const Report& report, const SideMatch& side,
                            const std::vector<SideMatch>& all) const {
  const LogCandidate& sole = side.candidates.front();
  const AppTransaction& transaction = activity_.transactions[sole.place.transaction];
  const Instance& log = activity_.instances.front();
  const bool timed = report.time && log.timed && log.dated;
  if (timed && transaction.server_thread != 0) return true;
  const bool marked = sole.counted_right && sole.holding.certainty >= Certainty::probably;
  const bool with_error = std::ranges::any_of(
      all, [](const SideMatch& other) { return other.decided() && other.candidates.front().died; });
  const bool all_found = std::ranges::all_of(all, &SideMatch::decided);
  return with_error || (transaction.server_thread != 0 ? all_found || marked : timed && marked);
}

std::vector<SideMatch> ThreadMatcher::match(const Report& report) {
  std::vector<std::vector<LogCandidate>> sides;
  sides.reserve(report.transactions.size());
  for (const Transaction& side : report.transactions) sides.push_back(candidates_for(report, side));
  const std::vector<SideMatch> found = match_jointly(activity_, sides);
  std::vector<SideMatch> sure = found;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!found[i].decided()) continue;
    sure[i].optional = !is_sure(report, found[i], found);
    if (sure[i].decided() && report.victim == report.transactions[i].number)
      deaths_.insert(found[i].candidates.front().place);
  }
  return sure;
}

}  // namespace unknot::linking
