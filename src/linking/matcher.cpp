#include "linking/matcher.hpp"

#include <fmt/core.h>

#include <map>

#include "linking/victim_order.hpp"

namespace unknot::linking {
namespace {

using CandidatesBySide = std::vector<std::vector<LogCandidate>>;

/// Empty for the stand-in ids of transactions that have only read, which get used again.
std::string identity_of(const Transaction& side) {
  const std::string id = side.trx_id.value_or("");
  if (id.empty() || id.size() >= 15 || id.starts_with('(')) return "";
  return fmt::format("{} {}", id, side.thread_id.value_or(0));
}

/// Whether the server's log, or a comment in the report, shows `candidate` to be of `known`.
bool is_borne_out(const Activity& activity, const LogCandidate& candidate, const Link& known) {
  const AppTransaction& transaction = activity.transactions[candidate.place.transaction];
  if (!known.transaction.trace.empty() && known.transaction.trace == transaction.trace) return true;
  const std::size_t before = candidate.place.position - candidate.first;
  // A log with no commits runs transactions together, so it may have more before it.
  if (!known.count_known || before < known.blocked ||
      (before > known.blocked && transaction.start_certain))
    return false;
  const std::size_t first = candidate.place.position - known.blocked;
  for (std::size_t i = 0; i < known.blocked; ++i) {
    if (!is_printed_for({.statement = known.transaction.statements[i].sql},
                        transaction.statements[first + i].sql))
      return false;
  }
  return true;
}

class Matcher {
 public:
  Matcher(const Activity& activity, const std::vector<Deadlock>& deadlocks,
          const CandidateFinder& finder, const Confirmer& confirmer)
      : activity_(activity), deadlocks_(deadlocks), finder_(finder), confirmer_(confirmer) {
    for (const Deadlock& deadlock : deadlocks) {
      const Transaction* victim = deadlock.report.find(deadlock.report.victim.value_or(0));
      if (victim != nullptr) victims_.insert(identity_of(*victim));
    }
  }

  /// One trx id is one transaction, so each match that is sure narrows the others.
  std::vector<std::vector<SideMatch>> run() {
    std::vector<CandidatesBySide> found;
    std::vector<std::vector<SideMatch>> matches;
    for (const Deadlock& deadlock : deadlocks_) {
      found.push_back(candidates_for(deadlock));
      matches.push_back(solve(deadlock.report, found.back()));
    }
    for (const std::size_t i : pair_in_order(activity_, deadlocks_, matches, found))
      matches[i] = solve(deadlocks_[i].report, found[i]);
    while (learn(matches)) {
      for (std::size_t i = 0; i < matches.size(); ++i) {
        if (drop_contradicted(deadlocks_[i].report, found[i]))
          matches[i] = solve(deadlocks_[i].report, found[i]);
      }
    }
    return matches;
  }

 private:
  /// The victim must have stopped there, and a survivor not died there.
  [[nodiscard]] CandidatesBySide in_roles(const Report& report, CandidatesBySide sides,
                                          int victim) const {
    for (std::size_t i = 0; i < sides.size(); ++i) {
      const Transaction& side = report.transactions[i];
      if (side.number == victim) {
        std::erase_if(sides[i], [&](const LogCandidate& c) {
          return !c.stopped || (!c.died && finder_.would_log_error(c));
        });
        for (LogCandidate& candidate : sides[i]) {
          const Span dying = candidate.moment.within(dying_time(activity_, candidate.place));
          if (!dying.empty()) candidate.moment = dying;
        }
        continue;
      }
      // It may have died in the next deadlock, which a status or an excerpt may not show.
      const bool next_is_known = report.from_error_log && &report != &deadlocks_.back().report;
      const bool may_die = !next_is_known || !report.victim || victims_.contains(identity_of(side));
      std::erase_if(sides[i], [&](const LogCandidate& c) { return c.died && !may_die; });
      for (LogCandidate& candidate : sides[i]) candidate.died = false;
    }
    return sides;
  }

  /// Loggers differ in what they leave out, so another log narrows the choice but never empties it.
  void narrow(std::vector<LogCandidate>& candidates, const Link& known) const {
    std::vector<LogCandidate> borne_out = candidates;
    std::erase_if(borne_out,
                  [&](const LogCandidate& c) { return !is_borne_out(activity_, c, known); });
    if (!borne_out.empty()) candidates = std::move(borne_out);
  }

  [[nodiscard]] CandidatesBySide candidates_for(const Deadlock& deadlock) const {
    const Report& report = deadlock.report;
    CandidatesBySide sides;
    for (const Transaction& side : report.transactions) {
      sides.push_back(finder_.find(report, side));
      if (const Link* known = deadlock.link(side.number)) narrow(sides.back(), *known);
    }
    if (!report.victim) return sides;
    CandidatesBySide as_printed = in_roles(report, sides, *report.victim);
    // Some releases of MariaDB print the next number round the ring.
    const auto count = static_cast<int>(sides.size());
    if (report.mariadb && count > 1 &&
        std::ranges::any_of(as_printed, &std::vector<LogCandidate>::empty)) {
      CandidatesBySide shifted =
          in_roles(report, sides, *report.victim == 1 ? count : *report.victim - 1);
      if (std::ranges::none_of(shifted, &std::vector<LogCandidate>::empty)) return shifted;
    }
    return as_printed;
  }

  [[nodiscard]] std::vector<SideMatch> solve(const Report& report,
                                             const CandidatesBySide& sides) const {
    std::vector<SideMatch> match = match_jointly(activity_, sides);
    std::vector<bool> confirmed;
    confirmed.reserve(match.size());
    for (const SideMatch& side : match)
      confirmed.push_back(side.decided() && confirmer_.is_confirmed(report, side, match));
    for (std::size_t i = 0; i < match.size(); ++i) match[i].optional |= !confirmed[i];
    return match;
  }

  /// Returns whether there is anything new.
  bool learn(const std::vector<std::vector<SideMatch>>& matches) {
    bool learnt = false;
    for (std::size_t i = 0; i < matches.size(); ++i) {
      for (std::size_t side = 0; side < matches[i].size(); ++side) {
        const std::string id = identity_of(deadlocks_[i].report.transactions[side]);
        if (id.empty() || !matches[i][side].decided()) continue;
        const std::size_t transaction = matches[i][side].candidates.front().place.transaction;
        learnt |= transactions_of_[id].insert(transaction).second;
        if (activity_.transactions[transaction].start_certain ||
            activity_.transactions[transaction].only_error) {
          ids_of_[transaction].insert(id);
        }
      }
    }
    return learnt;
  }

  /// Where two sure matches contradict each other, both go.
  bool drop_contradicted(const Report& report, CandidatesBySide& sides) {
    std::size_t dropped = 0;
    for (std::size_t i = 0; i < sides.size(); ++i) {
      const std::string id = identity_of(report.transactions[i]);
      if (id.empty()) continue;
      dropped += std::erase_if(sides[i], [&](const LogCandidate& candidate) {
        const std::size_t transaction = candidate.place.transaction;
        return transactions_of_[id].size() > transactions_of_[id].count(transaction) ||
               ids_of_[transaction].size() > ids_of_[transaction].count(id);
      });
    }
    return dropped > 0;
  }

  const Activity& activity_;
  const std::vector<Deadlock>& deadlocks_;
  const CandidateFinder& finder_;
  const Confirmer& confirmer_;
  std::set<std::string> victims_;
  std::map<std::string, std::set<std::size_t>> transactions_of_;
  std::map<std::size_t, std::set<std::string>> ids_of_;
};

}  // namespace

std::vector<std::vector<SideMatch>> match_deadlocks(const Activity& activity,
                                                    const std::vector<Deadlock>& deadlocks,
                                                    CandidateFinder& finder,
                                                    const Confirmer& confirmer) {
  for (const std::vector<SideMatch>& sides :
       Matcher(activity, deadlocks, finder, confirmer).run()) {
    for (const SideMatch& side : sides) {
      if (side.decided() && side.candidates.size() == 1) finder.learn_undo(side.candidates[0]);
    }
  }
  return Matcher(activity, deadlocks, finder, confirmer).run();
}

}  // namespace unknot::linking
