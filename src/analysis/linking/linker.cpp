#include "analysis/linking/linker.hpp"

#include <fmt/core.h>

#include "analysis/linking/matcher.hpp"
#include "analysis/linking/unreported.hpp"
#include "model/text.hpp"

namespace unknot::analysis {
namespace {

class Linker {
 public:
  Linker(const Activity& activity, const Clocks& clocks)
      : activity_(activity), clocks_(clocks), history_(activity), chains_(activity) {}

  void link(Deadlock& deadlock, const std::vector<SideMatch>& sides) {
    for (std::size_t i = 0; i < sides.size(); ++i) {
      Party& party = deadlock.parties[i];
      for (const Candidate& candidate : sides[i].candidates) {
        if (candidate.died) reported_.insert(candidate.place.transaction);
        if (sides[i].decided()) continue;
        party.contenders.push_back(
            history_.contender(candidate.place.transaction, candidate.place.position));
      }
      if (!sides[i].decided()) continue;
      const Candidate& chosen = sides[i].candidates.front();
      Link link = link_for(deadlock.report, chosen);
      link.count_known &= sides[i].candidates.size() == 1;
      link.reasons = reasons_for(deadlock.report, deadlock.report.transactions[i], chosen);
      if (chosen.died || (chosen.stopped && deadlock.report.victim == party.number)) {
        link.retry = history_.retry_of(chosen.place.transaction);
      }
      party.link = std::move(link);
    }
    if (deadlock.report.layout == Layout::last_hop && sides[0].decided() && sides[1].decided()) {
      recover_hidden(deadlock, sides[0].candidates.front(), sides[1].candidates.front());
    }
  }

  [[nodiscard]] Linkage finish() const {
    Linkage linkage{.unreported = unreported_victims(activity_, reported_, chains_, history_),
                    .clocks = clocks_.readings()};
    for (const std::size_t id : reported_) {
      if (const auto& error = activity_.transactions[id].error)
        linkage.reported.push_back(error->source);
    }
    return linkage;
  }

 private:
  [[nodiscard]] Link link_for(const Report& report, const Candidate& candidate) const {
    const AppTransaction& original = activity_.transactions[candidate.place.transaction];
    Link link{.transaction = original,
              .timed = activity_.instances[original.instance].timed,
              .blocked = candidate.place.position - candidate.first,
              .count_known = !original.only_error};
    if (candidate.holding.statement)
      link.took_lock = *candidate.holding.statement - candidate.first;
    std::vector<AppStatement>& statements = link.transaction.statements;
    statements.erase(statements.begin(),
                     statements.begin() + static_cast<std::ptrdiff_t>(candidate.first));
    const Micros shift = clocks_.shift(report, original.instance);
    for (AppStatement& statement : statements) {
      statement.start -= shift;
      statement.end -= shift;
    }
    link.transaction.end_time -= shift;
    if (!original.delivery) return link;
    link.message = activity_.deliveries[*original.delivery].message;
    for (const std::size_t id : history_.deliveries_like(*original.delivery)) {
      Delivery delivery = activity_.deliveries[id];
      if (delivery.time) *delivery.time -= clocks_.shift(report, delivery.instance);
      link.deliveries.push_back(std::move(delivery));
    }
    return link;
  }

  [[nodiscard]] std::vector<Claim> reasons_for(const Report& report, const Transaction& side,
                                               const Candidate& candidate) const {
    const AppTransaction& transaction = activity_.transactions[candidate.place.transaction];
    const Source sent = transaction.statements[candidate.place.position].source;
    std::vector<Claim> reasons;
    const auto add = [&](std::string text, Source source) {
      reasons.push_back({Basis::inferred, std::move(text), {source}});
    };
    const bool has_values =
        !transaction.only_error && sql::has_exact_values(sql::signature_of(side.text()));
    if (!transaction.statements[candidate.place.position].sql.empty())
      add(has_values ? "statement and values" : "statement", sent);
    if (report.time && activity_.instances[transaction.instance].timed) add("time", sent);
    if (candidate.undo_agrees)
      add(fmt::format("{} written", counted(side.undo_entries, "row")), side.source);
    if (candidate.holding.certainty >= Certainty::probably && candidate.holding.statement) {
      add("the lock held", transaction.statements[*candidate.holding.statement].source);
    }
    if (candidate.died && transaction.error) {
      add(transaction.error->server_thread ? "its error, which names the thread" : "its error",
          transaction.error->source);
    }
    return reasons;
  }

  /// The old layout prints the last hop of any cycle. If the first transaction does not hold what
  /// the second waits for, others stand between them.
  void recover_hidden(Deadlock& deadlock, const Candidate& first, const Candidate& second) const {
    const Report& report = deadlock.report;
    const auto row = lock_awaited_of(activity_, report, report.transactions[0]);
    if (!row || first.holding.statement || deadlock.edges.size() != 2 || deadlock.edges[1].queued)
      return;
    const std::size_t own = activity_.transactions[second.place.transaction].instance;
    const auto moment = [&](std::size_t instance) {
      if (instance == own) return second.moment;
      return report.time ? clocks_.moment(report, instance, {}) : never;
    };
    const std::vector<Chain> chains = chains_.find(second.place, *row, first.place, moment);
    if (chains.size() != 1 || chains[0].closing_lock < first.first) return;

    if (std::optional<Link>& closing = deadlock.parties[0].link)
      closing->took_lock = chains[0].closing_lock - first.first;
    for (const ChainLink& hop : chains[0].links) {
      const int number = deadlock.parties.back().number + 1;
      Link link =
          link_for(report, {.place = hop.waiting, .holding = {Certainty::yes, hop.took_lock}});
      const std::vector<AppStatement>& statements = link.transaction.statements;
      link.reasons = {{Basis::inferred, "time", {statements[link.blocked].source}},
                      {Basis::inferred, "the lock held", {statements[hop.took_lock].source}},
                      {Basis::inferred, "the row awaited", {statements[link.blocked].source}}};
      deadlock.parties.push_back({.number = number, .hidden = true, .link = std::move(link)});
      deadlock.edges.back().to = number;
      deadlock.edges.push_back({.from = number, .to = 1});
    }
  }

  const Activity& activity_;
  const Clocks& clocks_;
  History history_;
  ChainFinder chains_;
  std::set<std::size_t> reported_;
};

}  // namespace

Linkage link_to_application(std::vector<Deadlock>& deadlocks, std::vector<AppLog> logs,
                            const locking::LockModel& model, std::optional<Micros> max_skew) {
  if (logs.empty()) return {};
  const Activity activity = rebuild_activity(
      std::move(logs), model,
      deadlocks.empty() ? model.session() : locking::session_of(deadlocks[0].report, model));
  const StatementIndex index(activity);
  const Clocks clocks(activity, deadlocks, index, max_skew);
  CandidateFinder finder(activity, index, clocks);
  const auto matches = match_deadlocks(activity, deadlocks, finder, clocks);
  Linker linker(activity, clocks);
  for (std::size_t i = 0; i < matches.size(); ++i) linker.link(deadlocks[i], matches[i]);
  return linker.finish();
}

}  // namespace unknot::analysis
