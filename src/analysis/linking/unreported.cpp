#include "analysis/linking/unreported.hpp"

#include "model/text.hpp"

namespace unknot::analysis {
namespace {

/// With no report there is nothing to compare clocks by, so other instances' are taken as right.
Span on_clock_of(const Instance& to, const Instance& from, const Span& span) {
  const auto offset = [](const Instance& instance) {
    return instance.utc ? Micros{} : instance.zone;
  };
  const Micros shift = offset(to) && offset(from)
                           ? offset(to).value_or(Micros{}) - offset(from).value_or(Micros{})
                           : Micros{};
  return {span.from + shift, span.to + shift};
}

void find_other_side(const Activity& activity, std::size_t id, const ChainFinder& chains,
                     const History& history, UnreportedVictim& victim) {
  const AppTransaction& transaction = activity.transactions[id];
  const Instance& own = activity.instances[transaction.instance];
  for (std::size_t position = 0; position < transaction.statements.size() && own.timed;
       ++position) {
    if (!is_last(transaction, position)) continue;
    const Place place{id, position};
    const auto moment = [&](std::size_t instance) {
      return on_clock_of(activity.instances[instance], own, dying_time(activity, place));
    };
    for (const Chain& chain :
         chains.find(place, wanted_by(activity.planned(id)[position]), place, moment)) {
      const Place other = chain.links.front().waiting;
      const Contender contender = history.contender(other.transaction, other.position);
      if (!victim.other_side.empty() && victim.other_side.back().trace == contender.trace &&
          !contender.trace.empty())
        continue;
      if (victim.other_side.empty()) {
        victim.statement = squeezed(transaction.statements[position].sql);
        victim.other_statement =
            squeezed(activity.transactions[other.transaction].statements[other.position].sql);
      }
      victim.other_side.push_back(contender);
    }
  }
}

}  // namespace

std::vector<VictimGroup> unreported_victims(const Activity& activity,
                                            const std::set<std::size_t>& reported,
                                            const ChainFinder& chains, const History& history) {
  std::map<std::pair<std::string, std::string>, VictimGroup> groups;
  for (std::size_t id = 0; id < activity.transactions.size(); ++id) {
    const AppTransaction& transaction = activity.transactions[id];
    if (!transaction.error || reported.contains(id)) continue;
    const Instance& instance = activity.instances[transaction.instance];
    const AppStatement& last = transaction.statements.back();
    UnreportedVictim victim{.trace = transaction.trace,
                            .message_id = history.contender(id, 0).message_id,
                            .statement = squeezed(last.sql),
                            .retry = history.retry_of(id),
                            .source = transaction.error->source};
    if (instance.timed && instance.dated)
      victim.time = last.end + (instance.utc ? instance.zone.value_or(Micros{}) : Micros{});
    find_other_side(activity, id, chains, history, victim);

    VictimGroup& group = groups[{sql::signature_of(last.sql).digest, transaction.error->frame}];
    group.statement = sql::without_values(last.sql);
    group.mapper = transaction.error->mapper;
    group.frame = transaction.error->frame;
    group.victims.push_back(std::move(victim));
  }
  std::vector<VictimGroup> ranked;
  ranked.reserve(groups.size());
  for (auto& entry : groups) ranked.push_back(std::move(entry.second));

  return ranked;
}

}  // namespace unknot::analysis
