#include "linking/parties.hpp"

#include <fmt/core.h>

#include "linking/unreported.hpp"
#include "model/text.hpp"

namespace unknot::linking {
namespace {

std::vector<Claim> reasons_for(const Report& report, const Transaction& side,
                               const LogCandidate& candidate, const Link& link) {
  const AppTransaction& transaction = link.transaction;
  const AppStatement& sent = transaction.statements[link.blocked];
  std::vector<Claim> reasons;
  const auto add = [&](std::string text, Source source) {
    reasons.push_back({Basis::inferred, std::move(text), {source}});
  };
  if (transaction.server_thread != 0) add("thread id", sent.source);
  const bool has_values =
      !transaction.only_error && sql::has_exact_values(sql::signature_of(side.text())) &&
      std::ranges::all_of(sql::signature_of(sent.sql).values, &sql::Value::known);
  if (transaction.logger == Logger::row_images) {
    add("the row that it waited for", sent.source);
  } else if (!sent.sql.empty() && !side.text().empty() &&
             (sent.batch != 0 || is_printed_for(side, sent.sql))) {
    add(has_values ? "statement and values" : "statement", sent.source);
  }
  if (report.time && link.timed) add("time", sent.source);
  if (candidate.undo_agrees)
    add(fmt::format("{} written", counted(side.undo_entries, "row")), side.source);
  if (candidate.holding.certainty >= Certainty::probably && link.took_lock)
    add("the lock held", transaction.statements[*link.took_lock].source);
  if (candidate.died && transaction.error) {
    add(transaction.error->server_thread ? "its error, which names the thread" : "its error",
        transaction.error->source);
  }
  return reasons;
}

/// Whether the log has less of the waiting statement than a report does.
bool lacks_text(const AppTransaction& transaction, const AppStatement& statement) {
  return !transaction.only_error &&
         (statement.sql.empty() || transaction.logger == Logger::row_images ||
          (!is_jdbc(transaction.logger) &&
           !std::ranges::all_of(sql::signature_of(statement.sql).values, &sql::Value::known)));
}

/// As far as their waiting statements.
bool run_one_code(const std::vector<LogCandidate>& candidates, const Activity& activity) {
  const auto statements_of = [&](const LogCandidate& candidate) {
    return std::span(activity.planned(candidate.place.transaction))
        .first(candidate.place.position + 1)
        .subspan(candidate.first);
  };
  const auto shape = [](const locking::PlannedStatement& sent) {
    return sent.statement.shared()->shape;
  };
  return !candidates.empty() && std::ranges::all_of(candidates, [&](const LogCandidate& other) {
    return std::ranges::equal(statements_of(other), statements_of(candidates[0]), {}, shape, shape);
  });
}

}  // namespace

std::vector<Party> PartyMaker::parties_of(const Deadlock& deadlock,
                                          const std::vector<SideMatch>& sides) {
  const Report& report = deadlock.report;
  std::vector<Party> parties;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    Party& party = parties.emplace_back(Party{.number = report.transactions[i].number});
    for (const LogCandidate& candidate : sides[i].candidates) {
      if (candidate.died) reported_.insert(candidate.place.transaction);
      if (sides[i].decided()) continue;
      party.contenders.push_back(
          history_.contender(candidate.place.transaction, candidate.place.position));
    }
    if (sides[i].decided()) party.link = link_for(report, report.transactions[i], sides[i]);
    if (!party.link && run_one_code(sides[i].candidates, activity_)) {
      party.run_alike = std::make_shared<const Link>(
          link_for(report, report.transactions[i], {{sides[i].candidates.front()}}));
    }
  }
  if (report.layout == Layout::last_hop && sides[0].decided() && sides[1].decided() &&
      deadlock.edges.size() == 2 && !deadlock.edges[1].queued)
    add_hidden(report, sides[0].candidates.front(), sides[1].candidates.front(), parties);
  return parties;
}

std::vector<VictimGroup> PartyMaker::unreported() const {
  return unreported_victims(activity_, reported_, chains_, history_);
}

std::vector<Source> PartyMaker::reported() const {
  std::vector<Source> errors;
  for (const std::size_t id : reported_) {
    if (const auto& error = activity_.transactions[id].error) errors.push_back(error->source);
  }
  return errors;
}

Link PartyMaker::link_for(const Report& report, const Transaction& side,
                          const SideMatch& match) const {
  const LogCandidate& chosen = match.candidates.front();
  Link link = link_for(report, chosen);
  AppTransaction& transaction = link.transaction;
  link.count_known &= match.candidates.size() == 1;
  link.reasons = reasons_for(report, side, chosen, link);
  const bool is_victim = report.victim == side.number;
  if (chosen.died || (chosen.stopped && is_victim))
    link.retry = history_.retry_of(chosen.place.transaction);
  if (AppStatement& blocked = transaction.statements[link.blocked];
      lacks_text(transaction, blocked) && side.statement)
    blocked.sql = *side.statement;
  if (is_victim && is_server(transaction.logger) && !chosen.stopped) {
    transaction.statements.resize(link.blocked + 1);  // The rest were a new transaction's.
    transaction.ending = Ending::unknown;
    transaction.error.reset();
  }
  return link;
}

Link PartyMaker::link_for(const Report& report, const LogCandidate& candidate) const {
  const AppTransaction& original = activity_.transactions[candidate.place.transaction];
  const Instance& instance = activity_.instances[original.instance];
  const bool by_server = is_server(original.logger);
  Link link{.transaction = original,
            .timed = instance.timed && (instance.dated || !by_server),
            .blocked = candidate.place.position - candidate.first,
            .count_known = by_server ? original.start_certain && !is_binlog(original.logger)
                                     : !original.only_error,
            .took_lock = candidate.holding.statement};
  std::vector<AppStatement>& statements = link.transaction.statements;
  statements.erase(statements.begin(),
                   statements.begin() + static_cast<std::ptrdiff_t>(candidate.first));
  if (candidate.resumed && original.resumes) {
    const std::vector<AppStatement>& earlier = activity_.transactions[*original.resumes].statements;
    statements.insert(statements.begin(), earlier.begin(), earlier.end());
    link.blocked += earlier.size();
  }
  for (AppStatement& statement : statements) {
    statement.start -= candidate.shift;
    statement.end -= candidate.shift;
  }
  link.transaction.end_time -= candidate.shift;
  if (by_server) link.transaction.thread = link.transaction.connection = "";
  if (!original.delivery || clocks_ == nullptr) return link;
  link.message = *activity_.deliveries[*original.delivery].message;
  for (const std::size_t id : history_.deliveries_like(*original.delivery)) {
    Delivery delivery = activity_.deliveries[id];
    if (delivery.time) *delivery.time -= clocks_->shift(report, delivery.instance);
    link.deliveries.push_back(std::move(delivery));
  }
  return link;
}

/// The old layout prints the last hop of any cycle. If the first transaction does not hold what
/// the second waits for, others stand between them.
void PartyMaker::add_hidden(const Report& report, const LogCandidate& first,
                            const LogCandidate& second, std::vector<Party>& parties) const {
  const auto row = lock_awaited_of(activity_, report, report.transactions[0]);
  if (!row || first.holding.statement || first.resumed) return;
  const std::size_t own = activity_.transactions[second.place.transaction].instance;
  const auto moment = [&](std::size_t instance) {
    if (instance == own) return second.moment;
    return report.time ? clocks_->moment(report, instance, {}) : never;
  };
  const std::vector<Chain> chains = chains_.find(second.place, *row, first.place, moment);
  if (chains.size() != 1 || chains[0].closing_lock < first.first) return;

  if (std::optional<Link>& closing = parties[0].link)
    closing->took_lock = chains[0].closing_lock - first.first;
  for (const ChainLink& hop : chains[0].links) {
    const std::size_t instance = activity_.transactions[hop.waiting.transaction].instance;
    Link link = link_for(
        report, {.place = hop.waiting,
                 .shift = instance == own ? second.shift : clocks_->shift(report, instance),
                 .holding = {Certainty::yes, hop.took_lock}});
    const std::vector<AppStatement>& statements = link.transaction.statements;
    link.reasons = {{Basis::inferred, "time", {statements[link.blocked].source}},
                    {Basis::inferred, "the lock held", {statements[hop.took_lock].source}},
                    {Basis::inferred, "the row awaited", {statements[link.blocked].source}}};
    parties.push_back(
        {.number = parties.back().number + 1, .hidden = true, .link = std::move(link)});
  }
}

}  // namespace unknot::linking
